"""PDF pages that are one JPEG and nothing more. Pillow can leave its colours undecoded."""

import io
import math
import re
import zlib
from contextlib import suppress
from typing import Any, BinaryIO

import pypdfium2 as pdfium
from PIL.JpegImagePlugin import JpegImageFile
from pypdfium2 import raw

from .pixels import check_size

_LONGEST_DICTIONARY = 2048
# Masks, remapped samples, hidden layers, and escapes that could spell any of them.
_EFFECTS = re.compile(rb"Mask|/Decode|/OC|#")
_PLAIN_COLOURS = (
    raw.FPDF_COLORSPACE_DEVICEGRAY,
    raw.FPDF_COLORSPACE_DEVICERGB,
    raw.FPDF_COLORSPACE_ICCBASED,
)


class TracedFile:
    """A file that notes where PDFium found each stream.

    PDFium does not tell whether an image has a mask. Its dictionary does, just before the stream.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._starts: dict[tuple[int, int], int] = {}

    def readinto(self, buffer: Any) -> int:
        start, count = self._file.tell(), self._file.readinto(buffer)  # type: ignore[attr-defined]
        if count > _LONGEST_DICTIONARY:
            self._starts[_signature(memoryview(buffer))] = start
        return int(count)

    def dictionary_of(self, stream: bytes) -> bytes | None:
        """None if the stream is tiny, or is encrypted in the file."""
        if (start := self._starts.get(_signature(memoryview(stream)))) is None:
            return None
        first = self._file.seek(max(start - _LONGEST_DICTIONARY, 0))
        *before, dictionary = re.split(rb"\d\s+obj\b", self._file.read(start - first))
        return dictionary if before else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _signature(stream: memoryview) -> tuple[int, int]:
    return len(stream), zlib.crc32(stream)


def bare_jpeg(page: pdfium.PdfPage, file: TracedFile, pixels: int = 1) -> JpegImageFile | None:
    """A JPEG of at least so many pixels that is all there is to see, before the page is rotated."""
    # Recognised text is invisible, or lies under the scan.
    image = next(filter(_shows, reversed(list(page.get_objects()))), None)
    if not (
        isinstance(image, pdfium.PdfImage)
        and math.prod(size := image.get_px_size()) >= pixels
        and image.get_filters() == ["DCTDecode"]
        and _fills(image, page)
    ):
        return None
    check_size(*size)
    dictionary = file.dictionary_of(stream := bytes(image.get_data()))
    if not dictionary or _EFFECTS.search(dictionary):
        return None
    with suppress(OSError, SyntaxError):
        jpeg = JpegImageFile(io.BytesIO(stream))
        is_plain = jpeg.mode != "CMYK" and image.get_metadata().colorspace in _PLAIN_COLOURS
        return jpeg if is_plain and jpeg.size == size else None
    return None


def _shows(thing: pdfium.PdfObject) -> bool:
    if thing.type == raw.FPDF_PAGEOBJ_TEXT:
        return bool(raw.FPDFTextObj_GetTextRenderMode(thing) != raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    return bool(thing.type != raw.FPDF_PAGEOBJ_FORM)


def _fills(image: pdfium.PdfImage, page: pdfium.PdfPage) -> bool:
    """Whether it is drawn whole, opaque, unstretched and upright, to within half a pixel."""
    left, bottom, right, top = page.get_bbox()
    wanted = right - left, 0, 0, top - bottom, left, bottom
    width, height = image.get_px_size()
    leeway = (right - left) / width / 2
    return (
        image.container is None
        and abs(2 * leeway * height - (top - bottom)) < leeway
        and all(abs(a - b) < leeway for a, b in zip(image.get_matrix().get(), wanted, strict=True))
        and raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(image)) <= 0
        and not raw.FPDFPageObj_CountMarks(image)
        and not raw.FPDFPageObj_HasTransparency(image)
    )
