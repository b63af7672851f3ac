"""From a file to the ink and PDFs of its pages."""

import hashlib
from dataclasses import dataclass
from io import BufferedReader
from typing import BinaryIO, cast

from .arrays import Floats, Grey, Halved, Integers
from .contours import Contours
from .decode import Scan
from .fingerprint import fingerprint
from .ink import Ink, find_ink
from .markup import Regions
from .pdfs import measure
from .regions import limit


@dataclass(frozen=True)
class Features:
    """What is measured on a page's ink without a model."""

    pdfs: Floats
    layout: Integers

    @classmethod
    def of(cls, contours: Contours) -> Features:
        return cls(measure(contours), fingerprint(contours))


@dataclass(frozen=True)
class Page:
    ink: Ink
    features: Features
    scan_shape: tuple[int, int]

    @property
    def amount(self) -> int:
        return len(self.ink.contours.points)


def digest_of(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


def writing_on(scan: Scan, number: int, regions: Regions | None) -> Grey:
    grey = scan.page(number)
    return limit(grey, regions, number) if regions else grey


def enough_of(scan: Scan, number: int, regions: Regions | None) -> Grey | Halved:
    """`writing_on`, for a caller that wants only the page's ink."""
    return writing_on(scan, number, regions) if regions else scan.halved_or_whole(number)


def read_page(grey: Grey | Halved) -> Page | None:
    """None for a blank page."""
    ink = find_ink(grey)
    return Page(ink, Features.of(ink.contours), (grey.shape[0], grey.shape[1])) if ink else None
