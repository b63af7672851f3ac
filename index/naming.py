"""Which pages a user means: by a path, a URL or an id, on the command line or in a spreadsheet."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.errors import SamehandError
from ..ingest.sheets import Row, read_sheet, spelt_alike
from ..ingest.sources import as_text, is_remote, source_name
from ..ingest.spelling import plain_spelling
from .catalogue import Catalogue, Sighting, having
from .lookups import FiledCatalogue
from .metadata import Cells
from .shards import among


def pages_named(
    catalogue: Catalogue,
    names: Sequence[str | os.PathLike[str]],
    page: int | None,
    result: str | None = None,
) -> pa.Table:
    """The sightings of page ids, of files, of all below folders or prefixes, and of manifests."""
    texts = [os.fspath(name) for name in names]
    if "" in texts:
        raise SamehandError("an empty name means no page. Give a path, a URL or an id.")
    rows = _near(catalogue, texts)
    rows = having(rows, result) if result else rows
    ids = _places_of(rows["id"], [text for text in texts if text.isascii()])
    spellings = {text: spellings_of(source_name(text)) for text in texts if text not in ids}
    paths = rows["source"].to_pylist() if spellings else []
    sources = pa.chunked_array([[*map(_resolved, paths)]], pa.string())
    # Thousands of ids or files must not each cost a pass over the archive.
    files = _places_of(sources, [one for some in spellings.values() for one in some])
    numbers = pc.max_element_wise(rows["page"], rows["position"]).to_numpy()
    chosen: set[int] = set()
    for text in texts:
        places = ids.get(text) or [at for one in spellings[text] for at in files.get(one, ())]
        places = places or _below(rows, sources, source_name(text))
        if not (places := [place for place in places if page in (None, numbers[place])]):
            which = f"page {page} of " * bool(page) + source_name(text)
            raise SamehandError(f"{which} is not in the archive. `samehand pages` lists what is.")
        chosen.update(places)
    return rows.take(pa.array(sorted(chosen), pa.int64()))


def _near(catalogue: Catalogue, names: Collection[str]) -> pa.Table:
    """The sightings that these names may mean, and perhaps others."""
    if not isinstance(catalogue, FiledCatalogue) or catalogue.is_most(len(names)):
        return catalogue.rows
    ids, documents = [name for name in names if name.isascii()], set(map(source_name, names))
    paths = {name: {source_name(name), *spellings_of(source_name(name))} for name in names}
    files = set().union(*paths.values())
    rows = catalogue.look_up(id=ids, source=files, document=documents)
    found = {*rows["id"].to_pylist(), *having(rows, "indexed")["source"].to_pylist()}
    others = set().union(*(own for name, own in paths.items() if found.isdisjoint({name, *own})))
    if not others:
        return rows
    # They are folders, or were ingested by way of a link.
    below, in_folder = {path.rstrip("/") for path in others}, defaultdict(list)
    for folder, name in map(os.path.split, others):
        in_folder[folder].append(name)
    for folder in catalogue.folders():
        if not is_remote(folder) and (real := _real_folder(folder)) != folder:
            files.update(os.path.join(folder, name) for name in in_folder[real])  # noqa: PTH118
            if others.intersection([real, *map(str, PurePath(real).parents)]):
                below.add(folder)
    return catalogue.look_up(id=ids, source=files, document=documents, below=below)


def _places_of(column: pa.ChunkedArray, values: Sequence[str]) -> dict[str, list[int]]:
    found, flags = defaultdict(list), among(column, values)
    places = np.flatnonzero(flags.to_numpy()).tolist()
    for place, value in zip(places, column.filter(flags).to_pylist(), strict=True):
        found[value].append(place)
    return found


def spellings_of(source: str) -> set[str]:
    return {source} if is_remote(source) else {_resolved(source), as_text(os.path.realpath(source))}


def _below(rows: pa.Table, resolved: pa.ChunkedArray, source: str) -> list[int]:
    """The places of a document's pages, and of those in a folder."""
    separator = "/" if is_remote(source) else os.sep
    chosen = pc.or_(
        pc.equal(rows["document"], source).fill_null(False),
        pc.starts_with(rows["source"], source + separator),
    )
    for spelling in spellings_of(source):
        chosen = pc.or_(chosen, pc.starts_with(resolved, spelling.rstrip(separator) + separator))
    places: list[int] = np.flatnonzero(chosen.to_numpy()).tolist()
    return places


