"""A few hundred pages side by side, with all that is needed to judge any pair of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..index.kernels import chi_squared
from ..index.selection import Rows
from ..ingest.arrays import Floats, Integers
from .likeness import Scores, likeness, with_pdfs

# Chance alone puts about this much, divided by its ink, between a page's PDFs and its hand's.
_SAMPLING_ERROR = 500
_ROOTS_TO_CHI2 = 1.7


@dataclass(frozen=True)
class Company:
    cosines: Floats
    ink: Integers
    first_scans: Rows
    """For each page, the place of the first that shows the very same page."""
    roots: Callable[[Rows], Floats]
    """The weighted roots of the PDFs at some places."""

    def __len__(self) -> int:
        return len(self.ink)

    def originals(self) -> Rows:
        return np.flatnonzero(self.first_scans == np.arange(len(self)))

    def likeness(self, places: Rows) -> Scores:
        """Judged among those pages alone."""
        return likeness(self.cosines[np.ix_(places, places)], self.ink[places])

    def pair_likeness(self, places: Rows) -> Scores:
        """A finer one, for when no hand has more than two of those pages."""
        roots, errors = self.roots(places), _SAMPLING_ERROR / self.ink[places].clip(1)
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
        errors = _SAMPLING_ERROR / self.ink.clip(1)
        distances: Scores = found - errors[some][:, None] - errors[others]
        return distances
