"""One page, saved in the ways that scanners, phones and archives really save it.

same/     every file shows the page
several/  the page, a blank sheet and the page's mirror image, in one file
blank/    sheets with no handwriting
broken/   files that cannot be read
"""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image


def write(page, folder):
    groups = {"same": _same, "several": _several, "blank": _blank, "broken": _broken}
    for group, make in groups.items():
        (folder / group).mkdir(parents=True)
        for name, content in make(page).items():
            (folder / group / name).write_bytes(content)


def encode(picture, kind, **options):
    """The bytes of a file that holds an array or a Pillow image."""
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    quick = {"PNG": {"compress_level": 1}, "JPEG": {"quality": 90}, "WEBP": {"method": 0}}
    file = io.BytesIO()
    image.save(file, kind, **quick.get(kind, {}) | options)
    return file.getvalue()


def encode_pages(pages, kind, **options):
    first, *rest = map(Image.fromarray, pages)
    return encode(first, kind, save_all=True, append_images=rest, **options)


def orientation(value):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return exif


def png_claiming(width, height):
    """A small PNG whose header states another size."""
    png = encode(np.ones((8, 8), bool), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def _same(page):
    image = Image.fromarray(page)
    height, width = page.shape
    wide, paper, on_its_side = page.astype(np.uint16), page > 140, np.rot90(page)
    ink_as_opacity = np.zeros((height, width, 4), np.uint8)
    ink_as_opacity[..., 3] = ~page
    png = encode(page, "PNG")
    return {
        "12-bits-in-16.tif": encode(wide << 4, "TIFF"),
        "150-dpi.png": encode(image.resize((width // 2, height // 2)), "PNG"),
        "16-bit.png": encode(wide * 257, "PNG"),
        "16-bit.tif": encode(wide * 257, "TIFF"),
        "600-dpi.jpg": encode(image.resize((width * 2, height * 2)), "JPEG"),
        "alpha-ink.png": encode(ink_as_opacity, "PNG"),
        "black-border.jpg": encode(np.pad(page, 150, constant_values=15), "JPEG"),
        "cmyk.jpg": encode(image.convert("CMYK"), "JPEG"),
        "exif-rotated.jpg": encode(on_its_side, "JPEG", exif=orientation(6)),
        "exif-rotated.tif": encode(on_its_side, "TIFF", exif=orientation(6)),
        "exif-zero.jpg": encode(page, "JPEG", exif=orientation(0)),
        "false-dpi.jpg": encode(page, "JPEG", dpi=(72, 72)),
        "group4.tif": encode(paper, "TIFF", compression="group4"),
        "master.jp2": encode(page, "JPEG2000"),
        "microfilm-negative.png": encode(~page, "PNG"),
        "min-is-white.tif": encode(paper, "TIFF", tiffinfo={262: 0}),
        "Müller [1] 手稿 #2 100%.png": png,
        "old.bmp": encode(page, "BMP"),
        "palette.png": encode(image.convert("RGB").quantize(32), "PNG"),
        "progressive.jpg": encode(page, "JPEG", progressive=True),
        # Different bytes from the other PNG, so that it is a page of its own in an archive.
        "really-a-png.jpg": encode(page, "PNG", compress_level=0),
        "scan.pdf": encode(page, "PDF", resolution=300),
        "UPPER.JPG": encode(page, "JPEG"),
        "web.webp": encode(page, "WEBP", quality=85),
    }


def _several(page):
    pages = [page, np.full_like(page, 255), np.fliplr(page)]
    return {"three.tif": encode_pages(pages, "TIFF", compression="tiff_lzw")}


def _blank(page):
    grain = np.random.default_rng(0).normal(215, 5, page.shape).astype(np.uint8)
    ruled = grain.copy()
    ruled[np.arange(len(page)) % 90 // 3 == 27] = 110
    askew = Image.fromarray(ruled).rotate(0.7, fillcolor=215)
    return {
        "black.png": encode(np.zeros_like(page), "PNG"),
        "paper-grain.jpg": encode(grain, "JPEG", quality=80),
        "ruled.jpg": encode(askew, "JPEG", quality=80),
        "white.png": encode(np.full_like(page, 255), "PNG"),
    }


def _broken(page):
    jpeg, png, pdf = (encode(page, kind) for kind in ("JPEG", "PNG", "PDF"))
    return {
        "1600-megapixels.png": png_claiming(40_000, 40_000),
        "empty.tif": b"",
        "error-page.jpg": b"<!doctype html><title>404 Not Found</title>",
        "half-copied.jpg": jpeg[: len(jpeg) // 2],
        "half-copied.pdf": pdf[: len(pdf) // 2],
        "half-copied.png": png[: len(png) // 2],
    }
