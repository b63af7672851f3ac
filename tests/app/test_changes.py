"""Files that change, move and vanish, and pages that are removed."""

import shutil
from pathlib import Path

import pytest

import awkward
import samehand
import scans
from scans import counts


@pytest.fixture
def box(archive, tmp_path):
    """A folder of two pages in the archive, the first with metadata."""
    scans.save_hands(tmp_path / "box", [20], 2)
    (tmp_path / "m.csv").write_text("path,writer\nbox/20-0.png,Anna\n")
    archive.ingest(tmp_path / "box", metadata=tmp_path / "m.csv")
    return tmp_path / "box"


def page_at(archive, file):
    (page,) = (page for page in archive.pages() if str(file) in page.sources)
    return page


def test_a_changed_file_replaces_its_page_which_keeps_its_metadata(archive, box):
    before = page_at(archive, box / "20-0.png")
    scans.save(box / "20-0.png", 21)
    assert archive.ingest(box).indexed == 1
    after = page_at(archive, box / "20-0.png")
    assert after.id != before.id and after.metadata == {"writer": "Anna"}
    for metric in ("fitted", "chi2"):
        ids = [hit.id for hit in archive.search(box / "20-1.png", top=99, metric=metric)]
        assert len(ids) == 26 and after.id in ids and before.id not in ids


def test_a_file_that_shrinks_loses_its_last_pages(archive, tmp_path):
    for pages in (3, 2):
        content = awkward.encode_pages([scans.page(20, n) for n in range(pages)], "TIFF")
        (tmp_path / "book.tif").write_bytes(content)
        archive.ingest(tmp_path / "book.tif")
        assert counts(archive) == (24 + pages, 0, 0)


def test_a_file_that_becomes_unreadable_keeps_its_page(archive, box):
    (box / "20-0.png").write_bytes(b"")
    assert archive.ingest(box).failed == 1
    assert counts(archive) == (26, 0, 1)


def test_a_moved_file_keeps_its_page_and_a_copy_is_a_second_source(archive, box, tmp_path):
    before = page_at(archive, box / "20-0.png")
    moved = box.rename(tmp_path / "moved")
    shutil.copy(moved / "20-1.png", moved / "copy.png")
    assert archive.ingest(moved).indexed == 0
    after = page_at(archive, moved / "20-0.png")
    assert (after.id, after.metadata, len(after.sources)) == (before.id, before.metadata, 1)
    assert len(page_at(archive, moved / "copy.png").sources) == 2
    assert counts(archive) == (26, 0, 0)


def test_files_that_swap_names_take_their_metadata_along(archive, box):
    (box / "20-0.png").rename(box / "spare")
    (box / "20-1.png").rename(box / "20-0.png")
    (box / "spare").rename(box / "20-1.png")
    assert archive.ingest(box).indexed == 0
    assert [page_at(archive, box / f"20-{n}.png").metadata for n in (0, 1)] == [
        {},
        {"writer": "Anna"},
    ]


def test_a_source_that_vanishes_deletes_nothing(archive, box):
    before = archive.pages()
    shutil.rmtree(box)
    box.mkdir()
    archive.ingest(box)
    archive.compact()
    assert archive.pages() == before and archive.check().lost == 0


def test_a_region_file_limits_the_ink_and_its_change_replaces_the_page(archive, box):
    def mark(bottom):
        height, width = scans.page(20).shape
        (box / "20-0.xml").write_text(
            f'<PcGts><Page imageWidth="{width}" imageHeight="{height}"><TextRegion>'
            f'<Coords points="0,0 400,0 400,{bottom} 0,{bottom}"/></TextRegion></Page></PcGts>'
        )

    before = page_at(archive, box / "20-0.png")
    mark(130)
    assert archive.ingest(box).indexed == 1
    after = page_at(archive, box / "20-0.png")
    assert (after.id, after.metadata) == (before.id, before.metadata)
    assert after.too_little_ink and not before.too_little_ink
    assert archive.search(box / "20-0.png").too_little_ink
    shutil.copy(box / "20-0.png", box / "copy.png")
    archive.ingest(box)
    assert page_at(archive, box / "copy.png").too_little_ink
    (box / "copy.png").unlink()
    (box / "20-0.xml").unlink()
    archive.ingest(box)
    assert page_at(archive, box / "20-0.png") == before and counts(archive) == (26, 0, 0)


def test_a_removed_page_stays_out_and_its_ink_is_erased(archive, box):
    page = page_at(archive, box / "20-0.png")
    archive.search(box / "20-1.png")
    assert samehand.open(archive.location).remove(box / "20-0.png") == 1
    assert page.id not in [hit.id for hit in archive.search(box / "20-0.png", top=99)]
    shutil.copy(box / "20-0.png", box / "copy.png")
    assert archive.ingest(box, retry_failed=True).removed == 2
    archive.compact()
    for table in ("ink", "pdfs", "vectors"):
        ids = scans.stored_ids(archive, table)
        assert len(ids) == 25 and page.id not in ids

    assert archive.remove(page.id, undo=True) == 1
    assert archive.ingest(box).indexed == 1
    assert archive.search(box / "20-1.png")[1].metadata == {"writer": "Anna"}
    assert counts(archive) == (26, 0, 0)


def test_removing_names_a_folder_and_not_its_namesakes(archive, box, tmp_path):
    archive.ingest(scans.save(tmp_path / "box2" / "21-0.png", 21))
    with pytest.raises(samehand.SamehandError, match="nowhere is not in the archive"):
        archive.remove(box, tmp_path / "nowhere")
    assert archive.remove(box) == 2
    assert (archive.status().removed, counts(archive)) == (2, (25, 0, 0))


