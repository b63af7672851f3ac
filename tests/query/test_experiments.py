from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from samehand.ingest.pdfs import WEIGHTS
from samehand.query import subsets
from samehand.query.experiments import distances, fuse
from samehand.query.kohonen import fit_map
from samehand.query.scores import Cohort


def test_distances_agree_with_scikit_learn_and_scipy():
    pdfs = np.random.default_rng(0).normal(size=(9, 40)).clip(0).astype(np.float32)
    pdfs[0] = 0
    assert distances(pdfs, "chi2") == pytest.approx(-additive_chi2_kernel(pdfs), rel=1e-5)
    assert distances(pdfs, "l1") == pytest.approx(cdist(pdfs, pdfs, "cityblock"), rel=1e-5)


def test_a_feature_with_two_directions_counts_once_in_a_plain_average():
    apart = {name: np.float32([[far]]) for name, far in {"f2": 1, "f5h": 2, "f5v": 8}.items()}
    assert fuse(apart, "f2 & f5", "plain").item() == pytest.approx((1 + (2 + 8) / 2) / 2)
    weighted = np.average([1, 2, 8], weights=[WEIGHTS[name] for name in apart])
    assert fuse(apart, "f2 & f5", "weighted").item() == pytest.approx(weighted)


def test_a_chain_of_nodes_lies_in_order_along_a_line():
    samples = np.random.default_rng(0).random((2000, 1), np.float32)
    nodes = fit_map(samples, (10,)).ravel()
    assert nodes[:: 1 if nodes[0] < 0.5 else -1] == pytest.approx(np.arange(0.05, 1, 0.1), abs=0.04)


def test_a_grid_of_nodes_unfolds_over_a_square():
    nodes = fit_map(np.random.default_rng(0).random((4000, 2), np.float32), (5, 5)).reshape(5, 5, 2)
    for axis in (0, 1):
        assert np.linalg.norm(np.diff(nodes, axis=axis), axis=2) == pytest.approx(0.2, abs=0.06)


def test_curves_approach_the_mean_over_every_subset(monkeypatch):
    monkeypatch.setattr(subsets, "DRAWS", 1000)
    writers = np.arange(4).repeat(3)
    far = np.random.default_rng(0).random((12, 12)) - 0.3 * (writers[:, None] == writers)
    drawn = subsets.Subsets(far.astype(np.float32), Cohort(writers.tolist(), [True] * 12))
    pages_of = np.arange(12).reshape(4, 3)

    def top1(choices):
        return 100 * np.mean(
            [
                writers[min(set(pages) - {page}, key=far[page].__getitem__)] == writers[page]
                for pages in map(np.concatenate, choices)
                for page in pages
            ]
        )

    samples = {n: top1(product(*(combinations(own, n) for own in pages_of))) for n in (2, 3)}
    assert drawn.by_samples() == pytest.approx(samples, abs=2)
    sizes = {n: top1(combinations(pages_of, n)) for n in (2, 4)}
    assert drawn.by_writers() == pytest.approx(sizes, abs=2)
