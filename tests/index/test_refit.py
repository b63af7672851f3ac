import shutil

import numpy as np
import pytest

import samehand
import scans
from samehand.index import refit
from samehand.index.catalogue import Catalogue
from samehand.index.shards import ids_in, locate
from samehand.index.store import Store
from samehand.index.table import partition_of


def here(jobs):
    return [job() for job in jobs]


def test_names_and_order_of_arrival_cannot_reach_a_ranking(shelf, archive, tmp_path):
    files = sorted((shelf / "scans").iterdir())
    renamed = [
        shutil.copy(files[old], tmp_path / f"{new}.png")
        for new, old in enumerate(np.random.default_rng(0).permutation(len(files)))
    ]
    other = samehand.open(tmp_path / "other")
    for batch in (renamed[:1], renamed[1:10], renamed[10:23], renamed[23:]):
        other.ingest(batch)
    assert other.status().model != archive.status().model
    assert scans.hit_lists(other, metric="chi2") == scans.hit_lists(archive, metric="chi2")
    other.refit()
    assert scans.hit_lists(other) == scans.hit_lists(archive)


def test_a_small_archive_refits_as_it_grows_but_not_for_every_page(archive, tmp_path):
    first = archive.status().model
    archive.ingest(scans.save(tmp_path / "20-0.png", 20))
    assert archive.status().model == first
    archive.ingest(scans.save_hands(tmp_path / "more", [21, 22], 3), refit=False)
    assert archive.status().model == first
    assert scans.hand_of(archive.search(tmp_path / "more" / "21-0.png")[1]) == 21
    archive.ingest(tmp_path / "more")
    assert archive.status().model != first


def test_a_full_sample_is_replaced_only_for_writing_unlike_it(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(refit, "SAMPLE", 24)
    monkeypatch.setattr("samehand.index.fitting._PAGES_TO_CENTRE", 24)
    refit.refit(store := Store(archive.location), Catalogue(store).readings(), here)
    first = archive.status().model
    archive.ingest(scans.save_hands(tmp_path / "alike", range(30, 44), 1))
    assert archive.status().model == first
    for batch in (range(50, 65), range(65, 80)):
        archive.ingest([scans.save_sideways(tmp_path / f"{hand}-0.png", hand) for hand in batch])
    assert archive.status().model != first


def test_vectors_of_a_retired_model_are_made_again(archive):
    store = Store(archive.location)
    pages, old = Catalogue(store).readings(), refit.model_in_service(store)
    store.ink.refresh()
    late = refit.encode(old, list(locate(store.ink.shards(), pages[:3])))
    new = refit.refit(store, pages[:5], here)
    refit.add_vectors(store, [late])
    assert new != old
    assert {partition_of(shard) for shard in store.vectors.shards()} == {new.id}
    assert len(scans.hit_lists(archive)) == 24


def test_pages_that_arrive_during_a_refit_get_its_vectors(archive, tmp_path):
    store = Store(archive.location)
    pages, arrivals = Catalogue(store).readings(), scans.save_hands(tmp_path, [20], 2)

    def interrupted(jobs):
        if arrivals:
            archive.ingest(arrivals.pop(), refit=False)
        return here(jobs)

    new = refit.refit(store, pages[:5], interrupted)
    assert {partition_of(shard) for shard in store.vectors.shards()} == {new.id}
    assert len({page for shard in store.vectors.shards() for page in ids_in(shard)}) == 26


def test_a_refit_that_dies_leaves_the_old_model_in_service(archive):
    store, before = Store(archive.location), scans.hit_lists(archive)
    calls = iter([here, lambda jobs: [here(jobs), 1 / 0]])
    with pytest.raises(ZeroDivisionError):
        refit.refit(store, Catalogue(store).readings()[:5], lambda jobs: next(calls)(jobs))
    assert scans.hit_lists(samehand.open(archive.location)) == before
