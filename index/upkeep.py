"""Compaction and clean-up. Each step is one conditional commit, so none needs a lock."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from .catalogue import Catalogue, Outcomes, any_of, standing
from .refit import ParallelMap, in_turn
from .shards import Shard, among, ids_in, write_shard
from .store import Store
from .succession import versions_of
from .table import Change, Table
from .tabular import first_of_each

FULL_SHARD = 8 * 2**20
CROWD = 32
"""So many shards of like size are merged, and each row is rewritten only a few times in all."""

# A commit lists every shard, and a large archive has a million.
_MERGES_A_COMMIT = 512
_DAY = 24 * 3600
# Other programs may still be reading a shard that was replaced.
_REPLACED_HOURS = 1
# The refit of a very large archive holds its shards for days before it commits them.
_UNCOMMITTED_HOURS = 14 * 24


def keep_up(
    store: Store, catalogue: Catalogue, thorough: bool = False, parallel: ParallelMap = in_turn
) -> None:
    """Do what is due. If `thorough`, merge every small shard and delete replaced ones at once."""
    note = store.folder / "upkeep.json"
    last = {"time": 0.0, "marks": 0}
    # The note only saves work, and is written anew if it is lost.
    with suppress(OSError, ValueError, TypeError, KeyError):
        noted = json.loads(note.read())
        last = {name: float(noted[name]) for name in last}
    now = time.time()
    marks = pc.max(catalogue.refresh().marks["sequence"]).as_py() or 0
    daily = thorough or abs(now - last["time"]) > _DAY
    if (daily or marks != last["marks"]) and _erase(store, catalogue, now, daily):
        note.write(json.dumps({"time": now if daily else last["time"], "marks": marks}).encode())
    for table in store.tables:
        table.refresh()
        crowds = _crowds(table.shards(), thorough)
        while some := list(islice(crowds, _MERGES_A_COMMIT)):
            keyed = table in store.records
            _put_in_place(table, list(parallel(partial(_merged, c, keyed, set()) for c in some)))
        table.delete_files(0 if thorough else _REPLACED_HOURS, uncommitted=False)
        if daily:
            table.delete_files(_UNCOMMITTED_HOURS, uncommitted=True)
    if daily:
        _delete_retired_models(store, now)


def _erase(store: Store, catalogue: Catalogue, now: float, daily: bool) -> bool:
    """Drop the records of removed pages, and of pages that were replaced over a day ago.

    Until then, a replaced page may turn up under another name, as when files are renumbered.
    """
    marked = catalogue.removed()
    # Earlier versions of a removed page show the same writing.
    versions = versions_of(catalogue, catalogue.history(any_of(id=marked))) if marked else []
    removed = {row["reading"] for row in versions}
    replaced = _replaced(catalogue, now - _DAY) if daily else set()
    if removed or replaced:
        # Some of them may have come while the history was read.
        indexed = _indexed(catalogue.refresh().outcomes(), removed | replaced)
        removed, replaced = removed - indexed, replaced - indexed
    done = True
    for table in store.records if removed or replaced else ():
        table.refresh()
        for shard in table.shards():
            # A young shard may hold a new reading of the page, whose sighting is still to come.
            old = shard.committed < now - _DAY
            if unwanted := {i for i in ids_in(shard) if i in removed or (old and i in replaced)}:
                done &= _put_in_place(table, [_merged([shard], True, unwanted)])
    return done


def _replaced(catalogue: Catalogue, before: float) -> set[str]:
    """The readings that no page has, and whose sources have not changed since then."""
    outcomes = catalogue.outcomes()

    def is_former(rows: pa.Table) -> pa.ChunkedArray:
        return among(rows["reading"], (own := _readings(rows)) - _indexed(outcomes, own))

    if not len(former := catalogue.history(is_former)):
        return set()
    events = catalogue.history(any_of(source=former["source"].to_pylist()))
    stirred = events["source"].filter(pc.greater(events["time"], int(before)))
    recent = _readings(former.filter(pc.is_in(former["source"], stirred)))
    # The outcomes may come from a cache, which alone must not decide a deletion.
    return _readings(former) - recent - _readings(standing(events))


def _indexed(outcomes: Outcomes, readings: set[str]) -> set[str]:
    return {page for page, outcome in outcomes(readings).items() if outcome.result == "indexed"}


def _readings(rows: pa.Table) -> set[str]:
    return set(rows["reading"].drop_null().unique().to_pylist())


def _crowds(shards: Sequence[Shard], thorough: bool) -> Iterator[list[Shard]]:
    tiers: dict[int, list[Shard]] = defaultdict(list)
    for shard in shards:
        if shard.size < FULL_SHARD:
            tiers[0 if thorough else int(math.log(FULL_SHARD / shard.size, 8))].append(shard)
    for tier in tiers.values():
        if thorough or len(tier) >= CROWD:
            yield from (crowd for crowd in _up_to_full(tier) if len(crowd) > 1)


def _up_to_full(shards: Sequence[Shard]) -> Iterator[list[Shard]]:
    crowd: list[Shard] = []
    size = 0
    for shard in shards:
        crowd.append(shard)
        size += shard.size
        if size >= 1.5 * FULL_SHARD:
            yield crowd
            crowd, size = [], 0
    yield crowd


def _merged(shards: Sequence[Shard], keyed: bool, unwanted: set[str]) -> Change:
    """If the table is `keyed`, one row of each id is enough."""
    rows = pa.concat_tables(shard.read() for shard in shards)
    if keyed:
        rows = first_of_each(rows.filter(pc.invert(among(rows["id"], unwanted))), "id")
    # A shard is kept even if empty, since that of the vectors names the model in service.
    return shards, [write_shard(shards[0].table, rows, shards[0].name.rpartition("/")[0])]


def _put_in_place(table: Table, changes: Sequence[Change]) -> bool:
    overtaken = table.replace_each(changes)
    for _, (useless,) in overtaken:
        useless.place.delete()
    return not overtaken


def _delete_retired_models(store: Store, now: float) -> None:
    """One newer than the model in service may be on its way into service."""
    models = {info.base_name: info.mtime for info in (store.folder / "models").entries()}
    since = models.get(f"{store.model_id()}.npz")
    if since and since.timestamp() < now - _REPLACED_HOURS * 3600:
        for name in (name for name, written in models.items() if written < since):
            with suppress(FileNotFoundError):
                (store.folder / "models" / name).delete()
