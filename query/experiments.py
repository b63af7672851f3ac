"""The experiments of Bulacu, Schomaker and Brink (2007), on labelled pages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import faiss
import numpy as np

from ..index.kernels import chi_squared
from ..ingest.arrays import Floats
from ..ingest.pdfs import CELLS, WEIGHTS
from .codebooks import fitted_emissions
from .evaluation import Average, Curve, Distance, Experiments, Trial
from .scores import Cohort, percent, query_scores, ranks_by_distance, verification
from .stored import StoredPages
from .subsets import Subsets, sampled_writers

COMBINATIONS = (
    "f3h & f3v",
    "f5h & f5v",
    "f1 & f4",
    "f1 & f5",
    "f2 & f4",
    "f3 & f4",
    "f3 & f5",
    "f4 & f5",
    "f1 & f4 & f5",
    "f2 & f4 & f5",
    "f3 & f4 & f5",
    "f1 & f2 & f3 & f4 & f5",
)
"""The paper's Table 3, and then all features together."""

_CURVES: dict[Distance, list[str]] = {"chi2": ["f2", "f4"], "l1": ["f2 & f4 & f5"]}


def run_experiments(stored: StoredPages, ids: Sequence[str], cohort: Cohort) -> Experiments:
    """`ids` are the pages of the cohort that were read."""
    pdfs, emissions = stored.pdfs(ids), fitted_emissions(stored, ids)
    features, combinations, by_samples, by_writers = [], list[Trial](), [], []
    for distance in get_args(Distance):
        apart = {}
        for name, cells in CELLS.items():
            apart[name] = distances(pdfs[:, cells], distance)
            features.append(_trial(name, distance, None, apart[name], cohort))
            if name == "f4":
                features += (
                    _trial(f"f4, {method}", distance, None, distances(fitted, distance), cohort)
                    for method, fitted in emissions.items()
                )
        combinations += (
            _trial(name, distance, average, fuse(apart, name, average), cohort)
            for name in COMBINATIONS
            for average in get_args(Average)
        )
        for name in _CURVES[distance]:
            subsets = Subsets(fuse(apart, name, "plain"), cohort)
            by_samples.append(_curve(name, distance, subsets.by_samples()))
            by_writers.append(_curve(name, distance, subsets.by_writers()))
    return Experiments(
        features=tuple(features),
        combinations=tuple(combinations),
        codebook_entries=max((fitted.shape[1] for fitted in emissions.values()), default=0),
        by_samples=tuple(by_samples),
        by_samples_writers=int(sampled_writers(cohort)[1].sum()),
        by_writers=tuple(by_writers),
    )


def distances(pdfs: Floats, distance: Distance) -> Floats:
    """Between all pairs of rows. The paper calls the L1 distance Hamming's."""
    pdfs = np.ascontiguousarray(pdfs)
    if distance == "l1":
        return np.asarray(faiss.pairwise_distances(pdfs, pdfs, faiss.METRIC_L1))
    apart = np.zeros((len(pdfs), len(pdfs)), np.float32)
    roots = np.sqrt(pdfs)
    for row, root in enumerate(roots):
        apart[row, :row] = apart[:row, row] = chi_squared(root, roots, np.arange(row))
    return apart


def fuse(apart: Mapping[str, Floats], combination: str, average: Average) -> Floats:
    """The mean of the features' distances. The weights are the `chi2` metric's, for any set."""
    shares = dict(_shares(combination, average))
    fused = np.zeros_like(next(iter(apart.values())))
    for name, share in shares.items():
        fused += apart[name] * np.float32(share / sum(shares.values()))
    return fused


def _shares(combination: str, average: Average) -> Iterator[tuple[str, float]]:
    for feature in combination.split(" & "):
        # f3 and f5 each count as one feature, the mean of two directions of scanning.
        names = [name for name in CELLS if name.startswith(feature)]
        for name in names:
            yield name, WEIGHTS[name] if average == "weighted" else 1 / len(names)


def _trial(
    name: str, distance: Distance, average: Average | None, apart: Floats, cohort: Cohort
) -> Trial:
    first, precision = query_scores(ranks_by_distance(apart, cohort), cohort)
    scores = percent(first <= 1), percent(first <= 10), percent(precision)
    return Trial(name, distance, average, *scores, verification(apart, cohort).eer)


def _curve(name: str, distance: Distance, top1: Mapping[int, float]) -> Curve:
    return Curve(name, distance, tuple(top1), tuple(top1.values()))
