import errno
import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

import awkward
from awkward import encode, encode_pages
from samehand.ingest import documents
from samehand.ingest.decode import MAX_PAGES, SUFFIXES, open_scan
from samehand.ingest.errors import UnreadableScan
from samehand.ingest.pixels import WORTH_HALVING
from samehand.ingest.synthetic import draw_page

pytestmark = pytest.mark.filterwarnings("error")

PAGE = draw_page(0, lines=2, width=601)
HEIGHT, WIDTH = PAGE.shape
BILEVEL = np.where(PAGE > 140, 255, 0).astype(np.uint8)
THREE = [PAGE, PAGE[::-1], PAGE[:, ::-1]]


def outcomes(content):
    """Each page's pixels, or the reason why it has none."""
    results = []
    with open_scan(io.BytesIO(content) if isinstance(content, bytes) else content) as scan:
        for number in range(1, scan.page_count + 1):
            try:
                results.append(scan.page(number))
            except UnreadableScan as error:
                results.append(str(error))
    return results


def decode(content):
    with open_scan(io.BytesIO(content)) as scan:
        assert scan.page_count == 1
        return scan.page(1)


def assert_shows(grey, expected, tolerance=0):
    assert grey.dtype == np.uint8
    assert grey.flags.c_contiguous
    assert grey.shape == expected.shape
    assert np.abs(grey.astype(int) - expected).mean() <= tolerance


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    awkward.write(PAGE, folder)
    return folder


