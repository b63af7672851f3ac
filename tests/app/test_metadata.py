import shutil

import pytest

import awkward
import samehand
import scans


def attach(archive, tmp_path, text):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    return archive.ingest(metadata=tmp_path / "m.csv")


def attached(archive):
    return [page.metadata for page in archive.pages() if page.metadata]


def test_columns_are_attached_later_without_the_scan(archive, tmp_path):
    archive.ingest(scan := scans.save(tmp_path / "box" / "20-0.png", 20))
    query = shutil.move(scan, tmp_path / "query.png")
    (tmp_path / "m.csv").write_text(
        "\ufeffBox 12\r\n\r\nPath;Writer;Document\r\nbox\\20-0.png;007;Will\r\nlost.png;;\r\n",
        encoding="utf-8",
    )
    done = scans.run("ingest", archive.location, "--metadata", tmp_path / "m.csv")
    assert "line 5: 'lost.png' is not in the archive" in done.stderr
    hit = archive.search(query)[0]
    assert (hit.metadata, hit.document) == ({"document": "Will", "writer": "007"}, "Will")


def test_a_later_file_changes_only_its_own_columns(archive, shelf, tmp_path):
    scan = shelf / "scans" / "0-0.png"
    attach(archive, tmp_path, f"path,writer,date,note\n{scan},Anna,1914,torn\n")
    attach(archive, tmp_path, f"path,writer,note\n{scan},Bea,\n")
    assert attached(archive) == [{"date": "1914", "writer": "Bea"}]


def test_a_page_s_row_adds_to_that_of_its_file(archive, tmp_path):
    pages = [scans.page(20, number) for number in range(2)]
    (tmp_path / "book.tif").write_bytes(awkward.encode_pages(pages, "TIFF"))
    archive.ingest(tmp_path / "book.tif")
    rows = "path,page,writer,date\nbook.tif,2,Bea,\nbook.tif,,Anna,1914\nbook.tif,3,Cas,\n"
    (message,) = attach(archive, tmp_path, rows).unattached
    assert "page 3 of 'book.tif'" in message
    assert attached(archive) == [{"date": "1914", "writer": name} for name in ("Anna", "Bea")]


def test_rows_that_disagree_attach_nothing(archive, shelf, tmp_path):
    scan = shelf / "scans" / "0-0.png"
    with pytest.raises(samehand.SamehandError, match=r"line 3: .* another writer on line 2"):
        attach(archive, tmp_path, f"path,writer\n{scan},Anna\n{scan},Bea\n")
    assert attached(archive) == []
