"""Made-up rows: four pages by each of 140 writers, 30 by one more, and 20 lone pages."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import rows
import samehand
from samehand.index import building
from samehand.index.metadata import Metadata
from samehand.index.model import quantise
from samehand.index.models import StoredModel
from samehand.index.store import Store
from samehand.query import changing, grouping
from samehand.query.gallery import Gallery
from samehand.query.links import components

CENTRE = np.random.default_rng(2).normal(size=4096).astype(np.float32)
NEAR = 8
"""PDFs drawn so evenly lie about 0.05 apart, as those of lookalikes do."""
WRITERS = np.concatenate([np.arange(140).repeat(4), np.full(30, 140), np.arange(141, 161)])


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    """Every other page is in a second language, which outweighs the hand."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("rows") / "archive"
    hands, languages = random.normal(size=(161, 4096)), random.normal(size=(2, 4096))
    vectors = (
        hands[WRITERS] + 1.2 * languages[np.arange(len(WRITERS)) % 2] * (WRITERS < 140)[:, None]
    )
    vectors += random.normal(0, 1.7, vectors.shape)
    pdfs = (random.dirichlet(np.ones(1120), 161) * 7).astype(np.float32)[WRITERS]
    rows.add(folder, np.array([quantise(vector) for vector in vectors]), pdfs)
    return folder


@pytest.fixture(autouse=True)
def model(monkeypatch):
    """Made-up rows have none, and only its centre is needed."""
    monkeypatch.setattr(StoredModel, "load", lambda _: SimpleNamespace(centre=CENTRE))


def attach(folder, cells):
    Metadata(Store(folder)).attach({f"{n}-1": own for n, own in cells.items()})
    return samehand.open(folder)


@pytest.fixture
def copy(unlabelled, tmp_path):
    return shutil.copytree(unlabelled, tmp_path / "archive")


def hands_in(found):
    return sorted(sorted(int(page.id[:-2]) for page in group.pages) for group in found.groups)


def compare(archive, a, b, **options):
    examiner = archive._examiner()
    return examiner.compare(*(examiner.gallery.stored(f"{n}-1") for n in (a, b)), **options)


@pytest.mark.parametrize(("exact_pages", "whole"), [(8192, 141), (600, 133)])
def test_hands_are_found_a_neighbourhood_at_a_time(copy, monkeypatch, exact_pages, whole):
    monkeypatch.setattr(grouping, "NEIGHBOURHOOD", 256)
    monkeypatch.setattr(building, "EXACT_PAGES", exact_pages)
    sizes, company = [], Gallery.company
    monkeypatch.setattr(Gallery, "company", lambda *a: sizes.append(len(a[1])) or company(*a))
    found = samehand.open(copy).group(workers=1)
    hands = hands_in(found)
    assert all(len(set(WRITERS[hand])) == 1 for hand in hands) and max(sizes) < 320
    # Sketches lose a little.
    assert sum(np.flatnonzero(n == WRITERS).tolist() in hands for n in range(141)) >= whole


def test_labels_sway_no_group_but_those_that_disagree_are_listed(copy):
    before = samehand.open(copy).group()
    names = {0: "Anna", 1: "anna", 2: "Bela", 4: "Bela", 8: "Cyril", 9: "Dora"}
    after = attach(copy, {n: {"writer": name} for n, name in names.items()}).group()
    assert hands_in(after) == hands_in(before)
    assert {(it.page.id, it.writer, it.group_writer.title()) for it in after.misfits} == {
        ("2-1", "Bela", "Anna"),
        ("8-1", "Cyril", "Dora"),
        ("9-1", "Dora", "Cyril"),
    }


