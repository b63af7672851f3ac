"""Whether two pages are in one hand: their distance, and the weight of it as evidence."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np
from scipy.linalg import inv

from ..index.forms import weighted_roots
from ..index.labelling import WRITER
from ..index.selection import Rows
from ..ingest.arrays import Floats, Integers
from ..ingest.fingerprint import SAME_LAYOUT, layout_cosines
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.pdfs import CELLS
from ..ingest.sheets import plain_spelling
from .calibration import Calibration, verbal
from .company import Company
from .gallery import Gallery, Guest
from .hits import PageRecord
from .identifying import strength_of
from .likeness import Scores
from .reference import Reference
from .search import one_thread
from .specimens import Specimen
from .verdicts import ComparedPage, Comparison, Population

FEWEST_WRITERS = 10

# In standard deviations: the least oddness of each page of a foreign pair, and of their mean.
_EACH_FOREIGN, _BOTH_FOREIGN = 2, 3
_RIDGE = 0.3
# Chance alone leaves about this much of a page's PDFs unexplained, divided by its ink.
_CHANCE, _LEAST_LEFT = 300, 0.002
_ONE_PAGE = "these show one and the same page, which is no evidence about its writer."
_ONE_DOCUMENT = (
    "the pages are of one document. If they share pen, paper and scanner, the ratio overstates "
    "the evidence."
)
_NO_ARCHIVE = "a ratio needs an archive with known writers, as the reference population."


def compare_alone(a: Specimen, b: Specimen) -> Comparison:
    """Their cells are their PDFs."""
    pages, roots, layouts = [], [], []
    for specimen in (a, b):
        assert specimen.cells is not None and specimen.layout is not None
        pages.append(_compared(specimen, specimen.amount))
        roots.append(weighted_roots(specimen.cells))
        layouts.append(specimen.layout)
    same_page = a.id == b.id or _one_layout(*layouts)
    distance, shares = _distance(*roots)
    needed = _ONE_PAGE if same_page else _NO_ARCHIVE
    return Comparison(pages[0], pages[1], distance, shares, same_page, _version(), needed=needed)


def compare(gallery: Gallery, reference: Reference, a: Guest, b: Guest) -> Comparison:
    pages = a.pages[0], b.pages[0]
    with one_thread():
        scans = gallery.scans_of([a, b])
        left_out = _hands_of(gallery, reference, scans, pages)
        kept = ~(np.isin(reference.writers, left_out) | np.isin(reference.rows, scans))
        rows = reference.rows[kept]
        company = gallery.company(rows, [a, b], reference.cosines[np.ix_(kept, kept)])
        likeness = float(company.pair_likeness(np.arange(len(company)))[0, 1])
        oddness = _oddness(company) if len(rows) >= FEWEST_WRITERS else np.zeros(2)
    same, other = reference.same.without(left_out), reference.other.without(left_out)
    counts = len(np.unique(same.writers)), len(same.likeness), len(other.likeness)
    found = Comparison(
        _compared(pages[0], a.ink),
        _compared(pages[1], b.ink),
        *_distance(a.roots, b.roots),
        same_page=pages[0].id == pages[1].id or bool(company.first_scans[1] == 0),
        version=_version(),
        model=gallery.model,
        population=Population(str(gallery.archive), reference.where, len(rows), *counts),
    )
    if found.same_page:
        return replace(found, needed=_ONE_PAGE)
    found = replace(found, likeness=likeness, strength=strength_of(likeness))
    if little := next((page for page in (found.a, found.b) if page.too_little_ink), None):
        return replace(
            found, needed=f"{little.source} has too little ink. A ratio needs a full line."
        )
    if counts[0] < FEWEST_WRITERS:
        return replace(
            found,
            needed=f"a ratio needs {FEWEST_WRITERS} other known writers, each with pages in two "
            f"documents. The population has {counts[0]}. Name more with `samehand label`.",
        )
    if oddness.min() > _EACH_FOREIGN and oddness.mean() > _BOTH_FOREIGN:
        return replace(
            found,
            strength=None,
            needed="both pages are unlike all the population's, which cannot show how rare their "
            "likeness is. A ratio needs known writers of their script and period.",
        )
    calibration = Calibration.of(*(pairs.with_ink((a.ink, b.ink)) for pairs in (same, other)))
    ratio = calibration.ratio(likeness)
    return replace(
        found,
        likelihood_ratio=ratio,
        bounds=calibration.bounds,
        verbal=verbal(ratio),
        warnings=(_ONE_DOCUMENT,) * (pages[0].document == pages[1].document),
    )


def _oddness(company: Company) -> Scores:
    """How much of the first two pages' PDFs the others leave unexplained, against their own.

    Any two pages in a script that the population lacks would seem to share a rare hand.
    """
    roots = company.roots(np.arange(len(company)))
    roots -= roots[2:].mean(0)
    products = roots @ roots.T
    ridge = max(_RIDGE * float(products.diagonal()[2:].mean()), _LEAST_LEFT)
    inverse = inv(products[2:, 2:] + ridge * np.eye(len(roots) - 2, dtype=np.float32))
    ours = products.diagonal()[:2] - np.vecdot(products[:2, 2:] @ inverse, products[:2, 2:])
    left = np.concatenate([ours, 1 / inverse.diagonal() - ridge]) - _CHANCE / company.ink.clip(1)
    logs = np.log(left.clip(_LEAST_LEFT))
    oddness: Scores = (logs[:2] - np.median(logs[2:])) / (logs[2:].std() + 0.01)
    return oddness


def _hands_of(
    gallery: Gallery, reference: Reference, scans: Rows, pages: tuple[PageRecord, PageRecord]
) -> list[int]:
    """The numbers of the known writers of the two pages, and of their other scans."""
    entries = gallery.directory.entries(scans.tolist()).values()
    names = [
        *(page.value(WRITER) for page in pages),
        *(e["metadata"].get(WRITER, "") for e in entries),
    ]
    return [reference.numbers[n] for n in map(plain_spelling, names) if n in reference.numbers]


def _distance(first: Floats, second: Floats) -> tuple[float, dict[str, float]]:
    p, q = np.square(first, dtype=np.float64), np.square(second, dtype=np.float64)
    terms = (p - q) ** 2 / (p + q + 1e-20)
    total = float(terms.sum())
    return total, {name: float(terms[cells].sum() / (total or 1)) for name, cells in CELLS.items()}


def _compared(page: PageRecord | Specimen, ink: int) -> ComparedPage:
    digest = page.id.rpartition("-")[0]
    return ComparedPage(page.id, page.source, page.page, digest, ink, ink < ENOUGH_INK)


def _one_layout(first: Integers, second: Integers) -> bool:
    return bool(layout_cosines(first[None], second[None])[0, 0] > SAME_LAYOUT)


def _version() -> str:
    return version("samehand")
