import io
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

import awkward
from samehand.ingest import ink as ink_module
from samehand.ingest import pixels
from samehand.ingest.decode import open_scan
from samehand.ingest.ink import SCRIPT_SIZE, find_ink, pack, unpack
from samehand.ingest.size import find_swings, script_size
from samehand.ingest.synthetic import draw_page

PAGE = np.pad(draw_page(1, lines=6, width=1100), [(0, 340), (0, 0)], mode="reflect")
PAGE[660:] = np.resize(PAGE[:30], PAGE[660:].shape)
PAPER = np.resize(PAGE[:30], PAGE.shape)
"""Six lines of writing above a third of a page of bare paper, and the same sheet unwritten."""


def on_scan(ink):
    return ink.contours.points @ ink.to_scan[:, :2].T + ink.to_scan[:, 2]


def size_of(ink):
    return SCRIPT_SIZE * np.hypot(*ink.to_scan[0, :2])


def share_near(points, others):
    """The share of `points` that are within 3 pixels of one of `others`."""
    near = np.zeros((2000, 2000), np.uint8)
    near[tuple(others.round().astype(int).T)] = 1
    return cv2.dilate(near, np.ones((7, 7)))[tuple(points.round().astype(int).T)].mean()


def assert_is_the_writing(points, page=PAGE, least=0.97):
    drawn = np.argwhere(page < 150)[:, ::-1]
    assert share_near(points, drawn) > least, "something else was kept"
    assert share_near(drawn, points) > least, "writing was lost"


def turned(page, degrees):
    turn = cv2.getRotationMatrix2D((550, 500), degrees, 1)
    return cv2.warpAffine(page, turn, page.shape[::-1], borderMode=cv2.BORDER_REPLICATE), turn


