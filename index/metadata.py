"""The user's own columns, by page id. The latest value of each wins, and an empty one clears it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from .catalogue import Sighting
from .journal import Journal, columns, first_of_each
from .shards import among
from .store import Store

SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "id": pa.string(),
        "name": pa.string(),
        "value": pa.string(),
        "source": pa.string(),
        "page": pa.int32(),
    }
)

Cells = dict[str, str]


class Metadata:
    def __init__(self, store: Store) -> None:
        self._store, self._journal = store, Journal(store.metadata, SCHEMA)
        self._rows = SCHEMA.empty_table()
        self.refresh()

    def refresh(self) -> "Metadata":
        if len(news := self._store.consistently(self._journal.news)):
            self._rows = pa.concat_tables([news, self._rows]).combine_chunks()
        return self

    def of(self, ids: Collection[str]) -> dict[str, Cells]:
        """For those of the pages that have any."""
        rows = first_of_each(self._rows.filter(among(self._rows["id"], ids)), "id", "name")
        found: dict[str, Cells] = defaultdict(dict)
        for page, name, value in sorted(columns(rows, "id", "name", "value")):
            if value:
                found[page][name] = value
        return dict(found)

    def attach(self, pages: Iterable[tuple[Mapping[str, object], Cells]]) -> None:
        """Give each sighted page its cells. Only what differs is written."""
        pages = list(pages)
        before = self.refresh().of([str(seen["id"]) for seen, _ in pages])
        self._journal.write(
            [
                {key: seen[key] for key in ("id", "source", "page")}
                | {"name": name, "value": value}
                for seen, cells in pages
                for name, value in cells.items()
                if before.get(str(seen["id"]), {}).get(name, "") != value
            ]
        )

    def hand_down(self, new: Collection[Sighting], replaced: pa.Table) -> None:
        """New pages inherit from those that stood at the same page of the same source."""
        if not (new and len(self.refresh()._rows)):
            return
        # A page that a half-copied file lacked is no longer sighted, but its rows remember it.
        attached = self._rows.filter(among(self._rows["source"], {seen["source"] for seen in new}))
        former = {
            (source, number): page
            for rows in (attached[::-1], replaced)
            for source, number, page in columns(rows, "source", "page", "id")
            if page
        }
        cells = self.of([*former.values(), *(seen["id"] for seen in new)])
        self.attach(
            (seen, cells.get(former.get((seen["source"], seen["page"]), ""), {}))
            for seen in new
            if seen["id"] not in cells
        )
