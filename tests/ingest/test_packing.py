import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.contours import Contours, trace
from samehand.ingest.ink import pack, unpack
from samehand.ingest.pdfs import measure
from samehand.ingest.synthetic import draw_page

seeded = settings(derandomize=True, deadline=None, max_examples=200)
WORDS = trace((draw_page(0, lines=1, width=500) < 150).view(np.uint8))


@seeded
@given(st.integers(0, 999), st.tuples(st.integers(1, 40), st.integers(1, 40)), st.floats(0, 1))
def test_any_ink_comes_back_exactly(seed, shape, density):
    contours = trace((np.random.default_rng(seed).random(shape) < density).view(np.uint8))
    again = unpack(pack(contours))
    np.testing.assert_array_equal(again.points, contours.points, strict=True)
    np.testing.assert_array_equal(again.starts, contours.starts, strict=True)


def test_writing_takes_under_three_bits_a_point():
    contours = trace((draw_page(0) < 150).view(np.uint8))
    assert 8 * len(pack(contours)) < 3 * len(contours.points)


def test_bytes_that_are_cut_short_or_run_on_are_refused():
    packed = pack(WORDS)
    for damaged in [packed + b"\0", *(packed[:length] for length in range(len(packed)))]:
        with pytest.raises(ValueError, match="damaged"):
            unpack(damaged)


@seeded
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_under_a_good_checksum_is_refused_or_still_ink(changes):
    data = bytearray(zlib.decompress(pack(WORDS)))
    for place, byte in changes:
        data[place % len(data)] = byte
    try:
        contours = unpack(zlib.compress(data))
    except ValueError:
        return
    assert measure(contours).sum() == pytest.approx(7)


SQUARE = trace(np.ones((5, 5), np.uint8)).points


@pytest.mark.parametrize(
    "chains",
    [[SQUARE, SQUARE], [SQUARE[::-1]], [SQUARE - 1], [SQUARE + 20_000]],
    ids=["overlapping", "inside out", "off the canvas", "vast"],
)
def test_closed_chains_that_outline_no_picture_are_refused(chains):
    contours = Contours(np.concatenate(chains), np.cumsum([0, *map(len, chains)]))
    with pytest.raises(ValueError, match="damaged"):
        unpack(pack(contours))
