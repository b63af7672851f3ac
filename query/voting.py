"""The classifier of Chanda, Franke and Pal: each allograph of a page votes for a known writer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import exp
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from ..ingest.allographs import allographs
from ..ingest.arrays import Floats, Integers, Mask
from ..ingest.contours import Contours
from ..ingest.curvature import curvature_features
from ..ingest.errors import Conflict
from ..ingest.reservoirs import Mark
from .svm import Machines, probabilities

DIMENSIONS = 392
_VARIANCE = 10
"""Of the reduced features together. The paper's gamma then gives a typical pair the kernel 1/e."""
_PCA_SAMPLE = 20_000
_DECISIONS_AT_ONCE = 4_000_000
_DOUBT = 0.1
"""So much probability is spread over all writers, so that no one allograph can rule one out."""
_CLEAR_LEAD = 1
"""In the logarithm of the product of the probabilities. Less is a tie."""


@dataclass(frozen=True)
class Candidate:
    writer: str
    votes: int
    """From the allographs whose first choice it is."""
    support: float
    """The geometric mean of the probabilities that all the allographs give it."""
    confidence: float
    """The mean over the allographs that voted for this writer."""


@dataclass(frozen=True, eq=False)
class Ballot:
    shape: Mask
    point: Floats
    writer: str
    confidence: float
    """The probability of that writer, from this allograph alone."""


@dataclass(frozen=True)
class Poll:
    writer: str | None
    """None for a tie, or if nothing voted."""
    candidates: list[Candidate]
    """Every known writer, by support."""
    ballots: list[Ballot] = field(repr=False)

    @property
    def allographs(self) -> int:
        return len(self.ballots)

    @classmethod
    def of(cls, ballots: list[Ballot], names: Sequence[str], chances: Floats) -> Poll:
        """`chances` has a row for each ballot and a column for each name.

        Counting first choices alone would waste most ballots, since most choose wrongly.
        """
        if not ballots:
            return cls(None, [], [])
        sureness = defaultdict(list)
        for ballot in ballots:
            sureness[ballot.writer].append(ballot.confidence)
        logs = np.log(chances + _DOUBT / len(names)).sum(0, dtype=np.float64)
        order = np.argsort(-logs, kind="stable").tolist()
        candidates = [
            Candidate(
                names[n],
                len(own := sureness[names[n]]),
                exp(logs[n] / len(ballots)) / (1 + _DOUBT),
                fmean(own or [0]),
            )
            for n in order
        ]
        clear = logs[order[0]] - logs[order[1]] >= _CLEAR_LEAD
        return cls(candidates[0].writer if clear else None, candidates, ballots)


def described(marks: Sequence[Mark], page: Contours, reach: int) -> Floats:
    """The features of each allograph, and of all ink within that reach of its middle, if any.

    They are the square roots of shares, so that the amount of ink does not count.
    """
    views = [[mark.ink for mark in marks]]
    if reach:
        ink = np.pad(page.mask(), reach)
        middles = ((m.top + len(m.ink) // 2, m.left + m.ink.shape[1] // 2) for m in marks)
        views.append([ink[y : y + 2 * reach, x : x + 2 * reach] for y, x in middles])
    features = map(curvature_features, views)
    return np.hstack([np.sqrt(it / it.sum(1, keepdims=True).clip(1e-9)) for it in features])


def principal_axes(descriptions: NDArray[np.float16]) -> tuple[Floats, Floats]:
    """The mean, and the matrix that takes differences from it to the machines' points."""
    from sklearn.utils.extmath import randomized_svd

    sample = descriptions[:: 1 + len(descriptions) // _PCA_SAMPLE].astype(np.float32)
    sample -= (mean := sample.mean(0))
    _, strengths, axes = randomized_svd(sample, DIMENSIONS, n_iter=1, random_state=0)
    scale = np.sqrt(_VARIANCE / max(np.square(strengths).sum() / len(sample), 1e-6))
    return mean, (axes.T * scale).astype(np.float32, order="C")


@dataclass(frozen=True, eq=False)
class Classifier:
    mean: Floats
    axes: Floats
    machines: Machines
    slope: float
    rows: Integers
    """For each point of the machines, the directory's row of its page."""
    numbers: Integers
    """And its place among that page's allographs."""
    writers: dict[int, str]
    readings: dict[int, str]
    """Both by row."""

    def names(self) -> list[str]:
        """The writer of each class."""
        return [self.writers[row] for row in self.rows[self.machines.starts[:-1]].tolist()]

    def without(self, rows: Collection[int]) -> Classifier:
        """With no allograph of these pages, since a page is no evidence for itself."""
        dropped = np.isin(self.rows, list(rows))
        if not dropped.any():
            return self
        kept = self.rows[~dropped]
        if len({self.writers[row] for row in np.unique(kept).tolist()}) < 2:
            raise too_few_writers("besides the page that is asked about")
        machines = self.machines.without(dropped)
        return replace(self, machines=machines, rows=kept, numbers=self.numbers[~dropped])

    def poll(self, pages: Iterable[Contours]) -> Poll:
        names, ballots = self.names(), []
        step = min(_DECISIONS_AT_ONCE // len(names) ** 2 + 1, 1000)
        chances = [np.zeros((0, len(names)), np.float32)]
        for page in pages:
            if not (marks := allographs(page)):
                continue
            points = (described(marks, page, self.machines.settings.reach) - self.mean) @ self.axes
            lots = np.split(points, range(step, len(points), step))
            found = np.vstack([probabilities(self.machines.decisions(n), self.slope) for n in lots])
            chances.append(found)
            ballots += [
                Ballot(mark.ink, point, names[of.argmax()], float(of.max()))
                for mark, point, of in zip(marks, points, found, strict=True)
            ]
        return Poll.of(ballots, names, np.vstack(chances))

    def likest(self, ballot: Ballot) -> tuple[str, int]:
        """The reading and number of the allograph most like it, by the writer that it chose."""
        theirs = self.machines.classes()[self.names().index(ballot.writer)]
        likeness = self.machines.kernel(ballot.point[None], self.machines.points[theirs])
        at = theirs.start + int(likeness.argmax())
        return self.readings[int(self.rows[at])], int(self.numbers[at])


def too_few_writers(how: str) -> Conflict:
    return Conflict(
        f"curvature-svm chooses between known writers, and needs pages by two or more {how}. "
        "Name more with `samehand label`, or use the method nearest."
    )
