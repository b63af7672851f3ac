import io
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

import scans
from samehand.index.records import contours_in, stored_ink
from samehand.index.store import Store
from samehand.ingest.decode import open_scan
from samehand.ingest.pages import digest_of
from samehand.query.boxes import Box
from samehand.web import darkroom, pictures
from samehand.web.darkroom import Darkroom
from samehand.web.folios import Folio


def pixels(picture, mode="L"):
    return np.asarray(Image.open(io.BytesIO(picture.jpeg)).convert(mode), float)


def folio_of(path):
    with path.open("rb") as file:
        return Folio(f"{digest_of(file)}-1", (str(path),))


def alike(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "JPEG2000", "TIFF", "PDF", "WEBP")),
        *(("PNG", "P"), ("PNG", "RGBA"), ("TIFF", "CMYK")),
    ],
)
def test_colour_is_kept_and_lies_where_the_grey_does(kind, mode):
    page = Image.new("RGB", (300, 200), (240, 220, 170))
    page.paste((20, 30, 160), (0, 0, 90, 50))
    (turned := Image.Exif())[0x0112] = 6
    page.convert(mode).save(file := io.BytesIO(), kind, exif=turned.tobytes())
    with open_scan(file) as scan:
        grey, colour = scan.page(1), scan.page(1, colour=True)
    assert np.median(colour[grey < 100], 0) == pytest.approx((20, 30, 160), abs=30)
    assert np.median(colour[grey > 150], 0) == pytest.approx((240, 220, 170), abs=30)


@pytest.mark.parametrize(("zoom", "degrees"), [(0.8, 0), (2.7, 3)])
@pytest.mark.parametrize("box", [None, Box(300, 100, 900, 600)])
def test_a_strip_of_the_scan_lies_on_that_of_its_ink(tmp_path, zoom, degrees, box):
    page = Image.fromarray(scans.page(1)).rotate(degrees, Image.BICUBIC, fillcolor=235)
    ImageOps.scale(page, zoom).save(path := tmp_path / "a.png", compress_level=0)
    scan, ink = map(partial(Darkroom(None).strip, folio_of(path), box), (False, True))
    assert (scan.shows, ink.shows) == ("scan", "ink")
    inked = pixels(ink) < 100
    assert inked.mean() > 0.02 and (pixels(scan)[inked] < 190).mean() > 0.9


def test_tiles_make_up_a_page_that_had_to_be_halved(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_PIXELS", 1_000_000)
    page = Image.fromarray(scans.page(1))
    page.resize((2001, 2 * page.height + 1)).save(path := tmp_path / "a.png", compress_level=0)
    expected = np.asarray(page.resize((1001, page.height + 1)))
    for ink, least in ((False, 0.97), (True, 0.7)):
        pyramid = Darkroom(None).pyramid(folio_of(path), ink)
        left, right = (pixels(pyramid.tile(0, column, 0)) for column in (0, 1))
        assert alike(np.hstack([left[:, :-1], right[:, 1:]]), expected) > least
        assert not (pyramid.tile(0, 2, 0) or pyramid.tile(2, 0, 0))


def test_what_is_kept_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(darkroom, "ROOM_BYTES", 2_000_000)
    kept, folios = Darkroom(None), [folio_of(p) for p in scans.save_hands(tmp_path, range(4), 1)]
    for folio in folios:
        kept.pyramid(folio)
    assert folios[-1] in kept.folios() and folios[0] not in kept.folios()


def test_ink_is_found_in_any_row_group(archive, monkeypatch):
    monkeypatch.setattr(pq.ParquetWriter, "write_table", two_rows_a_group())
    archive.compact()
    (store := Store(archive.location)).ink.refresh()
    (shard,) = store.ink.shards()
    assert pq.ParquetFile(shard.place.address).num_row_groups == 12
    for reading, contours in contours_in(shard.read()):
        np.testing.assert_array_equal(stored_ink(store, reading)[0].points, contours.points)


def two_rows_a_group():
    write = pq.ParquetWriter.write_table
    return lambda writer, rows, row_group_size=None: write(writer, rows, 2)
