"""Every accuracy figure in docs/accuracy.md, with default settings, through the public API.

    python benchmarks/accuracy.py DATA [--rescanned SET] [--copies FOLDER PAGE] [--only PART ...]

DATA holds a folder for each set, with a labels.csv of path and writer. Every file is copied under
a random name first, so neither names nor order can help.
"""

import argparse
import csv
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import find_peaks

import samehand
from samehand.index.forms import CELL_WEIGHTS
from samehand.ingest.ink import find_ink
from samehand.query.stored import StoredPages

SETS = ["icdar2013-test", "icdar2013-train", "arabic", "wills", "ruled", "medieval"]
PARTS = ["sets", "agreement", "small", "arrivals", "batches", "lines", "copies", "rescans"]
RESCANNED = "icdar2013-test, rescanned"
RANDOM = np.random.default_rng(0)


class Bench:
    def __init__(self, scratch, folders):
        self.scratch, self.folders = scratch, folders
        self.writers, self.original = {}, {}
        self._files, self._archives = {}, {}

    def files(self, name):
        if name not in self._files:
            with (self.folders[name] / "labels.csv").open(encoding="utf-8") as labels:
                rows = list(csv.DictReader(labels))
            (self.scratch / name).mkdir()
            numbers = np.random.default_rng(0).permutation(len(rows))
            for row, number in zip(rows, numbers, strict=True):
                scan = self.folders[name] / row["path"]
                copy = str(shutil.copy(scan, self.scratch / name / f"{number:05}{scan.suffix}"))
                self.writers[copy], self.original[copy] = (name, row["writer"]), scan
            self._files[name] = sorted(map(str, (self.scratch / name).iterdir()))
        return self._files[name]

    def archive(self, name):
        if name not in self._archives:
            self._archives[name] = samehand.open(self.scratch / f"{name}.hands")
            self._archives[name].ingest(self.files(name))
        return self._archives[name]

    @contextmanager
    def new_archive(self, like=None):
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            if like:
                shutil.copytree(self.archive(like).location, folder, dirs_exist_ok=True)
            yield samehand.open(folder)

    def score(self, archive, queries, **options):
        """Top-1 and mAP, leaving one out. A page that is missing from either side is a miss."""
        hit_lists = archive.neighbours(top=100, **options)
        found = {hits.query[0].source: [hit.source for hit in hits] for hits in hit_lists}
        pages = Counter(self.writers[query] for query in queries)
        scores = [
            self.score_one(query, found.get(query, []), pages[self.writers[query]] - 1)
            for query in queries
            if pages[self.writers[query]] > 1
        ]
        return 100 * np.mean(scores, axis=0)

    def score_one(self, query, hits, relevant):
        ranks = [r for r, hit in enumerate(hits, 1) if self.writers[hit] == self.writers[query]]
        return ranks[:1] == [1], sum(n / rank for n, rank in enumerate(ranks, 1)) / relevant


