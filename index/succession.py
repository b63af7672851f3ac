"""What the pages of a changed file take over from those that they replace."""

import os
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import REMOVED
from ..ingest.sources import is_remote
from .catalogue import MOVED, Catalogue, Sighting
from .metadata import Metadata
from .shards import among

type Slot = tuple[object, ...]


def slot_of(seen: Sighting) -> Slot:
    """What stays the same when a file is rewritten, or a canvas gets another image."""
    if seen["position"]:
        return seen["document"], seen["position"], seen["link"]
    return (seen["source"],)


def in_slots_of(rows: pa.Table, seen: Sequence[Sighting]) -> list[Sighting]:
    slots = set(map(slot_of, seen))
    sources, links = ({row[name] for row in seen} for name in ("source", "link"))
    near = pc.or_(among(rows["source"], sources), among(rows["link"], links - {""}))
    return [row for row in rows.filter(near).to_pylist() if slot_of(row) in slots]


def versions_of(history: pa.Table, rows: pa.Table) -> list[Sighting]:
    """All that has ever stood where these pages do."""
    places = {(slot_of(row), row["page"]) for row in rows.to_pylist()}
    near = in_slots_of(history, rows.to_pylist())
    return [row for row in near if row["id"] and (slot_of(row), row["page"]) in places]


def hand_down(
    catalogue: Catalogue, metadata: Metadata, arrivals: Sequence[Sighting], begun: int
) -> None:
    """Pass on metadata and removals. `arrivals` are all the changed files' pages, still unread.

    `begun` is the last sequence number before this ingestion.
    """
    # The whole history, because a file that was read half copied has lost its last pages since.
    history, former = catalogue.history(), dict[Slot, dict[int, Sighting]]()
    for row in reversed(in_slots_of(history, arrivals)):
        if row["result"] == MOVED:
            former.pop(slot_of(row), None)
        elif row["id"]:
            former.setdefault(slot_of(row), {})[row["page"]] = row
    pairs = [
        (seen, old) for seen in arrivals if (old := former.get(slot_of(seen), {}).get(seen["page"]))
    ]
    digests = {row["digest"] for pair in pairs for row in pair}
    slots: dict[str, set[Slot]] = defaultdict(set)
    for row in history.filter(among(history["digest"], digests)).to_pylist():
        if row["sequence"] <= begun:
            slots[row["digest"]].add(slot_of(row))
    present = _still_present(catalogue.rows, digests, arrivals)
    heirs = {
        seen["id"]: old["id"]
        for seen, old in pairs
        # Old bytes that are found elsewhere have moved, and new bytes that were seen apart from
        # them are a page in their own right.
        if old["digest"] not in present and slots[seen["digest"]] <= slots[old["digest"]]
    }
    cells, removed = metadata.refresh().of([*heirs, *heirs.values()]), catalogue.removed()
    indexed = catalogue.having("indexed")["id"]
    standing, inherited = set(indexed.filter(among(indexed, list(heirs))).to_pylist()), {}
    for heir, page in heirs.items():
        if page in cells:
            # A page that stands elsewhere keeps its own values. Otherwise they are stale.
            own = cells.get(heir, {})
            kept = (
                own if heir in standing else {name: "" for name in own if name not in cells[page]}
            )
            inherited[heir] = cells[page] | kept
    metadata.attach(inherited)
    catalogue.mark((heir for heir, page in heirs.items() if page in removed), REMOVED)
    catalogue.refresh()


def _still_present(rows: pa.Table, digests: set[str], arrivals: Sequence[Sighting]) -> set[str]:
    changing = set(map(slot_of, arrivals))
    return {seen["digest"] for seen in arrivals} | {
        row["digest"]
        for row in rows.filter(among(rows["digest"], digests)).to_pylist()
        if slot_of(row) not in changing
        and (is_remote(row["source"]) or os.path.lexists(row["source"]))
    }
