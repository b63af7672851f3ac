import logging
import os
import shutil
import signal
import subprocess
import threading
from contextlib import closing

import pytest

import samehand
import scans
from samehand.ingest import watching
from scans import counts, wait_until


@pytest.fixture
def share(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share"


@pytest.fixture
def watch(archive):
    """Starts a watch, which gives up in the end so that a test cannot hang."""
    timer = threading.Timer(120, (stop := threading.Event()).set)
    timer.start()
    yield lambda *sources, **options: closing(archive.watch(*sources, stop=stop, **options))
    timer.cancel()


def test_the_command_takes_what_is_there_and_what_arrives_and_refits(share, tmp_path):
    scans.save(share / "0-0.png", 0)
    archive = samehand.open(tmp_path / "archive")
    with subprocess.Popen(
        [*scans.COMMAND, "ingest", archive.location, share, "--watch"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as command:
        try:
            assert "Indexed 1 new page" in command.stdout.readline()
            first = archive.status().model
            scans.save_hands(tmp_path / "box" / "inner", [1, 2], 2)
            (tmp_path / "box").rename(share / "box")
            wait_until(lambda: counts(archive) == (5, 0, 0) and archive.status().model != first)
        finally:
            command.send_signal(signal.SIGTERM)
        assert "Traceback" not in command.stdout.read()
    assert command.returncode == 0
    assert scans.hand_of(archive.search(share / "box/inner/2-0.png")[1]) == 2


def test_a_copy_that_stalls_is_no_failure(archive, share, tmp_path, watch):
    content = scans.save(tmp_path / "whole.png", 20).read_bytes()
    with watch(share) as reports, (share / "20-0.png").open("wb", buffering=0) as copy:
        copy.write(content[: len(content) // 2])
        assert next(reports) == samehand.Ingested()
        assert counts(archive) == (24, 0, 0)
        copy.write(content[len(content) // 2 :])
        assert next(reports).indexed == 1
    assert counts(archive) == (25, 0, 0)


def test_a_file_that_stays_broken_is_recorded(archive, share, watch, monkeypatch):
    monkeypatch.setattr(watching, "FIRST_RETRY_SECONDS", 0.1)
    (share / "broken.png").write_bytes(b"half")
    with watch(share) as reports:
        assert [next(reports).failed for _ in range(2)] == [0, 1]
    assert counts(archive) == (24, 0, 1)


def test_a_share_that_keeps_no_folder_times_is_followed(archive, share, watch):
    scans.save(share / "a.png", 20)
    os.utime(share, (0, 0))
    with watch(share) as reports:
        next(reports)
        for name, hand in (("a.png", 21), ("b.png", 22)):
            scans.save(share / name, hand)
            os.utime(share, (0, 0))
            assert next(reports).indexed == 1
    assert counts(archive) == (26, 0, 0)


def test_a_share_that_goes_and_comes_back_loses_nothing(archive, share, tmp_path, watch, caplog):
    class Remount(logging.Handler):
        def emit(self, record):
            (tmp_path / "away").rename(share)

    scans.save(share / "20-0.png", 20)
    with watch(share) as reports:
        next(reports)
        scans.save(share.rename(tmp_path / "away") / "20-1.png", 20, 1)
        logging.getLogger("samehand").addHandler(remount := Remount())
        try:
            assert next(reports).indexed == 1
        finally:
            logging.getLogger("samehand").removeHandler(remount)
    assert "cannot be watched for now" in caplog.text and counts(archive) == (26, 0, 0)


def test_metadata_meets_pages_whichever_comes_first(archive, share, tmp_path, watch):
    (sheet := tmp_path / "m.csv").write_text("path,writer\nshare/20-0.png,Anna\n")
    with watch(share, metadata=sheet) as reports:
        assert len(next(reports).unattached) == 1
        shutil.move(scans.save(tmp_path / "20-0.png", 20), share)
        assert next(reports).with_metadata == 1
        sheet.write_text("path,writer\nshare/20-0.png,Bea\n")
        assert next(reports).with_metadata == 1
    assert archive.search(share / "20-0.png")[0].metadata == {"writer": "Bea"}


def test_a_page_that_is_put_back_is_read_again(archive, share, watch):
    archive.ingest(scan := scans.save(share / "20-0.png", 20))
    archive.remove(scan)
    with watch(share) as reports:
        assert next(reports).removed == 1
        samehand.open(archive.location).remove(scan, undo=True)
        assert next(reports).indexed == 1
