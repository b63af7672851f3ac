"""Top-1 on random parts of a labelled set: Bulacu's Figures 4 and 5."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from ..ingest.compiling import kernel
from .scores import Cohort

type Chosen = NDArray[np.bool_]

DRAWS = 50
MOST_SAMPLES = 10
# Draws of a few writers hold few queries, so they are repeated until they have had this many.
_WRITERS_DRAWN = 2_000


class Subsets:
    """Every instance makes the same draws, so that features are compared on the same pages."""

    def __init__(self, distances: Floats, cohort: Cohort) -> None:
        self._cohort = cohort
        self._pages = pages = np.flatnonzero(cohort.read)
        self._nearest_first = np.empty(distances.shape, np.int32)
        for row, writer in enumerate(cohort.read_writers):
            # As in the tables, the right writer loses a tie.
            order = np.lexsort((cohort.read_writers == writer, distances[row]))
            self._nearest_first[row] = pages[order]

    def by_samples(self) -> dict[int, float]:
        """The same writers at every point, each with so many of their pages."""
        most, writers = sampled_writers(self._cohort)
        return {n: self._top1(self._draw_samples(writers, n)) for n in range(2, most + 1)}

    def by_writers(self) -> dict[int, float]:
        """So many of the writers, each with all their pages."""
        everyone = len(self._cohort.pages_by)
        steps = (step * 10**power for power in range(5) for step in (1, 2, 5))
        # A round number just short of the whole set would repeat its point.
        sizes = [*(size for size in steps if 2 <= size < everyone / 1.4), everyone]
        scores = {size: self._top1(self._draw_writers(size)) for size in sizes}
        return {size: score for size, score in scores.items() if not math.isnan(score)}

    def _draw_samples(self, writers: Chosen, samples: int) -> Iterator[Chosen]:
        random, of = np.random.default_rng(samples), self._cohort.writers
        firsts = self._cohort.pages_by.cumsum() - self._cohort.pages_by
        for _ in range(DRAWS):
            shuffled = np.lexsort((random.random(len(of)), of))
            yield writers[of] & (shuffled.argsort() - firsts[of] < samples)

    def _draw_writers(self, size: int) -> Iterator[Chosen]:
        random, everyone = np.random.default_rng(size), len(self._cohort.pages_by)
        for _ in range(1 if size == everyone else max(DRAWS, _WRITERS_DRAWN // size)):
            yield (random.permutation(everyone) < size)[self._cohort.writers]

    def _top1(self, draws: Iterable[Chosen]) -> float:
        right = queries = 0
        for chosen in draws:
            right += _count_right(self._nearest_first, self._pages, self._cohort.writers, chosen)
            queries += int((chosen & self._cohort.queries).sum())
        return 100 * right / queries if queries else math.nan


def sampled_writers(cohort: Cohort) -> tuple[int, Chosen]:
    """The most samples that a quarter of the writers with several can give, and all who can."""
    several = np.sort(cohort.pages_by[cohort.pages_by > 1])
    most = min(int(several[3 * (len(several) - 1) // 4]), MOST_SAMPLES)
    return most, cohort.pages_by >= most


@kernel
def _count_right(
    nearest_first: Integers, pages: Integers, writers: Integers, chosen: Chosen
) -> int:
    right = 0
    for row, page in enumerate(pages):
        if chosen[page]:
            for hit in nearest_first[row]:
                if chosen[hit] and hit != page:
                    right += writers[hit] == writers[page]
                    break
    return right
