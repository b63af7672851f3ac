"""Leave-one-out scores from ranks and distances. All are percentages."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from .evaluation import Estimate, Retrieval, RocPoint, Verification

type Shares = NDArray[np.float64]

LONGEST_HIT_LIST = 20
RESAMPLES = 2_000
_TAIL = 0.025
_ROC_STEPS = 100


class Cohort:
    """Who wrote each page. A page that was not read has no row or column in any distances."""

    def __init__(self, writers: Sequence[str], read: Sequence[bool]) -> None:
        codes: dict[str, int] = {}
        self.writers = np.array([codes.setdefault(writer, len(codes)) for writer in writers])
        self.read = np.array(read)
        self.pages_by = np.bincount(self.writers)
        self.mates = self.pages_by[self.writers] - 1
        """For each page, how many others its writer has."""
        self.queries = self.mates > 0
        self.read_writers = self.writers[self.read]


def split(distances: Floats, cohort: Cohort) -> Iterator[tuple[Floats, Floats]]:
    """For each page, its distances to its writer's other pages, and those to all the rest."""
    for page, row in enumerate(distances):
        own = cohort.read_writers == cohort.read_writers[page]
        strangers = row[~own]
        own[page] = False
        yield row[own], strangers


def ranks_by_distance(distances: Floats, cohort: Cohort) -> list[Integers]:
    """For each page, the ranks of its writer's other pages. They lose every tie."""
    return [
        np.arange(1, len(own) + 1) + np.sort(strangers).searchsorted(np.sort(own), "right")
        for own, strangers in split(distances, cohort)
    ]


def query_scores(ranks: Sequence[Integers], cohort: Cohort) -> tuple[Shares, Shares]:
    """For each query, the rank of its first right hit, and its average precision."""
    first, precision = np.full(len(cohort.read), np.inf), np.zeros(len(cohort.read))
    for page, found in zip(np.flatnonzero(cohort.read), ranks, strict=True):
        if len(found):
            first[page] = found[0]
            precision[page] = (np.arange(1, len(found) + 1) / found).sum() / cohort.mates[page]
    return first[cohort.queries], precision[cohort.queries]


def retrieval(ranks: Sequence[Integers], cohort: Cohort) -> Retrieval:
    first, precision = query_scores(ranks, cohort)
    writers = cohort.writers[cohort.queries]
    return Retrieval(
        top1=estimate(first <= 1, writers),
        top10=estimate(first <= 10, writers),
        map=estimate(precision, writers),
        found_within=tuple(percent(first <= top) for top in range(1, LONGEST_HIT_LIST + 1)),
    )


def percent(scores: Shares | NDArray[np.bool_]) -> float:
    return 100 * float(scores.mean())


def estimate(scores: Shares | NDArray[np.bool_], writers: Integers) -> Estimate:
    """A percentile bootstrap that draws whole writers, whose pages succeed and fail together.

    Resampling cannot show a kind of writer that the set lacks, so a few perfect writers would give
    100 to 100. The interval therefore also allows for the largest share of writers that so many
    draws could have missed, scoring nothing or everything.
    """
    _, writers = np.unique(writers, return_inverse=True)
    totals, counts = np.bincount(writers, scores), np.bincount(writers)
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    means = [100 * totals[drawn].sum() / counts[drawn].sum() for drawn in draws]
    low, high = np.quantile(means, [_TAIL, 1 - _TAIL]).tolist()
    value, seen = percent(scores), _TAIL ** (1 / len(counts))
    return Estimate(value, min(low, value * seen), max(high, 100 - (100 - value) * seen))


def verification(distances: Floats, cohort: Cohort) -> Verification:
    """A same-writer pair with a page that was not read is rejected at every threshold."""
    pairs = _Pairs(distances, cohort)
    threshold = pairs.crossing()
    # Between two thresholds, the curve is the straight line that a coin toss would give.
    accepts, rejects = pairs.errors(np.array([np.nextafter(threshold, -np.inf), threshold]))
    before, after = rejects - accepts
    eer = accepts[0] + (accepts[1] - accepts[0]) * before / (before - after)
    thresholds = np.unique([threshold, *_spread(pairs.own), *_spread(pairs.strangers)])
    curve = np.column_stack([thresholds, *pairs.errors(thresholds)]).tolist()
    return Verification(
        eer=float(eer),
        threshold=float(threshold),
        same_writer_pairs=pairs.same_writer,
        other_writer_pairs=len(pairs.strangers),
        roc=tuple(RocPoint(*point) for point in curve),
    )


class _Pairs:
    """The sorted distances within writers and between them."""

    def __init__(self, distances: Floats, cohort: Cohort) -> None:
        self.same_writer = int(cohort.mates.sum())
        within = int(np.square(np.bincount(cohort.read_writers)).sum())
        self.own = np.empty(within - len(distances), np.float32)
        self.strangers = np.empty(distances.size - within, np.float32)
        own_end = strangers_end = 0
        for own, strangers in split(distances, cohort):
            self.own[own_end : (own_end := own_end + len(own))] = own
            self.strangers[strangers_end : (strangers_end := strangers_end + len(strangers))] = (
                strangers
            )
        self.own.sort()
        self.strangers.sort()

    def errors(self, thresholds: Floats) -> tuple[Shares, Shares]:
        """The false accepts and false rejects."""
        accepted = self.strangers.searchsorted(thresholds, "right")
        rejected = self.same_writer - self.own.searchsorted(thresholds, "right")
        return 100 * accepted / len(self.strangers), 100 * rejected / self.same_writer

    def crossing(self) -> np.float32:
        def caught_up(threshold: np.float32) -> bool:
            accepts, rejects = self.errors(np.array([threshold]))
            return bool(accepts[0] >= rejects[0])

        firsts = (
            (distances, bisect_left(distances, True, key=caught_up))
            for distances in (self.own, self.strangers)
        )
        return np.float32(min(found[first] for found, first in firsts if first < len(found)))


def _spread(distances: Floats) -> Floats:
    """Some of these sorted distances, dense at both ends, where the rare errors are."""
    if len(distances) <= 2 * _ROC_STEPS:
        return distances
    places = np.geomspace(1, len(distances), _ROC_STEPS).astype(np.int64)
    return np.concatenate([distances[places - 1], distances[-places]])
