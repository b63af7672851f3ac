"""The thresholds of docs/hands.md, each derived by its rule from the three tuning sets alone.

    python benchmarks/limits.py DATA [--keep FOLDER]

DATA is as for hands.py. Each limit is put to use as soon as it is found, since later ones depend on
it, and is printed beside the value in the source.
"""

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from hands import Bench, half_enrolled
from PIL import Image

from samehand.query import changing, comparing, foreign, identifying, likeness, scripts, sorting
from samehand.query.search import one_thread
from samehand.query.specimens import one_specimen

TUNING = ["icdar2013-train", "ruled", "medieval"]
MODULES = [changing, comparing, foreign, identifying, likeness, scripts, sorting]


def use(name, value):
    for module in MODULES:
        if hasattr(module, name):
            setattr(module, name, value)


class Pages:
    """Those of an archive that have enough ink, writer by writer."""

    def __init__(self, bench, name, files):
        archive = bench.archive(name, files)
        self.gallery = archive._examiner().gallery
        pages = [page for page in archive.pages() if not page.too_little_ink]
        pages.sort(key=lambda page: (bench.writers[page.source], bench.original[page.source]))
        self.rows = np.array([self.gallery.directory.find(page.id)[0] for page in pages])
        _, self.writers = np.unique([bench.writers[it.source] for it in pages], return_inverse=True)


def pairs_in(numbers):
    return np.triu(numbers[:, None] == numbers, 1)


def best(grids, score):
    """From the middle of each grid, one limit after another is moved, in two rounds.

    It goes to the middle one of the values that score within 0.002 of the best.
    """
    found = {name: values[len(values) // 2] for name, values in grids.items()}
    for name, values in 2 * [*grids.items()]:
        for other, value in found.items():
            use(other, value)
        scores = np.array([use(name, value) or score() for value in values])
        good = values[scores >= scores.max() - 0.002]
        found[name] = good[len(good) // 2]
    return found.items()


def of_pairs(bench, sets):
    medians, strangers, odds, foreignness, unusual = [], [], [], [], []
    for pages in sets:
        company, same = pages.gallery.company(pages.rows), pairs_in(pages.writers)
        distances = company.pdf_distances(every := np.arange(len(company)), every)
        medians.append(np.median(distances[same]))
        strangers += distances[np.triu(~same, 1)].tolist()
        odds += (distances * company.cosines)[same].tolist()
        foreignness += company.foreignness.tolist()
        unusual += (distances * (company.foreignness + company.foreignness[:, None]) / 2)[
            same
        ].tolist()
    yield "ONE_HAND_PDFS", max(medians), "one writer's median, in the set where that is highest"
    yield "TWO_HANDS_PDFS", np.quantile(strangers, 0.01), "1% of strangers' pairs are nearer"
    yield "AT_ODDS", np.quantile(odds, 0.98), "2% of one writer's pairs are beyond it"
    yield "UNUSUAL", np.quantile(unusual, 0.9), "10% of one writer's pairs are beyond it"
    yield "FOREIGN", np.quantile(foreignness, 0.95), "5% of an archive's own pages are beyond it"
    gallery, writers = sets[0].gallery, bench.by_writer(bench.files("medieval")).values()
    guests = [gallery.guest(one_specimen(own[0], None)) for own in writers]
    cosines = gallery.company(sets[0].rows[:1], guests).cosines[np.triu_indices(len(guests), 1)]
    yield "SCRIPT_COSINE", np.median(cosines), "the median of medieval strangers, in icdar's model"


def purity(boxes):
    """F0.5 of pairs: a wrong link is a wrong answer, where a missing one is only a doubt."""
    pairs = [(pairs_in(sorting.hands_in(box)), pairs_in(writers)) for box, writers in boxes]
    right, given, wanted = np.sum([[(a & b).sum(), a.sum(), b.sum()] for a, b in pairs], 0)
    return 1.25 * right / (given + 0.25 * wanted)


def of_groups(bench, sets):
    use("_ALLOWANCE_FOR_SHARE", 0)
    boxes = []
    for pages in sets:
        place = np.arange(len(pages.rows)) - pages.writers.searchsorted(pages.writers)
        for some in (place < most for most in (1, 1 + pages.writers % 4, 4)):
            boxes.append((pages.gallery.company(pages.rows[some]), pages.writers[some]))

    least = {"_TWO_HANDS": 1.6, "_PAGE_AND_HAND": 2.5, "TWO_PAGES": 4}
    for found in best(
        {name: it + 0.3 * np.arange(9) for name, it in least.items()}, partial(purity, boxes)
    ):
        yield *found, "the best F0.5, with one page, one to four, and all pages of each writer"
    boxes = []
    for name, count in product(TUNING, (3, 6, 10)):
        writers = list(bench.by_writer(bench.files(name)).values())[count : 2 * count]
        files = [file for n, own in enumerate(writers) for file in own[: 4 - n % 4]]
        pages = Pages(bench, f"{name}-{count}-writers", files)
        boxes.append((pages.gallery.company(pages.rows), pages.writers))
    for found in best({"_ALLOWANCE_FOR_SHARE": np.arange(0, 15, 2)}, partial(purity, boxes)):
        yield *found, "the best F0.5 in archives of 3, 6 and 10 writers"


def of_changes(bench, sets):
    """The best F1 lies lower, but only where strangers' PDFs are as far apart as in these sets."""
    strangers = []
    for pages in sets:
        scores = pages.gallery.company(pages.rows).likeness(np.arange(len(pages.rows)))
        strangers += scores[np.triu(~pairs_in(pages.writers), 1)].tolist()
    yield "THRESHOLD", np.quantile(strangers, 0.98), "2% of strangers' pairs reach it"


def of_names(bench, sets):
    def lead(found):
        return found.candidates[0].score - found.candidates[1].score

    excesses, shifts, copy = [], [], bench.scratch / "rescan.jpg"
    for name in TUNING:
        for archive, enrolled, asked in half_enrolled(bench, name):
            for file in (it for it in bench.files(name) if bench.writers[it] not in enrolled):
                if (found := archive.identify(file)).outcome != "too little ink":
                    excesses.append(found.candidates[0].score - found.threshold)
            for file in [it for it in asked if bench.writers[it] in enrolled][:8]:
                page = Image.open(file).convert("L")
                page.resize((page.width * 9 // 10, page.height * 9 // 10)).save(copy, quality=80)
                shifts.append(abs(lead(archive.identify(file)) - lead(archive.identify(copy))))
    threshold = identifying._AMONG_ONE + np.quantile(excesses, 0.98)
    yield "_AMONG_ONE", threshold, f"2% of {len(excesses)} strangers' pages are named"
    yield "_MARGIN", np.median(shifts), "the median by which another scan moves the lead"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--keep", type=Path, help="build here, or use what was built here")
    parser.add_argument("--workers", type=int)
    parser.set_defaults(sets=TUNING, pairs=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        (folder := (options.keep or Path(scratch)).absolute()).mkdir(exist_ok=True)
        bench = Bench(options, folder)
        sets = [Pages(bench, name, bench.files(name)) for name in TUNING]
        source = {name: value for module in MODULES for name, value in vars(module).items()}
        for part in (of_pairs, of_groups, of_changes, of_names):
            for name, value, rule in part(bench, sets):
                use(name, value := float(f"{value:.3g}" if value > 1 else f"{value:.2g}"))
                print(f"{name:20} {value:<6} (source: {source[name]})  {rule}", flush=True)


if __name__ == "__main__":
    main()
