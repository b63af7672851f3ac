"""Scans to pixels, whatever their format, depth and orientation."""

import ctypes
import errno
import io
import re
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from PIL import Image, _imaging
from PIL.BmpImagePlugin import BmpImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from .arrays import Grey, Halved
from .errors import UnreadableScan
from .pixels import MAX_PIXELS, Half, halved, upright
from .tiffs import decode_page, page_headers

SUFFIXES = frozenset(
    {".tif", ".tiff", ".btf", ".ptif"}
    | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"}
    | {".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"}
    | {".png", ".webp", ".bmp", ".pdf"}
)

MAX_PAGES = 20_000
"""In one file."""

_SINGLE_PAGE_FORMATS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    rb"\xff\xd8\xff": JpegImageFile,
    rb"\x89PNG": PngImageFile,
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": Jpeg2KImageFile,
    rb"RIFF....WEBP": WebPImageFile,
    rb"BM": BmpImageFile,
}

_COPY_AGAIN = "Copy it again from the original, or scan it again."
_CUT_SHORT = f"the file is truncated: it ends in the middle of the image. {_COPY_AGAIN}"

_ONE_AT_A_TIME = threading.Lock()

# Builds of Pillow that link libtiff statically do not expose this, and keep their messages.
_set_libtiff_reporter = getattr(ctypes.CDLL(_imaging.__file__), "TIFFSetErrorHandler", None)
if _set_libtiff_reporter:
    _set_libtiff_reporter.argtypes = [ctypes.c_void_p]
    _set_libtiff_reporter.restype = ctypes.c_void_p


@dataclass(frozen=True)
class Scan:
    """The pages of an open file, decoded one at a time."""

    page_count: int
    _decode: Callable[[int, bool], Grey]
    _halve: Callable[[int], Half | None] = lambda _: None

    def page(self, number: int, colour: bool = False) -> Grey:
        """The page, counted from 1, turned as its file says. The array may be read-only.

        With `colour`, a page that has any gets a third axis: red, green and blue.
        `UnreadableScan` concerns this page alone: the others can still be asked for.
        """
        if not 1 <= number <= self.page_count:
            raise IndexError(f"there is no page {number} in a file of {self.page_count}")
        with _decoding():
            return self._decode(number - 1, colour)

    def halved_or_whole(self, number: int) -> Grey | Halved:
        """The page, at half its size where that is likely to be enough and saves time."""
        with _decoding():
            found = self._halve(number - 1) if 1 <= number <= self.page_count else None
        return Halved(*found, partial(self.page, number)) if found else self.page(number)


@contextmanager
def open_scan(file: BinaryIO) -> Iterator[Scan]:
    """Open a seekable file as the format that its content shows. The file is left open."""
    with ExitStack() as resources:
        with _decoding():
            scan = _open(file, resources)
        if scan.page_count > MAX_PAGES:
            raise UnreadableScan(
                f"the file has more than {MAX_PAGES:,} pages. Split it into smaller files."
            )
        yield scan


def _open(file: BinaryIO, resources: ExitStack) -> Scan:
    file.seek(0)
    head = file.read(1024)
    if not head:
        raise UnreadableScan(f"the file is empty. {_COPY_AGAIN}")
    for signature, reader in _SINGLE_PAGE_FORMATS.items():
        if re.match(signature, head, re.DOTALL):
            return _open_single_page(file, reader)
    if re.match(rb"II[*+]\0|MM\0[*+]", head):
        return _open_tiff(file, head, resources)
    if b"%PDF-" in head:
        from .documents import Pdf

        pdf = Pdf(file)
        resources.callback(_decoding()(pdf.close))
        return Scan(pdf.page_count, pdf.render, pdf.halve)
    raise UnreadableScan(
        "the file is not an image in TIFF, JPEG, JPEG 2000, PNG, WebP, BMP or PDF format. "
        "Check what it holds, then copy it again or convert it."
    )


@contextmanager
def _decoding() -> Iterator[None]:
    """Call decoders quietly and under our pixel limit, and put their failures into plain words.

    Those settings belong to the whole process and PDFium is not thread-safe, hence the lock.
    """
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"), ExitStack() as settings:
        settings.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
        if _set_libtiff_reporter:
            settings.callback(_set_libtiff_reporter, _set_libtiff_reporter(None))
        try:
            yield
        except UnreadableScan:
            raise
        except Exception as error:  # Damaged files make decoders raise every kind there is.
            # A failing disk is not the content's fault; a seek to an absurd offset is.
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise UnreadableScan(_cause(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for the image. Use fewer workers, or a smaller copy."
    if isinstance(error, EOFError) or "truncated" in str(error).lower():
        return _CUT_SHORT
    return (
        f"the image is damaged, truncated or encoded in an unsupported way ({error}). "
        "Copy it again from the original, or save it again as TIFF or PNG."
    )


def _open_single_page(file: BinaryIO, reader: Callable[[BinaryIO], Image.Image]) -> Scan:
    def image() -> Image.Image:
        file.seek(0)
        return reader(file)

    return Scan(1, lambda _, colour: upright(image(), colour), lambda _: halved(image()))


def _open_tiff(file: BinaryIO, head: bytes, resources: ExitStack) -> Scan:
    if not isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO):
        # Pillow would read all of any other stream into memory, again for every page.
        file.seek(0)
        copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
    headers = page_headers(file, head, MAX_PAGES)

    def decode(index: int, colour: bool) -> Grey:
        header = headers[index]
        if header is None:
            raise UnreadableScan(
                f"the file is truncated: this page and any after it are missing. {_COPY_AGAIN}"
            )
        return decode_page(file, header, colour)

    return Scan(len(headers), decode)
