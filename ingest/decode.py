"""Scans to pixels, whatever their format, depth and orientation."""

import ctypes
import errno
import io
import re
import shutil
import struct
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, cast

import cv2
import numpy as np
from PIL import Image, _imaging
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import Base as Tag
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from .arrays import Grey, Halved
from .errors import UnreadableScan

SUFFIXES = frozenset(
    {".tif", ".tiff", ".btf", ".ptif"}
    | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"}
    | {".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"}
    | {".png", ".webp", ".bmp", ".pdf"}
)

MAX_PIXELS = 400_000_000
"""In one page. An A1 sheet at 600 dpi has 280 million."""

MAX_PAGES = 20_000
"""In one file."""

_SINGLE_PAGE_FORMATS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    rb"\xff\xd8\xff": JpegImageFile,
    rb"\x89PNG": PngImageFile,
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": Jpeg2KImageFile,
    rb"RIFF....WEBP": WebPImageFile,
    rb"BM": BmpImageFile,
}

# For each EXIF orientation: whether to transpose, and then the step through rows and columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

# From so many pixels on. Where the writing proves to be small, the page is decoded again.
_WORTH_HALVING = {"JPEG": 24_000_000, "JPEG2000": 8_000_000}

_COLOURED = ("RGB", "RGBA", "RGBX", "P", "PA", "CMYK", "YCbCr")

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
    _halve: Callable[[], tuple[Grey, tuple[int, int]] | None] = lambda: None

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
            found = self._halve() if number == 1 else None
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

        pdf = Pdf(file, _check_size)
        resources.callback(_decoding()(pdf.close))
        return Scan(pdf.page_count, pdf.render)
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


def _check_size(width: int, height: int) -> None:
    # Every row has its overhead, so a sliver costs more than its pixels suggest.
    if max(width, 100) * max(height, 100) > MAX_PIXELS:
        raise UnreadableScan(
            f"the image is too large: {width:,} x {height:,} pixels, and the limit is "
            f"{MAX_PIXELS // 10**6} million. Save it at a lower resolution; 300 dpi is enough."
        )


