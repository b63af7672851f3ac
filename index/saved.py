"""One kind of index as it lies in the cache: adding to it, and opening it."""

import io
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ingest.places import Place
from .cache import Cache
from .codes import Quantiser, Scan
from .directory import Directory
from .forms import Arrays, Form, Sketched
from .kinds import Kind
from .label import Label
from .nearest import FEW_ROWS, Index, LocalIndex, checksum, stacked
from .row_files import RowFiles
from .selection import Rows
from .store import Store

_LEARNT = "learnt.npz"
# So many pages stay in the processor's cache from one step to the next.
_AT_ONCE = 256
_UNSCANNED = 4096
"""The latest rows are compared one by one, until there are so many."""


@dataclass(frozen=True)
class News:
    """What an index lacks."""

    readings: dict[str, int]
    """With their rows."""
    erased: Rows
    rows: int
    gone: int


class Site:
    """Where the rows of indexes are kept: beside their labels, in a cache on this machine."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def saved(self, kind: Kind, label: Label) -> Saved:
        return SavedHere(self.cache, kind, label)

    def find(self, kind: Kind, before: Saved | None = None) -> Saved | None:
        """None also if a file is missing or cut short."""
        if not (label := Label.read(self.cache, kind.name)):
            return None
        found = before if before and before.label.name == label.name else self.saved(kind, label)
        found.label = label
        with suppress(FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile):
            return found if found.is_whole() else None
        return None


class Saved(ABC):
    """Whoever opens or changes the files holds the kind's lock."""

    def __init__(self, cache: Cache, kind: Kind, label: Label) -> None:
        self.kind, self.label, self.folder = kind, label, cache.folder / label.name
        self._cache = cache

    @cached_property
    def form(self) -> Form:
        with np.load(self.folder / _LEARNT, allow_pickle=False) as learnt:
            return ((self.label.sketched and self.kind.sketched) or self.kind.whole)(dict(learnt))

    @property
    def candidates(self) -> int:
        """More pages put more strangers among them."""
        label = self.label
        return label.candidates * max(label.rows, label.built_for) // label.built_for

    def begin(self, learnt: Arrays) -> None:
        np.savez(content := io.BytesIO(), allow_pickle=False, **learnt)
        Place.of(self.folder / _LEARNT).write(content.getbuffer())

    def is_whole(self) -> bool:
        return bool(self.form)

    def is_cramped(self, pages: int) -> bool:
        """Whether the way that its rows are laid out no longer suits so many."""
        return False

    def serves(self, directory: Directory, model: str | None) -> bool:
        return (self.label.token, self.label.model) == (directory.filed.token, model)

    def publish(self) -> None:
        self.label.write(self._cache, self.kind.name)

    @abstractmethod
    def extend(self, directory: Directory, store: Store, patient: bool = True) -> bool:
        """Add the pages that are new, and erase those that have gone. False if it is not done.

        That happens only where other machines do it, and then only if it is not `patient`.
        """

    @abstractmethod
    def index(self, rows: int) -> Index:
        """Of the first so many rows."""

    def _reach(self, rows: int, gone: int) -> None:
        label = self.label
        self.label = replace(label, rows=max(rows, label.rows), gone=max(gone, label.gone))


class SavedHere(Saved):
    def __init__(self, cache: Cache, kind: Kind, label: Label) -> None:
        super().__init__(cache, kind, label)
        self._files = RowFiles(self.folder, label.shapes)
        self._mapped: Arrays = {}
        self._scan: Scan | None = None

    def is_whole(self) -> bool:
        return self._files.hold(self.label.rows) and super().is_whole()

    def extend(self, directory: Directory, store: Store, patient: bool = True) -> bool:
        filed, label = directory.filed, self.label
        if filed.rows > label.rows or filed.gone > label.gone:
            erased = directory.gone_since(label.gone if label.rows else filed.gone)
            self.add(News(directory.readings(label.rows), erased, filed.rows, filed.gone), store)
        return True

    def add(self, news: News, store: Store) -> None:
        self._files.reserve(news.rows)
        for readings, cells in self.kind.read(store, news.readings):
            rows = np.array([news.readings[reading] for reading in readings])
            parts = (slice(start, start + _AT_ONCE) for start in range(0, len(rows), _AT_ONCE))
            arrays = [arrays_of(self.form, readings[part], cells[part]) for part in parts]
            self._files.write(rows, stacked(arrays))
        self._files.erase(news.erased)
        self._files.sync()
        self._reach(news.rows, news.gone)

    def index(self, rows: int) -> LocalIndex:
        if any(len(array) < rows for array in self._mapped.values()) or not self._mapped:
            self._mapped = self._files.mapped()
        pages = {name: array[:rows] for name, array in self._mapped.items()}
        codes, scanned = pages.pop("code", None), rows - rows % _UNSCANNED
        if codes is None or scanned <= FEW_ROWS:
            self._scan = None
        elif not self._scan or self._scan.rows != scanned:
            self._scan = Scan(_quantiser(self.form), codes[:scanned])
        return LocalIndex(self.form, pages, self._scan, candidates=self.candidates)


def arrays_of(form: Form, readings: Sequence[str], cells: NDArray[Any]) -> Arrays:
    arrays = dict(form.keep(cells))
    arrays["tie"] = np.array([zlib.crc32(reading.encode()) for reading in readings], np.uint32)
    sums = (checksum(reading, arrays, row) for row, reading in enumerate(readings))
    arrays["sum"] = np.fromiter(sums, np.uint32)
    if isinstance(form, Sketched):
        arrays["code"] = _quantiser(form).encode(form.sketches(arrays))
    return arrays


def _quantiser(form: Form) -> Quantiser:
    assert isinstance(form, Sketched)
    return Quantiser(form.learnt["centroids"], form.BY_PRODUCT)
