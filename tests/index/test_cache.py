"""The saved index is used, and can always be made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import rows
import samehand
import scans
from samehand.index import cache
from samehand.index.records import vectors_in
from samehand.index.store import Store

METRICS = "fitted", "chi2"


def answers(location, page):
    return [samehand.open(location).search(ids=page, metric=metric) for metric in METRICS]


def cached(archive, pattern="**/*"):
    return [file for file in Path(archive.location, "cache").glob(pattern) if file.is_file()]


def test_a_search_after_an_ingestion_reads_no_shard(archive, tmp_path):
    archive.ingest(scans.save(tmp_path / "2-7.png", 2, 7), refit=False)
    (page,) = (page.id for page in archive.pages() if page.source.endswith("2-7.png"))
    for shard in Path(archive.location).glob("**/*-????????.parquet"):
        shard.unlink()
    assert [scans.hand_of(hits[1]) for hits in answers(archive.location, page)] == [2, 2]


def test_a_file_that_is_lost_or_cut_short_is_made_again(archive):
    page = archive.pages()[0].id
    expected = answers(archive.location, page)
    for name in ("pages-*.sqlite", "fitted.json", "fitted-*/vector", "chi2-*/learnt.npz"):
        for damage in (Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:10])):
            damage(*cached(archive, f"*/{name}"))
            assert answers(archive.location, page) == expected


@pytest.mark.parametrize("start", [0, 20])
def test_rows_that_are_not_the_pages_own_are_noticed_and_made_again(archive, start):
    page = archive.pages()[0].id
    expected = archive.search(ids=page, top=99)
    with cached(archive, "*/fitted-*/vector")[0].open("r+b") as file:
        file.seek(start * 16384)
        file.write(bytes(4 * 16384))
    assert archive.search(ids=page, top=99) == expected


def test_check_rebuilds_it_under_a_running_searcher(archive):
    page, before = archive.pages()[0].id, cached(archive, "*/fitted-*/vector")
    expected = archive.search(ids=page)
    samehand.open(archive.location).check()
    assert cached(archive, "*/fitted-*/vector") != before
    assert archive.search(ids=page) == expected


def test_pages_that_are_erased_while_neighbours_stream_leave_no_trace(tmp_path):
    rows.add(tmp_path, rows.hands(np.random.default_rng(0), 50, 3))
    archive, other = samehand.open(tmp_path), samehand.open(tmp_path)
    next(lists := archive.neighbours(top=5))
    other.remove(["90-1", "91-1", "80-1"])
    expected = list(other.neighbours(top=5))
    assert list(lists)[63:] == expected[64:]


def test_an_archive_that_is_replaced_is_not_answered_from_the_old_one_s_index(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SAMEHAND_CACHE", str(tmp_path / "cache"))
    archive = samehand.open(tmp_path / "archive")
    for first in (0, 100):
        shutil.rmtree(archive.location, ignore_errors=True)
        rows.add(archive.location, rows.hands(np.random.default_rng(0), 3, 2), first=first)
        assert rows.numbers(archive.search(ids=f"{first}-1"))[0] == first + 1


def test_a_backup_that_went_its_own_way_does_not_use_the_index_of_the_other(archive, tmp_path):
    first, second, third = (page.id for page in archive.pages()[:3])
    backup = samehand.open(shutil.copytree(archive.location, tmp_path / "backup"))
    archive.remove(second)
    backup.remove(third)
    archive.search(ids=first)
    shutil.rmtree(tmp_path / "backup" / "cache")
    shutil.copytree(Path(archive.location, "cache"), tmp_path / "backup" / "cache")
    found = {hit.id for hit in backup.search(ids=first, top=99)}
    assert second in found and third not in found


def test_a_removed_page_s_vector_is_erased_from_it(archive):
    page, vectors = archive.pages()[0].id, Store(archive.location).vectors
    vectors.refresh()
    (vector,) = (vectors_in(r) for s in vectors.shards() if len(r := s.read(ids=[page])))
    assert any(vector.tobytes() in file.read_bytes() for file in cached(archive))
    archive.remove(page)
    archive.compact()
    assert not any(vector.tobytes() in file.read_bytes() for file in cached(archive))


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "SAMEHAND_CACHE"])
def test_it_is_kept_privately_elsewhere_if_need_be(tmp_path, monkeypatch, variable):
    rows.add(tmp_path / "archive", rows.hands(np.random.default_rng(0), 5, 2))
    monkeypatch.setenv(variable, str(tmp_path / "own"))
    # No folder is read-only to root.
    monkeypatch.setattr(cache, "_writable", lambda _: variable == "SAMEHAND_CACHE")
    assert rows.numbers(samehand.open(tmp_path / "archive").search(ids="4-1"))[0] == 5
    (directory,) = (tmp_path / "own").glob("**/pages-*.sqlite")
    assert not (tmp_path / "archive" / "cache").exists()
    assert directory.parents[1].stat().st_mode & 0o077 == 0
