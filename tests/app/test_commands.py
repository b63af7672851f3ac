import csv
import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import scans
from samehand.cli import main
from samehand.ingest.sources import list_scans


@pytest.fixture
def say(capsys, monkeypatch):
    """Run a command in this process."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


def test_search_prints_json_and_nothing_else(shelf):
    done = scans.run("search", "archive", "scans/5-0.png", "--top", 3, "--json", cwd=shelf)
    hits = json.loads(done.stdout)["hits"]
    assert [(hit["rank"], hit["page"], hit["is_query"]) for hit in hits] == [
        (1, 1, True),
        (2, 1, False),
        (3, 1, False),
    ]
    assert {hit["source"] for hit in hits} == {str(shelf / f"scans/5-{n}.png") for n in range(3)}


def test_neighbours_writes_each_page_its_hits(archive, tmp_path, say):
    for top in (1, 2):
        assert (
            say("neighbours", archive.location, "--top", top, "--out", tmp_path / "n.csv")[0] == 0
        )
    header, *rows = csv.reader((tmp_path / "n.csv").read_text().splitlines())
    assert header[:4] == ["query", "rank", "match", "distance"]
    assert len(rows) == 48
    assert all(query != match and query[:-5] == match[:-5] for query, _, match, *_ in rows)


def test_exit_codes_and_the_list_of_problems(archive, tmp_path, say):
    scans.save(tmp_path / "box" / "good.png", 20)
    Image.new("L", (500, 500), 255).save(tmp_path / "box" / "blank.png")
    (tmp_path / "box" / "notes.txt").touch()
    code, out, _ = say("ingest", archive.location, tmp_path / "box")
    assert code == 0 and "1 new page; 1 skipped as blank; 0 failed; passed over 1" in out
    (tmp_path / "box" / "bad\x1b[2J.jpg").write_text("<html>")
    code, _, err = say("ingest", archive.location, tmp_path / "box")
    assert code == 1 and "bad\\x1b[2J.jpg, page 1: the file is not an image" in err
    status = json.loads(say("status", archive.location, "--json", "--list")[1])
    assert (status["indexed"], status["skipped"], status["failed"]) == (25, 1, 1)
    assert [problem["result"] for problem in status["problems"]] == ["failed", "skipped"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ingest new nowhere", "nowhere: there is no such file"),
        ("ingest . blank.png", "is not a samehand archive"),
        ("ingest blank.png/new blank.png", "blank.png"),
        ("status new", "there is no archive"),
        ("status newer", "format 99, which is newer"),
        ("ingest newer blank.png", "format 99, which is newer"),
        ("search archive nowhere.png", "nowhere.png: the file cannot be read"),
        ("search archive blank.png", "blank.png: the page is blank"),
        ("search archive newer/samehand.json", "is not an image"),
        ("neighbours archive --out nowhere/n.csv", "nowhere/n.csv"),
        ("inspect blank.png --out blank.png", "may be a scan"),
        ("neighbours archive --out blank.png", "is no table of neighbours"),
        ("neighbours archive --out archive/samehand.json", "is no table of neighbours"),
        ("ingest new.tif blank.png", "Name the archive first"),
        ("status s3://", "not an address"),
        ("status s3://a//b", "not an address"),
        ("status new\udce9", "not UTF-8"),
        ("search archive blank.png --top 2 nowhere.png", "nowhere.png"),
    ],
)
def test_a_command_that_cannot_run_says_why(archive, tmp_path, monkeypatch, say, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (500, 500), 255).save("blank.png")
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer" / "samehand.json").write_text('{"format": 99}')
    code, out, err = say(*arguments.split())
    assert (code, out) == (2, "") and cause in err
    assert not (tmp_path / "new").exists()


def test_inspect_writes_a_picture(shelf, tmp_path, monkeypatch, say):
    monkeypatch.chdir(tmp_path)
    assert [say("inspect", shelf / "scans" / "0-0.png")[0] for _ in range(2)] == [0, 0]
    assert list_scans([tmp_path]).files == []
    assert np.ptp(np.asarray(Image.open("0-0.inspect.png")), axis=2).max() > 100


def test_a_terminal_shows_a_progress_bar(tmp_path):
    scans.save_hands(tmp_path / "scans", [0], 2)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run([*scans.COMMAND, "ingest", "archive", "scans"], stderr=terminal, cwd=tmp_path)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    assert b"1/2 [" in shown and b"<00:" in shown


def test_the_demo_finds_its_hand():
    done = scans.run("demo")
    assert done.returncode == 0 and "synthetic" in done.stderr
    assert all("hand-3-" in line for line in done.stdout.splitlines()[-6:-3])
