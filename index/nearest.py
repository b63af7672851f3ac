"""Finding the nearest rows of an index. Only the choice of candidates is approximate."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .codes import Scan
from .directory import Entry
from .forms import Arrays, Form, Sketched
from .kernels import Distances
from .selection import Rows, Selection

Ranking = tuple[Rows, Distances]

FEW_ROWS = 16_384
"""So many pages are compared in less time than it takes to scan the codes of a large index."""

_CANDIDATES_PER_HIT = 12


@dataclass(frozen=True)
class Index:
    """It never changes, so threads may share it. New pages make a new one on the same files."""

    form: Form
    pages: Arrays
    scan: Scan | None = None
    """Of all rows but the latest."""
    candidates: int = 0

    def stored(self, rows: Sequence[int] | Rows) -> Arrays:
        return {name: array[rows] for name, array in self.pages.items()}

    def holds(self, entries: Mapping[int, Entry]) -> bool:
        """Whether these rows are whole, and those pages' own."""
        sums = self.pages["sum"]
        return all(
            sums[row] == checksum(e["reading"], self.pages, row) for row, e in entries.items()
        )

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
        found = self.form.distances(stacked(queries), self.pages, rows)
        return [self._best(rows, distances, count) for distances in found]

    def _best(self, rows: Rows, distances: Distances, count: int) -> Ranking:
        if count < len(rows):
            near = distances <= np.partition(distances, count)[count]
            rows, distances = rows[near], distances[near]
        # Ties are broken by id, so that the order of arrival shows in no result.
        order = np.lexsort((self.pages["tie"][rows], distances))[:count]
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
