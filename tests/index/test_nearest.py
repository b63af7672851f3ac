import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from samehand.index.model import quantise
from samehand.index.nearest import PdfIndex, VectorIndex, weighted_roots
from samehand.ingest.pdfs import CELLS, SIZES, WEIGHTS


def random_pdfs(random, count):
    """A few styles that pages blend, as real hands do, and sampling noise."""
    blends = random.dirichlet(np.ones(12), count)
    blocks = [blends @ random.dirichlet(np.full(size, 0.5), 12) for size in SIZES.values()]
    return np.hstack([random.multinomial(3000, block) / 3000 for block in blocks]).astype("f")


def plain_chi_squared(query, pdfs):
    total = np.zeros(len(pdfs))
    for name, cells in CELLS.items():
        p, q = pdfs[:, cells].astype(float), query[cells]
        terms = np.divide((p - q) ** 2, p + q, out=np.zeros_like(p), where=p + q > 0)
        total += WEIGHTS[name] * terms.sum(1)
    return total


def test_the_chi_squared_shortlist_finds_what_brute_force_finds():
    pdfs = random_pdfs(np.random.default_rng(0), 3000)
    (index := PdfIndex()).add(list(map(str, range(3000))), pdfs)
    found = index.nearest(weighted_roots(pdfs[:20]), 10)
    for query, (rows, distances) in zip(pdfs, found, strict=False):
        exact = plain_chi_squared(query, pdfs)
        assert list(rows) == list(np.argsort(exact)[:10])
        np.testing.assert_allclose(distances, exact[rows], rtol=1e-4)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 200), st.integers(1, 50))
def test_shown_vectors_rank_by_cosine(seed, count, top):
    random = np.random.default_rng(seed)
    vectors = np.array([quantise(row) for row in random.normal(size=(count, 4096))])
    shown = np.flatnonzero(random.permutation(count) % 4 < 3)
    (index := VectorIndex(4096)).add(list(map(str, range(count))), vectors)
    index.show_only(shown)
    ((rows, distances),) = index.nearest(vectors[:1].astype("f"), top)
    exact = cdist(vectors[:1], vectors, "cosine")[0]
    assert list(rows) == list(shown[np.argsort(exact[shown])][:top])
    np.testing.assert_allclose(distances, exact[rows], atol=1e-9)


def test_ties_do_not_follow_the_order_of_arrival():
    rankings = []
    for ids in ("abcde", "edcba"):
        (index := VectorIndex(64)).add(ids, np.ones((5, 64), np.int8))
        ((rows, _),) = index.nearest(np.ones((1, 64), "f"), 5)
        rankings.append([ids[row] for row in rows])
    assert rankings[0] == rankings[1]
