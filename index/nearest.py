"""Finding the nearest rows of an index. Only the choice of candidates is approximate."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..ingest.arrays import Integers
from .codes import Scan
from .directory import Entry
from .forms import Arrays, Form, Sketched
from .kernels import Distances
from .selection import Rows, Selection

type Ranking = tuple[Rows, Distances]

FEW_ROWS = 16_384
"""So many pages are compared in less time than it takes to scan the codes of a large index."""

_CANDIDATES_PER_HIT = 12


@dataclass(frozen=True)
class Index(ABC):
    """It never changes, so threads may share it. New pages make a new one on the same files."""

    form: Form
    candidates: int = field(default=0, kw_only=True)
    """So many pages of a scan of codes are compared in full."""

    @abstractmethod
    def stored(self, rows: Sequence[int] | Rows) -> Arrays: ...

    @abstractmethod
    def nearest(self, queries: Sequence[Arrays], count: int, among: Selection) -> list[Ranking]: ...

    @abstractmethod
    def exactly_nearest(self, queries: Sequence[Arrays], count: int, rows: Rows) -> list[Ranking]:
        """Each of the rows is compared in full."""

    def at_hand(self, rows: Rows) -> tuple[Arrays, Rows]:
        """Arrays that hold these rows, and where. It spares a copy of rows on this machine."""
        return self.stored(rows), np.arange(len(rows))

    def remembering(self) -> Index:
        """For one thread and a short while: the same, but it fetches no row from afar twice."""
        return self

    def replicas(self) -> int:
        """How many copies can answer, of the part that has fewest."""
        return 1

    def holds(self, entries: Mapping[int, Entry]) -> bool:
        """Whether these rows are whole, and those pages' own."""
        pages = self.stored(list(entries))
        return all(
            pages["sum"][place] == checksum(entry["reading"], pages, place)
            for place, entry in enumerate(entries.values())
        )


@dataclass(frozen=True)
class LocalIndex(Index):
    pages: Arrays
    scan: Scan | None = None
    """Of all rows but the latest."""

    def stored(self, rows: Sequence[int] | Rows) -> Arrays:
        chosen = np.asarray(rows, np.int64)
        return {name: array.take(chosen, 0) for name, array in self.pages.items()}

    def at_hand(self, rows: Rows) -> tuple[Arrays, Rows]:
        return self.pages, rows

    def nearest(self, queries: Sequence[Arrays], count: int, among: Selection) -> list[Ranking]:
        if not (isinstance(self.form, Sketched) and self.scan and among.count > FEW_ROWS):
            return self.exactly_nearest(queries, count, among.rows)
        sketches = self.form.as_query(self.form.sketches(stacked(queries)))
        wanted = max(self.candidates, _CANDIDATES_PER_HIT * count)
        latest = self.scan.rows + np.flatnonzero(among.flags[self.scan.rows :])
        found = self.scan.candidates(sketches, wanted, among)
        candidates = [np.concatenate([rows, latest]) for rows in found]
        fewest = max(self.candidates // 3, 4 * count)
        return [
            self.exactly_nearest([q], count, self.form.narrow(q, self.pages, rows, fewest))[0]
            for q, rows in zip(queries, candidates, strict=True)
        ]

    def exactly_nearest(self, queries: Sequence[Arrays], count: int, rows: Rows) -> list[Ranking]:
        if len(queries) > 1 and len(rows) > FEW_ROWS:
            # Each part is read once for all the queries, and the distances fit in memory.
            parts = np.array_split(rows, len(rows) // FEW_ROWS + 1)
            each = zip(*(self.exactly_nearest(queries, count, part) for part in parts), strict=True)
            merged = (map(np.hstack, zip(*own, strict=True)) for own in each)
            return [self._best(found, distances, count) for found, distances in merged]
        found = self.form.distances(stacked(queries), self.pages, rows)
        return [self._best(rows, distances, count) for distances in found]

    def _best(self, rows: Rows, distances: Distances, count: int) -> Ranking:
        if count < len(rows):
            near = distances <= np.partition(distances, count)[count]
            rows, distances = rows[near], distances[near]
        return first_in_order(rows, distances, self.pages["tie"][rows], count)


def first_in_order(rows: Rows, distances: Distances, ties: Integers, count: int) -> Ranking:
    """Ties are broken by id, so that the order of arrival shows in no result."""
    order = np.lexsort((ties, distances))[:count]
    return rows[order], distances[order]


def checksum(reading: str, pages: Arrays, row: int) -> int:
    total = zlib.crc32(reading.encode())
    for array in pages.values():
        if array.ndim > 1:
            total ^= zlib.crc32(array[row])
    return total


def stacked(some: Sequence[Arrays]) -> Arrays:
    if len(some) == 1:
        return some[0]
    names = set(some[0]).intersection(*some)
    return {name: np.concatenate([arrays[name] for arrays in some]) for name in names}
