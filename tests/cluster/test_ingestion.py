import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import awkward
import samehand
import scans
from samehand.cluster.actors import Actors
from samehand.cluster.crew import Crew
from samehand.cluster.ingestion import Ingestion
from samehand.cluster.jobs import Read, Survey
from samehand.index.store import Store
from samehand.ingest.fetching import Spool
from samehand.ingest.places import Place
from samehand.ingest.sources import list_scans
from scans import counts


def trap(path, width):
    Image.fromarray(np.zeros((9, width), np.uint8)).save(path)


def test_awkward_files_get_their_outcomes(tmp_path):
    awkward.write(scans.page(0), tmp_path / "scans")
    sizes = {group.name: len(list(group.iterdir())) for group in (tmp_path / "scans").iterdir()}
    archive = samehand.open(tmp_path / "archive")
    report = archive.ingest(tmp_path / "scans")
    expected = sizes["same"] + 2, sizes["blank"] + 1, sizes["broken"]
    assert (report.indexed, report.skipped, report.failed) == counts(archive) == expected
    problems = {(Path(p.source).name, p.page): p for p in archive.problems()}
    assert "blank" in problems["three.tif", 2].reason
    assert "truncated" in problems["half-copied.jpg", 1].reason
    assert "empty" in problems["empty.tif", 1].reason
    assert "pixels" in problems["1600-megapixels.png", 1].reason


def test_a_second_run_starts_no_job_and_writes_nothing(tmp_path, monkeypatch):
    scans.save_hands(tmp_path / "scans", [0], 2)
    (tmp_path / "scans" / "empty.png").touch()
    archive = samehand.open(tmp_path / "archive")
    archive.ingest(tmp_path / "scans")
    files = set(Path(archive.location).rglob("*"))
    monkeypatch.delattr("samehand.cluster.child.Child.submit")
    report = archive.ingest(tmp_path / "scans")
    assert (report.indexed, report.already_indexed, report.failed) == (0, 2, 1)
    assert set(Path(archive.location).rglob("*")) == files


def test_the_same_bytes_are_one_page_and_are_decoded_once(archive, shelf, tmp_path):
    new = scans.save(tmp_path / "scans" / "new.png", 20)
    shutil.copy(new, tmp_path / "scans" / "twin.png")
    shutil.copy(shelf / "scans" / "0-0.png", tmp_path / "scans")
    report = archive.ingest(tmp_path / "scans")
    assert (report.indexed, report.already_indexed, counts(archive)) == (1, 2, (25, 0, 0))
    ink = Store(archive.location).ink
    ink.refresh()
    assert sum(len(shard.read()) for shard in ink.shards()) == 25


def test_a_mended_file_takes_the_place_of_its_failure(archive, tmp_path):
    (scan := tmp_path / "20-0.png").write_bytes(b"half")
    assert archive.ingest(scan).failed == 1
    assert archive.ingest(scans.save(scan, 20)).failed == 0
    assert counts(archive) == (25, 0, 0)


def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(tmp_path):
    scan = scans.save(tmp_path / "page.png", 0)
    ((leaf, _),) = Survey(tuple(list_scans([scan]).files), Spool(tmp_path))()
    scans.save(scan, 1)
    batch = Read((leaf,), Spool(tmp_path), Place.of(tmp_path / "archive"), None)()
    assert [outcome.passing for outcome in batch.outcomes.values()] == [True]
    assert batch.ink is None


def test_a_link_to_an_unmounted_share_is_tried_again(archive, tmp_path):
    (tmp_path / "link.png").symlink_to(tmp_path / "share" / "page.png")
    (failure,) = archive.ingest(tmp_path / "link.png").failures
    assert os.strerror(2) in failure.reason
    scans.save(tmp_path / "share" / "page.png", 20)
    assert archive.ingest(tmp_path / "link.png").indexed == 1
    assert counts(archive) == (25, 0, 0)


@pytest.mark.parametrize("pages", [7, 20], ids=["in a child", "on Ray"])
def test_a_page_that_crashes_its_decoder_costs_no_other(tmp_path, faulty_decoder, pages):
    scans.save_hands(tmp_path / "scans", range(pages), 1)
    trap(tmp_path / "scans" / "1-crash.png", 13)
    done = scans.run("ingest", tmp_path / "archive", tmp_path / "scans")
    assert done.returncode == 1 and "1-crash.png, page 1: the decoder crashed" in done.stderr
    assert counts(samehand.open(tmp_path / "archive")) == (pages, 0, 1)


def test_a_page_that_hangs_its_decoder_is_set_aside(archive, tmp_path, faulty_decoder):
    scans.save(tmp_path / "scans" / "20-0.png", 20)
    trap(tmp_path / "scans" / "hang.png", 14)
    with closing(Crew()) as crew:
        ingestion = Ingestion(Store(archive.location), crew, Spool(tmp_path), page_seconds=6)
        ingestion.take(list_scans([tmp_path / "scans"]).files, may_refit=False)
    assert counts(archive) == (25, 0, 1)
    assert "hung" in archive.problems()[0].reason


def test_progress_counts_the_pages_within_files(archive, tmp_path):
    pages = [scans.page(20, number) for number in range(3)]
    (tmp_path / "book.tif").write_bytes(awkward.encode_pages(pages, "TIFF"))
    told = []
    archive.ingest(tmp_path / "book.tif", progress=lambda *progress: told.append(progress))
    assert told == [(0, 1), (1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_a_long_file_is_shared_out_in_small_jobs(archive, tmp_path, monkeypatch, kind):
    book = tmp_path / f"book.{kind.lower()}"
    book.write_bytes(awkward.encode_pages([np.full((64, 64), 255, np.uint8)] * 500, kind))
    submit, sizes = Actors.submit, []

    def counted(actors, job):
        sizes.append(len(job.leaves))
        submit(actors, job)

    monkeypatch.setattr(Actors, "submit", counted)
    assert archive.ingest(book, workers=2, refit=False).skipped == sum(sizes) == 500
    assert max(sizes) <= 32


def test_a_child_serves_the_next_call_unless_it_is_busy_or_the_settings_differ(monkeypatch):
    def worker():
        with closing(Crew()) as crew:
            return next(crew.map([os.getpid]))

    assert (first := worker()) == worker()
    monkeypatch.setenv("AWS_REGION", "elsewhere")
    assert (second := worker()) != first
    with closing(Crew()) as interrupted:
        interrupted.workers.submit(os.getpid)
    assert worker() != second
