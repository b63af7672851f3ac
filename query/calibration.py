"""From a likeness to a likelihood ratio, given the likeness of pairs whose writers are known."""

from dataclasses import dataclass, replace

import numpy as np

from ..ingest.arrays import Integers
from .likeness import Scores

# Likeness grows with each page's ink by this power, up to the amount where it levels off.
_INK_POWER, _AMPLE_INK = 0.4, 20_000
_STEP = 0.02
_NEWTON_STEPS = 50
_SCALE = [
    (10_000, "very strong"),
    (1_000, "strong"),
    (100, "moderately strong"),
    (10, "moderate"),
    (2, "weak"),
]


@dataclass(frozen=True)
class Pairs:
    """A row for each. Pairs with the same two writers are one trial between them."""

    likeness: Scores
    writers: Integers
    ink: Integers

    def without(self, writers: list[int]) -> Pairs:
        kept = ~np.isin(self.writers, writers).any(1)
        return Pairs(self.likeness[kept], self.writers[kept], self.ink[kept])

    def weights(self) -> Scores:
        low, high = np.sort(self.writers, 1).T.astype(np.int64)
        _, trial, counts = np.unique(low << 32 | high, return_inverse=True, return_counts=True)
        weights: Scores = 1 / counts[trial]
        return weights

    def with_ink(self, amounts: tuple[int, int]) -> Pairs:
        """As if their pages had no more ink than these: some likeness gives way to chance."""
        theirs, ours = (np.sort(ink).clip(1, _AMPLE_INK) for ink in (self.ink, amounts))
        kept = ((ours / theirs).clip(0, 1) ** _INK_POWER).prod(1)
        chance = np.random.default_rng(0).normal(size=len(kept))
        return replace(self, likeness=kept * self.likeness + np.sqrt(1 - kept**2) * chance)


@dataclass(frozen=True)
class Calibration:
    """A straight line from likeness to the ratio's logarithm, cut off at both ends."""

    slope: float
    offset: float
    bounds: tuple[float, float]

    @classmethod
    def of(cls, same: Pairs, other: Pairs) -> Calibration:
        steps = np.rint(np.concatenate([same.likeness, other.likeness]) / _STEP).astype(np.int64)
        places, size = np.split(steps - steps.min(), [len(same.likeness)]), np.ptp(steps) + 1
        ones, twos = (
            np.bincount(at, pairs.weights(), size).astype(np.float64)
            for at, pairs in zip(places, (same, other), strict=True)
        )
        scores = (steps.min() + np.arange(size)) * _STEP
        slope, offset = _logistic(scores, ones, twos)
        if slope <= 0:
            return cls(0, 0, (1, 1))
        logs = slope * scores + offset
        least, most = 1 / _bound(-logs[::-1], twos[::-1], ones[::-1]), _bound(logs, ones, twos)
        return cls(slope, offset, (least, most))

    def ratio(self, likeness: float) -> float:
        ratio = np.exp(np.clip(self.slope * likeness + self.offset, -50, 50))
        return float(np.clip(ratio, *self.bounds))


def verbal(ratio: float) -> str:
    times, side = (ratio, "the same writer") if ratio >= 1 else (1 / ratio, "different writers")
    words = next((words for least, words in _SCALE if times >= least), None)
    return f"{words} support for {side}" if words else "no support either way"


def _logistic(scores: Scores, ones: Scores, twos: Scores) -> tuple[float, float]:
    """With even odds, so that the line is the ratio's own, whatever the numbers of pairs.

    Each side is taken to hold one misleading trial more than was seen, or a few pairs that happen
    not to overlap would make the line vertical.
    """
    same, other = ones / ones.sum(), twos / twos.sum()
    doubts = 1 / (ones.sum() + 2), 1 / (twos.sum() + 2)
    same, other = same + doubts[0] * (other - same), other + doubts[1] * (same - other)
    terms, line = np.column_stack([scores, np.ones(len(scores))]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(terms @ line / 2)) / 2
        curvature = terms.T * ((same + other) * chances * (1 - chances)) @ terms
        step = np.linalg.solve(
            curvature + 1e-9 * np.eye(2), terms.T @ (same - (same + other) * chances)
        )
        line += step / max(np.abs(step).max(), 1)
    return float(line[0]), float(line[1])


def _bound(logs: Scores, ours: Scores, theirs: Scores) -> float:
    """The greatest ratio up to which acting on the trials' ratios costs less than ignoring them.

    One misleading trial is added on each side. `logs` rise, and high ones speak for `ours`.
    """
    missed = (ours.cumsum() - ours + 1) / (ours.sum() + 1)
    misled = (theirs[::-1].cumsum()[::-1] + 1) / (theirs.sum() + 1)
    # Acting from each ratio on is worth while for odds up to these.
    worth, ratios = (1 - missed) / misled, np.exp(logs.clip(-50, 50))
    fails = np.flatnonzero((ratios > worth) & (logs > 0))
    first = fails[0] if len(fails) else len(logs) - 1
    return float(max(1, min(ratios[first], worth[max(first - 1, 0)])))
