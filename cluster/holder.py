"""The actor that holds one replica of a partition, in files on its node's own disk.

Its share of each index is a saved index like any other, with rows of its own from 0.
"""

import os
import pickle
import threading
import time
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..index.cache import Cache, delete
from ..index.forms import Arrays
from ..index.label import Label
from ..index.nearest import LocalIndex, Ranking
from ..index.saved import KINDS, News, SavedHere, Site
from ..index.selection import Rows, Selection
from ..index.store import Store
from ..ingest.arrays import Flags, Integers
from ..ingest.errors import DamagedArchive, SamehandError
from ..ingest.places import Place
from .release import release
from .workers import WORKER_ENVIRONMENT

Holdings = dict[str, tuple[int, int]]
"""By the name of each share, its rows and how many of the archive's rows it knows to be gone."""

TiedRanking = tuple[Ranking, Integers]

_TOUCH_SECONDS, _UNUSED_SECONDS = 30, 300


@dataclass(frozen=True)
class Delivery:
    share: str
    after: int
    """The rows that the share must have already."""
    news: News
    beginning: tuple[Label, Arrays] | None
    """For a new share, the index's label and what it has learnt."""


class Holder:
    """Queries come on several threads, beside one call at a time that changes it."""

    def __init__(self, archive: Place, wanted_release: str) -> None:
        os.environ.update(WORKER_ENVIRONMENT)
        self._store, self._releases = Store(archive), (release(), wanted_release)
        self._cache = Cache(archive, on_this_machine=True).part("partitions")
        self._shares: Collection[str] = ()
        self._open: dict[str, tuple[SavedHere, LocalIndex]] = {}
        threading.Thread(target=self._sweep, daemon=True).start()

    def on_disk(self) -> list[str]:
        return [folder.name for folder in self._cache.folder.glob("*")]

    def keep(self, shares: Collection[str], delivery: Delivery | None) -> Holdings:
        """Open those of these shares that the disk has, and let all others go."""
        if len(set(self._releases)) > 1:
            raise SamehandError(
                "it has samehand {}, and the service is {}.".format(*self._releases)
            )
        self._shares = shares
        self._open = {name: held for name, held in self._open.items() if name in shares}
        for name in set(shares).intersection(self.on_disk()) - set(self._open):
            self._update(name, None)
        if delivery:
            self._update(delivery.share, delivery)
        return {name: (s.label.rows, s.label.gone) for name, (s, _) in self._open.items()}

    def answer(self, share: str, question: bytes, own: bytes) -> bytes:
        """Plain pickles are quicker than Ray's, and their arrays are as the kernels expect."""
        ask: Callable[..., Any]
        ask, *terms = pickle.loads(question)
        return pickle.dumps(ask(self._open[share][1], pickle.loads(own), *terms))

    def _update(self, name: str, delivery: Delivery | None) -> None:
        kind, cache = KINDS[name.partition("-")[0]], self._cache.part(name)
        # Two nodes may share a disk.
        with cache.lock(kind.name):
            saved = Site(cache).find(kind, self._open[name][0] if name in self._open else None)
            if delivery and delivery.beginning and not saved:
                label, learnt = delivery.beginning
                saved = SavedHere(cache, kind, replace(label, rows=0, gone=0))
                saved.begin(learnt)
            if not isinstance(saved, SavedHere) or (delivery and saved.label.rows < delivery.after):
                self._open.pop(name, None)
                return
            if delivery:
                self._add(saved, delivery.news)
            index = saved.index(saved.label.rows)
        if name not in self._open:
            _warm_up(index)
        self._open[name] = saved, index

    def _add(self, saved: SavedHere, news: News) -> None:
        if saved.kind.model(self._store) != saved.label.model:
            raise DamagedArchive.at(self._store.vectors.folder, "its model has just changed")
        saved.add(news, self._store)
        saved.publish()

    def _sweep(self) -> None:
        """Shares that no holder on this disk has wanted for a while are deleted."""
        began = time.time()
        while True:
            time.sleep(_TOUCH_SECONDS)
            for folder in self._cache.folder.glob("*"):
                with suppress(OSError):
                    if folder.name in self._shares:
                        os.utime(folder)
                    elif time.time() > max(began, folder.stat().st_mtime) + _UNUSED_SECONDS:
                        delete(folder)


def packed(flags: Flags) -> bytes:
    """Nearly all pages, or nearly none, take a few hundred bytes."""
    return zlib.compress(np.packbits(flags).data, 1)


@lru_cache(maxsize=16)
def _selection(content: bytes, rows: int) -> Selection:
    bits = np.frombuffer(zlib.decompress(content), np.uint8)
    return Selection(np.unpackbits(bits, count=rows).view(np.bool_))


def stored(index: LocalIndex, places: Rows) -> Arrays:
    return index.stored(places)


def nearest(
    index: LocalIndex, among: bytes, queries: Sequence[Arrays], count: int, candidates: int
) -> list[TiedRanking]:
    chosen = _selection(among, len(index.pages["tie"]))
    return _tied(index, replace(index, candidates=candidates).nearest(queries, count, chosen))


def exactly_nearest(
    index: LocalIndex, places: Rows, queries: Sequence[Arrays], count: int
) -> list[TiedRanking]:
    return _tied(index, index.exactly_nearest(queries, count, places))


def _tied(index: LocalIndex, rankings: list[Ranking]) -> list[TiedRanking]:
    return [(ranking, index.pages["tie"][ranking[0]]) for ranking in rankings]


def _warm_up(index: LocalIndex) -> None:
    """The first query must not wait for the kernels to load."""
    with suppress(NotImplementedError):
        index.nearest([index.stored([0])], 1, Selection(np.ones(len(index.pages["tie"]), np.bool_)))
