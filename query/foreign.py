"""Whether two pages are foreign to a population. Any two in another script seem one rare hand."""

import numpy as np
from scipy.linalg import inv
from scipy.special import bdtr

from ..index.selection import Rows
from ..ingest.arrays import Flags
from .company import Company
from .likeness import TWO_HANDS_PDFS, Scores

# In standard deviations of the population: the least for each page, and for their mean.
_BY_PDFS_ALONE = 2.5, 3.5
_WORTH_A_LOOK = 0.5, 1.5
_BY_ALL_SIGNS = 3, 5

UNUSUAL = 0.073
"""One hand's pages seldom have a larger product of their foreignness and their distance."""

_ALIKE = 4
_NEAREST, _BY_CHANCE = 8, 1e-4
_RIDGE = 0.3
# Chance alone leaves about this much of a page's PDFs unexplained, divided by its ink.
_CHANCE, _LEAST_LEFT = 300, 0.002
_LOOKALIKES, _LEAST_COSINE = slice(4, 12), 0.005


def are_foreign(company: Company) -> bool:
    """Of the first two pages, to the rest.

    An odd hand can show any one sign: PDFs that the rest do not explain, a lack of lookalikes, or
    a lack of what the model's pages have in common. Another script shows all three.
    """
    unexplained = _deviations(_unexplained(company))
    if _reach(unexplained, _BY_PDFS_ALONE) or not _reach(unexplained, _WORTH_A_LOOK):
        return _reach(unexplained, _BY_PDFS_ALONE)
    nearest = np.sort(company.cosines[:, 2:])[:, ::-1][:, _LOOKALIKES].mean(1)
    lonely = -_deviations(np.log(nearest.clip(_LEAST_COSINE)))
    return _reach(
        unexplained + lonely - _deviations(company.to_centre.astype(float)), _BY_ALL_SIGNS
    )


def own_likeness(company: Company, likeness: Scores) -> float:
    """That of the first two pages, less what their script or their kind of paper may explain.

    Two pages from another collection are alike in being unlike the rest, whoever wrote them. So the
    more foreign they are, the better must their PDFs agree.
    """
    pair = np.arange(2)
    odds = company.foreignness[pair].mean() * company.pdf_distances(pair, pair)[0, 1].clip(0)
    limited = company.limited(likeness[:2, :2], pair)[0, 1]
    return float(min(limited, likeness[0, 1] * (UNUSUAL / max(odds, UNUSUAL)) ** 2))


def seem_unusual(company: Company) -> bool:
    return _reach(_deviations(_unexplained(company)), _WORTH_A_LOOK)


def among_unknown(company: Company, known: Flags) -> bool:
    """Whether far fewer of their nearest pages are by known writers than chance would give."""
    nearest = np.unique(np.argsort(-company.cosines[:2, 2:])[:, :_NEAREST])
    return bool(bdtr(known[nearest].sum(), len(nearest), known.mean()) < _BY_CHANCE)


def crowd_around(company: Company, likeness: Scores) -> Rows:
    """The places of pages that are like both, and yet by their PDFs in another hand."""
    alike = np.flatnonzero(likeness[:2].min(0) >= _ALIKE)
    if not len(alike):
        return alike
    crowd: Rows = alike[company.pdf_distances(np.arange(2), alike).mean(0) > TWO_HANDS_PDFS]
    return crowd


def _reach(deviations: Scores, least: tuple[float, float]) -> bool:
    return bool(deviations.min() > least[0] and deviations.mean() > least[1])


def _deviations(values: Scores) -> Scores:
    found: Scores = (values[:2] - np.median(values[2:])) / (values[2:].std() + 1e-3)
    return found


def _unexplained(company: Company) -> Scores:
    """The logarithm of what a ridge regression on the population's other pages leaves of each."""
    roots = company.roots(np.arange(len(company)))
    roots -= roots[2:].mean(0)
    products = roots @ roots.T
    ridge = max(_RIDGE * float(products.diagonal()[2:].mean()), _LEAST_LEFT)
    inverse = inv(products[2:, 2:] + ridge * np.eye(len(roots) - 2, dtype=np.float32))
    ours = products.diagonal()[:2] - np.vecdot(products[:2, 2:] @ inverse, products[:2, 2:])
    left = np.concatenate([ours, 1 / inverse.diagonal() - ridge]) - _CHANCE / company.ink.clip(1)
    logs: Scores = np.log(left.clip(_LEAST_LEFT))
    return logs
