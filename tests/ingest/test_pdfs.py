import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.ingest.contours import trace
from samehand.ingest.pdfs import CELLS, SIZES, WEIGHTS, measure
from samehand.ingest.synthetic import draw_page


def pdfs_of(mask):
    return measure(trace(mask))


def writing(hand, page):
    return (draw_page(hand, page, lines=4) < 150).astype(np.uint8)


def test_a_page_fills_every_pdf_at_the_dimensions_of_the_paper():
    row = pdfs_of(writing(0, 0))
    assert row.shape == (1120,)
    assert row.dtype == np.float32
    assert list(SIZES) == ["f1", "f2", "f3h", "f3v", "f4", "f5h", "f5v"]
    assert [len(row[cells]) for cells in CELLS.values()] == [12, 300, 144, 144, 400, 60, 60]
    assert [row[cells].sum() for cells in CELLS.values()] == pytest.approx([1] * 7)


def test_every_pdf_has_a_share_of_the_weight():
    assert list(WEIGHTS) == list(SIZES)
    assert min(WEIGHTS.values()) > 0
    assert sum(WEIGHTS.values()) == pytest.approx(1)


def test_upright_bars_have_white_runs_along_rows_only():
    mask = np.zeros((40, 40), np.uint8)
    mask[:, ::8] = 1
    row = pdfs_of(mask)
    assert [name for name, cells in CELLS.items() if not row[cells].any()] == ["f3v", "f5v"]
    assert row[CELLS["f5h"]][7 - 1] == 1


@pytest.mark.parametrize("mask", [np.zeros((1, 1)), np.zeros((50, 80)), np.ones((1, 1))])
def test_nothing_to_count_gives_zeros(mask):
    np.testing.assert_array_equal(pdfs_of(mask.astype(np.uint8)), np.zeros(1120))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(0, 999),
    st.tuples(st.integers(1, 50), st.integers(1, 50)),
    st.floats(0, 1),
    st.lists(st.integers(0, 70), min_size=4, max_size=4),
)
def test_any_ink_gives_pdfs_that_margins_do_not_change(seed, shape, density, margins):
    mask = (np.random.default_rng(seed).random(shape) < density).astype(np.uint8)
    row = pdfs_of(mask)
    assert (row >= 0).all()
    for cells in CELLS.values():
        assert row[cells].sum() == pytest.approx(float(row[cells].any()))
    np.testing.assert_array_equal(pdfs_of(np.pad(mask, np.reshape(margins, (2, 2)))), row)


def test_the_fused_distance_pairs_the_pages_of_each_hand():
    rows = np.array([pdfs_of(writing(hand, page)) for hand in range(8) for page in range(2)])
    weights = np.repeat(list(WEIGHTS.values()), list(SIZES.values()))
    distances = (rows[:, None] - rows) ** 2 / (rows[:, None] + rows + 1e-12) @ weights
    np.fill_diagonal(distances, np.inf)
    assert distances.argmin(axis=1).tolist() == [page ^ 1 for page in range(16)]
