"""Which partition has a row. Rows are dealt in stripes, so that each reads few of the shards."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..index.selection import Rows
from ..ingest.arrays import Flags

_STRIPES_EACH, _WIDEST = 16, 2**16


@dataclass(frozen=True)
class Stripes:
    partitions: int
    width: int

    @classmethod
    def for_pages(cls, pages: int, partitions: int) -> Stripes:
        return cls(partitions, min(max(pages // (_STRIPES_EACH * partitions), 1), _WIDEST))

    def count(self, partition: int, rows: int) -> int:
        """How many of the first so many rows it has."""
        rounds, rest = divmod(rows, self.partitions * self.width)
        return rounds * self.width + min(max(rest - partition * self.width, 0), self.width)

    def rows_of(self, partition: int, places: Rows) -> Rows:
        rounds, within = np.divmod(places, self.width)
        rows: Rows = (rounds * self.partitions + partition) * self.width + within
        return rows

    def places_of(self, rows: Rows) -> Rows:
        """Within their partitions."""
        return rows // (self.partitions * self.width) * self.width + rows % self.width

    def split(self, rows: Rows) -> dict[int, Rows]:
        """By partition, the places of those of the rows that it has."""
        owners = rows // self.width % self.partitions
        order = np.argsort(owners, kind="stable")
        found, starts = np.unique(owners[order], return_index=True)
        return dict(
            zip(found.tolist(), np.split(self.places_of(rows[order]), starts[1:]), strict=False)
        )

    def share(self, partition: int, flags: Flags) -> Flags:
        runs = [flags[start:stop] for start, stop in self.ranges(partition, 0, len(flags))]
        return np.concatenate([flags[:0], *runs])

    def ranges(self, partition: int, first_place: int, rows: int) -> Iterator[tuple[int, int]]:
        """Its rows from that place on."""
        first = int(self.rows_of(partition, np.array(first_place)))
        for start in range(first - first % self.width, rows, self.partitions * self.width):
            if max(start, first) < (stop := min(start + self.width, rows)):
                yield max(start, first), stop