def ruled(page, *, pitch=90, squared=False, broken=False, degrees=0):
    lines = np.full_like(page, 255)
    lines[np.arange(len(page)) % pitch // 2 == 12] = 100
    if squared:
        lines[:, np.arange(page.shape[1]) % pitch < 2] = 100
    if broken:
        lines[:, np.arange(page.shape[1]) % 47 < 14] = 255
    return np.minimum(page, turned(lines, degrees)[0])


def dusty(page, specks=300, radius=3):
    page, random = page.copy(), np.random.default_rng(0)
    for x, y, size in random.integers(0, [*page.shape[::-1], radius + 1], (specks, 3)).tolist():
        cv2.circle(page, (x, y), size, 60, -1)
    return page


def framed(page):
    page = page.copy()
    page[:, :35] = 20
    return cv2.rectangle(page, (45, 20), (1080, 980), 40, 4)


def showing_through(page):
    back = cv2.GaussianBlur(draw_page(2, lines=10, width=1100)[20:, ::-1], (0, 0), 1.5)
    return (page * (0.72 + 0.28 * (back / back.max()))).astype(np.uint8)


def sealed(page):
    page = cv2.circle(page.copy(), (300, 830), 80, 40, -1)
    for x, y in np.random.default_rng(0).integers(-60, 60, (60, 2)).tolist():
        cv2.circle(page, (300 + x, 830 + y), 9, 230, 2)
    return page


def with_small_print(page):
    page, words = (
        page.copy(),
        "Registered at the office of the court, and not to be removed from it",
    )
    for y in (800, 816, 832):
        cv2.putText(page, words, (100, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 30, 1, cv2.LINE_AA)
    return page


SPOILS = {
    "clean": lambda page: page,
    "uneven light": lambda page: (page * np.linspace(0.45, 1, 1100)).astype(np.uint8),
    "faint": lambda page: page // 6 + 180,
    "noisy": lambda page: cv2.add(
        page, np.random.default_rng(0).normal(0, 10, page.shape), dtype=0
    ),
    "ruled": ruled,
    "ruled askew": lambda page: ruled(page, degrees=2),
    "broken ruling": lambda page: ruled(page, broken=True),
    "squared": lambda page: ruled(page, pitch=59, squared=True, degrees=-1),
    "dusty": lambda page: dusty(page, radius=1),
    "framed": framed,
}


@pytest.mark.parametrize(
    "spoil",
    [*SPOILS.values(), showing_through, sealed, with_small_print],
    ids=[*SPOILS, "showing through", "sealed", "small print"],
)
def test_only_the_writing_is_kept_and_its_size_holds(spoil):
    ink = find_ink(spoil(PAGE))
    assert_is_the_writing(on_scan(ink))
    assert size_of(ink) == pytest.approx(size_of(find_ink(PAGE)), rel=0.08)


@pytest.mark.parametrize("spoil", [*SPOILS.values(), dusty], ids=[*SPOILS, "blotted"])
def test_a_sheet_without_writing_is_blank(spoil):
    assert find_ink(spoil(PAPER)) is None


@pytest.mark.parametrize("spoil", SPOILS.values(), ids=SPOILS)
def test_a_few_words_are_not_blank(spoil):
    page = PAPER.copy()
    page[:150, :500] = PAGE[:150, :500]
    assert_is_the_writing(on_scan(find_ink(spoil(page))), page, least=0.85)


@pytest.mark.parametrize("hand", range(12))
def test_a_close_crop_is_not_taken_for_a_negative(hand):
    crop = draw_page(hand, lines=1, width=500)[60:150]
    assert_is_the_writing(on_scan(find_ink(crop)), crop, least=0.9)
    assert pack(find_ink(~crop).contours) == pack(find_ink(crop).contours)


def test_every_awkward_file_gives_the_same_ink_or_none(tmp_path):
    def ink_of(path):
        with path.open("rb") as file, open_scan(file) as scan:
            return find_ink(scan.page(1))

    awkward.write(PAGE, tmp_path)
    assert [ink_of(path) for path in (tmp_path / "blank").iterdir()] == [None] * 4
    for path in (tmp_path / "same").iterdir():
        ink, zoom = ink_of(path), {"150-dpi": 0.5, "600-dpi": 2}.get(path.stem, 1)
        assert_is_the_writing(on_scan(ink) / zoom - 150 * (path.stem == "black-border"))
        assert size_of(ink) / zoom == pytest.approx(size_of(find_ink(PAGE)), rel=0.1), path.name


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 50), st.floats(0.6, 3), st.floats(-5, 5))
def test_any_resolution_and_skew_give_upright_ink_of_one_size(hand, zoom, degrees):
    page = np.pad(draw_page(hand, lines=5, width=1000), 60, mode="edge")
    scan, turn = turned(page, degrees)
    ink = find_ink(cv2.resize(scan, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    back = cv2.invertAffineTransform(turn)
    assert_is_the_writing(on_scan(ink) / zoom @ back[:, :2].T + back[:, 2], page)
    # A page that seems all but level is not turned.
    found = np.degrees(np.arctan2(*ink.to_scan[0, 1::-1]))
    assert found == pytest.approx(degrees, abs=0.7 if found else 1.1)
    assert script_size(find_swings(ink.contours), 24) == pytest.approx(SCRIPT_SIZE, rel=0.12)


@pytest.mark.parametrize(
    ("kind", "turn", "levels"),
    [("JPEG", 1, 0), ("JPEG", 6, 0), ("JPEG2000", 1, 6), ("JPEG2000", 1, 1)],
)
@pytest.mark.parametrize("zoom", [1, 2])
def test_a_large_file_is_decoded_whole_only_for_small_writing(
    monkeypatch, kind, turn, levels, zoom
):
    monkeypatch.setitem(pixels.WORTH_HALVING, kind, 0)
    page = cv2.resize(PAGE, None, fx=zoom, fy=zoom)[:-1, :-1]
    (exif := Image.Exif())[ExifTags.Base.Orientation] = turn
    stored = Image.fromarray(np.rot90(page, turn == 6))
    stored.save(file := io.BytesIO(), kind, exif=exif, num_resolutions=levels)
    with open_scan(file) as scan:
        found = scan.halved_or_whole(1)
        assert found.shape == page.shape
        if levels != 1:
            found = replace(found, whole=Mock(wraps=found.whole))
        assert_is_the_writing(on_scan(find_ink(found)) / zoom)
    assert levels == 1 or found.whole.called == (zoom == 1)


def test_strokes_that_run_off_the_scan_end_at_its_edge():
    crop = PAGE[105:470, 150:800]
    points = on_scan(find_ink(crop))
    assert points.min() > -1.5
    assert (points.max(0) < np.array(crop.shape[::-1]) + 0.5).all()


def test_a_huge_script_is_found():
    words = PAGE[40:160, :500]
    ink = find_ink(cv2.resize(words, None, fx=12, fy=12))
    assert_is_the_writing(on_scan(ink) / 12, words, least=0.9)


def test_a_broad_pen_and_a_fine_one_come_out_nearly_alike():
    def area_over_edge(contours):
        chains = np.split(contours.points, contours.starts[1:-1])
        return -sum(cv2.contourArea(chain, oriented=True) for chain in chains) / len(
            contours.points
        )

    fine, broad = PAGE, cv2.erode(PAGE, np.ones((2, 2)))
    before = (broad < 150).sum() / (fine < 150).sum()
    after = area_over_edge(find_ink(broad).contours) / area_over_edge(find_ink(fine).contours)
    assert before > 1.3
    assert abs(after - 1) < (before - 1) / 2


def test_a_headline_drawn_by_hand_is_not_ruling():
    page, random = PAGE.copy(), np.random.default_rng(0)
    for y in range(92, 600, 90):
        for x in range(60, 950, 140):
            path = np.column_stack([x + 22 * np.arange(6), y + random.integers(-1, 2, 6)])
            cv2.polylines(page, [path], False, 50, 2, cv2.LINE_AA)
    assert_is_the_writing(on_scan(find_ink(page)), page, least=0.99)


def test_writing_too_large_for_the_canvas_is_cropped_to_it(monkeypatch):
    monkeypatch.setattr(ink_module, "MAX_AREA", 200_000)
    ink = find_ink(PAGE)
    assert 150_000 < ink.contours.points.max(0).prod() <= 200_000
    assert share_near(on_scan(ink), np.argwhere(PAGE < 150)[:, ::-1]) > 0.97


def test_the_scan_is_left_alone_and_its_layout_in_memory_does_not_matter():
    scan = PAGE.copy()
    scan.flags.writeable = False
    assert pack(find_ink(scan).contours) == pack(find_ink(np.asfortranarray(PAGE)).contours)
    np.testing.assert_array_equal(scan, PAGE)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.integers(0, 999),
    st.tuples(*2 * [st.sampled_from([0, 1, 2, 3, 7, 30, 90, 400])]),
    st.sampled_from([1, 3, 9, 30]),
    st.none() | st.integers(0, 255),
)
def test_any_picture_gives_ink_that_can_be_stored_or_none(seed, shape, coarseness, threshold):
    noise = np.random.default_rng(seed).integers(0, 256, (400 // coarseness,) * 2, np.uint8)
    picture = cv2.resize(noise, (400, 400), interpolation=cv2.INTER_CUBIC)[: shape[0], : shape[1]]
    if threshold is not None:
        picture = (picture > threshold) * np.uint8(255)
    if ink := find_ink(picture):
        np.testing.assert_array_equal(unpack(pack(ink.contours)).points, ink.contours.points)
        assert np.isfinite(ink.to_scan).all()


def test_dense_writing_with_a_halo_and_no_margin_is_not_blank():
    strokes = cv2.dilate(np.uint8(draw_page(0, lines=8) < 140), np.ones((5, 5), np.uint8))
    strokes = np.maximum(strokes, np.roll(strokes, 40, 0))[60:-60, 100:-100].astype(np.float32)
    halo = cv2.GaussianBlur(strokes, (0, 0), 5)
    noise = np.random.default_rng(0).normal(0, 2, halo.shape)
    grey = (225 - 130 * strokes - 120 * halo + noise).clip(0, 255).astype(np.uint8)
    ink = find_ink(grey)
    x, y = (ink.contours.points @ ink.to_scan[:, :2].T + ink.to_scan[:, 2]).astype(int).T
    assert len(x) > 10_000 and halo[y, x].mean() > 1.2 * halo.mean()
