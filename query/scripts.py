"""Pages in a script that few of the archive's pages have.

The model has not learnt to ignore what they share, and they have too few strangers to show it. So
any two of them would pass for one rare hand.
"""

import numpy as np

from ..ingest.arrays import Flags, Floats, Integers
from .likeness import ONE_HAND_PDFS, Scores, typical

FOREIGN = 1.83
"""The `foreignness` from which a page is taken to be in another script."""

SCRIPT_COSINE = 0.36
"""That of two strangers in such a script, unless its other pages show less."""

CLOSE, AT_ODDS = 0.2, 0.026
"""Above this cosine, one hand's pages seldom have so large a product of it and their distance."""

_HALF_CHANCE_INK, _CENTRE_BY_SIGNAL = 15_000, 0.12
_FEWEST_PAGES = 30
_FELLOW_COSINE, _ENOUGH_FELLOWS = 0.1, 24
_SCATTER, _FOR_EQUAL_PDFS = 0.03, 10


def foreignness(cosines: Floats, to_centre: Floats, ink: Integers, usual: int) -> Scores:
    """In standard deviations of so many first pages, which are a fair sample of the archive.

    An odd hand lacks what the model's pages have in common, but is the more like some of them and
    unlike others. Another script lacks it, and is neither like nor unlike any.
    """

    def deviations(values: Scores) -> Scores:
        offsets = values - np.median(values[:usual])
        found: Scores = offsets / (1.4826 * np.median(np.abs(offsets[:usual])) + 1e-6)
        return found

    if usual < _FEWEST_PAGES:
        return np.zeros(len(ink))
    # A short page shows both signs, since more of its vector is chance.
    signal = -np.log1p(_HALF_CHANCE_INK / ink.clip(1))
    spread = np.log(typical(cosines[:, :usual]).clip(1e-4)) - signal / 2
    each = deviations(-deviations(to_centre - _CENTRE_BY_SIGNAL * signal) - deviations(spread))
    # Close pages are in one script, so they speak for each other.
    close = (cosines - _FELLOW_COSINE).clip(0, _FELLOW_COSINE)
    together: Scores = close @ each / close.sum(1)
    return together


def in_rare_scripts(cosines: Floats, foreignness: Scores) -> Flags:
    foreign = foreignness > FOREIGN
    return foreign & ((cosines[:, foreign] > _FELLOW_COSINE).sum(1) < _ENOUGH_FELLOWS)


def ceilings(cosines: Floats, distances: Scores) -> Scores:
    """The most likeness that each two such pages can show, given their cosines and PDFs."""
    fellows = (cosines > _FELLOW_COSINE) & ~np.eye(len(cosines), dtype=np.bool_)
    levels = np.array(
        [np.median([*row[own], SCRIPT_COSINE]) for row, own in zip(cosines, fellows, strict=True)]
    )
    shared = ((levels + levels[:, None]) / 2).clip(max=SCRIPT_COSINE)
    by_cosine = (cosines - shared).clip(0) / (1 - shared) / _SCATTER
    # An archive's own odd hands pass for foreign too. Their PDFs speak for them.
    by_pdfs = _FOR_EQUAL_PDFS * (1 - distances / ONE_HAND_PDFS)
    most: Scores = np.where(distances > ONE_HAND_PDFS, 0, np.maximum(by_cosine, by_pdfs))
    return most


def trust(cosines: Floats, distances: Scores) -> Scores:
    """The share of each pair's likeness that is left, given their PDFs.

    In one hand, the higher the cosine, the nearer are the PDFs. Pages that have a high cosine
    without that share something else, such as a kind of paper or a school of writing.
    """
    shares: Scores = np.square(AT_ODDS / (cosines * distances).clip(AT_ODDS))
    return shares
