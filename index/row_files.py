"""Arrays that grow by rows, each a plain file that readers map while a writer adds to it."""

import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .forms import Arrays
from .selection import Rows

type Shapes = Mapping[str, list[Any]]
"""For each array its type, and then the shape of a row."""

# Rows so long are only ever read one here and one there, where reading ahead is waste.
_LONG_ROW = 1024
_SPARE_FROM = 2**14


def shapes_of(arrays: Arrays) -> Shapes:
    return {name: [array.dtype.name, *array.shape[1:]] for name, array in arrays.items()}


@dataclass(frozen=True)
class RowFiles:
    folder: Path
    shapes: Shapes

    def hold(self, rows: int) -> bool:
        try:
            return all(path.stat().st_size >= rows * row.itemsize for path, row in self._files())
        except FileNotFoundError:
            return False

    def reserve(self, rows: int) -> None:
        """Large files get a hole to grow into, since a new mapping makes the next queries slow."""
        room = rows + rows // 8 * (rows > _SPARE_FROM)
        for path, row in self._files():
            with path.open("ab") as file:
                if file.tell() < rows * row.itemsize:
                    file.truncate(room * row.itemsize)

    def write(self, rows: Rows, arrays: Arrays) -> None:
        order = np.argsort(rows)
        runs = np.split(order, np.flatnonzero(np.diff(rows[order]) != 1) + 1)
        for path, row in self._files():
            with path.open("r+b") as file:
                for run in runs if len(rows) else ():
                    file.seek(int(rows[run[0]]) * row.itemsize)
                    file.write(np.ascontiguousarray(arrays[path.name][run], row.base).data)

    def erase(self, rows: Rows) -> None:
        for some in np.array_split(rows, len(rows) // 1024 + 1):
            self.write(some, {path.name: np.zeros(len(some), row) for path, row in self._files()})

    def sync(self) -> None:
        for path, _ in self._files():
            with path.open("r+b") as file:
                os.fsync(file.fileno())

    def mapped(self) -> Arrays:
        """With the room that is reserved."""
        arrays = {}
        for path, row in self._files():
            with path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if row.itemsize >= _LONG_ROW and len(content) > _SPARE_FROM * row.itemsize:
                content.madvise(mmap.MADV_RANDOM)
            arrays[path.name] = np.frombuffer(content, row, len(content) // row.itemsize)
        return arrays

    def _files(self) -> list[tuple[Path, np.dtype[Any]]]:
        return [
            (self.folder / name, np.dtype((kind, tuple(shape))))
            for name, (kind, *shape) in self.shapes.items()
        ]