def test_every_awkward_copy_shows_the_page(folder, subtests):
    altered = {
        "150-dpi.png": np.asarray(Image.fromarray(PAGE).resize((WIDTH // 2, HEIGHT // 2))),
        "600-dpi.jpg": cv2.resize(PAGE, None, fx=2, fy=2),
        "black-border.jpg": np.pad(PAGE, 150, constant_values=15),
        "group4.tif": BILEVEL,
        "microfilm-negative.png": 255 - PAGE,
        "min-is-white.tif": BILEVEL,
    }
    paths = list((folder / "same").iterdir())
    assert len(paths) == 24
    for path in paths:
        with subtests.test(path.name), path.open("rb") as file:
            assert path.suffix.lower() in SUFFIXES
            exact = path.suffix in (".tif", ".png", ".jp2", ".bmp")
            tolerance = 0 if exact and path.stem not in ("palette", "12-bits-in-16") else 2.5
            (grey,) = outcomes(file)
            assert_shows(grey, altered.get(path.name, PAGE), tolerance)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("1600-megapixels.png", "too large: 40,000 x 40,000"),
        ("empty.tif", "empty"),
        ("error-page.jpg", "not an image"),
        ("half-copied.jpg", "is truncated"),
        ("half-copied.pdf", "is truncated"),
        ("half-copied.png", "is truncated"),
    ],
)
def test_a_broken_file_fails_with_its_cause(folder, name, cause):
    with pytest.raises(UnreadableScan, match=cause):
        decode((folder / "broken" / name).read_bytes())


@pytest.mark.parametrize("kind", ["EPS", "GIF", "PPM"])
def test_other_formats_are_refused(kind):
    with pytest.raises(UnreadableScan, match="not an image"):
        decode(encode(PAGE, kind))


@pytest.mark.parametrize(
    ("samples", "kind"),
    [
        (PAGE.astype(np.float32) / 255, "TIFF"),
        (PAGE.astype(np.float32), "TIFF"),
        (PAGE.astype(np.int32) * 257, "TIFF"),
        ((PAGE.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        (PAGE.astype(np.uint16), "PNG"),
        (PAGE.astype(np.uint16) * 257, "JPEG2000"),
    ],
)
def test_deep_samples_are_scaled_and_not_clipped(samples, kind):
    assert_shows(decode(encode(samples, kind)), PAGE)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PDF"])
def test_bilevel_pixels_are_black_and_white(kind):
    assert_shows(decode(encode(BILEVEL > 0, kind)), BILEVEL)


def with_tag(tiff, tag, value, page=0):
    """The TIFF with another value in one of a page's tags."""
    image = Image.open(io.BytesIO(tiff))
    image.seek(page)
    entry = image.tag_v2.offset + 2
    while struct.unpack_from("<H", tiff, entry)[0] != tag:
        entry += 12
    return tiff[: entry + 8] + struct.pack("<L", value) + tiff[entry + 12 :]


def test_unsigned_32_bit_samples_do_not_wrap_round():
    tiff = encode((PAGE.astype(np.uint32) * 0x01010101).view(np.int32), "TIFF")
    assert_shows(decode(with_tag(tiff, 339, 1)), PAGE)


def test_16_bit_min_is_white_is_not_a_negative():
    tiff = encode((255 - PAGE).astype(np.uint16) * 257, "TIFF")
    assert_shows(decode(with_tag(tiff, 262, 0)), PAGE)


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "JPEG"), ("RGB", "PNG"), ("CMYK", "TIFF")])
def test_colour_becomes_luma(mode, kind):
    colour = np.dstack([PAGE, PAGE // 2, 255 - PAGE // 4])
    content = encode(Image.fromarray(colour).convert(mode), kind)
    assert_shows(decode(content), colour @ [0.299, 0.587, 0.114], 1.5)


@pytest.mark.parametrize("mode", ["P", "L", "RGB", "I;16"])
def test_a_transparent_colour_is_white_paper(mode):
    ink = np.where(BILEVEL, 0, 60).astype(np.uint8)
    clear = (0, 0, 0) if mode == "RGB" else 0
    png = encode(Image.fromarray(ink).convert(mode), "PNG", transparency=clear)
    assert_shows(decode(png), np.where(BILEVEL, 255, 60))


@pytest.mark.parametrize("value", range(1, 9))
@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("JPEG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_orientation_is_applied_once(value, kind, options):
    stored = [PAGE, PAGE[:, ::-1], PAGE[::-1, ::-1], PAGE[::-1]]
    stored += [PAGE.T, np.rot90(PAGE), PAGE[::-1, ::-1].T, np.rot90(PAGE, -1)]
    content = encode(stored[value - 1], kind, exif=awkward.orientation(value), **options)
    assert_shows(decode(content), PAGE, 2 if kind == "JPEG" else 0)


def test_garbled_exif_does_not_cost_the_page():
    assert_shows(decode(encode(PAGE, "JPEG", exif=b"Exif\0\0nonsense", dpi=(300, 300))), PAGE, 2)


def test_a_phones_extra_pictures_are_not_pages():
    assert_shows(decode(encode_pages(THREE, "MPO", quality=90)), PAGE, 2)


@pytest.mark.parametrize("sideways", [False, True])
def test_a_fax_gets_square_pixels(sideways):
    fax = BILEVEL[::2] > 0
    tags = {274: 6, 282: 102, 283: 204} if sideways else {282: 204, 283: 102}
    tiff = encode(np.rot90(fax) if sideways else fax, "TIFF", compression="group3", tiffinfo=tags)
    assert_shows(decode(tiff), BILEVEL, 4)


class Stream(io.RawIOBase):
    """A seekable file with no descriptor, like one on S3, that records its reads."""

    def __init__(self, content):
        self.content, self.reads = io.BytesIO(content), []

    def seek(self, *where):
        return self.content.seek(*where)

    def readinto(self, buffer):
        self.reads.append(self.content.readinto(buffer))
        return self.reads[-1]


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_tiff_pages_can_be_read_in_any_order(tmp_path, options):
    (tmp_path / "three.tif").write_bytes(encode_pages(THREE, "TIFF", **options))
    with (tmp_path / "three.tif").open("rb") as file, open_scan(file) as scan:
        assert scan.page_count == 3
        for number in (3, 1, 2, 2):
            assert_shows(scan.page(number), THREE[number - 1])
        for number in (0, 4):
            with pytest.raises(IndexError):
                scan.page(number)


@pytest.mark.parametrize(("kind", "options"), [("TIFF", {"compression": "tiff_lzw"}), ("PDF", {})])
def test_a_long_stream_is_not_read_again_for_every_page(kind, options, monkeypatch):
    monkeypatch.setattr(documents, "_CACHE_BYTES", 100_000)
    content = encode_pages(THREE * 10, kind, **options)
    stream = Stream(content)
    for grey, expected in zip(outcomes(stream), THREE * 10, strict=True):
        assert_shows(grey, expected, 2.5)
    assert sum(stream.reads) < 3 * len(content)
    assert max(stream.reads) < len(content) / 5


def test_thumbnails_and_pyramid_levels_are_not_pages():
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
        for pixels, role in [(PAGE[::8, ::8], 1), (PAGE, 0), (PAGE[::2, ::2], 1), (THREE[1], 2)]:
            Image.fromarray(pixels).save(tiff, "TIFF", tiffinfo={254: role})
            tiff.newFrame()
    for grey, expected in zip(outcomes(file), THREE[:2], strict=True):
        assert_shows(grey, expected)


@pytest.mark.parametrize("bad", range(3))
@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [(259, 9999, "unsupported"), (273, 2**30, "damaged"), (258, 7, "unsupported")],
)
def test_a_bad_tiff_page_costs_no_other(capfd, bad, tag, value, cause):
    tiff = encode_pages([page[:100] for page in THREE], "TIFF", compression="tiff_lzw")
    pages = outcomes(with_tag(tiff, tag, value, bad))
    assert cause in pages[bad]
    for index in {0, 1, 2} - {bad}:
        assert_shows(pages[index], THREE[index][:100])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_truncated_tiff_does_not_pass_for_a_shorter_one(compression):
    tiff = encode_pages(THREE, "TIFF", compression=compression)
    first, *lost = outcomes(tiff[: len(tiff) // 2])
    assert_shows(first, PAGE)
    assert lost
    assert all("is truncated" in reason for reason in lost)


def chain_of_directories(links):
    return b"II*\0\x08\0\0\0" + b"".join(struct.pack("<HL", 0, 8 + 6 * link) for link in links)


def test_a_tiff_whose_pages_loop_has_each_once():
    with open_scan(io.BytesIO(chain_of_directories([1, 2, 0]))) as scan:
        assert scan.page_count == 3


def test_too_many_pages_are_refused():
    with pytest.raises(UnreadableScan, match="more than 20,000 pages"):
        decode(chain_of_directories(range(1, MAX_PAGES + 9)))


def test_a_page_past_pillows_own_limit_is_read_and_that_limit_is_left_alone(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert_shows(decode(encode(PAGE, "TIFF")), PAGE)
    assert Image.MAX_IMAGE_PIXELS == 1000


def test_a_failing_disk_is_not_blamed_on_the_scan():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise OSError(errno.EIO, "Input/output error")

    with pytest.raises(OSError, match="Input/output"):
        outcomes(Failing())


def stream(entries, data):
    return b"<< %s /Length %d >>\nstream\n%s\nendstream" % (entries.encode(), len(data), data)


def picture(pixels, entries="", size=None):
    height, width = size or pixels.shape
    if pixels.dtype == bool:
        entries, pixels = entries + " /ImageMask true", np.packbits(pixels, axis=1)
    else:
        entries += " /ColorSpace /DeviceGray /BitsPerComponent 8"
    entries += f" /Subtype /Image /Width {width} /Height {height} /Filter /FlateDecode"
    return stream(entries, zlib.compress(pixels.tobytes()))


def one_page_pdf(size, drawing, *objects, page="", trailer=""):
    """A PDF written by hand. `objects` are numbered from 5, and drawn as /X5, /X6 and so on."""
    names = " ".join(f"/X{n} {n} 0 R" for n in range(5, 5 + len(objects)))
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    bodies = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size[0]} {size[1]}] /Contents 4 0 R {page}"
        f" /Resources << /XObject << {names} >> {font} >> >>".encode(),
        stream("", drawing.encode()),
        *objects,
    ]
    content, table = b"%PDF-1.5\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(content):010} 00000 n \n"
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table += f"trailer\n<< /Root 1 0 R /Size {len(bodies) + 1} {trailer} >>\n"
    return content + f"{table}startxref\n{len(content)}\n%%EOF\n".encode()


def placed(name, width, height, bottom=0):
    return f"q {width} 0 0 {height} 0 {bottom} cm /{name} Do Q "


SHEET = (WIDTH * 72 / 300, HEIGHT * 72 / 300)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(20, 1200), st.integers(0, 3))
def test_a_pdf_gives_the_scans_own_pixels_whatever_its_page_size(dpi, turns):
    size = round(WIDTH * 72 / dpi, 4), round(HEIGHT * 72 / dpi, 4)
    ocr = "BT 3 Tr /F 20 Tf 5 5 Td (recognised text) Tj ET"
    pdf = one_page_pdf(size, placed("X5", *size) + ocr, picture(PAGE), page=f"/Rotate {90 * turns}")
    assert_shows(decode(pdf), np.rot90(PAGE, -turns))


def test_rounding_does_not_blur_a_bilevel_scan_in_a_pdf():
    for width, height in (2464, 100), (100, 3840), (2480, 100), (100, 3508), (2550, 100):
        dots = np.random.default_rng(0).random((height, width)) < 0.9
        Image.fromarray(dots).save(pdf := io.BytesIO(), "PDF", resolution=300)
        np.testing.assert_array_equal(decode(pdf.getvalue()), 255 * dots)


def test_a_scan_inside_a_scaled_form_keeps_its_resolution():
    form = stream("/Subtype /Form /BBox [0 0 9 9]", placed("X5", 4, 4).encode())
    pdf = one_page_pdf(SHEET, placed("X6", SHEET[0] / 4, SHEET[1] / 4), picture(PAGE), form)
    assert_shows(decode(pdf), PAGE)


def test_a_scan_in_bands_is_put_together():
    half = HEIGHT // 2
    drawing = placed("X5", WIDTH, half, bottom=half) + placed("X6", WIDTH, half)
    pdf = one_page_pdf((WIDTH, HEIGHT), drawing, picture(PAGE[:half]), picture(PAGE[half:]))
    assert_shows(decode(pdf), PAGE)


def test_a_layered_scan_has_the_resolution_of_its_mask():
    paper, ink = (np.full((HEIGHT // 3, WIDTH // 3), level, np.uint8) for level in (255, 0))
    size = WIDTH, HEIGHT
    drawing = placed("X5", *size) + placed("X6", *size)
    assert_shows(decode(one_page_pdf(size, drawing, picture(paper), picture(PAGE > 140))), BILEVEL)
    drawing = placed("X5", *SHEET) + placed("X6", *SHEET)
    layers = picture(paper), picture(ink, "/SMask 7 0 R"), picture(255 - BILEVEL)
    assert_shows(decode(one_page_pdf(SHEET, drawing, *layers)), BILEVEL)


@pytest.mark.parametrize("logo", ["", placed("X5", 6, 3, bottom=69)])
def test_a_page_that_is_no_scan_is_drawn_at_300_dpi(logo):
    pdf = one_page_pdf((144, 72), "0 0 72 36 re f " + logo, picture(np.full_like(PAGE, 255)))
    expected = np.full((300, 600), 255)
    expected[150:, :300] = 0
    assert_shows(decode(pdf), expected, 0.5)


def test_a_blank_pdf_page_is_white_but_an_undecodable_one_fails(caplog):
    white = np.full_like(PAGE, 255)
    assert_shows(decode(one_page_pdf(SHEET, placed("X5", *SHEET), picture(white))), white)
    assert not caplog.records
    garbled = picture(PAGE).replace(b"/FlateDecode", b"/DCTDecode")
    with pytest.raises(UnreadableScan, match="damaged"):
        decode(one_page_pdf(SHEET, placed("X5", *SHEET), garbled))


TINTED = np.dstack([PAGE, PAGE, PAGE // 2])


def photograph(entries="", cut=None):
    entries += f" /Subtype /Image /Width {WIDTH} /Height {HEIGHT} /Filter /DCTDecode"
    jpeg = encode(TINTED, "JPEG", exif=awkward.orientation(3))[:cut]
    return stream(f"/ColorSpace /DeviceRGB /BitsPerComponent 8 {entries}", jpeg)


@pytest.mark.parametrize("turns", range(4))
def test_a_page_that_is_one_jpeg_has_that_files_very_pixels(turns, monkeypatch):
    under, ocr = "0 0 9 9 re f ", "BT 3 Tr /F 20 Tf 5 5 Td (recognised text) Tj ET"
    drawing = under + placed("X5", *SHEET) + ocr
    pdf = one_page_pdf(SHEET, drawing, photograph(), page=f"/Rotate {90 * turns}")
    np.testing.assert_array_equal(decode(pdf), np.rot90(decode(encode(TINTED, "JPEG")), -turns))
    monkeypatch.setitem(WORTH_HALVING, "JPEG", WIDTH * HEIGHT)
    with open_scan(io.BytesIO(pdf)) as scan, open_scan(io.BytesIO(encode(TINTED, "JPEG"))) as file:
        halved = scan.halved_or_whole(1)
        assert halved.shape == scan.page(1, colour=True).shape[:2] == decode(pdf).shape
        np.testing.assert_array_equal(halved.half, np.rot90(file.halved_or_whole(1).half, -turns))


@pytest.mark.parametrize(
    ("before", "entries", "after", "cut"),
    [
        ("", "/SMask 6 0 R", "", None),
        ("", "/SM#61sk 6 0 R", "", None),
        ("", "/Mask [0 150 0 150 0 150]", "", None),
        ("", "/Decode [1 0 1 0 1 0]", "", None),
        ("", "", "0 0 30 30 re f", None),
        ("", "", "BT /F 20 Tf 5 5 Td (stamp) Tj ET", None),
        ("0 0 30 30 re W n ", "", "", None),
        ("1 0 0 1 9 0 cm ", "", "", None),
        (f"-1 0 0 1 {SHEET[0]} 0 cm ", "", "", None),
        ("", "", "", -500),
    ],
)
def test_whatever_else_a_pdf_does_with_its_jpeg_still_shows(
    before, entries, after, cut, monkeypatch
):
    drawing = before + placed("X5", *SHEET) + after
    pdf = one_page_pdf(SHEET, drawing, photograph(entries, cut), picture(PAGE[::-1]))
    grey = decode(pdf)
    assert not np.array_equal(grey, decode(encode(TINTED, "JPEG")))
    monkeypatch.setattr(documents, "bare_jpeg", lambda *_: None)
    np.testing.assert_array_equal(grey, decode(pdf))


def test_a_huge_pdf_page_or_image_is_refused():
    with pytest.raises(UnreadableScan, match="too large: 60,000 x 60,000"):
        decode(one_page_pdf((14400, 14400), ""))
    with pytest.raises(UnreadableScan, match="too large: 40,000 x 40,000"):
        decode(one_page_pdf(SHEET, placed("X5", 1, 1), picture(PAGE, size=(40_000, 40_000))))


def test_a_password_protected_pdf_says_so():
    key = "<" + "ab" * 32 + ">"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >> /ID [{key} {key}]"
    with pytest.raises(UnreadableScan, match="password-protected"):
        decode(one_page_pdf(SHEET, "", trailer=lock))


def test_pdfium_is_not_imported_until_a_pdf_needs_it():
    code = "import sys, samehand.ingest.decode; sys.exit('pypdfium2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


SCRAP = PAGE[80:130, 60:160]
SOUND_FILES = [
    *(encode(SCRAP, kind) for kind in ("JPEG", "PNG", "JPEG2000", "WEBP", "BMP", "TIFF", "PDF")),
    encode_pages([SCRAP, SCRAP], "TIFF", compression="tiff_lzw"),
    encode_pages([SCRAP > 140] * 2, "TIFF", compression="group4"),
]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(0, len(SOUND_FILES) - 1), st.integers(0, 2**32), st.booleans())
def test_damage_gives_pixels_or_a_reason_and_no_noise(capfd, which, seed, cut):
    random = np.random.default_rng(seed)
    content = np.frombuffer(SOUND_FILES[which], np.uint8).copy()
    content[random.integers(-200, 200, 3)] = random.integers(0, 256, 3)
    try:
        results = outcomes(content[: random.integers(len(content)) if cut else None].tobytes())
    except UnreadableScan as error:
        results = [str(error)]
    assert results
    for result in results:
        assert result.endswith(".") if isinstance(result, str) else result.ndim == 2
    assert capfd.readouterr().err == ""
