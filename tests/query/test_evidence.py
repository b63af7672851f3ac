from functools import cache

import numpy as np
import pytest

import samehand
import scans
from samehand.index.forms import SketchedVectors, Vectors
from samehand.index.models import StoredModel
from samehand.ingest.contours import trace
from samehand.ingest.ink import SCRIPT_SIZE, find_ink
from samehand.ingest.places import Place
from samehand.query.evidence import evidence
from samehand.query.strips import draw_window


@pytest.fixture(scope="module")
def model(shelf):
    archive = samehand.open(shelf / "archive")
    return StoredModel(Place(archive.location), archive.status().model).load()


@cache
def ink(hand, number=0):
    return find_ink(scans.page(hand, number)).contours


def mask(contours):
    return (draw_window(contours, (0, 0, 1600, 800)) == 0).astype(np.uint8)


@pytest.mark.parametrize("sketched", [False, True])
@pytest.mark.parametrize("other", [(1, 1), (2, 0)])
def test_the_parts_add_up_to_the_score_of_the_index(model, other, sketched):
    pages = ink(1), ink(*other)
    form = Vectors({})
    if sketched:
        axes = np.array([model.encode(ink(hand, 2)) for hand in range(4)])
        form = SketchedVectors({"axes": axes, "gains": np.array([1, 0.5, 2, 3], np.float32)})
    a, b = (form.keep(model.encode(page)[None]) for page in pages)
    found = evidence(model, form, *pages)
    # Sketches are rounded to a byte.
    near = 0.01 if sketched else 1e-4
    assert found.cosine == pytest.approx(1 - form.distances(a, b, np.array([0]))[0, 0], abs=near)
    for marks in found.marks:
        assert marks.parts.sum() == pytest.approx(found.cosine, abs=0.05)


def test_the_evidence_lies_where_the_hand_is_the_same(model):
    mixed = trace(np.vstack([mask(ink(2)), mask(ink(1, 1))]))
    found = evidence(model, Vectors({}), ink(1), mixed)
    places, parts = found.marks[1].places, found.marks[1].parts
    assert parts[places[:, 1] >= 800].sum() > 0.85 * parts.sum() > 0
    assert (found.shapes[:, 1, 1] >= 800).mean() > 0.8


def test_a_word_that_is_on_both_pages_is_their_most_alike_shape(model):
    page = mask(ink(2))
    page[600:700, 300:460] = mask(ink(1))[150:250, 500:660]
    ((here, there), *_) = evidence(model, Vectors({}), ink(1), trace(page)).shapes
    assert np.abs(there - here - (-200, 450)).max() < SCRIPT_SIZE / 4


def test_a_speck_has_no_shapes(model):
    found = evidence(model, Vectors({}), trace(np.ones((1, 1), np.uint8)), ink(1))
    assert not len(found.shapes) and np.isfinite(found.marks[1].parts).all()
