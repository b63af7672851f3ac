"""The examples and links in the documentation."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import scans
from samehand.ingest.ink import find_ink
from samehand.ingest.pdfs import CELLS, measure
from samehand.options import parsed

ROOT = Path(__file__).parent.parent
PAGES = sorted(
    str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands_in(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    # Square brackets mark a synopsis.
    examples = (line for line in lines if line.startswith("samehand ") and "[" not in line)
    return [parsed(shlex.split(line.removesuffix("&"), comments=True)[1:]) for line in examples]


def run_examples(page):
    for code in blocks(page, "python"):
        exec(code, names := {})
        yield names


def test_the_command_line_takes_every_example():
    assert len([command for page in PAGES for command in commands_in(page)]) > 30


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    text = (ROOT / page).read_text("utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_guide_can_be_followed_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for box, number in np.ndindex(3, 2):
        Path(f"scans/box-{3 * box}").mkdir(parents=True, exist_ok=True)
        scans.save(Path(f"scans/box-{3 * box}/000{number + 1}.tif"), box, number)
    scans.save(tmp_path / "unknown.jpg", 1, 9)
    for name in ("catalogue.csv", "labels.csv"):
        Path(name).write_text(*blocks("docs/guide.md", "csv"), "utf-8")
    for options in commands_in("docs/guide.md"):
        if (command := options.pop("command")).__name__ != "serve":
            assert not command(**options)
    printed = capsys.readouterr().out
    assert re.search(r"^   1 .* scans/box-3/", printed, re.MULTILINE) and "Writer: Anna" in printed
    (names,) = run_examples("docs/evaluate.md")
    assert names["result"].retrieval.top1.value == 100


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_the_first_examples_find_the_hand(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scans.save_hands(tmp_path / "scans", [1, 2], 1)
    scans.save(tmp_path / "unknown.jpg", 2, 9)
    assert list(run_examples(page))
    assert re.search(r"\d-0\.png", capsys.readouterr().out)[0] == "2-0.png"


def test_duckdb_and_polars_read_the_pages_and_their_pdfs(archive, shelf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changed, moved, copied = scans.save_hands(box := tmp_path / "box", [20], 3)
    archive.ingest(box)
    scans.save(changed, 21)
    moved.rename(box / "moved.png")
    shutil.copy(copied, box / "copy.png")
    (box / "broken.png").touch()
    archive.ingest(box)
    archive.remove(shelf / "scans" / "0-0.png", shelf / "scans" / "0-1.png")
    archive.remove(shelf / "scans" / "0-1.png", undo=True)
    shutil.copytree(archive.location, "letters.hands")
    expected = sorted((page.id, page.source, page.page) for page in archive.pages())
    pdfs = measure(find_ink(scans.page(21)).contours)
    by_duckdb, by_polars = (names["pages"] for names in run_examples("docs/format.md"))
    for pages in (by_duckdb, by_polars):
        assert sorted(pages.select("id", "source", "page").rows()) == expected
        (row,) = pages.filter(source=str(changed)).to_dicts()
        np.testing.assert_array_equal(np.concatenate([row[name] for name in CELLS]), pdfs)
