import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

import scans
from samehand.allograph_figures import save_figures
from samehand.index.cache import Cache
from samehand.index.directory import Directory
from samehand.index.store import Store
from samehand.ingest.allographs import allographs
from samehand.ingest.errors import Conflict, SamehandError
from samehand.ingest.ink import find_ink
from samehand.query import known_hands
from samehand.query.known_hands import classifier_for
from samehand.query.stored import ink_of
from samehand.query.voting import Ballot, Poll

HANDS = "0123"


def labelled(location):
    store = Store(location)
    directory = Directory.current(store, Cache(store.folder))
    entries = directory.entries(range(directory.filed.rows))
    hands = {row: Path(entry["source"]).name[0] for row, entry in entries.items()}
    return store, directory, {row: hand for row, hand in hands.items() if hand in HANDS}


def saved(location):
    return list(Path(location).glob("cache/*/curvature-svm.npz"))


def unseen(hand):
    return find_ink(scans.page(int(hand), 9)).contours


@pytest.fixture(scope="module")
def trained(shelf, tmp_path_factory):
    location = shutil.copytree(shelf / "archive", tmp_path_factory.mktemp("trained") / "archive")
    return location, classifier_for(*labelled(location))


@pytest.fixture
def cached(archive, trained):
    """An archive that has the classifier in its cache."""
    shutil.copytree(trained[0], archive.location, dirs_exist_ok=True)
    return archive


def test_new_pages_vote_for_their_writers(trained):
    _, classifier = trained
    assert classifier.machines.points.shape[1] == 392
    for hand in HANDS:
        poll = classifier.poll([unseen(hand)])
        assert poll.writer == poll.candidates[0].writer == hand
        assert sum(it.votes for it in poll.candidates) == len(allographs(unseen(hand)))


def polled(*chances):
    ballots = [Ballot(None, None, "abc"[np.argmax(own)], max(own)) for own in chances]
    return Poll.of(ballots, "abc", np.array(chances))


def test_second_choices_count_and_a_tie_is_rejected():
    poll = polled([0.5, 0.45, 0.05], [0.6, 0.35, 0.05], [0, 0.9, 0.1], [0, 0.4, 0.6])
    assert poll.writer == "b"
    assert {it.writer: it.votes for it in poll.candidates} == {"a": 2, "b": 1, "c": 1}
    assert poll.candidates[0].support == pytest.approx((0.45 * 0.35 * 0.9 * 0.4) ** 0.25, 0.03)
    assert [it.confidence for it in poll.candidates if it.writer == "a"] == [pytest.approx(0.55)]
    tie = polled([0.7, 0.2, 0.1], [0.2, 0.75, 0.05])
    assert tie.writer is None and [it.writer for it in tie.candidates] == ["b", "a", "c"]
    assert polled().writer is None


def test_a_page_that_is_set_aside_is_no_evidence_for_itself(trained):
    location, classifier = trained
    row = next(iter(classifier.readings))
    ((_, ink),) = ink_of(Store(location), [classifier.readings[row]])
    writer = classifier.writers[row]
    own = classifier.poll([ink])
    assert classifier.likest(own.ballots[3]) == (classifier.readings[row], 3)
    aside = classifier.without([row]).poll([ink])
    assert aside.writer == writer
    assert aside.candidates[0].confidence < own.candidates[0].confidence
    theirs = [row for row, name in classifier.writers.items() if name == writer]
    assert writer not in classifier.without(theirs).names()
    with pytest.raises(Conflict, match="two or more"):
        classifier.without(set(classifier.writers) - set(theirs))


def test_it_is_kept_through_a_change_of_names_but_not_of_labelled_pages(trained, monkeypatch):
    location, classifier = trained
    store, directory, writers = labelled(location)
    renamed = {row: f"scribe {9 - int(name)}" for row, name in writers.items()}
    before = classifier.poll([unseen(1)]).candidates[0]
    monkeypatch.setattr(known_hands, "_train", Mock(side_effect=NotImplementedError))
    kept = classifier_for(store, directory, renamed)
    assert vars(kept.poll([unseen(1)]).candidates[0]) == vars(before) | {"writer": "scribe 8"}
    first = min(writers)
    for changed in (dict(list(writers.items())[1:]), writers | {first: "someone else"}):
        with pytest.raises(NotImplementedError):
            classifier_for(store, directory, changed)


def test_it_goes_with_a_page_that_it_learnt_from_and_with_no_other(cached, shelf):
    cached.remove(shelf / "scans" / "7-0.png")
    labelled(cached.location)
    assert saved(cached.location)
    cached.remove(shelf / "scans" / "0-0.png")
    labelled(cached.location)
    assert not saved(cached.location)


def test_it_is_not_kept_if_a_page_is_removed_while_it_trains(archive, shelf):
    def remove(done, expected):
        if done == expected:
            archive.remove(shelf / "scans" / "0-0.png")

    classifier_for(*labelled(archive.location), remove)
    assert not saved(archive.location)


def test_a_damaged_file_is_trained_again_to_the_same_result(cached, trained):
    (file,) = saved(cached.location)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    again = classifier_for(*labelled(cached.location))
    np.testing.assert_array_equal(again.machines.points, trained[1].machines.points)
    assert file.read_bytes() != content


def test_a_writer_with_much_text_is_sampled_across_pages(archive, monkeypatch):
    monkeypatch.setattr(known_hands, "MOST_ALLOGRAPHS", 4 * 90)
    monkeypatch.setattr(known_hands, "_ALLOGRAPHS_TO_A_PAGE", 30)
    classifier = classifier_for(*labelled(archive.location))
    assert np.diff(classifier.machines.starts).tolist() == [90] * 4
    assert len(set(classifier.rows)) == 12


@pytest.mark.parametrize(("writers", "reason"), [(501, "501 known writers"), (1, "two or more")])
def test_an_impossible_job_is_refused_before_anything_is_read(trained, writers, reason):
    with pytest.raises(Conflict, match=reason):
        classifier_for(None, None, {row: str(row) for row in range(writers)})


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_figures_take_any_name_and_replace_no_scan(trained, tmp_path):
    store, directory, writers = labelled(trained[0])
    names = dict(zip(HANDS, ["$\\no{", "রবীন্দ্রনাথ", "x" * 500, "a\nb"], strict=True))
    classifier = classifier_for(store, directory, {row: names[n] for row, n in writers.items()})
    poll = classifier.poll([unseen(0), unseen(1)])
    save_figures(poll, classifier, store, tmp_path / "votes.png")
    picture = np.asarray(Image.open(tmp_path / "votes.png").convert("L"))
    # Five rows of shapes lie above the plot, and are far blacker than their captions.
    assert min((row < 50).mean() for row in np.array_split(picture[:880], 5)) > 0.01
    with pytest.raises(SamehandError, match="may be a scan"):
        save_figures(poll, classifier, store, scans.save(tmp_path / "scan.png", 0))


def test_identify_names_a_writer_but_never_by_the_page_itself(cached, shelf, tmp_path):
    for hand in HANDS:
        cached.label(*(shelf / "scans").glob(f"{hand}-*"), writer=f"scribe {hand}")
    found = cached.identify(scans.save(tmp_path / "new.png", 2, 9), method="curvature-svm")
    assert found.writer == found.candidates[0].writer == "scribe 2"
    cached.label(alone := shelf / "scans" / "2-0.png", writer="alone")
    assert cached.identify(alone, method="curvature-svm").writer == "scribe 2"
