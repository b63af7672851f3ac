"""A Gaussian-kernel support vector machine for every pair of classes, as libsvm has them.

libsvm works out kernel values one by one, and again for every pair. Here they come from matrix
products, and the result is plain arrays.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..ingest.arrays import Flags, Floats, Integers
from ..ingest.compiling import kernel

_TOLERANCE = 1e-3
_SUREST = 1e-6
_SLOPES = [1.2**step for step in range(12)]
_CALIBRATING, _TRIED = 32, 50
"""Classes that the slope is fitted on, and points of each."""


@dataclass(frozen=True)
class Settings:
    gamma: float = 0.1
    penalty: float = 10
    evening: float = 0.28
    """A machine leans to its larger class. This much of the log of their ratio is taken back."""
    reach: int = 40
    """How many pixels around an allograph's middle are described too."""


@dataclass(frozen=True)
class Machines:
    settings: Settings
    points: Floats
    """Class by class."""
    starts: Integers
    """Where each class begins, and where the last ends."""
    weights: Floats
    """For each point, its multiplier in the machine of its class against each other."""
    biases: Floats

    @classmethod
    def train(
        cls,
        settings: Settings,
        points: Floats,
        starts: Integers,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Machines:
        count = len(starts) - 1
        weights = np.zeros((len(points), count), np.float32)
        machines = cls(settings, points, starts, weights, np.zeros((count, count), np.float32))
        own = machines._own_kernels()
        for first in range(count):
            machines._fit(first, range(first), own)
            progress((first / (count - 1)) ** 2)
        return machines

    def without(self, dropped: Flags) -> Machines:
        """As if those points had never been there. Only their classes' machines are trained."""
        sizes = np.add.reduceat(~dropped, self.starts[:-1], dtype=np.int64)
        left = sizes > 0
        machines = replace(
            self,
            points=self.points[~dropped],
            starts=np.append(0, sizes[left].cumsum()),
            weights=self.weights[np.ix_(~dropped, left)],
            biases=self.biases[np.ix_(left, left)],
        )
        changed = np.flatnonzero((sizes < np.diff(self.starts))[left]).tolist()
        own = machines._own_kernels() if changed else []
        for first in changed:
            machines._fit(first, (other for other in range(len(own)) if other != first), own)
        return machines

    def decisions(self, points: Floats) -> Floats:
        """For each point and each two classes, how far it lies on the side of the first."""
        pulls = np.stack(
            [self.kernel(points, self.points[of]) @ self.weights[of] for of in self.classes()], 1
        )
        decisions: Floats = pulls - pulls.transpose(0, 2, 1) + self.biases
        return decisions

    def slope(self) -> float:
        """Of the sigmoid from a decision to a probability. One serves all the machines.

        Some classes are trained again on two thirds of their points, and the slope is that which
        best predicts the rest.
        """
        groups = [self.points[of] for of in self.classes() if of.stop - of.start > 2]
        if len(groups := groups[:_CALIBRATING]) < 2:
            return 1
        kept, tried = zip(*(np.split(it, [2 * len(it) // 3]) for it in groups), strict=True)
        machines = Machines.train(self.settings, np.vstack(kept), np.cumsum([0, *map(len, kept)]))
        tried = tuple(points[:: 1 + len(points) // _TRIED] for points in tried)
        decisions = machines.decisions(np.vstack(tried))
        truth = np.repeat(np.arange(len(tried)), list(map(len, tried)))

        def surprise(slope: float) -> float:
            chances = probabilities(decisions, slope)[np.arange(len(truth)), truth]
            return float(-np.log(chances + _SUREST).sum())

        return min(_SLOPES, key=surprise)

    def kernel(self, some: Floats, others: Floats) -> Floats:
        values: Floats = some @ others.T
        values -= np.einsum("ij,ij->i", some, some)[:, None] / 2
        values -= np.einsum("ij,ij->i", others, others) / 2
        values *= np.float32(2 * self.settings.gamma)
        return np.exp(values, out=values)

    def classes(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.starts.tolist())]

    def _own_kernels(self) -> list[Floats]:
        return [self.kernel(self.points[of], self.points[of]) for of in self.classes()]

    def _fit(self, first: int, others: Iterable[int], own: list[Floats]) -> None:
        classes = self.classes()
        ours, size = classes[first], len(own[first])
        for other in others:
            theirs = classes[other]
            across = self.kernel(self.points[ours], self.points[theirs])
            values = np.block([[own[first], across], [across.T, own[other]]])
            signed, bias = _solve(values, size, float(self.settings.penalty))
            bias -= self.settings.evening * np.log(size / len(own[other]))
            self.weights[ours, other], self.weights[theirs, first] = signed[:size], -signed[size:]
            self.biases[first, other], self.biases[other, first] = bias, -bias


@kernel
def _solve(values: Floats, positives: int, penalty: float) -> tuple[Floats, float]:
    """Sequential minimal optimisation: the signed multipliers and the bias.

    The first so many points are the positive ones. Each step moves the most violating pair.
    """
    count = len(values)
    signed = np.zeros(count, np.float32)
    highest, lowest, slack = signed.copy(), signed.copy(), np.ones(count, np.float32)
    highest[:positives], lowest[positives:], slack[positives:] = penalty, -penalty, -1
    most = least = np.float32(0)
    for _ in range(1000 * count):
        rising = falling = 0
        most, least = np.float32(-1e30), np.float32(1e30)
        for at in range(count):
            if slack[at] > most and signed[at] < highest[at]:
                rising, most = at, slack[at]
            if slack[at] < least and signed[at] > lowest[at]:
                falling, least = at, slack[at]
        if most - least < _TOLERANCE:
            break
        curve = max(np.float32(2) - np.float32(2) * values[rising, falling], np.float32(1e-6))
        step = min(highest[rising] - signed[rising], signed[falling] - lowest[falling])
        step = min(step, (most - least) / curve)
        signed[rising] += step
        signed[falling] -= step
        for at in range(count):
            slack[at] -= step * (values[rising, at] - values[falling, at])
    return signed, float(most + least) / 2


def probabilities(decisions: Floats, slope: float) -> Floats:
    """Of each class, by the second method of pairwise coupling of Wu, Lin and Weng (2004)."""
    count = decisions.shape[1]
    wins = (0.5 + 0.5 * np.tanh(slope / 2 * decisions.astype(float))).clip(_SUREST, 1 - _SUREST)
    system = -wins * (1 - wins)
    system[:, range(count), range(count)] = np.square(wins).sum(1) - 0.25
    # Adding a constant leaves the minimum where it is on the simplex, and makes it the only one.
    found = np.linalg.solve(system + 1, np.ones(count)).clip(0)
    return np.asarray(found / found.sum(1, keepdims=True), np.float32)
