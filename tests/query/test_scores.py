import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap
from sklearn.metrics import average_precision_score, roc_curve

from samehand.query.scores import Cohort, estimate, ranks_by_distance, retrieval, verification


def labelled_distances(seed, pages=60):
    random = np.random.default_rng(seed)
    writers = random.integers(pages // 3, size=pages)
    same = writers[:, None] == writers
    distances = (random.normal(5, 1, same.shape) - 1.5 * same).astype(np.float32)
    return distances, same, Cohort(writers.astype(str).tolist(), [True] * pages)


@pytest.mark.parametrize("seed", range(3))
def test_retrieval_agrees_with_scikit_learn_and_with_sorting(seed):
    distances, same, cohort = labelled_distances(seed)
    others = ~np.eye(len(same), dtype=bool)
    queries = [(d[o], s[o]) for d, s, o in zip(distances, same, others, strict=True) if s[o].any()]
    found = retrieval(ranks_by_distance(distances, cohort), cohort)
    precisions = [average_precision_score(right, -far) for far, right in queries]
    assert found.map.value == pytest.approx(100 * np.mean(precisions))
    within = [100 * np.mean([s[d.argsort()[:k]].any() for d, s in queries]) for k in range(1, 21)]
    assert found.found_within == pytest.approx(within)
    assert (found.top1.value, found.top10.value) == pytest.approx((within[0], within[9]))


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("seed", range(3))
def test_roc_and_eer_agree_with_scikit_learn_even_with_ties(seed, decimals):
    distances, same, cohort = labelled_distances(seed)
    distances, others = distances.round(decimals), ~np.eye(len(same), dtype=bool)
    false, true, limits = roc_curve(same[others], -distances[others], drop_intermediate=False)
    found = verification(distances, cohort)
    assert found.eer == pytest.approx(100 * np.interp(0, false + true - 1, false))
    curve = dict(zip(-limits, zip(100 * false, 100 - 100 * true, strict=True), strict=True))
    for point in found.roc:
        assert (point.false_accepts, point.false_rejects) == pytest.approx(curve[point.threshold])
    assert (found.roc[-1].false_accepts, found.roc[-1].false_rejects) == (100, 0)


def test_equal_distances_earn_nothing():
    cohort, distances = Cohort("aabb", [True] * 4), np.zeros((4, 4), np.float32)
    assert retrieval(ranks_by_distance(distances, cohort), cohort).top1.value == 0
    assert verification(distances, cohort).eer == 50


def test_a_page_that_was_not_read_finds_nothing_and_is_never_found():
    cohort = Cohort("aaabb", [True, False, True, True, True])
    distances = 1 - np.kron(np.eye(2), np.ones((2, 2))).astype(np.float32)
    found = retrieval(ranks_by_distance(distances, cohort), cohort)
    assert found.top1.value == pytest.approx(80)
    assert found.map.value == pytest.approx(100 * (0.5 + 0 + 0.5 + 1 + 1) / 5)
    assert verification(distances, cohort).eer == 50


def test_the_interval_is_that_of_resampling_writers_however_many_pages_each_has():
    scores = np.random.default_rng(0).random(80)
    expected = bootstrap([100 * scores], np.mean, method="percentile", rng=1).confidence_interval
    found = estimate(scores.repeat(10), np.arange(80).repeat(10))
    assert (found.low, found.high) == pytest.approx(expected, abs=0.6)
    assert found == estimate(scores.repeat(10), np.arange(80).repeat(10))


@pytest.mark.parametrize("right", [0, 8])
def test_a_few_writers_who_all_score_alike_give_the_exact_binomial_interval(right):
    found, exact = estimate(np.arange(8) < right, np.arange(8)), binomtest(right, 8).proportion_ci()
    assert (found.low, found.high) == pytest.approx((100 * exact.low, 100 * exact.high))
