from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import scans
from samehand import SamehandError
from samehand.index.fitting import fit
from samehand.index.models import StoredModel, save_model
from samehand.ingest.ink import find_ink
from samehand.ingest.patches import ONE, patches
from samehand.ingest.places import Place


@pytest.fixture(scope="module")
def pages():
    return [find_ink(scans.page(hand, number)).contours for hand in range(4) for number in range(2)]


@pytest.fixture(scope="module")
def model(pages):
    return fit(pages[:4])


def test_sums_match_a_plain_vlad(model, pages):
    words, values = model.vocabulary, patches(pages[0], 600).values
    projected = (values / ONE - words.mean) @ words.axes
    nearest, residuals = words.strays(values)
    distances = cdist(projected, words.prototypes)
    # Rounding to 16 bits may choose either of two that are all but equally near.
    np.testing.assert_allclose(distances[range(600), nearest], distances.min(1), atol=0.005)
    gaps = projected - words.prototypes[nearest]
    np.testing.assert_allclose(residuals, gaps / np.linalg.norm(gaps, axis=1)[:, None], atol=0.01)
    expected = np.zeros((2, *words.prototypes.shape))
    np.add.at(expected, (groups := np.arange(600) % 2, nearest), residuals)
    np.testing.assert_allclose(words.sums(values, groups, 2), expected, atol=1e-3)


def test_hands_that_the_fit_never_saw_are_told_apart(model, pages):
    vectors = [model.encode(page) for page in pages]
    distances = cdist(vectors, vectors, "cosine") + 9 * np.eye(8)
    assert list(distances.argmin(1)) == [1, 0, 3, 2, 5, 4, 7, 6]


def test_a_stored_model_encodes_as_the_fitted_one(model, pages, tmp_path):
    stored = save_model(Place.of(tmp_path), model, ["a", "b"])
    assert stored.sample() == ["a", "b"]
    assert np.abs(stored.load().encode(pages[5]) - model.encode(pages[5])).max() <= 1


def test_a_model_that_kernels_would_read_beyond_is_refused(model, tmp_path):
    short = replace(model.vocabulary, prototypes=model.vocabulary.prototypes[:64])
    with pytest.raises(SamehandError, match="wrong shapes"):
        save_model(Place.of(tmp_path), replace(model, vocabulary=short), []).load()


def test_a_model_that_holds_a_pickle_is_refused(tmp_path):
    (tmp_path / "models").mkdir()
    np.savez(tmp_path / "models" / "sent.npz", sample=np.array([{}]))
    with pytest.raises(SamehandError, match=r"sent\.npz"):
        StoredModel(Place.of(tmp_path), "sent").sample()