def test_documents_are_files_or_folders_in_natural_order(archive, tmp_path):
    names = ["f2r.png", "F10r.png", "f10v.png"]
    for number, name in enumerate(names):
        scans.save(tmp_path / "codex" / name, 20, number)
    archive.ingest(tmp_path / "codex")
    assert all(page.document == page.source for page in archive.pages())
    archive.ingest(tmp_path / "codex", document="folder")
    scans.save(tmp_path / "codex" / "f2r.png", 21)
    archive.ingest(tmp_path / "codex")
    codex = [page for page in archive.pages() if page.document == str(tmp_path / "codex")]
    assert [Path(page.source).name for page in codex] == names


@pytest.mark.parametrize("between", [False, True], ids=["at once", "after the move is seen"])
def test_a_new_scan_under_a_moved_file_s_name_inherits_nothing(archive, box, between):
    (box / "20-0.png").rename(box / "renamed.png")
    if between:
        archive.ingest(box)
    scans.save(box / "20-0.png", 21)
    archive.ingest(box)
    assert page_at(archive, box / "20-0.png").metadata == {}
    assert page_at(archive, box / "renamed.png").metadata == {"writer": "Anna"}


def test_renumbered_files_keep_their_own_metadata(archive, box):
    (box / "20-0.png").rename(box / "20-1.png")
    scans.save(box / "20-0.png", 21)
    archive.ingest(box)
    found = [page_at(archive, box / f"20-{n}.png").metadata for n in (0, 1)]
    assert found == [{}, {"writer": "Anna"}]


def test_a_removal_holds_for_every_version_of_the_file(archive, tmp_path):
    def write(pages):
        content = awkward.encode_pages([scans.page(20, n) for n in range(pages)], "TIFF")
        (tmp_path / "book.tif").write_bytes(content)
        archive.ingest(tmp_path / "book.tif", refit=False)

    write(2)
    write(3)
    archive.remove(tmp_path / "book.tif", page=2)
    write(1)
    write(4)
    assert [page.page for page in archive.pages() if "book" in page.source] == [1, 3, 4]
    archive.compact()
    assert not [page for page in scans.stored_ids(archive, "ink") if page.endswith("-2")]
    assert archive.status().removed == 1


def test_a_failure_ends_when_its_cause_is_taken_away(archive, box):
    (box / "20-0.xml").write_text("<PcGts><Page")
    assert archive.ingest(box).failed == 1
    (box / "20-0.xml").unlink()
    assert archive.ingest(box).failed == 0


def test_a_copy_that_is_deleted_is_no_longer_a_source(archive, box):
    (box / "spare").mkdir()
    shutil.copy(box / "20-0.png", box / "spare")
    archive.ingest(box)
    (box / "spare" / "20-0.png").unlink()
    archive.ingest(box)
    assert page_at(archive, box / "20-0.png").sources == (str(box / "20-0.png"),)


def test_a_renumbering_that_is_seen_in_two_steps_mixes_nothing_up(archive, box):
    (box / "20-1.png").rename(box / "20-0.png")
    archive.ingest(scans.save(box / "20-1.png", 21))
    archive.ingest(box)
    assert page_at(archive, box / "20-0.png").metadata == {}


@pytest.mark.parametrize("copy", ["new", "updated later", "deleted"])
def test_a_backup_does_not_stand_in_the_way_of_a_new_version(archive, box, copy):
    master, backup = box / "20-0.png", box / "backup.png"
    if copy != "new":
        archive.ingest(shutil.copy(master, backup))
    scans.save(master, 21)
    if copy == "updated later":
        archive.ingest(box)
    backup.unlink() if copy == "deleted" else shutil.copy(master, backup)
    archive.ingest(box)
    assert page_at(archive, master).metadata == {"writer": "Anna"}


def test_a_page_with_regions_keeps_its_own_metadata_when_its_backup_follows(archive, box, tmp_path):
    master, backup = box / "20-0.png", box / "backup.png"
    archive.ingest(shutil.copy(master, backup))
    scans.save(master, 21)
    height, width = scans.page(21).shape
    (box / "20-0.xml").write_text(
        f'<PcGts><Page imageWidth="{width}" imageHeight="{height}"><TextRegion>'
        '<Coords points="0,0 900,0 900,300 0,300"/></TextRegion></Page></PcGts>'
    )
    (tmp_path / "m.csv").write_text("path,writer\nbox/20-0.png,Bea\n")
    archive.ingest(box, metadata=tmp_path / "m.csv")
    shutil.copy(master, backup)
    archive.ingest(box)
    assert page_at(archive, master).metadata == {"writer": "Bea"}


@pytest.mark.parametrize("cached", [True, False])
def test_unreadable_files_are_counted_once_each(archive, tmp_path, cached):
    (folder := tmp_path / "broken").mkdir()
    for name in "abc":
        (folder / f"{name}.png").write_text(name)
    if not cached:
        shutil.rmtree(tmp_path / "archive" / "cache")
    archive.ingest(folder)
    (folder / "a.png").rename(folder / "d.png")
    archive.ingest(folder)
    assert archive.status().failed == 3
    archive.remove(folder)
    if not cached:
        shutil.rmtree(tmp_path / "archive" / "cache")
    assert samehand.open(archive.location).status().removed == 3
