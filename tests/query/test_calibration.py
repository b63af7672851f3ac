import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.query.calibration import Calibration, Pairs, verbal


def trials(writers, apart, seed=0, repeats=1):
    """Normal scores of unit spread, whose true log ratio is apart * (score - apart / 2)."""
    random, each = np.random.default_rng(seed), np.arange(writers)
    ends = np.column_stack([each, each]), np.column_stack(np.triu_indices(writers, 1))
    return [
        Pairs(
            np.repeat(random.normal(mean, 1, len(who)), repeats),
            np.repeat(who, repeats, 0),
            np.full((len(who) * repeats, 2), 20_000),
        )
        for mean, who in zip((apart, 0), ends, strict=True)
    ]


def test_the_ratio_is_that_of_the_two_densities():
    calibration = Calibration.of(*trials(800, 2))
    for score in (-0.5, 1, 2.5):
        assert np.log(calibration.ratio(score)) == pytest.approx(2 * (score - 1), abs=0.25)


@settings(max_examples=30)
@given(st.integers(10, 60), st.floats(0, 30), st.integers(0, 99))
def test_no_ratio_is_beyond_what_the_trials_could_show(writers, apart, seed):
    calibration = Calibration.of(*trials(writers, apart, seed))
    ratios = [calibration.ratio(score) for score in np.linspace(-1000, 1000, 41)]
    assert ratios == sorted(ratios)
    assert 1 / (writers + 1) <= ratios[0] <= 1 <= ratios[-1] <= writers * (writers - 1) / 2 + 1


def test_more_pairs_by_the_same_writers_are_no_more_evidence():
    once, often = (Calibration.of(*trials(20, 8, repeats=n)) for n in (1, 7))
    assert often.bounds == pytest.approx(once.bounds)
    assert once.bounds[1] > 30


def test_scores_that_tell_nothing_give_no_support():
    assert verbal(Calibration.of(*trials(200, 0)).ratio(50)) == "no support either way"
    assert Calibration.of(*trials(20, -5)).ratio(-5) == 1


def test_a_low_likeness_says_less_against_little_ink():
    def ratio(ink):
        return Calibration.of(*(it.with_ink((ink, 20_000)) for it in trials(200, 6))).ratio(1.5)

    assert ratio(4_000) > 0.3 > 0.05 > ratio(20_000) == ratio(90_000)


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (1.9, "no support either way"),
        (10, "moderate support for the same writer"),
        (1 / 150, "moderately strong support for different writers"),
        (9_999, "strong support for the same writer"),
    ],
)
def test_the_verbal_scale(ratio, words):
    assert verbal(ratio) == words