def test_the_ratio_rests_on_other_writers_pairs_from_different_documents(copy):
    archive = attach(copy, {n: {"writer": str(WRITERS[n])} for n in range(120)})
    same, other = compare(archive, 0, 1), compare(archive, 0, 4)
    assert same.likelihood_ratio > 50 and other.likelihood_ratio < 0.1
    assert (same.population.writers, same.population.same_writer_pairs) == (29, 29 * 6)
    assert other.population.writers == 28 and other.bounds[0] >= 1 / 29
    assert same.likelihood_ratio <= same.bounds[1] <= 29 * 28 / 2 + 1
    assert compare(archive, 1, 0).likelihood_ratio == pytest.approx(same.likelihood_ratio, 1e-4)
    assert compare(archive, 200, 201).population.writers == 30
    assert compare(archive, 0, 1, where=["lot<40"]).population.writers == 14

    archive = attach(copy, {n: {"document": f"letter {WRITERS[n]}"} for n in range(84)})
    refused = compare(archive, 200, 201)
    assert refused.likelihood_ratio is None and "The population has 9." in refused.needed


def test_a_prolific_writer_is_named_and_a_stranger_is_not(copy):
    archive = attach(copy, {n: {"writer": str(WRITERS[n])} for n in [0, *range(561, 590)]})
    answers = [archive.identify(ids=f"{n}-1").writer for n in (560, 1, 4, 600)]
    assert answers == ["140", "0", None, None]


def test_changes_along_a_long_document(copy):
    found = attach(copy, {n: {"document": "Register"} for n in range(280, 600)}).changes("register")
    assert found.changes == tuple(np.flatnonzero(np.diff(WRITERS[280:600])) + 2)
    assert [it.hand for it in found.pages] == (WRITERS[280:600] - 69).tolist()


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_components_are_those_of_the_graph(links):
    some, others = np.array(links, np.int64).reshape(-1, 2).T
    _, theirs = connected_components(coo_array((np.ones(len(some)), (some, others)), (30, 30)))
    assert components(30, some, others).tolist() == [theirs.tolist().index(n) for n in theirs]


def test_two_writers_of_a_script_that_the_population_lacks_get_no_ratio(copy):
    random = np.random.default_rng(1)
    vectors = random.normal(0, 1.7, (2, 4096)) - CENTRE
    pdfs = np.zeros((2, 1120), np.float32)
    pdfs[:, :70] = 0.1
    rows.add(copy, np.array([quantise(vector) for vector in vectors]), pdfs, first=610)
    found = compare(attach(copy, {n: {"writer": str(WRITERS[n])} for n in range(120)}), 610, 611)
    assert found.likeness > 8 and found.likelihood_ratio is None and "script" in found.needed


