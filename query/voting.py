"""The classifier of Chanda, Franke and Pal: each allograph of a page votes for a known writer."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..ingest.allographs import allographs
from ..ingest.arrays import Floats, Integers, Mask
from ..ingest.contours import Contours
from ..ingest.curvature import curvature_features
from ..ingest.errors import Conflict
from .svm import Machines, probabilities

DIMENSIONS = 392
_VARIANCE = 10
"""Of the reduced features together. The paper's gamma then gives a typical pair the kernel 1/e."""
_PCA_SAMPLE = 20_000
_DECISIONS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Candidate:
    writer: str
    votes: int
    share: float
    """Of all the votes."""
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
    """Every writer with a vote, by votes and then by confidence."""
    ballots: list[Ballot] = field(repr=False)

    @property
    def allographs(self) -> int:
        return len(self.ballots)

    @classmethod
    def of(cls, ballots: list[Ballot]) -> Poll:
        votes, sureness = Counter(ballot.writer for ballot in ballots), dict[str, float]()
        for ballot in ballots:
            sureness[ballot.writer] = sureness.get(ballot.writer, 0) + ballot.confidence
        candidates = sorted(
            (Candidate(name, n, n / len(ballots), sureness[name] / n) for name, n in votes.items()),
            key=lambda candidate: (-candidate.votes, -candidate.confidence),
        )
        leaders = [it.writer for it in candidates if it.votes == candidates[0].votes]
        return cls(leaders[0] if len(leaders) == 1 else None, candidates, ballots)


def described(shapes: Sequence[Mask]) -> Floats:
    """The square roots of the features as shares, so that the amount of ink does not count."""
    features = curvature_features(shapes)
    roots: Floats = np.sqrt(features / features.sum(1, keepdims=True))
    return roots


def principal_axes(descriptions: NDArray[np.float16]) -> tuple[Floats, Floats]:
    """The mean, and the matrix that takes differences from it to the machines' points."""
    sample = descriptions[:: 1 + len(descriptions) // _PCA_SAMPLE].astype(np.float32)
    variances, axes = np.linalg.eigh(np.cov(sample.T, dtype=np.float32))
    scale = np.sqrt(_VARIANCE / max(variances[-DIMENSIONS:].sum(), 1e-6))
    return sample.mean(0), (axes[:, -DIMENSIONS:] * scale).astype(np.float32)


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
        shapes = [mark.ink for page in pages for mark in allographs(page)]
        names, ballots = self.names(), []
        step = min(_DECISIONS_AT_ONCE // len(names) ** 2 + 1, 1000)
        for start in range(0, len(shapes), step):
            some = shapes[start : start + step]
            points = (described(some) - self.mean) @ self.axes
            chances = probabilities(self.machines.decisions(points), self.slope)
            ballots += [
                Ballot(shape, point, names[of.argmax()], float(of.max()))
                for shape, point, of in zip(some, points, chances, strict=True)
            ]
        return Poll.of(ballots)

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
