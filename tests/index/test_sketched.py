"""The form of large archives, brought down to a size that a test can fill."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import ray

import rows
import samehand
from samehand.cluster import spread_index
from samehand.cluster.embedded import embedded_ray
from samehand.cluster.spread import spread_site
from samehand.index import building, nearest, saved
from samehand.index.indexes import update_cache
from samehand.index.store import Store
from samehand.ingest.errors import NotReady
from samehand.query.question import Question
from samehand.query.searchers import Searchers
from scans import wait_until

PAGES = 3000

pytestmark = pytest.mark.xdist_group("sketched")


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as limits:
        limits.setattr(building, "EXACT_PAGES", 1000)
        limits.setattr(saved, "_UNSCANNED", 256)
        for module in (building, nearest, saved):
            limits.setattr(module, "FEW_ROWS", 500)
        yield


@pytest.fixture(scope="module")
def filled(tmp_path_factory, small_limits):
    folder, random = tmp_path_factory.mktemp("sketched"), np.random.default_rng(0)
    pdfs = rows.random_pdfs(random, PAGES)
    rows.add(folder, rows.hands(random, PAGES // 3, 3), pdfs)
    update_cache(Store(folder))
    return samehand.open(folder), pdfs


@pytest.fixture
def copy(filled, tmp_path):
    return samehand.open(shutil.copytree(filled[0].location, tmp_path / "archive"))


def test_it_records_its_form_and_recall(filled):
    indexes = filled[0].status().indexes
    assert [index.form for index in indexes.values()] == ["sketched"] * 2
    assert all(index.recall > 0.99 for index in indexes.values())


@pytest.mark.parametrize("lots", [100, 50, 1])
def test_chi2_finds_what_brute_force_finds_under_any_filter(filled, lots):
    (archive, pdfs), kept = filled, np.flatnonzero(np.arange(PAGES) % 100 < lots)
    for query in range(199, PAGES, 300):
        exact, others = rows.plain_chi_squared(pdfs[query], pdfs), kept[kept != query]
        hits = archive.search(ids=f"{query}-1", metric="chi2", where=f"lot<{lots}", top=6)
        hits = [hit for hit in hits if not hit.is_query][:5]
        assert rows.numbers(hits) == list(others[np.argsort(exact[others])][:5])
        np.testing.assert_allclose([h.distance for h in hits], exact[rows.numbers(hits)], 1e-4)


@pytest.mark.parametrize("rerank", [True, False])
def test_a_filter_only_strikes_hits_from_the_whole_list(filled, rerank):
    for query in ("599-1", "2999-1"):
        whole = filled[0].search(ids=query, top=PAGES, rerank=rerank)
        assert len(whole) == PAGES
        for lots in (100, 50, 20, 1):
            hits = filled[0].search(ids=query, where=f"lot<{lots}", rerank=rerank)
            expected = [hit.id for hit in whole if int(hit.metadata["lot"]) < lots][:10]
            assert [hit.id for hit in hits] == expected


def test_a_hand_s_pages_come_first_for_one_page_and_for_several(filled):
    for first in range(0, PAGES, 150):
        hits = filled[0].search(ids=f"{first}-1", top=3)
        assert sorted(rows.numbers(hits)) == [first + 1, first + 2]
        hits = filled[0].search(ids=[f"{first}-1", f"{first + 1}-1"], top=4)
        assert rows.numbers(hits)[0] == first + 2


def test_neighbours_are_ranked_as_searches_are(filled):
    for _, expected in zip(range(20), filled[0].neighbours(top=5), strict=False):
        hits = filled[0].search(ids=expected.query[0].id, top=6)[1:]
        assert [(h.id, h.distance) for h in hits] == [(h.id, h.distance) for h in expected]


def test_pages_join_and_leave_without_a_rebuild_while_queries_run(copy):
    searchers = Searchers(Store(copy.location))
    before = searchers.current("fitted")
    question = Question.of(0, ["30-1"], None, None, [], False, None, 3, True)
    with ThreadPoolExecutor(2) as threads:
        answers = threads.map(lambda _: before.search((), question), range(300))
        for first in (PAGES, PAGES + 150):
            rows.add(copy.location, rows.hands(np.random.default_rng(first), 50, 3), first=first)
            assert set(rows.numbers(copy.search(ids=f"{first}-1", top=3))) == {first + 1, first + 2}
        assert {frozenset(rows.numbers(hits)) for hits in answers} == {frozenset({31, 32})}
    copy.remove("31-1")
    for searcher in (searchers.current("fitted"), before):
        found = rows.numbers(searcher.search((), question))
        assert len(found) == 2 and found[0] == 32 and 31 not in found
    assert searchers.current("fitted").state.label.name == before.state.label.name


def test_the_form_follows_the_size(tmp_path):
    archive, forms = samehand.open(tmp_path), []
    for first in (0, 900):
        rows.add(tmp_path, rows.hands(np.random.default_rng(first), 300, 3), first=first)
        archive.compact()
        forms.append(archive.status().indexes["fitted"].form)
        assert sorted(rows.numbers(archive.search(ids="0-1", top=3))) == [1, 2]
    assert forms == ["exact", "sketched"]
    assert len(list(tmp_path.glob("cache/*/fitted-*"))) == 1


def test_partitions_on_ray_rank_as_one_index_does_and_follow_the_archive(copy):
    def same_as_here(searchers, page):
        update_cache(store, site=searchers.indexes.site)
        for metric, where in product(("fitted", "chi2"), ([], ["lot<3"], ["lot=100"])):
            question = Question.of(0, [page], None, None, where, False, None, 10, True)
            there = searchers.current(metric).search((), question)
            assert there == copy.search(ids=page, metric=metric, where=where)

    store = Store(copy.location)
    with embedded_ray(1), spread_site(store, "auto", 2, None) as site:
        same_as_here(searchers := Searchers(store, site), "30-1")
        question = Question.of(0, ["30-1"], None, None, [], False, None, 10, True)
        with patch.object(spread_index, "ask", wraps=spread_index.ask) as ask:
            searchers.current("fitted").search((), question)
        # The page itself, its nearest pages, and at most the layouts of those most like each other.
        assert [len(call.args[0]) for call in ask.call_args_list][:2] == [1, 2]
        assert ask.call_count <= 3
        rows.add(copy.location, rows.hands(np.random.default_rng(1), 50, 3), first=PAGES)
        copy.remove(f"{PAGES + 1}-1", "31-1")
        for page in ("30-1", f"{PAGES}-1"):
            same_as_here(searchers, page)
        index = searchers.current("fitted").state.index
        gone = np.flatnonzero(~searchers.current("fitted").state.live.flags)
        assert len(gone) > 0 and not index.stored(gone)["vector"].any()

        (replica,) = index._keeper.partitions[1]
        ray.kill(replica.actor)
        wait_until(lambda: not index.replicas())
        with pytest.raises(NotReady, match="partition 2 of the index is out of reach"):
            searchers.current("fitted").search((), question)
