"""Run Bulacu's experiments on the Arabic set, and put the tables into docs/bulacu.md."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import samehand
from samehand import evaluation_tables as tables
from samehand.evaluation_tables import Table

DOCUMENT = Path(__file__).parents[1] / "docs" / "bulacu.md"

# Top-1, top-10 and EER on IFN/ENIT, from the paper's Tables 2 and 3.
PAPER = {
    "f1": "31 / 70 / 14.4",
    "f2": "82 / 97 / 7.5",
    "f3h": "38 / 75 / 17.3",
    "f3v": "39 / 74 / 15.6",
    "f4, k-means": "61 / 89 / 11.0",
    "f4, Kohonen 1D": "60 / 89 / 11.3",
    "f4, Kohonen 2D": "59 / 90 / 11.1",
    "f5h": "3 / 19 / 29.4",
    "f5v": "3 / 19 / 29.6",
    "f3h & f3v": "58 / 87 / 12.4",
    "f5h & f5v": "10 / 38 / 23.3",
    "f1 & f4": "71 / 94 / 7.6",
    "f1 & f5": "41 / 81 / 13.3",
    "f2 & f4": "86 / 98 / 5.6",
    "f3 & f4": "80 / 97 / 7.4",
    "f3 & f5": "63 / 91 / 11.1",
    "f4 & f5": "69 / 93 / 10.1",
    "f1 & f4 & f5": "76 / 96 / 7.5",
    "f2 & f4 & f5": "88 / 99 / 5.8",
    "f3 & f4 & f5": "84 / 98 / 7.5",
}


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def beside_paper(table: Table) -> str:
    rows = [
        [name, *(" / ".join(row[at : at + 3]) for at in range(0, len(row), 3)), PAPER.get(name, "")]
        for name, *row in table.rows
    ]
    return markdown(["", *table.groups, "the paper, on IFN/ENIT"], rows)


def curves(table: Table) -> str:
    return f"{table.note}\n\n{markdown(table.header, table.rows)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the set: its pages, and labels.csv")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    result = samehand.evaluate(
        options.folder / "labels.csv", metric="chi2", experiments=True, workers=options.workers
    )
    assert result.experiments
    parts = {
        "scope": " ".join([tables.size(result), *tables.remarks(result)]),
        "features": beside_paper(tables.features(result.experiments)),
        "combinations": beside_paper(tables.combinations(result.experiments)),
        "samples": curves(tables.by_samples(result.experiments)),
        "writers": curves(tables.by_writers(result.experiments)),
    }
    text = re.sub(
        r"(<!-- measured: (\w+) -->\n).*?(<!-- end -->)",
        lambda block: f"{block[1]}{parts[block[2]]}\n{block[3]}",
        DOCUMENT.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    DOCUMENT.write_text(text, encoding="utf-8")
    print("\n\n".join(parts.values()))


if __name__ == "__main__":
    main()
