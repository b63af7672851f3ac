"""Where finished hit lists meet the labels."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..ingest.arrays import Floats, Integers
from .evaluation import LabelledPage, Miss, Retrieval, Verification
from .hits import HitList
from .scores import Cohort, retrieval, verification


def leave_one_out(
    pages: Sequence[LabelledPage], cohort: Cohort, hit_lists: Iterable[HitList]
) -> tuple[Retrieval, Verification, tuple[Miss, ...]]:
    """Score a whole hit list for each of the `pages`, which are those that were read.

    Other pages are struck from the lists: they may be in any hand.
    """
    row_of = {page.id: row for row, page in enumerate(pages)}
    distances: Floats = np.full((len(pages), len(pages)), np.nan, np.float32)
    ranks: dict[int, Integers] = {}
    misses = []
    for hits in hit_lists:
        if (query := row_of.get(hits.query[0].id)) is None:
            continue
        rows = np.array([row_of.get(hit.id, -1) for hit in hits])
        rows, labelled = rows[rows >= 0], rows >= 0
        assert len(rows) == len(pages) - 1, "a hit list must be whole"
        distances[query, rows] = np.array([hit.distance for hit in hits])[labelled]
        (right,) = np.nonzero(cohort.read_writers[rows] == cohort.read_writers[query])
        ranks[query] = right + 1
        if len(right) and right[0]:
            found = pages[rows[0]], pages[rows[right[0]]]
            misses.append(Miss(pages[query], *found, int(right[0]) + 1, hits.too_little_ink))
    return (
        retrieval([ranks[row] for row in range(len(pages))], cohort),
        verification(distances, cohort),
        tuple(sorted(misses, key=lambda miss: (-miss.rank, miss.query.id))),
    )
