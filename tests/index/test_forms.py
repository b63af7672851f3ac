import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import rows
from samehand.index.forms import SketchedVectors, Vectors
from samehand.index.model import quantise
from samehand.index.nearest import LocalIndex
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
    products = form.all_products({"bits": kept["bits"][:1]}, {"bits": kept["bits"][1:40]})
    np.testing.assert_array_equal(products, rounded[:40] @ rounded[:40].T)
    alone = form.pool({name: array[[5, 5]] for name, array in kept.items()}, [1, 3])
    np.testing.assert_array_equal(alone["vector"], kept["vector"][[5]])
    np.testing.assert_array_equal(alone["bits"], kept["bits"][[5]])