def table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (
            " / ".join(f"{n:.1f}" for n in cell) if isinstance(cell, np.ndarray) else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def sets(bench, _):
    settings = [{}, {"rerank": False}, {"metric": "chi2"}]
    rows = (
        [name, *(bench.score(bench.archive(name), bench.files(name), **s) for s in settings)]
        for name in bench.folders
    )
    table("Top-1 / mAP", ["Set", "`fitted`", "without re-ranking", "`chi2`"], rows)


def agreement(bench, _):
    with bench.new_archive() as archive:
        archive.ingest([file for name in bench.folders for file in bench.files(name)])
        found = {h.query[0].id: h for h in archive.neighbours(top=10, metric="chi2")}
        ids, agreed = np.array(list(found)), 0
        pdfs = StoredPages(archive.location).pdfs(list(found))
    for row, pdf in enumerate(pdfs):
        distances = ((pdfs - pdf) ** 2 / (pdfs + pdf + 1e-20)) @ CELL_WEIGHTS
        distances[row] = np.inf
        agreed += set(ids[distances.argsort()[:10]]) == {hit.id for hit in found[ids[row]]}
    row = [f"{len(ids):,}", f"{100 * agreed / len(ids):.2f}%"]
    table("`chi2` against brute force", ["Pages", "The same top 10"], [row])


def small(bench, options):
    """Writers are drawn at random, with up to three pages each, until there are enough pages."""

    def draw(name, size):
        files = bench.files(name)
        while True:
            writers = sorted({bench.writers[file] for file in files})
            chosen = [
                str(file)
                for n in RANDOM.permutation(len(writers))
                for file in RANDOM.permutation(
                    [f for f in files if bench.writers[f] == writers[n]]
                )[:3]
            ][:size]
            if 1 < len({bench.writers[file] for file in chosen}) < len(chosen):
                return chosen

    def both(files):
        with bench.new_archive() as archive:
            archive.ingest(files)
            return [bench.score(archive, files, metric=metric) for metric in ("fitted", "chi2")]

    def row(size):
        names = ["icdar2013-test", "arabic", "wills", "ruled"]
        # Five pages have so few queries that one miss decides a draw.
        draws = options.draws * (6 if size == 5 else 1)
        scores = [both(draw(name, size)) for name in names for _ in range(draws)]
        return [size, len(scores), *np.mean(scores, axis=0)]

    def lopsided():
        files = bench.files("arabic")
        ((most, _),) = Counter(map(bench.writers.get, files)).most_common(1)
        own, others = ([f for f in files if (bench.writers[f] == most) == x] for x in (True, False))
        return [*RANDOM.permutation(own)[:12].tolist(), *RANDOM.permutation(others)[:4].tolist()]

    rows = [*map(row, (5, 30, 100))]
    scores = [both(lopsided()) for _ in range(options.draws)]
    rows.append(["16, of which 12 in one hand", len(scores), *np.mean(scores, axis=0)])
    table("Small archives", ["Pages", "Draws", "`fitted`", "`chi2`"], rows)


def arrivals(bench, _):
    files = bench.files("arabic")
    with bench.new_archive(like="icdar2013-test") as archive:
        first, rows = archive.status().model, []
        for refit in (False, True):
            archive.ingest(files, refit=refit)
            model = "fitted on ICDAR alone" if archive.status().model == first else "refitted"
            rows.append([model, *(bench.score(archive, files, rerank=r) for r in (True, False))])
    table("`arabic` added to icdar2013-test", ["Model", "`fitted`", "without re-ranking"], rows)


def batches(bench, _):
    def row(name):
        files = bench.files(name)
        with bench.new_archive() as archive:
            for batch in np.array_split(files, 20):
                archive.ingest(batch.tolist())
            return [name, bench.score(bench.archive(name), files), bench.score(archive, files)]

    table("Batches", ["Set", "One batch", "20 batches"], map(row, ["icdar2013-test", "arabic"]))


def first_lines(file, lines):
    """The top of a page, cut at the emptiest row after so many peaks of its row profile."""
    grey = cv2.imread(file, cv2.IMREAD_GRAYSCALE)
    profile = cv2.GaussianBlur((grey < 128).mean(1), (0, 0), 6).ravel()
    peaks, _ = find_peaks(profile, prominence=0.25 * profile.max())
    if len(peaks) <= lines:
        return None
    return grey[: peaks[lines - 1] + profile[peaks[lines - 1] : peaks[lines]].argmin()]


def lines(bench, _):
    """Queries are cut from one page of each writer, which the archive and its model then lack."""
    rows, by_ink, scrap = [], [], bench.scratch / "scrap.png"
    for name in ("icdar2013-test", "arabic"):
        files = bench.files(name)
        pages = Counter(bench.writers[file] for file in files)
        held_out = {bench.writers[file]: file for file in files if pages[bench.writers[file]] > 1}
        rows.append([name])
        with bench.new_archive(like=name) as archive:
            archive.remove(held_out.values())
            archive.refit()
            for count, share in ((2, 1), (1, 1), (1, 1 / 2), (1, 1 / 4)):
                scores = []
                for writer, file in held_out.items():
                    if (top := first_lines(file, count)) is None:
                        continue
                    part = np.ascontiguousarray(top[:, -int(share * top.shape[1]) :])
                    if not (ink := find_ink(part)):
                        scores.append((0, 0))
                        continue
                    cv2.imwrite(str(scrap), part)
                    hits = [hit.source for hit in archive.search(scrap, top=100)]
                    scores.append(bench.score_one(file, hits, pages[writer] - 1))
                    by_ink.append((len(ink.contours.points), *scores[-1]))
                rows[-1].append(100 * np.mean(scores, axis=0))
    table("Short queries", ["Set", "Two lines", "One line", "Half a line", "A quarter"], rows)
    by_ink, edges = np.array(by_ink), [0, 1000, 2000, 3000, 4000, 6000, 8000, 100_000]
    bands = [by_ink[np.digitize(by_ink[:, 0], edges) == n + 1] for n in range(len(edges) - 1)]
    rows = (
        [f"from {edge:,}", len(band), 100 * band[:, 1:].mean(0)]
        for edge, band in zip(edges, bands, strict=False)
        if len(band)
    )
    table("The same queries by ink", ["Contour points", "Queries", "Top-1 / mAP"], rows)


def copies(bench, options):
    if options.copies:
        folder, page = options.copies
        archive, files = bench.archive("icdar2013-test"), sorted(folder.iterdir())
        missed = [
            file.name
            for file in files
            if not bench.original[archive.search(file, top=1)[0].source].samefile(page)
        ]
        table("Copies of one page", ["Files", "Not found first"], [[len(files), missed or "none"]])


def rescans(bench, _):
    """The archive has each page twice. The hand is scored among the originals alone."""
    if RESCANNED in bench.folders:
        files, marked, scores = bench.files("icdar2013-test"), Counter(), []
        with bench.new_archive(like="icdar2013-test") as archive:
            archive.ingest(bench.files(RESCANNED))
            for file in files[:300]:
                _, *hits = archive.search(file, top=201)
                for hit in hits:
                    twin = bench.original[hit.source].stem == bench.original[file].stem
                    marked[twin] += hit.same_page
                originals = [h.source for h in hits if bench.writers[h.source][0] != RESCANNED]
                relevant = sum(bench.writers[other] == bench.writers[file] for other in files) - 1
                scores.append(bench.score_one(file, originals, relevant))
        row = [len(scores), marked[True], marked[False], 100 * np.mean(scores, axis=0)]
        header = ["Queries", "Their other scans marked", "Other pages marked", "Top-1 / mAP"]
        table("Each page twice", header, [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rescanned", type=Path, help="icdar2013-test from simulated scanners")
    parser.add_argument("--copies", type=Path, nargs=2, help="files that show one of its pages")
    parser.add_argument("--draws", type=int, default=3, help="small archives a set and size")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    folders = {name: options.data / name for name in SETS}
    if options.rescanned:
        folders[RESCANNED] = options.rescanned
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), folders)
        for part in options.only:
            globals()[part](bench, options)


if __name__ == "__main__":
    main()
