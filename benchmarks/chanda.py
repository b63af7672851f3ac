"""The figures in docs/chanda.md: naming the writer by a vote of allographs.

    python benchmarks/chanda.py [--bangla FOLDER] [--arabic FOLDER] [--tuning FOLDER] [--json]

Each folder has its pages and a labels.csv of path and writer. The tuning set is ICDAR 2013's
training set, on which the settings were chosen. Only the enrolled pages are ingested.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from halves import cut_set, labels_of
from PIL import Image
from threadpoolctl import threadpool_limits

import samehand
from samehand.allograph_figures import save_votes
from samehand.index.cache import Cache
from samehand.index.directory import Directory
from samehand.index.store import Store
from samehand.ingest.ink import find_ink
from samehand.query.known_hands import classifier_for
from samehand.query.svm import Settings

SETTINGS = {
    "default": Settings(),
    "the paper's": Settings(gamma=0.05, penalty=1, evening=0, reach=0),
}


def bangla(folder, scratch):
    halves = cut_set(folder, scratch / "halves")
    return halves["top"], halves["bottom"]


def arabic(folder, scratch):
    pages = labels_of(folder)
    enrolled = {page: writer for page, writer in pages.items() if page.name.startswith("train_")}
    known = set(enrolled.values())
    return enrolled, {p: w for p, w in pages.items() if p not in enrolled and w in known}


def tuning(folder, scratch):
    """One English and one Greek page are enrolled, and the two others tested."""
    pages = labels_of(folder)
    enrolled = {page: writer for page, writer in pages.items() if page.stem[-1] in "13"}
    return enrolled, {page: writer for page, writer in pages.items() if page not in enrolled}


SETS = {split.__name__: split for split in (bangla, arabic, tuning)}


def enrol(pages, location):
    archive = samehand.open(location)
    archive.ingest(list(pages), workers=1, refit=False)
    store = Store(location)
    directory = Directory.current(store, Cache(store.folder))
    entries = directory.entries(range(directory.filed.rows))
    return store, directory, {row: pages[Path(it["source"])] for row, it in entries.items()}


def percent(flags):
    return round(100 * float(np.mean(flags)), 1)


def score(enrolment, tested, settings, figures):
    start = time.process_time()
    classifier = classifier_for(*enrolment, settings=settings)
    trained = time.process_time()
    polls = [(classifier.poll([ink.contours] if ink else []), writer) for ink, writer in tested]
    polled = time.process_time()
    right = [it for poll, writer in polls for it in poll.ballots if it.writer == writer]
    wrong = [it for poll, writer in polls for it in poll.ballots if it.writer != writer]
    if figures:
        names = {name: name for name in classifier.names()}
        save_votes(right, wrong, names, "All tested pages", classifier, enrolment[0], figures)

    def within(top, measure):
        """A writer who ties with the first that is left out is left out too."""
        scores = [({it.writer: measure(it) for it in p.candidates}, w) for p, w in polls]
        return percent(
            [w in of and sum(it >= of[w] for it in of.values()) <= top for of, w in scores]
        )

    misses = [(writer, poll) for poll, writer in polls if poll.writer != writer]
    return {
        "writers": len(classifier.names()),
        "enrolled allographs": len(classifier.rows),
        "tested pages": len(polls),
        "named rightly": percent([poll.writer == writer for poll, writer in polls]),
        **{f"top-{top}": within(top, lambda it: it.support) for top in (1, 2, 3)},
        **{f"top-{top} by votes": within(top, lambda it: it.votes) for top in (1, 2, 3)},
        "ties": sum(poll.writer is None for poll, _ in polls),
        "right votes %": percent([1] * len(right) + [0] * len(wrong)),
        "mean confidence %": percent([it.confidence for it in right + wrong]),
        "wrong votes at 0.3 or less %": percent([it.confidence <= 0.3 for it in wrong]),
        "wrong votes at 0.6 or more %": percent([it.confidence >= 0.6 for it in wrong]),
        "training s": round(trained - start, 1),
        "vote on a page s": round((polled - trained) / len(polls), 2),
        "misses": [
            [writer, [(it.writer, it.votes, round(it.support, 3)) for it in poll.candidates[:4]]]
            for writer, poll in misses
        ],
    }


def measure(name, folder, figures, paper):
    with tempfile.TemporaryDirectory() as scratch:
        enrolled, tested = SETS[name](folder.resolve(), Path(scratch).resolve())
        enrolment = enrol(enrolled, Path(scratch, "archive"))
        inks = [(find_ink(np.asarray(Image.open(p).convert("L"))), w) for p, w in tested.items()]
        for kind, settings in list(SETTINGS.items())[: 1 + paper]:
            picture = figures / f"{name}.png" if figures and kind == "default" else None
            yield f"{name}, {kind}", score(enrolment, inks, settings, picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in SETS:
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER")
    parser.add_argument("--figures", type=Path, metavar="FOLDER", help="draw Figures 5 to 7 there")
    parser.add_argument("--paper", action="store_true", help="with the paper's settings too")
    parser.add_argument("--json", action="store_true", help="with the votes on each missed page")
    options = vars(parser.parse_args())
    if not (given := [name for name in SETS if options[name]]):
        parser.error("name at least one set")
    with threadpool_limits(1):
        results = dict(
            r for n in given for r in measure(n, options[n], options["figures"], options["paper"])
        )
    if options["json"]:
        print(json.dumps(results, indent=2))
        return
    print(" " * 30, *(f"{name:>20}" for name in results))
    for figure in list(next(iter(results.values())))[:-1]:
        print(f"{figure:30}", *(f"{result[figure]:>20}" for result in results.values()))


if __name__ == "__main__":
    main()
