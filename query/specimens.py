"""The handwriting in the files that a user asks about."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..index.directory import Directory
from ..index.models import StoredModel
from ..index.records import stored_ink
from ..index.store import Store
from ..ingest.arrays import Integers
from ..ingest.contours import Contours
from ..ingest.decode import Scan, open_scan
from ..ingest.errors import NoSuchPage, NotReady, SamehandError, UnreadableScan
from ..ingest.fetching import regions_of
from ..ingest.fingerprint import fingerprint
from ..ingest.ink import find_ink
from ..ingest.markup import Regions
from ..ingest.outcomes import page_id
from ..ingest.pages import digest_of, enough_of
from ..ingest.pdfs import measure
from ..ingest.sources import absolute, local_scan, source_name
from .boxes import Box


@dataclass(frozen=True)
class Specimen:
    id: str
    source: str
    page: int
    amount: int
    cells: NDArray[Any] | None = None
    """Its vector or its PDFs. None for a whole stored page."""
    layout: Integers | None = None
    """Of the whole page, even where the cells are those of a region."""
    whole: bool = True
    contours: Contours | None = None
    """None for a stored page."""


def specimens(
    images: Sequence[str | os.PathLike[str]],
    page: int | None,
    box: Box | None,
    model: StoredModel | None,
    most: int | None = None,
) -> Iterator[Specimen]:
    """One page of each file, or all that have writing. There is at least one."""
    found, pages = False, 0
    for image in images:
        with opened(image, page) as (digest, scan):
            if box and page is None and scan.page_count > 1:
                raise SamehandError(f"{source_name(image)} has several pages. Say which one.")
            pages += scan.page_count if page is None else 1
            if most and pages > most:
                raise SamehandError(f"a query may have {most} pages at most. Name a page.")
            # What the user has marked goes before what a region file has.
            regions = None if box else regions_beside(image)
            for number in range(1, scan.page_count + 1) if page is None else [page]:
                try:
                    grey = enough_of(scan, number, regions)
                    ink = find_ink(box.of_scan(grey) if box else grey)
                except UnreadableScan as error:
                    raise UnreadableScan(f"page {number}: {error}") from error
                if ink:
                    found, place = True, (page_id(digest, number), source_name(image), number)
                    layout = fingerprint(((box and find_ink(grey)) or ink).contours)
                    cells = describe(ink.contours, model)
                    amount = len(ink.contours.points)
                    yield Specimen(*place, amount, cells, layout, not box, ink.contours)
    if not found:
        blank = f"the {'region' if box else 'page'} is blank" + ", as are the others" * (
            len(images) > 1
        )
        raise SamehandError(
            f"{source_name(images[0])}: {blank}: there is no handwriting to search with."
        )


def one_specimen(image: str | os.PathLike[str], page: int | None) -> Specimen:
    """With its PDFs."""
    return only_one(specimens([image], page, None, None))


def only_one(found: Iterable[Specimen]) -> Specimen:
    first, *more = islice(found, 2)
    if more:
        raise SamehandError(f"{first.source} has several pages. Choose with --page-a or --page-b.")
    return first


def describe(contours: Contours, model: StoredModel | None) -> NDArray[Any]:
    """The model's vector, or without one the PDFs."""
    return model.load().encode(contours) if model else measure(contours)


def not_searchable(directory: Directory, page: str) -> SamehandError:
    """Why the index has no page with that id."""
    if directory.find(page):
        return NotReady("the page is not in the search index yet. Try again shortly.")
    return NoSuchPage(page)


def stored_region(store: Store, reading: str, box: Box) -> Contours:
    return box.of_ink(*stored_ink(store, reading))


def regions_beside(image: str | os.PathLike[str]) -> Regions | None:
    file = local_scan(absolute(image))
    return regions_of(file) if file else None


@contextmanager
def opened(image: str | os.PathLike[str], page: int | None) -> Iterator[tuple[str, Scan]]:
    """The digest and scan of a file that has this page. Errors in reading it name the file."""
    source = source_name(image)
    try:
        with Path(absolute(image)).open("rb") as file, ExitStack() as stack:
            digest = digest_of(file)
            scan = stack.enter_context(open_scan(file))
            if page is not None and not 1 <= page <= scan.page_count:
                raise SamehandError(
                    f"{source} has no page {page}: its pages are 1 to {scan.page_count}."
                )
            yield digest, scan
    except UnreadableScan as error:
        raise UnreadableScan(f"{source}: {error}") from error
    except OSError as error:
        cause = error.strerror or "it is a pipe or a device. Save the scan to a file"
        raise SamehandError(f"{source}: the file cannot be read: {cause}.") from error