class MetadataSheet:
    """A row names a file or a manifest. Without a page number, it is for all its pages."""

    def __init__(self, file: str | os.PathLike[str], only: str | None = None) -> None:
        """With `only`, the other columns are ignored, and so are the rows that lack that one."""
        self._rows: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
        self._unattached: dict[int, str] = {}
        self._names: set[str] = set()
        for row in _rows_with(file, only) if only else read_sheet(file):
            alike = self._rows[_resolved(source_name(row.path)), row.page]
            if alike and (name := _disputed(_cells(alike[0]), _cells(row))):
                raise row.error(
                    f"{row.written!r} has another {name} on line {alike[0].line}. Keep one of "
                    "them, or tell the pages of the file apart in a column named page."
                )
            alike.append(row)
            self._names.add(row.path)
            which = f"page {row.page} of {row.written!r}" if row.page else repr(row.written)
            self._unattached[row.line] = str(row.error(f"{which} is not in the archive."))

    def near(self, catalogue: Catalogue) -> pa.Table:
        """The sightings that are worth matching."""
        return _near(catalogue, self._names)

    def match(self, sightings: pa.Table) -> dict[str, Cells]:
        """By id, the cells for each of these pages that the sheet names."""
        found: dict[str, tuple[Cells, Row]] = {}
        matches = (
            (seen, rows)
            for seen in sightings.select(
                ["id", "source", "page", "document", "position"]
            ).to_pylist()
            if seen["id"] and (rows := list(self._rows_for(seen)))
        )
        for seen, rows in sorted(matches, key=lambda match: match[1][-1].line):
            cells: Cells = {}
            for row in rows:
                self._unattached.pop(row.line, None)
                # A page's own row adds to that of its file, so its gaps clear nothing there.
                cells |= {k: value for k, value in _cells(row).items() if value or k not in cells}
            kept, first = found.setdefault(seen["id"], (cells, rows[-1]))
            if name := _disputed(kept, cells):
                self._unattached[rows[-1].line] = str(
                    rows[-1].error(
                        f"{rows[-1].written!r} is a copy of {first.written!r}, and so the same "
                        f"page. It keeps the {name} of line {first.line}."
                    )
                )
        return {page: cells for page, (cells, _) in found.items()}

    def unattached(self) -> tuple[str, ...]:
        """A message for each row that has not been of use so far."""
        return tuple(message for _, message in sorted(self._unattached.items()))

    def _rows_for(self, seen: Sighting) -> Iterator[Row]:
        """From the widest to the narrowest."""
        source = _resolved(seen["source"])
        keys = [(source, None), (source, seen["page"])]
        if seen["position"]:
            keys = [(seen["document"], None), (seen["document"], seen["position"]), *keys]
        return (row for key in keys for row in self._rows.get(key, ()))


def _rows_with(file: str | os.PathLike[str], column: str) -> Iterator[Row]:
    for row in spelt_alike(read_sheet(file, [column], gaps=True), column):
        yield replace(row, cells={column: row.cells[column]})


def _cells(row: Row) -> Cells:
    return {plain_spelling(name): value for name, value in row.cells.items()}


def _disputed(first: Cells, second: Cells) -> str | None:
    return next((name for name, value in first.items() if second[name] != value), None)


def _resolved(source: str) -> str:
    """One spelling for a folder that can also be reached through a link."""
    if is_remote(source):
        return source
    folder, name = os.path.split(source)
    return os.path.join(_real_folder(folder), name)  # noqa: PTH118


_real_folder = lru_cache(maxsize=4096)(os.path.realpath)
