"""A set of rows, in each of the shapes that a search needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

type Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Selection:
    flags: NDArray[np.bool_]

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.flags))

    @cached_property
    def rows(self) -> Rows:
        return np.flatnonzero(self.flags)

    @cached_property
    def bitmap(self) -> NDArray[np.uint8]:
        return np.packbits(self.flags, bitorder="little")

    def without(self, rows: Rows | list[int]) -> Selection:
        flags, rows = self.flags.copy(), np.asarray(rows, np.int64)
        flags[rows[rows < len(flags)]] = False
        return Selection(flags)

    def within(self, rows: Rows) -> Selection:
        flags, rows = np.zeros_like(self.flags), rows[rows < len(self.flags)]
        flags[rows] = self.flags[rows]
        return Selection(flags)
