"""The actor that holds one replica of a partition, in files on its node's own disk.

Its share of each index is a saved index like any other, with rows of its own from 0.
"""

import os
import pickle
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..index.cache import Cache, delete
from ..index.forms import Arrays
from ..index.kinds import KINDS
from ..index.label import Label
from ..index.nearest import LocalIndex
from ..index.saved import News, SavedHere, Site
from ..index.selection import Selection
from ..index.store import Store
from ..ingest.errors import DamagedArchive, NotReady
from ..ingest.places import Place
from .workers import WORKER_ENVIRONMENT

type Holdings = dict[str, tuple[int, int]]
"""By the name of each share, its rows and how many of the archive's rows it knows to be gone."""

_TOUCH_SECONDS, UNUSED_SECONDS = 30, 300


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

    def __init__(self, archive: Place) -> None:
        os.environ.update(WORKER_ENVIRONMENT)
        self._store = Store(archive)
        self._cache = _cache_of(archive)
        self._shares: Collection[str] = ()
        self._open: dict[str, tuple[SavedHere, LocalIndex]] = {}
        threading.Thread(target=self._keep_touching, daemon=True).start()

    def keep(self, shares: Collection[str], delivery: Delivery | None) -> Holdings:
        """Open those of these shares that the disk has, and let all others go."""
        self._shares = shares
        self._open = {name: held for name, held in self._open.items() if name in shares}
        for name in set(shares).intersection(shares_on_disk(self._store.folder)) - set(self._open):
            self._update(name, None)
        if delivery:
            self._update(delivery.share, delivery)
        return {name: (s.label.rows, s.label.gone) for name, (s, _) in self._open.items()}

    def answer(self, share: str, rows: int, question: bytes, own: bytes) -> bytes:
        """Plain pickles are quicker than Ray's, and their arrays are as the kernels expect."""
        ask: Callable[..., Any]
        ask, *terms = pickle.loads(question)
        _, index = self._open[share]
        if len(index.pages["tie"]) < rows:
            raise NotReady("the replica was started again, and has not caught up.")
        return pickle.dumps(ask(index, pickle.loads(own), *terms))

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

    def _keep_touching(self) -> None:
        while True:
            time.sleep(_TOUCH_SECONDS)
            for name in self._shares:
                with suppress(OSError):
                    os.utime(self._cache.folder / name)


def shares_on_disk(archive: Place) -> list[str]:
    return [folder.name for folder in _cache_of(archive).folder.glob("*")]


def sweep(archive: Place) -> None:
    """Delete the shares that no holder on this disk, of any service, has wanted for a while."""
    for folder in _cache_of(archive).folder.glob("*"):
        with suppress(OSError):
            if time.time() > folder.stat().st_mtime + UNUSED_SECONDS:
                delete(folder)


def _cache_of(archive: Place) -> Cache:
    return Cache(archive, on_this_machine=True).part("partitions")


def _warm_up(index: LocalIndex) -> None:
    """The first query must not wait for the kernels to load."""
    with suppress(NotImplementedError):
        index.nearest([index.stored([0])], 1, Selection(np.ones(len(index.pages["tie"]), np.bool_)))
