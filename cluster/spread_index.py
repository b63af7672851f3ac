"""An index whose rows are in partitions on a cluster. Searches use it as they do any other."""

import math
import pickle
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..index.forms import Arrays
from ..index.nearest import Index, Ranking, first_in_order, stacked
from ..index.row_files import Shapes
from ..index.selection import Rows, Selection
from . import answers
from .keeper import Goal, Keeper
from .replicas import Call, ask

# The pages of one hand often lie in one stripe.
_DEVIATIONS, _NEIGHBOURS = 3, 3


class _Fetched:
    def __init__(self, shapes: Shapes) -> None:
        self._places: dict[int, int] = {}
        self._count = 0
        self._parts: list[Arrays] = [
            {n: np.empty((0, *shape), kind) for n, (kind, *shape) in shapes.items() if n != "code"}
        ]

    def lacking(self, rows: list[int]) -> Rows:
        return np.array(sorted(set(rows).difference(self._places)), np.int64)

    def add(self, rows: Rows, pages: Arrays) -> None:
        self._places.update((row, place) for place, row in enumerate(rows.tolist(), self._count))
        self._count += len(rows)
        self._parts.append(pages)

    def take(self, rows: list[int]) -> Arrays:
        self._parts = [stacked(self._parts)]
        places = np.array([self._places[row] for row in rows], np.int64)
        return {name: array[places] for name, array in self._parts[0].items()}


@dataclass(frozen=True)
class SpreadIndex(Index):
    _keeper: Keeper
    _goal: Goal
    _rows: int
    _fetched: _Fetched | None = None

    def remembering(self) -> Index:
        return replace(self, _fetched=_Fetched(self._goal.label.shapes))

    def replicas(self) -> int:
        return self._keeper.fewest_replicas(self._goal, self._rows)

    def stored(self, rows: Sequence[int] | Rows) -> Arrays:
        wanted, stripes = np.asarray(rows, np.int64).tolist(), self._goal.stripes
        fetched = self._fetched or _Fetched(self._goal.label.shapes)
        if len(lacking := fetched.lacking(wanted)):
            asked = stripes.split(lacking)
            for partition, pages in self._ask(asked, answers.stored).items():
                fetched.add(stripes.rows_of(partition, asked[partition]), pages)
        return fetched.take(wanted)

    def nearest(self, queries: Sequence[Arrays], count: int, among: Selection) -> list[Ranking]:
        stripes, known = self._goal.stripes, _packed.setdefault(among, {})
        if stripes not in known:
            shares = (stripes.share(p, among.flags) for p in range(stripes.partitions))
            known[stripes] = {p: answers.packed(own) for p, own in enumerate(shares) if own.any()}
        # A search wants the nearest rows next, so each partition sends its likely share at once.
        share = count / max(len(known[stripes]), 1)
        brought = int(share + _DEVIATIONS * math.sqrt(share)) + _NEIGHBOURS if self._fetched else 0
        found = self._ask(known[stripes], answers.nearest, queries, count, self.candidates, brought)
        return [self._merged(found, query, count) for query in range(len(queries))]

    def exactly_nearest(self, queries: Sequence[Arrays], count: int, rows: Rows) -> list[Ranking]:
        found = self._ask(self._goal.stripes.split(rows), answers.exactly_nearest, queries, count)
        return [self._merged(found, query, count) for query in range(len(queries))]

    def _ask(
        self, own: Mapping[int, object], question: Callable[..., object], *terms: object
    ) -> dict[int, Any]:
        goal, replicas = self._goal, self._keeper.partitions
        calls = {
            p: Call(replicas[p], goal.share(p), goal.stripes.count(p, self._rows), pickle.dumps(x))
            for p, x in own.items()
        }
        given = ask(calls, pickle.dumps((question, *terms)))
        return {partition: pickle.loads(answer) for partition, answer in given.items()}

    def _merged(
        self, found: Mapping[int, Sequence[answers.Found]], query: int, count: int
    ) -> Ranking:
        parts: list[tuple[Any, ...]] = [(np.arange(0), np.zeros(0), np.zeros(0, np.uint32))]
        for partition, rankings in found.items():
            (places, distances), ties, pages = rankings[query]
            parts.append((own := self._goal.stripes.rows_of(partition, places), distances, ties))
            if self._fetched:
                self._fetched.add(own[: len(pages["tie"])], pages)
        rows, distances, ties = map(np.concatenate, zip(*parts, strict=True))
        return first_in_order(rows, distances, ties, count)


_packed: weakref.WeakKeyDictionary[Selection, dict[object, dict[int, bytes]]] = (
    weakref.WeakKeyDictionary()
)
"""Most searches are among the same pages."""
