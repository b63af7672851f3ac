from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from samehand import SamehandError
from samehand.index.shards import write_shard
from samehand.index.store import Store


def shard(table, *ids):
    return write_shard(table.folder, pa.table({"id": ids}))


def test_a_commit_from_a_stale_view_changes_nothing(tmp_path):
    mine, theirs = Store(tmp_path).ink, Store(tmp_path).ink
    for turn in range(2):
        mine.refresh()
        theirs.append([shard(theirs, f"theirs {turn}")])
        assert not mine.commit([shard(mine, "lost")])
    mine.append([shard(mine, "mine")])
    rows = DeltaTable(tmp_path / "ink").to_pyarrow_table(engine="datafusion")
    assert sorted(rows["id"].to_pylist()) == ["mine", "theirs 0", "theirs 1"]


def test_a_damaged_shard_is_named(tmp_path):
    written = shard(Store(tmp_path).ink, *map(str, range(1000)))
    path = tmp_path / "ink" / written.name
    content = bytearray(path.read_bytes())
    content[200] ^= 1
    path.write_bytes(content)
    with pytest.raises(SamehandError, match=written.name):
        written.read()


def test_an_archive_can_be_opened_while_it_is_being_made(tmp_path):
    def wait_for(store):
        while not store.exists():
            pass

    with ThreadPoolExecutor(1) as thread:
        for attempt in range(300):
            waiting = thread.submit(wait_for, store := Store(tmp_path / str(attempt)))
            store.create()
            assert waiting.exception() is None


def test_a_table_whose_first_entries_have_expired_is_not_taken_for_empty(tmp_path):
    table = Store(tmp_path).ink
    assert table.ends_at(0, 0)
    for page in "ab":
        table.append([shard(table, page)])
    DeltaTable(tmp_path / "ink").create_checkpoint()
    for entry in sorted((tmp_path / "ink" / "_delta_log").glob("*.json"))[:2]:
        entry.unlink()
    assert not table.ends_at(0, 0) and table.ends_at(2, table.signature(2))
