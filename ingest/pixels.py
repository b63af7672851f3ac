"""From an image that Pillow has opened to upright pixels of eight bits."""

import struct
from contextlib import suppress
from typing import cast

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from .arrays import Grey
from .errors import UnreadableScan

MAX_PIXELS = 400_000_000
"""In one page. An A1 sheet at 600 dpi has 280 million."""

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
WORTH_HALVING = {"JPEG": 24_000_000, "JPEG2000": 8_000_000}

_COLOURED = ("RGB", "RGBA", "RGBX", "P", "PA", "CMYK", "YCbCr")

type Half = tuple[Grey, tuple[int, int]]
"""A picture at half its size, and the shape of the whole."""


def check_size(width: int, height: int) -> None:
    # Every row has its overhead, so a sliver costs more than its pixels suggest.
    if max(width, 100) * max(height, 100) > MAX_PIXELS:
        raise UnreadableScan(
            f"the image is too large: {width:,} x {height:,} pixels, and the limit is "
            f"{MAX_PIXELS // 10**6} million. Save it at a lower resolution; 300 dpi is enough."
        )


def halved(image: Image.Image, orientation: int | None = None) -> Half | None:
    """`upright` at half the size, where that saves time."""
    width, height = image.size
    check_size(width, height)
    if width * height < WORTH_HALVING.get(image.format or "", MAX_PIXELS + 1):
        return None
    image.draft("L", (width // 2, height // 2))
    if isinstance(image, Jpeg2KImageFile):
        image.reduce = 1
    # A JPEG 2000 need not hold a smaller level. If it is damaged, decoding all of it says so.
    with suppress(OSError):
        half = upright(image, False, orientation)
        return half, (height, width) if half.shape == image.size[::-1] else (width, height)
    return None


def upright(image: Image.Image, colour: bool, orientation: int | None = None) -> Grey:
    """Turned by this EXIF orientation, or else by the image's own."""
    check_size(*image.size)
    pixels = _colours(image) if colour and image.mode in _COLOURED else _grey(image)
    # Pillow turns a TIFF as it loads, and drops the tag. Garbled EXIF is no reason to lose a page.
    turn = None
    with suppress(SyntaxError, ValueError, struct.error):
        turn = _TURNS.get(orientation or image.getexif().get(Tag.Orientation, 1))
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
