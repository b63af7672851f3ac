"""The pages of a TIFF file, each of which can be read whatever has become of the others."""

import io
import struct
from typing import Any, BinaryIO, cast

import cv2
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from .arrays import Grey
from .pixels import check_size, upright


def decode_page(file: BinaryIO, header: bytes, colour: bool) -> Grey:
    file.seek(0)
    image = TiffImageFile(cast(BinaryIO, _Reheaded(file, header)))
    aspect = _pixel_aspect(image)
    pixels = upright(image, colour)
    if aspect == 1:
        return pixels
    size = round(image.width * max(1 / aspect, 1)), round(image.height * max(aspect, 1))
    check_size(*size)
    return cast(Grey, cv2.resize(pixels, size))


def page_headers(file: BinaryIO, head: bytes, most: int) -> list[bytes | None]:
    """For each page, a file header that points to it; `None` where the chain of pages breaks.

    It stops at one more than `most`.
    """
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
        while (offset := pointer.unpack(link)[0]) not in seen and len(pages) <= most:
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
