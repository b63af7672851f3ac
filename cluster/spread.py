"""An index whose rows are in partitions on a cluster. Searches use it as they do any other."""

import pickle
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..index.cache import SPREAD, Cache
from ..index.directory import Directory
from ..index.forms import Arrays
from ..index.indexes import Indexes
from ..index.label import Label
from ..index.nearest import Index, Ranking, first_in_order
from ..index.saved import KINDS, Kind, Saved, Site
from ..index.selection import Rows, Selection
from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.places import Place
from . import holder
from .connection import connected
from .crew import Crew
from .keeper import Goal, Keeper
from .needs import Needs
from .replicas import Call, ask
from .roster import Roster
from .seating import Seating
from .stripes import Stripes

PARTITION_PAGES = 2_000_000
MOST_PARTITIONS = 1024
_WIDENING = 16


@contextmanager
def spread_site(
    store: Store, address: str, partitions: int | None, replicas: int | None
) -> Iterator[SpreadSite]:
    if partitions and partitions > MOST_PARTITIONS:
        raise SamehandError(f"an index may have {MOST_PARTITIONS:,} partitions at most.")
    with connected(address):
        nodes = (roster := Roster(Needs.to_read(store))).fit
        if len(nodes) < (replicas or 1):
            raise SamehandError(
                f"each replica needs a node of its own that offers cores, and the cluster has "
                f"{len(nodes)}. Add nodes{', or choose fewer --replicas' * bool(nodes)}."
            )
        # Reading the catalogue for the first time takes much memory, which goes with the child.
        with closing(Crew(may_start_ray=False)) as crew:
            (pages,) = crew.map([partial(_count_pages, store.folder)])
            crew.workers.close()
        # A power of two seldom changes, and so a restart finds its files.
        partitions = partitions or 2 ** (max(pages - 1, 0) // PARTITION_PAGES).bit_length()
        cache = Cache(store.folder).part(SPREAD)

        def published() -> list[str]:
            return [label.name for kind in KINDS if (label := Label.read(cache, kind))]

        seating = Seating(store.folder, roster, partitions, replicas or min(len(nodes), 2))
        with closing(Keeper(seating, published)) as keeper:
            yield SpreadSite(cache, keeper)


def _count_pages(archive: Place) -> int:
    return Indexes(Store(archive)).directory().live.count


class SpreadSite(Site):
    """Labels, and what the index has learnt, stay on this machine. So all partitions share them."""

    def __init__(self, cache: Cache, keeper: Keeper) -> None:
        super().__init__(cache)
        self._keeper = keeper

    def saved(self, kind: Kind, label: Label) -> Saved:
        return _SavedElsewhere(self.cache, kind, label, self._keeper)


class _SavedElsewhere(Saved):
    def __init__(self, cache: Cache, kind: Kind, label: Label, keeper: Keeper) -> None:
        super().__init__(cache, kind, label)
        self._keeper = keeper

    def extend(self, directory: Directory, store: Store, patient: bool = True) -> bool:
        self._goal = self._keeper.aim(self.label, self.form.learnt, directory)
        if patient:
            self._keeper.fill(self._goal, directory)
        if done := patient or self._keeper.catches_up(self._goal, directory):
            self._reach(directory.filed.rows, directory.filed.gone)
        return done

    def is_cramped(self, pages: int) -> bool:
        """Narrow stripes make every partition read every shard."""
        now, then = (
            Stripes.for_pages(n, len(self._keeper.partitions))
            for n in (pages, self.label.built_for)
        )
        return now.width >= _WIDENING * then.width

    def index(self, rows: int) -> Index:
        return SpreadIndex(self.form, self._keeper, self._goal, rows, candidates=self.candidates)


@dataclass(frozen=True)
class SpreadIndex(Index):
    _keeper: Keeper
    _goal: Goal
    _rows: int

    def replicas(self) -> int:
        return self._keeper.fewest_replicas(self._goal, self._rows)

    def stored(self, rows: Sequence[int] | Rows) -> Arrays:
        wanted, stripes = np.asarray(rows, np.int64), self._goal.stripes
        positions, places = stripes.split(wanted), stripes.places_of(wanted)
        pages = {
            name: np.empty((len(wanted), *shape), kind)
            for name, (kind, *shape) in self._goal.label.shapes.items()
            if name != "code"
        }
        asked = {partition: places[own] for partition, own in positions.items()}
        for partition, found in self._ask(asked, holder.stored).items():
            for name, array in pages.items():
                array[positions[partition]] = found[name]
        return pages

    def nearest(self, queries: Sequence[Arrays], count: int, among: Selection) -> list[Ranking]:
        stripes, known = self._goal.stripes, _packed.setdefault(among, {})
        if stripes not in known:
            shares = (stripes.share(p, among.flags) for p in range(stripes.partitions))
            known[stripes] = {p: holder.packed(own) for p, own in enumerate(shares) if own.any()}
        found = self._ask(known[stripes], holder.nearest, queries, count, self.candidates)
        return [self._merged(found, query, count) for query in range(len(queries))]

    def exactly_nearest(self, queries: Sequence[Arrays], count: int, rows: Rows) -> list[Ranking]:
        stripes = self._goal.stripes
        asked = {p: stripes.places_of(rows[own]) for p, own in stripes.split(rows).items()}
        found = self._ask(asked, holder.exactly_nearest, queries, count)
        return [self._merged(found, query, count) for query in range(len(queries))]

    def _ask(
        self, own: Mapping[int, object], question: Callable[..., object], *terms: object
    ) -> dict[int, Any]:
        goal, replicas = self._goal, self._keeper.partitions
        calls = {
            p: Call(replicas[p], goal.share(p), goal.stripes.count(p, self._rows), pickle.dumps(x))
            for p, x in own.items()
        }
        answers = ask(calls, pickle.dumps((question, *terms)))
        return {partition: pickle.loads(answer) for partition, answer in answers.items()}

    def _merged(
        self, found: Mapping[int, Sequence[holder.TiedRanking]], query: int, count: int
    ) -> Ranking:
        parts: list[tuple[Any, ...]] = [(np.arange(0), np.zeros(0), np.zeros(0, np.uint32))]
        for partition, rankings in found.items():
            (places, distances), ties = rankings[query]
            parts.append((self._goal.stripes.rows_of(partition, places), distances, ties))
        rows, distances, ties = map(np.concatenate, zip(*parts, strict=True))
        return first_in_order(rows, distances, ties, count)


_packed: weakref.WeakKeyDictionary[Selection, dict[object, dict[int, bytes]]] = (
    weakref.WeakKeyDictionary()
)
"""Most searches are among the same pages."""
