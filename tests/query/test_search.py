import hashlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import awkward
import samehand
import scans

METRICS = pytest.mark.parametrize("metric", ["fitted", "chi2"])


@METRICS
def test_a_new_page_finds_its_hand(archive, tmp_path, metric):
    for hand in range(8):
        hits = archive.search(scans.save(tmp_path / "query.png", hand, 9), top=3, metric=metric)
        assert [scans.hand_of(hit) for hit in hits] == [hand] * 3
        assert [(hit.rank, hit.is_query) for hit in hits] == [(1, False), (2, False), (3, False)]


@METRICS
def test_an_archived_query_comes_first_and_then_its_neighbours(archive, metric):
    for expected in list(archive.neighbours(top=30, metric=metric))[::5]:
        (query,) = expected.query
        first, *rest = archive.search(query.source, top=30, metric=metric)
        digest = hashlib.sha256(Path(query.source).read_bytes()).hexdigest()
        assert (first.id, first.is_query, first.distance) == (f"{digest}-1", True, 0)
        assert [(h.id, h.distance) for h in rest] == [(h.id, h.distance) for h in expected]
        assert len(rest) == 23


@METRICS
def test_a_ranking_does_not_depend_on_how_many_hits_are_asked_for(archive, tmp_path, metric):
    query = scans.save(tmp_path / "query.png", 30)
    whole = archive.search(query, top=10**9, metric=metric)
    assert [hit.distance for hit in whole] == sorted(hit.distance for hit in whole)
    for top in (1, 2, 7):
        assert archive.search(query, top=top, metric=metric).hits == whole[:top]


@METRICS
def test_several_images_are_pooled_in_any_order(archive, tmp_path, metric):
    first, second = (scans.save(tmp_path / f"{hand}.png", hand, 9) for hand in (2, 5))
    hits = archive.search(first, second, top=24, metric=metric)
    assert hits.hits == archive.search([second, first, second], top=24, metric=metric).hits
    assert hits.hits != archive.search(first, top=24, metric=metric).hits
    if metric == "fitted":
        assert sorted(scans.hand_of(hit) for hit in hits[:6]) == [2, 2, 2, 5, 5, 5]


@METRICS
def test_one_page_is_an_archive(tmp_path, metric):
    archive = samehand.open(tmp_path / "archive")
    archive.ingest(scans.save(tmp_path / "1-0.png", 1))
    (hit,) = archive.search(scans.save(tmp_path / "1-1.png", 1, 1), metric=metric)
    assert hit.source == str(tmp_path / "1-0.png") and np.isfinite(hit.distance)
    assert [len(hits) for hits in archive.neighbours(metric=metric)] == [0]


def test_every_way_of_saving_a_page_finds_that_page_first(archive, shelf, tmp_path):
    awkward.write(scans.page(4, 1), tmp_path)
    firsts = {file.name: archive.search(file)[0].source for file in (tmp_path / "same").iterdir()}
    assert firsts == dict.fromkeys(firsts, str(shelf / "scans" / "4-1.png"))


def test_a_page_of_a_file_can_be_chosen(archive, tmp_path):
    book = tmp_path / "book.tif"
    book.write_bytes(awkward.encode_pages([scans.page(1, 9), scans.page(6, 9)], "TIFF"))
    assert [scans.hand_of(archive.search(book, page=n)[0]) for n in (1, 2)] == [1, 6]
    assert [page.page for page in archive.search(book).query] == [1, 2]
    with pytest.raises(samehand.SamehandError, match="has no page 3"):
        archive.search(book, page=3)


def test_a_few_words_are_indexed_and_flagged(archive, tmp_path):
    Image.fromarray(scans.page(3, 9, lines=1)[:, :450]).save(scrap := tmp_path / "scrap.png")
    assert archive.ingest(scrap).indexed == 1
    hits = archive.search(scrap)
    assert hits.too_little_ink and hits[0].too_little_ink and not hits[1].too_little_ink
    assert archive.status().too_little_ink == 1


def test_a_long_query_with_a_blank_still_gets_its_answers(archive, shelf, tmp_path):
    Image.new("L", (500, 500), 255).save(tmp_path / "verso.png")
    hits = archive.search(tmp_path / "verso.png", (shelf / "scans").glob("[12]-*"), top=4)
    assert [hit.is_query for hit in hits] == [True] * 6 + [False] * 4
