"""Whether two pages are in one hand: their distance, and the weight of it as evidence."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np

from ..index.forms import weighted_roots
from ..index.kernels import chi_squared
from ..index.labelling import WRITER
from ..index.selection import Rows
from ..ingest.arrays import Floats, Integers
from ..ingest.fingerprint import SAME_LAYOUT, layout_cosines
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.overlap import overlap
from ..ingest.pdfs import CELLS
from ..ingest.spelling import plain_spelling
from .calibration import Calibration, verbal
from .company import Company
from .foreign import among_unknown, are_foreign, crowd_around, own_likeness, seem_unusual
from .gallery import Gallery, Guest
from .hits import PageRecord
from .identifying import strength_of
from .reference import Reference
from .rerank import SAME_PAGE
from .search import one_thread
from .specimens import Specimen
from .verdicts import ComparedPage, Comparison, Population

FEWEST_WRITERS = 10

_ONE_PAGE = (
    "these show one and the same page, or parts of it, which is no evidence about its writer."
)
_ONE_DOCUMENT = (
    "the pages are of one document. If they share pen, paper and scanner, the ratio overstates "
    "the evidence."
)
_UNUSUAL = (
    "both pages are unusual in this population. If they differ from its known writers in script, "
    "period or kind of writing, the ratio does not hold."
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
    assert a.contours is not None and b.contours is not None
    same_page = a.id == b.id or _one_layout(*layouts) or overlap(a.contours, b.contours)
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
        scores = company.pair_likeness(np.arange(len(company)))
        likeness, crowd = float(scores[0, 1]), crowd_around(company, scores)
    same, other = reference.same.without(left_out), reference.other.without(left_out)
    counts = len(np.unique(same.writers)), len(same.likeness), len(other.likeness)
    found = Comparison(
        _compared(pages[0], a.ink),
        _compared(pages[1], b.ink),
        *_distance(a.roots, b.roots),
        same_page=_one_page(gallery, company, a, b),
        version=_version(),
        model=gallery.model,
        population=Population(str(gallery.archive), reference.where, len(rows), *counts),
    )
    if found.same_page:
        return replace(found, needed=_ONE_PAGE)
    # Without strangers, a shared script passes for a shared hand.
    judged = len(rows) >= FEWEST_WRITERS
    found = replace(found, likeness=likeness, strength=strength_of(likeness) if judged else None)
    if little := next((page for page in (found.a, found.b) if page.too_little_ink), None):
        return replace(
            found, needed=f"{little.source} has too little ink. A ratio needs a full line."
        )
    with one_thread():
        foreign = judged and are_foreign(company)
    # Known writers who are like both are allowed for, since their pairs are among the trials.
    known = np.isin(reference.writers[kept], list(reference.numbers.values()))
    if foreign or (~known[crowd - 2]).sum() > 1 or (judged and among_unknown(company, known)):
        return replace(
            found,
            strength=None,
            needed="both pages are unlike the known writers', which cannot show how rare their "
            "likeness is. A ratio needs known writers of their script and period.",
        )
    if counts[0] < FEWEST_WRITERS:
        return replace(
            found,
            needed=f"a ratio needs {FEWEST_WRITERS} other known writers, each with pages in two "
            f"documents. The population has {counts[0]}. Name more with `samehand label`.",
        )
    calibration = Calibration.of(*(pairs.with_ink((a.ink, b.ink)) for pairs in (same, other)))
    ratio = calibration.ratio(likeness)
    # What a rare script may explain is no evidence for one writer, and none for two.
    own = own_likeness(company, scores)
    unusual = ratio > 1 and (own < likeness or len(crowd) > 0 or seem_unusual(company))
    ratio = min(ratio, max(calibration.ratio(own), 1.0))
    one_document = pages[0].document == pages[1].document
    return replace(
        found,
        likelihood_ratio=ratio,
        bounds=calibration.bounds,
        verbal=verbal(ratio),
        warnings=(_ONE_DOCUMENT,) * one_document + (_UNUSUAL,) * unusual,
    )


def _one_page(gallery: Gallery, company: Company, a: Guest, b: Guest) -> bool:
    if a.pages[0].id == b.pages[0].id or company.first_scans[1] == 0:
        return True
    # A part of a page has another layout, and a vector as like the page's as its share allows.
    close = company.cosines[0, 1] > SAME_PAGE
    return bool(close) and overlap(gallery.contours_of(a), gallery.contours_of(b))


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
    parts = {
        name: float(chi_squared(first[cells], second[None, cells], np.zeros(1, np.int64))[0])
        for name, cells in CELLS.items()
    }
    total = sum(parts.values())
    return total, {name: part / (total or 1) for name, part in parts.items()}


def _compared(page: PageRecord | Specimen, ink: int) -> ComparedPage:
    digest = page.id.rpartition("-")[0]
    return ComparedPage(page.id, page.source, page.page, digest, ink, ink < ENOUGH_INK)


def _one_layout(first: Integers, second: Integers) -> bool:
    return bool(layout_cosines(first[None], second[None])[0, 0] > SAME_LAYOUT)


def _version() -> str:
    return version("samehand")
