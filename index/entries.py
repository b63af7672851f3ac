"""A page's entry: what its sightings and its metadata say together."""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa

from .catalogue import having, pages_in
from .directory import Entry
from .metadata import Cells
from .tabular import columns

_OF_THE_LATEST = ["id", "reading", "source", "page", "ink", "document", "position", "label", "link"]


def entries_of(sightings: pa.Table, metadata: Mapping[str, Cells]) -> list[Entry]:
    """For the indexed pages among sightings that are newest first.

    A page with copies is in the `documents` of each, unless the user has named its own.
    """
    copies = defaultdict(list)
    for page, *copy in columns(having(sightings, "indexed"), "id", "source", "document"):
        copies[page].append(copy)
    entries: list[Entry] = pages_in(sightings, "indexed").select(_OF_THE_LATEST).to_pylist()
    for entry in entries:
        entry["metadata"] = cells = metadata.get(entry["id"], {})
        entry["document"] = cells.get("document", entry["document"])
        entry["sources"] = [source for source, _ in copies[entry["id"]]]
        entry["documents"] = sorted({cells.get("document", own) for _, own in copies[entry["id"]]})
    return entries
