import os
from pathlib import Path

import pytest

from samehand import SamehandError
from samehand.ingest.sources import list_scans


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def names(listing):
    return sorted(Path(file.name).name for file in listing.files)


def test_files_that_are_not_images_are_passed_over_and_counted(tmp_path):
    touch(tmp_path, "a.TIF", "box/b.jpeg", "box/c.pdf", "a.txt", "Thumbs.db", "._a.TIF", "png")
    os.mkfifo(tmp_path / "pipe.png")
    listing = list_scans([tmp_path])
    assert (names(listing), listing.passed_over) == (["a.TIF", "b.jpeg", "c.pdf"], 5)


def test_thumbnail_and_trash_folders_are_entered_only_when_named(tmp_path):
    touch(tmp_path, "a.png", "@eaDir/b.png", ".Trash/c.png")
    assert names(list_scans([tmp_path])) == ["a.png"]
    assert names(list_scans([tmp_path / ".Trash"])) == ["c.png"]


def test_a_file_is_listed_once_despite_loops_and_repeats(tmp_path):
    touch(tmp_path, "box/a.png")
    (tmp_path / "box" / "loop").symlink_to(tmp_path)
    assert names(list_scans([tmp_path, tmp_path / "box", tmp_path / "box/a.png"])) == ["a.png"]


def test_a_name_that_is_not_utf8_is_kept_as_text(tmp_path):
    touch(tmp_path, os.fsdecode(b"M\xfcller.png"))
    assert names(list_scans([tmp_path])) == ["M\\xfcller.png"]


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(SamehandError, match="nowhere: there is no such file or folder"):
        list_scans([tmp_path, tmp_path / "nowhere"])
