"""The catalogue and the metadata, looked up in the directory so that neither is loaded whole."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import pyarrow as pa

from ..ingest.errors import StorageFault
from ..ingest.outcomes import Outcome
from .cache import Cache
from .catalogue import SCHEMA, Catalogue, Outcomes, having, outcomes_in
from .directory import Directory, files_in
from .filing import MARK, cells_of, draw, select, sightings
from .metadata import Cells, Metadata
from .store import Store

# That is some five million pages, whose catalogue takes 5 GB to load.
_LARGEST_LOADED = 2**29
# Loading a row takes a fraction of the time of looking it up.
_MANY, _SHARE_WORTH_LOADING = 10_000, 1 / 8

_EACH = "SELECT s.rowid FROM json_each(?) CROSS JOIN sightings s ON"
_ROWS_BY = {
    "id": f"{_EACH} s.id = value",
    "source": f"{_EACH} source = value",
    "draw": f"{_EACH} draw = value",
    "digest": f"{_EACH} s.id > value || '-' AND s.id < value || '.'",
    "link": f"{_EACH} link = value AND link != ''",
    "named": f"{_EACH} document = value AND document != source",
    "document": f"{_EACH} source = value AND +document = source",
    "below": f"{_EACH} source > value || '/' AND source < value || '0'",
}


def catalogue_of(store: Store, before: Catalogue | None = None) -> Catalogue:
    """Up to date. A directory is made for it only if the archive is too large to do without."""
    if files_in(Cache(store.folder)) or _is_large(store):
        # A full disk must not keep anyone from counting or removing pages.
        with suppress(StorageFault):
            return before.refresh() if isinstance(before, FiledCatalogue) else FiledCatalogue(store)
    return before.refresh() if type(before) is Catalogue else Catalogue(store)


def _is_large(store: Store) -> bool:
    store.sources.refresh()
    return sum(shard.size for shard in store.sources.shards()) > _LARGEST_LOADED


class FiledCatalogue(Catalogue):
    """Only `rows`, and the questions about all indexed pages, load the whole table."""

    def __init__(self, store: Store) -> None:
        self.directory = current_directory(store)
        self._filed_marks: tuple[object, pa.Table] = None, MARK.empty_table()
        self._loaded_at: Directory | None = None
        self._marks_at: Directory | None = None
        super().__init__(store)

    @property
    def rows(self) -> pa.Table:
        if self._loaded_at is not self.directory:
            super().refresh()
            self._loaded_at = self.directory
        return self._rows

    @property
    def marks(self) -> pa.Table:
        if self._marks_at is not (directory := self.directory):
            state = directory.filed.token, directory.ask("SELECT max(sequence) FROM marks")
            if state != self._filed_marks[0]:
                self._filed_marks = state, select(directory.ask, "marks", MARK, "true")
            self._marks_at = directory
        return self._filed_marks[1]

    def refresh(self) -> Catalogue:
        self.directory = current_directory(self._store, self.directory)
        return self

    def where(self, **values: Collection[str]) -> pa.Table:
        if self.is_most(sum(map(len, values.values()))):
            return super().where(**values)
        return self.look_up(**values)

    def is_most(self, count: int) -> bool:
        """Whether so many pages are found sooner in `rows`."""
        return count > max(_MANY, _SHARE_WORTH_LOADING * self.directory.filed.rows)

    def look_up(self, **values: Collection[object]) -> pa.Table:
        """As `where`, and also the sources `below` folders."""
        values["named"] = values.get("document", ())
        if not (asked := {name: list(some) for name, some in values.items() if some}):
            return SCHEMA.empty_table()
        rows = " UNION ALL ".join(_ROWS_BY[name] for name in asked)
        return sightings(self.directory.ask, f"rowid IN ({rows})", *asked.values())

    def folders(self) -> list[str]:
        """All that ever held a source."""
        return [folder for (folder,) in self.directory.ask("SELECT folder FROM folders")]

    def documents_among(self, names: Collection[str]) -> set[str]:
        question = """SELECT value FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM sightings WHERE document = value AND document != source)
            OR EXISTS (SELECT 1 FROM sightings WHERE source = value AND +document = source)"""
        return {name for (name,) in self.directory.ask(question, list(names))}

    def having(self, result: str) -> pa.Table:
        if result == "indexed":
            return super().having(result)
        found = self.directory.ask("SELECT id, source FROM unindexed WHERE result = ?", result)
        ids = [page for page, _ in found if page]
        return having(self.where(id=ids, source=[at for page, at in found if not page]), result)

    def sample(self, count: int) -> list[str]:
        first = "draw IN (SELECT DISTINCT draw FROM sightings WHERE draw >= 0 ORDER BY 1 LIMIT ?)"
        asked = 2 * count
        while True:
            rows = sightings(self.directory.ask, first, asked)
            readings: list[str] = having(rows, "indexed")["reading"].unique().to_pylist()
            if len(readings) >= count or len(rows) < asked:
                return readings
            asked *= 4

    def counts(self, enough_ink: int) -> dict[str, int]:
        return self.directory.counts(enough_ink)

    def outcomes(self) -> Outcomes:
        def look_up(readings: Collection[str]) -> dict[str, Outcome]:
            found = outcomes_in(self.look_up(draw=[*map(draw, readings)]))
            return {page: found[page] for page in readings if page in found}

        return look_up


class FiledMetadata(Metadata):
    def __init__(self, store: Store, directory: Directory) -> None:
        self._directory = directory
        super().__init__(store)

    def refresh(self) -> Metadata:
        self._directory = current_directory(self._store, self._directory)
        return self

    def of(self, ids: Collection[str]) -> dict[str, Cells]:
        return cells_of(self._directory.ask, list(ids))


def metadata_beside(store: Store, catalogue: Catalogue) -> Metadata:
    if isinstance(catalogue, FiledCatalogue):
        return FiledMetadata(store, catalogue.directory)
    return Metadata(store)


def current_directory(store: Store, before: Directory | None = None) -> Directory:
    return store.consistently(partial(Directory.current, store, Cache(store.folder), before))
