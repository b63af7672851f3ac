"""The pages of a PDF, rendered at the resolution at which they were scanned."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

import pypdfium2 as pdfium

from .arrays import Grey
from .errors import UnreadableScan
from .pdf_jpegs import TracedFile, bare_jpeg
from .pixels import WORTH_HALVING, Half, check_size, halved, upright

_PLAIN_SCALE = 300 / 72
_A4_PIXELS = 3508
_CACHE_BYTES = 32 << 20
# PDFium rounds an image's edges outwards, and one pixel too many blurs the whole scan.
_INSET = 0.25
# A page's rotation, as EXIF numbers it.
_ORIENTATIONS = {0: 1, 90: 6, 180: 3, 270: 8}

_DAMAGED = "the PDF is truncated or damaged. Copy it again from the original, or export it again."


@dataclass(frozen=True)
class _Picture:
    """An image as it lies on a page: its `area` in square points, its `scale` in pixels a point."""

    image: pdfium.PdfImage
    pixels: int
    area: float
    scale: float


class Pdf:
    def __init__(self, file: BinaryIO) -> None:
        self._file = TracedFile(file)
        size = file.seek(0, io.SEEK_END)
        file.seek(max(size - 1024, 0))
        self._is_whole = b"%%EOF" in file.read()
        self._document = _load(self._file)
        self.page_count = len(self._document)
        self._bytes_a_page = size / self.page_count
        self._cached_bytes = 0.0

    def close(self) -> None:
        self._document.close()

    def render(self, index: int, colour: bool) -> Grey:
        self._cached_bytes += self._bytes_a_page
        with self._page(index) as page:
            if jpeg := bare_jpeg(page, self._file):
                # PDFium forgives more damage.
                with suppress(OSError):
                    return upright(jpeg, colour, _ORIENTATIONS[page.get_rotation()])
            return self._render(page, colour)

    def halve(self, index: int) -> Half | None:
        with self._page(index) as page:
            if not (jpeg := bare_jpeg(page, self._file, WORTH_HALVING["JPEG"])):
                return None
            self._cached_bytes += self._bytes_a_page
            return halved(jpeg, _ORIENTATIONS[page.get_rotation()])

    @contextmanager
    def _page(self, index: int) -> Iterator[pdfium.PdfPage]:
        # PDFium keeps every stream that it has read until the document is closed.
        if self._cached_bytes > _CACHE_BYTES:
            self.close()
            self._document, self._cached_bytes = _load(self._file), 0
        try:
            with closing(self._document[index]) as page:
                yield page
        except pdfium.PdfiumError as error:
            raise UnreadableScan(_DAMAGED) from error

    def _render(self, page: pdfium.PdfPage, colour: bool) -> Grey:
        images = list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
        for image in images:
            check_size(*image.get_px_size())
        scale = _scan_scale([_placed(image) for image in images], *page.get_size())
        width, height = (max(round(side * scale), 1) for side in page.get_size())
        check_size(width, height)
        pixels = _drawn(page, width, height, colour)
        # PDFium silently leaves out what it cannot read, which would pass for a blank page.
        if pixels.min() == 255:
            if not self._is_whole:
                raise UnreadableScan(_DAMAGED)
            for image in images:
                image.get_bitmap()
        return pixels[..., ::-1].copy() if colour else pixels[..., 0]


def _drawn(page: pdfium.PdfPage, width: int, height: int, colour: bool) -> Grey:
    kind = pdfium.raw.FPDFBitmap_BGR if colour else pdfium.raw.FPDFBitmap_Gray
    bitmap = pdfium.PdfBitmap.new_native(width, height, kind)
    pixels: Grey = bitmap.to_numpy().reshape(height, width, -1)
    pixels.fill(255)
    across, down = (
        (width - 2 * _INSET) / page.get_width(),
        (height - 2 * _INSET) / page.get_height(),
    )
    placing = pdfium.raw.FS_MATRIX(across, 0, 0, down, _INSET, _INSET)
    whole = pdfium.raw.FS_RECTF(0, 0, width, height)
    pdfium.raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, placing, whole, 0)
    return pixels


def _load(file: TracedFile) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableScan(
                "the PDF is password-protected. Save a copy without the password."
            ) from error
        raise UnreadableScan(_DAMAGED) from error


def _placed(image: pdfium.PdfImage) -> _Picture:
    matrix, form = image.get_matrix(), image.container
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    width, height = image.get_px_size()
    across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
    if not across * down:
        return _Picture(image, 0, 0, 0)
    return _Picture(image, width * height, across * down, max(width / across, height / down))


def _scan_scale(pictures: list[_Picture], width: float, height: float) -> float:
    """Pixels to a point: those of the page's main image, or 300 dpi if it is not a scan."""
    cover = sum(picture.area for picture in pictures) / (width * height)
    # A logo or a stretched tint says nothing about the rest of the page.
    if cover < 0.05 or sum(picture.pixels for picture in pictures) < 10_000:
        return _PLAIN_SCALE
    main = max(pictures, key=lambda picture: picture.pixels * picture.area)
    # Layered (MRC) scans keep the writing in a fine mask. Where that is attached to a coarse
    # colour layer, PDFium does not tell its size, so assume at least a usual scan's.
    if cover > 1.5 and main.image.get_metadata().bits_per_pixel > 1:
        return max(main.scale, min(_PLAIN_SCALE, _A4_PIXELS / max(width, height)))
    return main.scale
