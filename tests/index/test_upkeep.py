import os
import time
from pathlib import Path

import pyarrow as pa
import pytest

import samehand
import scans
from samehand.index import upkeep
from samehand.index.catalogue import Catalogue
from samehand.index.shards import write_shard
from samehand.index.store import Store
from scans import counts

DAY = 24 * 3600


def shards(archive, table):
    table = getattr(Store(archive.location), table)
    table.refresh()
    return table.shards()


def test_small_shards_are_merged_unasked_and_no_ranking_changes(archive, tmp_path, monkeypatch):
    before, many = scans.hit_lists(archive), len(shards(archive, "ink"))
    monkeypatch.setattr(upkeep, "CROWD", 3)
    archive.ingest(tmp_path / "archive" / "samehand.json")
    assert len(shards(archive, "ink")) < many
    assert scans.hit_lists(samehand.open(archive.location)) == before


def test_only_old_orphans_are_cleared(archive):
    young, old = (write_shard(Store(archive.location).ink.folder, pa.table({})) for _ in "12")
    os.utime(str(old.place), (time.time() - 15 * DAY,) * 2)
    archive.compact()
    assert young.place.exists() and not old.place.exists()


def test_a_replaced_page_is_erased_after_a_day(archive, tmp_path, monkeypatch):
    for hand in (20, 21):
        archive.ingest(scans.save(tmp_path / "page.png", hand))
    archive.compact()
    assert len(scans.stored_ids(archive, "ink")) == 26
    tomorrow, store = time.time() + 1.1 * DAY, Store(archive.location)
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    upkeep.keep_up(store, Catalogue(store), thorough=True)
    assert sorted(scans.stored_ids(archive, "ink")) == sorted(page.id for page in archive.pages())


def test_a_cache_that_knows_no_page_costs_no_ink(archive, monkeypatch):
    tomorrow, store = time.time() + 1.1 * DAY, Store(archive.location)
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    monkeypatch.setattr(Catalogue, "outcomes", lambda _: lambda readings: {})
    upkeep.keep_up(store, Catalogue(store), thorough=True)
    assert len(scans.stored_ids(archive, "ink")) == 24


def test_an_archive_that_was_emptied_fills_again(archive, shelf, tmp_path):
    archive.remove(shelf / "scans")
    archive.compact()
    assert archive.check().damaged == ()
    archive.ingest(scan := scans.save(tmp_path / "20-0.png", 20))
    assert [hit.is_query for hit in archive.search(scan)] == [True]


@pytest.mark.parametrize("table", ["ink", "pdfs", "vectors", "sources"])
@pytest.mark.parametrize("harm", ["flipped", "missing"])
def test_a_damaged_shard_is_named_and_its_pages_come_back(archive, shelf, table, harm):
    metric = "chi2" if table == "pdfs" else "fitted"
    before = scans.hit_lists(archive, metric=metric)
    shard = Path(str(max(shards(archive, table), key=lambda shard: shard.size).place))
    content = bytearray(shard.read_bytes())
    content[len(content) // 10] ^= 1
    shard.write_bytes(content) if harm == "flipped" else shard.unlink()
    report = archive.check()
    (message,) = report.damaged
    assert str(shard) in message
    assert (report.lost > 0, report.rebuilt > 0) == (table == "ink", table in ("pdfs", "vectors"))
    if table == "ink":
        assert counts(archive) == (24 - report.lost, 0, report.lost)
    archive.ingest(shelf / "scans", refit=False)
    assert scans.hit_lists(archive, metric=metric) == before
    assert archive.check().damaged == ()


def test_a_damaged_model_is_fitted_again(archive):
    before = scans.hit_lists(archive)
    (model,) = Path(archive.location, "models").iterdir()
    model.write_bytes(model.read_bytes()[:-100])
    done = scans.run("check", archive.location)
    assert done.returncode == 1 and model.name in done.stdout
    assert scans.run("check", archive.location).returncode == 0
    assert scans.hit_lists(archive) == before


def test_a_damaged_column_name_is_found(archive):
    shard = Path(str(shards(archive, "sources")[0].place))
    shard.write_bytes(shard.read_bytes().replace(b"sequence", b"sdquence", 1))
    with pytest.raises(samehand.SamehandError, match=shard.name):
        archive.pages()
    assert len(archive.check().damaged) == 1


def test_a_damaged_log_is_named_with_a_way_out(archive, tmp_path):
    before, vectors = scans.hit_lists(archive), Path(archive.location, "vectors")
    (entry := max(vectors.glob("_delta_log/*.json"))).write_bytes(b"")
    (message,) = archive.check().damaged
    assert str(entry) in message
    vectors.rename(tmp_path / "away")
    assert samehand.open(archive.location).check().rebuilt == 24
    assert scans.hit_lists(samehand.open(archive.location)) == before


def test_an_archive_without_ink_or_model_can_be_filled_again(archive, shelf):
    for file in Path(archive.location).glob("[im]*/*.[pn]*"):
        file.unlink()
    assert archive.check().lost == 24
    assert archive.ingest(shelf / "scans" / "0-0.png").indexed == 1
