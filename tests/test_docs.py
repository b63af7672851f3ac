"""The Python examples in the documentation."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import scans
from samehand.ingest.ink import find_ink
from samehand.ingest.pdfs import CELLS, measure

ROOT = Path(__file__).parent.parent


def run_examples(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names := {})
        yield names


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
