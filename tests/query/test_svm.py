import numpy as np
import pytest
from sklearn.svm import SVC

from samehand.query.svm import Machines, Settings, probabilities


def clouds(sizes, seed=0):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(seed).normal(size=(len(classes), 12)) + 2 * np.eye(12)[classes]
    return points.astype(np.float32), np.cumsum([0, *sizes]), classes


@pytest.mark.parametrize(("gamma", "penalty"), [(0.05, 1), (0.1, 10)])
def test_the_machines_decide_as_libsvm_does(gamma, penalty):
    points, starts, classes = clouds([60, 25, 1, 40])
    tried, *_ = clouds([10] * 4, seed=1)
    found = Machines.train(Settings(gamma, penalty, evening=0), points, starts).decisions(tried)
    libsvm = SVC(gamma=gamma, C=penalty, decision_function_shape="ovo").fit(points, classes)
    pairs = found[:, *np.triu_indices(4, 1)]
    np.testing.assert_allclose(pairs, libsvm.decision_function(tried), atol=0.005)
    np.testing.assert_array_equal(found, -found.transpose(0, 2, 1))


def test_dropping_points_is_like_never_having_had_them():
    points, starts, classes = clouds([30, 20, 25, 30])
    dropped = (classes == 1) | (np.arange(len(points)) < 12)
    found = Machines.train(Settings(), points, starts).without(dropped)
    anew = Machines.train(Settings(), points[~dropped], np.cumsum([0, 18, 25, 30]))
    np.testing.assert_allclose(found.decisions(points), anew.decisions(points), atol=0.005)


def test_coupling_recovers_the_probabilities_behind_consistent_pairs():
    chances = np.random.default_rng(0).dirichlet(np.ones(7), 5)
    odds = np.log(chances[:, :, None] / chances[:, None])
    np.testing.assert_allclose(probabilities(odds / 3, 3), chances, atol=1e-5)


def test_confidence_is_near_the_share_of_right_votes():
    machines = Machines.train(Settings(), *clouds([150] * 6)[:2])
    tried, _, truth = clouds([200] * 6, seed=1)
    chances = probabilities(machines.decisions(tried), machines.slope())
    assert chances.max(1).mean() == pytest.approx((chances.argmax(1) == truth).mean(), abs=0.06)


def test_evening_gives_a_small_class_back_some_of_its_votes():
    points, starts, _ = clouds([300, 30])
    tried, *_ = clouds([0, 300], seed=1)
    plain, evened = (
        (Machines.train(settings, points, starts).decisions(tried)[:, 1, 0] > 0).mean()
        for settings in (Settings(evening=0), Settings())
    )
    assert evened > plain + 0.2
