"""The user's own columns, by page id. The latest value of each wins, and an empty one clears it."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import pyarrow as pa

from .journal import Journal
from .shards import among
from .store import Store
from .tabular import columns, first_of_each

SCHEMA = pa.schema(
    {
        "sequence": pa.int64(),
        "id": pa.large_string(),
        "name": pa.large_string(),
        "value": pa.large_string(),
    }
)

type Cells = dict[str, str]


class Metadata:
    def __init__(self, store: Store) -> None:
        self._store, self._journal = store, Journal(store.metadata, SCHEMA)
        self._rows = SCHEMA.empty_table()
        self.refresh()

    def refresh(self) -> Metadata:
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

    def attach(self, pages: Mapping[str, Cells]) -> int:
        """Only what differs is written, in one commit. Returns how many pages it changed."""
        before = self.refresh().of(list(pages))
        events = [
            {"id": page, "name": name, "value": value}
            for page, cells in pages.items()
            for name, value in cells.items()
            if before.get(page, {}).get(name, "") != value
        ]
        self._journal.write(events)
        return len({event["id"] for event in events})