def _open_single_page(file: BinaryIO, reader: Callable[[BinaryIO], Image.Image]) -> Scan:
    def decode(_: int, colour: bool) -> Grey:
        file.seek(0)
        return _upright(reader(file), colour)

    def halve() -> tuple[Grey, tuple[int, int]] | None:
        file.seek(0)
        width, height = (image := reader(file)).size
        _check_size(width, height)
        if width * height < _WORTH_HALVING.get(image.format or "", MAX_PIXELS + 1):
            return None
        image.draft("L", (width // 2, height // 2))
        if isinstance(image, Jpeg2KImageFile):
            image.reduce = 1
        # A JPEG 2000 need not hold a smaller level. If it is damaged, decoding all of it says so.
        with suppress(OSError):
            half = _upright(image, False)
            return half, (height, width) if half.shape == image.size[::-1] else (width, height)
        return None

    return Scan(1, decode, halve)


def _upright(image: Image.Image, colour: bool) -> Grey:
    _check_size(*image.size)
    pixels = _colours(image) if colour and image.mode in _COLOURED else _grey(image)
    # Pillow turns a TIFF as it loads, and drops the tag. Garbled EXIF is no reason to lose a page.
    turn = None
    with suppress(SyntaxError, ValueError, struct.error):
        turn = _TURNS.get(image.getexif().get(Tag.Orientation, 1))
    if turn is None:
        return pixels
    transpose, row_step, column_step = turn
    turned = cast(Grey, cv2.transpose(pixels)) if transpose else pixels
    return np.ascontiguousarray(turned[::row_step, ::column_step])


def _colours(image: Image.Image) -> Grey:
    image.load()
    if image.has_transparency_data:
        overlay = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(overlay, mask=overlay)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _grey(image: Image.Image) -> Grey:
    image.draft("L", None)
    resizes = image.format == "JPEG2000"
    turns_itself = image.format == "TIFF" and image.getexif().get(Tag.Orientation) in _TURNS
    if image.mode in ("1", "L") and not (image.has_transparency_data or turns_itself or resizes):
        # Decoding into the array's own memory saves two copies of the page.
        grey = np.zeros((image.height, image.width), np.uint8)
        image.im = Image.fromarray(grey).im
        image.load()
        return grey
    image.load()
    if image.mode.startswith(("I", "F")):
        return _eight_bits(image)
    if image.has_transparency_data:
        overlay = image.convert("LA")
        image = Image.new("L", image.size, 255)
        image.paste(overlay, mask=overlay)
    elif image.mode == "LAB":
        image = image.getchannel("L")
    return np.asarray(image if image.mode == "L" else image.convert("L"))


def _eight_bits(image: Image.Image) -> Grey:
    """Scale deep samples by the range in use, since 12 bits are often stored as 16."""
    tags = getattr(image, "tag_v2", {})
    stored = np.asarray(image)
    if image.mode == "I" and tags.get(Tag.SampleFormat, (1,))[0] == 1:
        stored = stored.view(np.uint32)  # Pillow reads unsigned samples as signed.
    samples = stored.astype(np.float32)
    if image.mode == "F":
        np.nan_to_num(samples, copy=False, posinf=0, neginf=0)
    samples -= samples.min(initial=0)
    peak = float(samples.max())
    # Floats run from 0 to 1, and sharpening overshoots that a little.
    white = 1 if peak < 2 else min(2**bits - 1 for bits in range(8, 131, 2) if peak <= 2**bits)
    grey = cast(Grey, cv2.convertScaleAbs(samples, alpha=255 / white))
    if "transparency" in image.info:
        grey[stored == image.info["transparency"]] = 255
    # Pillow honours min-is-white only up to 8 bits.
    return ~grey if tags.get(Tag.PhotometricInterpretation) == 0 else grey


class _Reheaded:
    """A TIFF file seen with another header, which makes any page its first.

    Pillow reaches a page only through those before it, and gives up on a bad first one.
    """

    def __init__(self, file: BinaryIO, header: bytes) -> None:
        self._file, self._header = file, header

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        data = self._file.read(size)
        replaced = self._header[start : start + len(data)]
        return replaced + data[len(replaced) :]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _open_tiff(file: BinaryIO, head: bytes, resources: ExitStack) -> Scan:
    if not isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO):
        # Pillow would read all of any other stream into memory, again for every page.
        file.seek(0)
        copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
    headers = _tiff_page_headers(file, head)

    def decode(index: int, colour: bool) -> Grey:
        header = headers[index]
        if header is None:
            raise UnreadableScan(
                f"the file is truncated: this page and any after it are missing. {_COPY_AGAIN}"
            )
        file.seek(0)
        image = TiffImageFile(cast(BinaryIO, _Reheaded(file, header)))
        aspect = _pixel_aspect(image)
        pixels = _upright(image, colour)
        if aspect == 1:
            return pixels
        size = round(image.width * max(1 / aspect, 1)), round(image.height * max(aspect, 1))
        _check_size(*size)
        return cast(Grey, cv2.resize(pixels, size))

    return Scan(len(headers), decode)


def _tiff_page_headers(file: BinaryIO, head: bytes) -> list[bytes | None]:
    """For each page, a file header that points to it; `None` where the chain of pages breaks."""
    order = "<" if head.startswith(b"II") else ">"
    big = b"+" in head[2:4]
    count, pointer, entry = (
        struct.Struct(order + layout)
        for layout in (("Q", "Q", "HHQ8s") if big else ("H", "L", "HHL4s"))
    )
    end = file.seek(0, io.SEEK_END)

    def read(start: int, size: int) -> bytes:
        if start + size > end:
            raise EOFError
        file.seek(start)
        return file.read(size)

    def is_page(entries: bytes) -> bool:
        for tag, kind, _, value in entry.iter_unpack(entries):
            if tag in (Tag.NewSubfileType, Tag.SubfileType):
                (role,) = struct.unpack_from(order + ("H" if kind == 3 else "L"), value)
                # These values mark thumbnails, pyramid levels and transparency masks.
                return not (role & 0b101 if tag == Tag.NewSubfileType else role == 2)
        return True

    pages: list[bytes | None] = []
    seen = {0}
    unread = end
    link = read(pointer.size, pointer.size)
    try:
        while (offset := pointer.unpack(link)[0]) not in seen and len(pages) <= MAX_PAGES:
            seen.add(offset)
            size = count.unpack(read(offset, count.size))[0] * entry.size
            # Directories that overlap would make the walk quadratic.
            if (unread := unread - size) < 0:
                raise EOFError
            if is_page(read(offset + count.size, size)):
                pages.append(head[: pointer.size] + link)
            link = read(offset + count.size + size, pointer.size)
    except EOFError:
        pages.append(None)
    return pages or [head[: 2 * pointer.size]]


def _pixel_aspect(image: TiffImageFile) -> float:
    """A pixel's height over its width, once upright. Only a fax's tags are trusted with this."""
    across, down = (image.tag_v2.get(tag) for tag in (Tag.XResolution, Tag.YResolution))
    if image.mode != "1" or not across or not down:
        return 1
    aspect = float(across) / float(down)
    if image.tag_v2.get(Tag.Orientation) in (5, 6, 7, 8):
        aspect = 1 / aspect
    return aspect if 0.4 < aspect < 2.5 else 1
