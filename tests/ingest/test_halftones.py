import cv2
import numpy as np
import pytest

from samehand.ingest.arrays import Halved
from samehand.ingest.halftones import find_halftones
from samehand.ingest.ink import find_ink
from samehand.ingest.synthetic import draw_page

WRITING = draw_page(1, lines=3, width=1100)
SHAPE = 900, WRITING.shape[1]


def screened(tones, pitch, degrees):
    y, x = np.indices(tones.shape)
    turned = (x + 1j * y) * np.exp(1j * np.radians(degrees)) * 2 * np.pi / pitch
    dots = (np.cos(turned.real) + np.cos(turned.imag)) / 4 + 0.5
    return cv2.GaussianBlur(np.where(tones > dots, 230, 30).astype(np.uint8), (0, 0), 0.6)


def illustrated(pitch, degrees):
    tones = cv2.resize(np.random.default_rng(0).uniform(0.1, 0.9, (9, 9)), SHAPE[::-1])
    paper = np.resize(WRITING[:30], (100, SHAPE[1]))
    return np.vstack([WRITING, paper, screened(tones, pitch, degrees)])


def assert_only_the_writing(ink):
    rows = ink.contours.points @ ink.to_scan[1, :2] + ink.to_scan[1, 2]
    assert rows.max() < len(WRITING)
    assert len(rows) == pytest.approx(len(find_ink(WRITING).contours.points), rel=0.1)


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize(("pitch", "degrees"), [(3.5, 45), (6, 15), (8, 0), (12, 45)])
def test_a_picture_larger_than_the_writing_is_dropped(pitch, degrees, negative):
    page = illustrated(pitch, degrees)
    assert_only_the_writing(find_ink(~page if negative else page))


def test_it_is_dropped_from_a_scan_that_was_first_decoded_at_half_size():
    page = illustrated(8, 45)[:1300]
    half = cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert_only_the_writing(find_ink(Halved(half, page.shape, lambda: page)))


@pytest.mark.parametrize("tones", [[0.75], [0.85, 0.6], [0.85, 0.85, 0.3], [0.9, 0.8, 0.7]])
def test_writing_on_a_tinted_form_is_no_picture(tones):
    bands = np.repeat(tones, WRITING.size).reshape(-1, WRITING.shape[1])
    form = np.minimum(np.tile(WRITING, (len(tones), 1)), screened(bands, 5, 45))
    assert find_halftones(form) is None


def test_writing_within_a_printed_frame_is_kept():
    inside = np.pad(WRITING, 130, mode="edge")
    tones = np.random.default_rng(0).uniform(0.1, 0.9, (9, 9))
    page = screened(cv2.resize(tones, (inside.shape[1] + 640, len(inside) + 640)), 5, 45)
    page[320:-320, 320:-320] = inside
    alone = find_ink(WRITING).contours.points
    assert len(find_ink(page).contours.points) == pytest.approx(len(alone), rel=0.1)
