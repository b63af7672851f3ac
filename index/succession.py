"""What the pages of a changed file take over from those that they replace."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import REMOVED
from .catalogue import MOVED, Catalogue, Sighting
from .metadata import Metadata
from .shards import among

Slot = tuple[object, ...]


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


def hand_down(catalogue: Catalogue, metadata: Metadata, arrivals: Sequence[Sighting]) -> None:
    """Pass on metadata and removals. `arrivals` are all the changed files' pages, still unread.

    Bytes that are found elsewhere have moved, and what took their name is no new version of them.
    """
    leaving = {row["source"] for row in in_slots_of(catalogue.rows, arrivals)}
    staying = catalogue.rows.filter(pc.invert(among(catalogue.rows["source"], leaving)))
    present = {*staying["digest"].to_pylist(), *(seen["digest"] for seen in arrivals)}
    known = set(catalogue.rows["digest"].to_pylist())
    former: dict[Slot, dict[int, Sighting]] = {}
    # The whole history, because a file that was read half copied has lost its last pages since.
    for row in reversed(in_slots_of(catalogue.history(), arrivals)):
        if row["result"] == MOVED:
            former.pop(slot_of(row), None)
        elif row["id"]:
            former.setdefault(slot_of(row), {})[row["page"]] = row
    heirs = {
        seen["id"]: before["id"]
        for seen in arrivals
        if (before := former.get(slot_of(seen), {}).get(seen["page"]))
        and seen["digest"] not in known
        and before["digest"] not in present
    }
    cells, removed = metadata.refresh().of([*heirs, *heirs.values()]), catalogue.removed()
    metadata.attach(
        {
            heir: dict.fromkeys(cells.get(heir, ()), "") | cells[page]
            for heir, page in heirs.items()
            if page in cells
        }
    )
    catalogue.mark((heir for heir, page in heirs.items() if page in removed), REMOVED)
    catalogue.refresh()
