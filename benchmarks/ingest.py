"""Processor time for each stage of a page, on one core, warm.

    python benchmarks/ingest.py FOLDER [--baseline SCRIPT] [--command PAGES] [--json]

SCRIPT is given FOLDER and prints JSON with `cpu_ms_per_page`. It runs between the rounds, so that
both meet the same noise. Each figure is the least of the rounds. The floor is OpenCV's decoding of
the whole file to grey.

`--command` also times `samehand ingest` with two workers, on so many copies of the files, which
bytes after their ends make distinct.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import cv2

import samehand
from samehand.cluster.jobs import Read, Survey
from samehand.cluster.workers import WORKER_ENVIRONMENT
from samehand.index.records import ink_rows, pdf_rows
from samehand.index.refit import model_in_service
from samehand.index.store import Store
from samehand.ingest.decode import open_scan
from samehand.ingest.fetching import Spool
from samehand.ingest.ink import find_ink
from samehand.ingest.pages import Features, Page, digest_of
from samehand.ingest.places import Place
from samehand.ingest.sources import list_scans

TO_ROW = ["hash", "decode", "ink", "seven PDFs", "rows"]


def one_round(files, archive, model):
    spent = Counter()

    @contextmanager
    def timed(stage):
        start = time.process_time()
        yield
        spent[stage] += time.process_time() - start

    pages = 0
    for file in files:
        with Path(file.path).open("rb") as content:
            with timed("hash"):
                digest_of(content)
            with open_scan(content) as scan:
                for number in range(1, scan.page_count + 1):
                    pages += 1
                    with timed("decode"):
                        grey = scan.halved_or_whole(number)
                    with timed("ink"):
                        ink = find_ink(grey)
                    if ink:
                        with timed("seven PDFs"):
                            page = Page(ink, Features.of(ink.contours), grey.shape)
                        with timed("rows"):
                            ink_rows({"": page}), pdf_rows({"": page.features})
                        with timed("vector"):
                            model.load().encode(ink.contours)
    for file in files:
        with timed("floor"):
            cv2.imread(file.path, cv2.IMREAD_GRAYSCALE)
    for start in range(0, len(files), 32):
        with timed("whole"):
            spool = Spool(Path(archive))
            leaves = Survey(tuple(files[start : start + 32]), spool)()
            Read(tuple(leaf for leaf, _ in leaves), spool, Place.of(archive), model)()
    return {stage: 1000 * seconds / pages for stage, seconds in spent.items()}


def whole_command(files, pages, ms_per_page):
    with tempfile.TemporaryDirectory() as scratch:
        (scans := Path(scratch, "scans")).mkdir()
        for number in range(pages):
            file = Path(files[number % len(files)].path)
            (scans / f"{number}{file.suffix}").write_bytes(file.read_bytes() + b"%d" % number)
        os.sync()
        command = [sys.executable, "-m", "samehand", "ingest", Path(scratch, "archive"), scans]
        start = time.monotonic()
        subprocess.run([*command, "--workers", "2"], check=True, stdout=subprocess.DEVNULL)
        seconds, predicted = time.monotonic() - start, pages * ms_per_page / 2000
    return {"command_s": round(seconds, 1), "command_over_predicted": round(seconds / predicted, 2)}


def main():
    if not WORKER_ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | WORKER_ENVIRONMENT)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--command", type=int, metavar="PAGES")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    files, rounds = list_scans([options.folder]).files, []
    with tempfile.TemporaryDirectory() as scratch:
        archive = samehand.open(scratch)
        archive.ingest(file.path for file in files[:8])
        model = model_in_service(Store(archive.location))
        one_round(files[:2], archive.location, model)
        for _ in range(options.rounds):
            rounds.append(one_round(files, archive.location, model))
            if options.baseline:
                said = subprocess.check_output([sys.executable, options.baseline, options.folder])
                rounds[-1]["baseline"] = json.loads(said)["cpu_ms_per_page"]
    least = {stage: round(min(times[stage] for times in rounds), 2) for stage in rounds[0]}
    figures = {
        "cpu_ms_per_page": least.pop("whole"),
        "pdfs_from_file_to_row_ms": round(sum(least[stage] for stage in TO_ROW), 2),
        "floor_ms": least.pop("floor"),
        "baseline_ms": least.pop("baseline", None),
    }
    if options.command:
        figures |= whole_command(files, options.command, figures["cpu_ms_per_page"])
    if options.json:
        print(json.dumps(figures | {"stages_ms": least}))
    else:
        for name, value in (least | figures).items():
            print(f"{name:26}{value}")


if __name__ == "__main__":
    main()
