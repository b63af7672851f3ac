"""What the pages of a changed file take over from those that they replace."""

import os
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from ..ingest.outcomes import REMOVED
from ..ingest.sources import is_remote
from .catalogue import MOVED, Catalogue, Sighting, any_of, having
from .metadata import Metadata

type Slot = tuple[object, ...]


def slot_of(seen: Sighting) -> Slot:
    """What stays the same when a file is rewritten, or a canvas gets another image."""
    if seen["position"]:
        return seen["document"], seen["position"], seen["link"]
    return (seen["source"],)


def in_slots_of(
    catalogue: Catalogue, seen: Sequence[Sighting], ever: bool = False
) -> list[Sighting]:
    """What stands there, or has `ever` stood there, newest first."""
    if not seen:
        return []
    near = {name: {row[name] for row in seen} - {""} for name in ("source", "link")}
    rows = catalogue.history(any_of(**near)) if ever else catalogue.where(**near)
    slots = set(map(slot_of, seen))
    return [row for row in rows.to_pylist() if slot_of(row) in slots]


def versions_of(catalogue: Catalogue, rows: pa.Table) -> list[Sighting]:
    """All that has ever stood where these pages do."""
    seen = [row for row in rows.to_pylist() if row["source"]]
    places = {(slot_of(row), row["page"]) for row in seen}
    near = in_slots_of(catalogue, seen, ever=True)
    return [row for row in near if row["id"] and (slot_of(row), row["page"]) in places]


def hand_down(
    catalogue: Catalogue, metadata: Metadata, arrivals: Sequence[Sighting], begun: int
) -> None:
    """Pass on metadata and removals. `arrivals` are all the changed files' pages, still unread.

    `begun` is the last sequence number before this ingestion.
    """
    # The whole history, because a file that was read half copied has lost its last pages since.
    former: dict[Slot, dict[int, Sighting]] = {}
    for row in reversed(in_slots_of(catalogue, arrivals, ever=True)):
        if row["result"] == MOVED:
            former.pop(slot_of(row), None)
        elif row["id"]:
            former.setdefault(slot_of(row), {})[row["page"]] = row
    pairs = [
        (seen, old) for seen in arrivals if (old := former.get(slot_of(seen), {}).get(seen["page"]))
    ]
    digests = {row["digest"] for pair in pairs for row in pair}
    slots: dict[str, set[Slot]] = defaultdict(set)
    for row in catalogue.history(any_of(digest=digests)).to_pylist():
        if row["sequence"] <= begun:
            slots[row["digest"]].add(slot_of(row))
    present = _still_present(catalogue.where(digest=digests), arrivals)
    heirs = {
        seen["id"]: old["id"]
        for seen, old in pairs
        # Old bytes that are found elsewhere have moved, and new bytes that were seen apart from
        # them are a page in their own right.
        if old["digest"] not in present and slots[seen["digest"]] <= slots[old["digest"]]
    }
    cells, removed = metadata.refresh().of([*heirs, *heirs.values()]), catalogue.removed()
    standing = set(having(catalogue.where(id=list(heirs)), "indexed")["id"].to_pylist())
    inherited = {}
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


def _still_present(rows: pa.Table, arrivals: Sequence[Sighting]) -> set[str]:
    changing = set(map(slot_of, arrivals))
    return {seen["digest"] for seen in arrivals} | {
        row["digest"]
        for row in rows.to_pylist()
        if slot_of(row) not in changing
        and (is_remote(row["source"]) or os.path.lexists(row["source"]))
    }