def test_a_stranger_is_not_named_in_an_archive_of_one_hand(tmp_path):
    """A model that is fitted to one hand leaves its pages, and a stranger's, all unalike."""
    random = np.random.default_rng(0)
    pdfs = (random.dirichlet(np.ones(1120), 2) * 7).astype(np.float32)[[0] * 15 + [1] * 3]
    vectors = np.array([quantise(vector) for vector in random.normal(size=(18, 4096))])
    rows.add(tmp_path, vectors, pdfs)
    archive = attach(tmp_path, {n: {"writer": "Anna"} for n in range(14)})
    assert [archive.identify(ids=f"{n}-1").writer for n in range(14, 18)] == [
        "Anna",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("count", "evenness", "lack"), [(2, NEAR, 0.5), (5, NEAR, 0.5), (6, 1, 0), (10, 1, 0.5)]
)
def test_a_minority_script_is_not_taken_for_one_hand(copy, count, evenness, lack):
    """Its PDFs may be as near as lookalikes', or it may share what the model's pages have."""
    random = np.random.default_rng(1)
    vectors = random.normal(size=4096) - lack * CENTRE + random.normal(0, 1.7, (count, 4096))
    pdfs = (random.dirichlet(np.full(1120, evenness), count) * 7).astype(np.float32)
    rows.add(copy, np.array([quantise(vector) for vector in vectors]), pdfs, first=610)
    assert len(samehand.open(copy).group().alone) == 20 + count
    archive = attach(copy, {n: {"writer": str(n // 4)} for n in [*range(560), 610]})
    assert archive.identify(ids="611-1").writer is None
    assert (compare(archive, 610, 611).likelihood_ratio or 1) <= 1


def test_one_hand_is_found_within_a_minority_script(copy):
    random, writers = np.random.default_rng(1), [0, 0, 1, 2, 3]
    vectors = random.normal(size=4096) - CENTRE / 2 + random.normal(size=(4, 4096))[writers]
    vectors += random.normal(0, 1.4, vectors.shape)
    pdfs = (random.dirichlet(np.full(1120, NEAR), 5) * 7).astype(np.float32)
    rows.add(copy, np.array([quantise(vector) for vector in vectors]), pdfs, first=610)
    assert [hand for hand in hands_in(samehand.open(copy).group()) if hand[-1] > 609] == [
        [610, 611]
    ]


def test_an_odd_hand_that_passes_for_foreign_is_known_by_its_pdfs(copy):
    random = np.random.default_rng(1)
    vectors = random.normal(size=4096) - CENTRE / 2 + random.normal(0, 1.7, (3, 4096))
    pdfs = np.full((3, 1120), 7 / 1120, np.float32)
    rows.add(copy, np.array([quantise(vector) for vector in vectors]), pdfs, first=610)
    archive = attach(copy, {n: {"writer": str(n // 4)} for n in [*range(560), 610, 611]})
    assert archive.identify(ids="612-1").writer == "152"


def test_hands_whose_pdfs_all_agree_are_still_told_apart(tmp_path):
    """Strangers' PDFs lie about 0.05 apart, as on short Arabic pages."""
    random, writers = np.random.default_rng(1), np.arange(12).repeat(6)
    vectors = random.normal(size=(12, 4096))[writers] + random.normal(0, 2.5, (72, 4096))
    pdfs = (random.dirichlet(np.full(1120, NEAR), 12) * 7).astype(np.float32)[writers]
    rows.add(tmp_path, np.array([quantise(vector + CENTRE) for vector in vectors]), pdfs)
    archive = attach(tmp_path, {n: {"document": "Register"} for n in range(18)})
    assert archive.changes("register").changes == (7, 13)


def test_an_uneven_scribe_is_one_hand(copy):
    """The scribe has five spells of four pages, whose PDFs disagree from spell to spell."""
    random, spells = np.random.default_rng(1), np.arange(5).repeat(4)
    vectors = 0.6 * random.normal(size=4096) + 0.8 * random.normal(size=(5, 4096))[spells]
    vectors += random.normal(0, 1.7, vectors.shape)
    pdfs = (random.dirichlet(np.full(1120, 100), 5) * 7).astype(np.float32)[spells]
    rows.add(copy, np.array([quantise(vector) for vector in vectors]), pdfs, first=610)
    cells = {n: {"document": "Register"} for n in [*range(8), *range(610, 630)]}
    assert attach(copy, cells).changes("register").changes == (5, 9)


@given(st.integers(0, 999), st.integers(1, 40))
def test_runs_are_joined_in_the_order_of_their_evidence(seed, count):
    band = np.random.default_rng(seed).normal(changing.THRESHOLD, 2, (count, 7))
    runs, wanted = np.arange(count), np.zeros(count - 1)
    while len(gaps := np.flatnonzero(np.diff(runs))):
        for gap in gaps:
            left = np.flatnonzero(runs == runs[gap])[-4:]
            right = np.flatnonzero(runs == runs[gap + 1])[:4]
            wanted[gap] = np.mean([band[a, b - a - 1] for a in left for b in right])
        if wanted[best := gaps[wanted[gaps].argmax()]] < changing.THRESHOLD:
            break
        runs[runs == runs[best + 1]] = runs[best]
    np.testing.assert_allclose(changing._gaps(band), wanted)
