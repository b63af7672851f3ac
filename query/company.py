"""A few hundred pages side by side, with all that is needed to judge any pair of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..index.kernels import chi_squared
from ..index.selection import Rows
from ..ingest.arrays import Flags, Floats, Integers
from .likeness import Scores, likeness, with_pdfs
from .links import components
from .rerank import cosines_of
from .scripts import CLOSE, ceilings, in_rare_scripts, trust

# Chance alone puts about this much, divided by its ink, between a page's PDFs and its hand's.
_SAMPLING_ERROR = 500
_ROOTS_TO_CHI2 = 1.7


@dataclass(frozen=True)
class Company:
    cosines: Floats
    to_centre: Floats
    """Each page's cosine with the mean that the model takes away."""
    foreignness: Scores
    ink: Integers
    first_scans: Rows
    """For each page, the place of the first that shows the very same page."""
    roots: Callable[[Rows], Floats]
    """The weighted roots of the PDFs at some places."""

    def __len__(self) -> int:
        return len(self.ink)

    def originals(self) -> Rows:
        return np.flatnonzero(self.first_scans == np.arange(len(self)))

    def pooled(self, starts: Rows) -> Company:
        """With the pages from each of these places to the next taken as one."""
        sums = np.add.reduceat(np.add.reduceat(self.cosines, starts), starts, 1)
        sizes = np.diff(starts, append=len(self))[:, None].astype(np.float32)
        roots = np.sqrt(np.add.reduceat(self.roots(np.arange(len(self))) ** 2, starts) / sizes)
        first_scans = starts.searchsorted(self.first_scans[starts], "right") - 1
        to_centre = np.add.reduceat(self.to_centre, starts) / np.sqrt(sums.diagonal().clip(1e-6))
        return Company(
            cosines_of(sums),
            to_centre.astype(np.float32),
            np.add.reduceat(self.foreignness, starts) / sizes[:, 0],
            np.add.reduceat(self.ink, starts),
            components(len(starts), np.arange(len(starts)), first_scans),
            roots.__getitem__,
        )

    def likeness(self, places: Rows) -> Scores:
        """Judged among those pages alone."""
        scores = likeness(self.cosines[np.ix_(places, places)], self.ink[places])
        return self.limited(scores, places)

    def limited(self, scores: Scores, places: Rows) -> Scores:
        """Their likeness, less what may come from a rare script or kind of paper."""
        cosines, foreign = self.cosines[np.ix_(places, places)], self.foreign[places]
        some, others = np.nonzero(np.triu((cosines > CLOSE) | np.outer(foreign, foreign), 1))
        scores, distances = scores.copy(), np.zeros(cosines.shape)
        found = self.paired_distances(places[some], places[others])
        for pairs in ((some, others), (others, some)):
            distances[pairs] = found
            scores[pairs] *= trust(cosines[pairs], found)
        odd = np.ix_(foreign, foreign)
        scores[odd] = np.minimum(scores[odd], ceilings(cosines[odd], distances[odd]))
        return scores

    @cached_property
    def foreign(self) -> Flags:
        return in_rare_scripts(self.cosines, self.foreignness)

    def pair_likeness(self, places: Rows) -> Scores:
        """A finer one, for when no hand has more than two of those pages."""
        roots, errors = self.roots(places), self._errors[places]
        products = roots @ roots.T
        # Between near PDFs, chi-squared is almost twice the squared distance of their roots.
        own = _ROOTS_TO_CHI2 * products.diagonal() - errors
        distances = own + own[:, None] - 2 * _ROOTS_TO_CHI2 * products
        scores = likeness(self.cosines[np.ix_(places, places)], self.ink[places], 2)
        return with_pdfs(scores, distances, 2)

    def pdf_distances(self, some: Rows, others: Rows) -> Scores:
        """Chi-squared, less its sampling error. Unlike a cosine, it depends on no model."""
        theirs, every = self.roots(others), np.arange(len(others))
        found = np.array([chi_squared(page, theirs, every) for page in self.roots(some)])
        distances: Scores = found - self._errors[some][:, None] - self._errors[others]
        return distances

    @cached_property
    def _errors(self) -> Scores:
        errors: Scores = _SAMPLING_ERROR / self.ink.clip(1)
        return errors

    def paired_distances(self, some: Rows, others: Rows) -> Scores:
        """The `pdf_distances` of each of some pages to the other at its place."""
        pages, (firsts, seconds) = np.unique([some, others], return_inverse=True)
        roots, starts = self.roots(pages), np.flatnonzero(np.diff(firsts, prepend=-1)).tolist()
        distances: Scores = -self._errors[some] - self._errors[others]
        for start, end in pairwise([*starts, len(some)]):
            distances[start:end] += chi_squared(roots[firsts[start]], roots, seconds[start:end])
        return distances
