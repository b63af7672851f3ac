import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import rows
import samehand
from samehand.index.model import quantise
from samehand.query import rerank


def population(random, pages_of_writers):
    """Each page is its writer's hand, a style that many share, and the noise of its text."""
    writers = np.repeat(np.arange(len(pages_of_writers)), pages_of_writers)
    hands, styles = random.normal(size=(len(pages_of_writers), 2048)), random.normal(size=(4, 2048))
    shared = 0.25 * random.normal(size=(len(writers), 4)) @ styles
    pages = 0.45 * hands[writers] + shared + random.normal(size=(len(writers), 2048))
    return writers, np.array([quantise(page) for page in pages])


def support(query, shortlist, pages=None):
    """`pages` says which of the query and the shortlist have one layout."""
    pages = np.arange(len(shortlist) + 1) if pages is None else np.array(pages)
    vectors = np.vstack([query, shortlist], dtype="f")
    return rerank.support(vectors @ vectors.T, np.eye(len(pages), dtype=np.int8)[pages].__getitem__)


def precisions(writers, vectors):
    found = []
    for query in np.flatnonzero(np.bincount(writers)[writers] > 1)[:24]:
        others = np.delete(np.arange(len(writers)), query)
        distances = 1 - vectors[others] @ vectors[query].astype(float) / 2000**2
        same = writers[others] == writers[query]
        drawn = distances / support(vectors[query], vectors[others])
        found.append([average_precision_score(same, -d) for d in (distances, drawn)])
    return np.mean(found, axis=0)


def test_it_gains_where_writers_have_several_pages():
    plain, reranked = precisions(*population(np.random.default_rng(0), [4] * 30))
    assert plain < 0.7 and reranked > 0.95


def test_it_is_safe_where_most_writers_have_one_page():
    plain, reranked = precisions(*population(np.random.default_rng(0), [2] * 12 + [1] * 100))
    assert reranked >= plain


def test_other_scans_of_a_page_are_no_evidence():
    random = np.random.default_rng(1)
    _, vectors = population(random, [3] * 20)
    # As much noise as another scanner adds: the cosine is 0.6.
    copies = [quantise(vectors[row] + random.normal(0, 59, 2048)) for row in (0, 0, 7, 7, 7)]
    alone = support(vectors[0], vectors[1:])
    with_copies = support(vectors[0], [*vectors[1:], *copies], [*range(60), 0, 0, 7, 7, 7])
    np.testing.assert_allclose(with_copies[:-5], alone, rtol=1e-6)
    np.testing.assert_allclose(with_copies[-5:], [alone.max()] * 2 + [alone[6]] * 3, rtol=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.lists(st.integers(1, 6), min_size=1, max_size=30))
def test_support_is_finite_and_blind_to_order(seed, pages_of_writers):
    random = np.random.default_rng(seed)
    _, vectors = population(random, pages_of_writers)
    factors, order = support(vectors[0], vectors[1:]), random.permutation(len(vectors) - 1)
    assert np.isfinite(factors).all() and (factors >= 1).all()
    np.testing.assert_allclose(support(vectors[0], vectors[1:][order]), factors[order], rtol=1e-3)


def test_a_hand_is_found_beyond_the_pages_in_the_query_s_language(tmp_path):
    random = np.random.default_rng(0)
    hands, languages = random.normal(size=(300, 16384)), random.normal(size=(2, 16384))
    pages = 0.4 * hands + 0.6 * languages[:, None] + random.normal(size=(2, 300, 16384))
    rows.add(tmp_path, np.array([quantise(page) for page in pages.reshape(600, -1)]))

    def ranked(top, reranked):
        return rows.numbers(samehand.open(tmp_path).search(ids="0-1", top=top + 1, rerank=reranked))

    assert ranked(600, False).index(300) > rerank.SHORTLIST
    whole = ranked(600, True)
    assert whole[0] == 300 and sorted(whole) == list(range(1, 600))
    assert all(ranked(top, True) == whole[:top] for top in (1, 40, 300))
