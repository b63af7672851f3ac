import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import rows
from samehand.index.axes import principal_axes
from samehand.index.forms import SketchedVectors, Vectors
from samehand.index.model import quantise
from samehand.index.nearest import LocalIndex
from samehand.index.products import pair_products, products, products_in_bulk
from samehand.index.saved import arrays_of
from samehand.index.selection import Selection


def index_of(vectors, ids):
    return LocalIndex(form := Vectors({}), arrays_of(form, ids, vectors))


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 50), st.integers(1, 6))
def test_chosen_vectors_rank_by_cosine(seed, count, top, queries):
    random = np.random.default_rng(seed)
    vectors = np.array([quantise(row) for row in random.normal(size=(count, 4096))])
    among, index = Selection(random.permutation(count) % 4 < 3), index_of(vectors, ["a"] * count)
    asked = random.integers(0, count, queries)
    rankings = index.nearest([index.stored([row]) for row in asked], top, among)
    for exact, (found, distances) in zip(
        cdist(vectors[asked], vectors, "cosine"), rankings, strict=True
    ):
        assert list(found) == list(among.rows[np.argsort(exact[among.rows])][:top])
        np.testing.assert_allclose(distances, exact[found], atol=1e-9)


@settings(max_examples=30, deadline=None)
@given(st.integers(1, 140), st.integers(0, 40), st.integers(1, 70))
def test_products_of_bytes_are_exact_in_any_shape(count, chosen, width):
    random = np.random.default_rng(count)
    vectors = random.choice(np.array([-128, -3, 0, 127], np.int8), (count, width))
    exact, some = vectors.astype(int) @ vectors.T, random.integers(0, count, chosen)
    np.testing.assert_array_equal(products(vectors, vectors, some), exact[:, some])
    np.testing.assert_array_equal(products_in_bulk(vectors, vectors), exact)
    np.testing.assert_array_equal(pair_products(vectors, some), exact[some][:, some])


@pytest.mark.parametrize("distinct", [1, 12, 400])
def test_axes_are_those_of_a_full_svd_however_few_pages_differ(distinct):
    vectors = np.resize(rows.hands(np.random.default_rng(0), distinct, 1, 512), (400, 512))
    strengths, axes = principal_axes(vectors, 20)
    exact, rank = np.linalg.svd(vectors.astype(float), compute_uv=False), min(distinct, 20)
    np.testing.assert_allclose(strengths[:rank], exact[:rank], 0.03)
    np.testing.assert_allclose(np.linalg.norm(vectors @ axes[:rank].T, axis=0), exact[:rank], 0.03)
    np.testing.assert_allclose(axes @ axes.T, np.diag(np.arange(20) < rank), atol=1e-3)


def test_ties_do_not_follow_the_order_of_arrival():
    rankings = []
    for ids in ("abcde", "edcba"):
        index = index_of(np.ones((5, 64), np.int8), ids)
        ((found, _),) = index.nearest([index.stored([0])], 3, Selection(np.ones(5, bool)))
        rankings.append([ids[row] for row in found])
    assert rankings[0] == rankings[1]


def test_bits_give_the_products_of_vectors_rounded_to_three_values():
    vectors = rows.hands(np.random.default_rng(0), 120, 3)
    form = SketchedVectors(SketchedVectors.learn(vectors))
    kept = form.keep(vectors)
    spread = np.sqrt(np.mean(vectors.astype(float) ** 2, 1, keepdims=True))
    rounded = np.sign(vectors, dtype=float) * (np.abs(vectors.astype(float)) > 0.6 * spread)
    products = form.all_products({"bits": kept["bits"][:1]}, kept, np.arange(1, 40))
    np.testing.assert_array_equal(products, rounded[:40] @ rounded[:40].T)
    alone = form.pool({name: array[[5, 5]] for name, array in kept.items()}, [1, 3])
    np.testing.assert_array_equal(alone["vector"], kept["vector"][[5]])
    np.testing.assert_array_equal(alone["bits"], kept["bits"][[5]])
