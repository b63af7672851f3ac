"""The accuracy figures in docs/hands.md, with default settings, through the public API.

    python benchmarks/hands.py DATA [--only PART ...] [--keep FOLDER] [--json]

DATA holds a folder for each set, with a labels.csv of path and writer. Every file is copied under
a random name first, so neither names nor order can help.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from halves import cut_set, halves_of, labels_of
from PIL import Image

import samehand
from samehand.ingest.ink import find_ink

PARTS = ["identify", "strangers", "authors", "minority", "verify", "casework", "collections"]
PARTS += ["group", "boxes", "changes", "runs"]
SETS = ["icdar2013-test", "icdar2013-train", "arabic", "wills", "ruled", "medieval"]


class Bench:
    def __init__(self, options, scratch):
        self.data, self.scratch, self.sets = options.data, scratch, options.sets
        self.pairs, self.workers = options.pairs, options.workers
        self.writers, self.original = {}, {}

    def files(self, name):
        pages, folder = labels_of(self.data / name), self.scratch / name
        folder.mkdir(exist_ok=True)
        numbers = np.random.default_rng(0).permutation(len(pages))
        for (scan, writer), number in zip(pages.items(), numbers, strict=True):
            if not (copy := folder / f"{number:05}{scan.suffix}").exists():
                shutil.copy(scan, copy)
            self.writers[str(copy)], self.original[str(copy)] = f"{name} {writer}", scan.name
        return sorted(map(str, folder.iterdir()))

    def halves(self, name, writers):
        """Of the pages by so many writers."""
        (folder := self.scratch / f"{name}-halves").mkdir(exist_ok=True)
        for own in list(self.by_writer(self.files(name)).values())[:writers]:
            for file in own:
                halves = [folder / f"{Path(file).stem}-{side}.png" for side in "ab"]
                if not halves[1].exists():
                    for half, picture in zip(halves, halves_of(file), strict=True):
                        picture.save(half, compress_level=1)
                for half in map(str, halves):
                    self.writers[half] = self.writers[file]
                    self.original[half] = self.original[file] + half[-6:]
        return sorted(map(str, folder.iterdir()))

    def by_writer(self, files):
        found = defaultdict(list)
        for file in files:
            found[self.writers[file]].append(file)
        return dict(found)

    def archive(self, name, files, labelled=False):
        archive = samehand.open(self.scratch / f"{name}.hands")
        archive.ingest(files, workers=self.workers)
        if labelled:
            with (sheet := self.scratch / f"{name}.csv").open("w", newline="") as file:
                rows = [(path, self.writers[path]) for path in files]
                csv.writer(file).writerows([("path", "writer"), *rows])
            archive.label(sheet)
        return archive

    def chosen(self, *names):
        return [name for name in names if name in self.sets]


def percent(flags):
    return round(100 * float(np.mean(flags)), 1)


def named(bench, archive, queries):
    answers = [(archive.identify(query), bench.writers[query]) for query in queries]
    ranked = [([it.writer for it in found.candidates], writer) for found, writer in answers]
    return {
        "queries": len(queries),
        "top1": percent([names[0] == writer for names, writer in ranked]),
        "top3": percent([writer in names for names, writer in ranked]),
        "named_rightly": percent([found.writer == writer for found, writer in answers]),
        "named_wrongly": percent([found.writer not in (None, w) for found, w in answers]),
        "misses": [
            [writer, found.outcome, {it.writer: round(it.score, 1) for it in found.candidates}]
            for found, writer in answers
            if found.writer != writer
        ],
    }


def enrolment(bench, name):
    """The pages that are enrolled, and the rest. But for arabic, a writer's last is kept back."""
    files = bench.files(name)
    if name == "arabic":
        known = [file for file in files if bench.original[file].startswith("train_")]
    else:
        known = [file for own in bench.by_writer(files).values() for file in own[:-1] or own]
    return known, sorted(set(files) - set(known))


def identify(bench):
    """Every query's writer is enrolled."""
    for name in bench.chosen("bangla"):
        top, bottom = cut_set(bench.data / name, bench.scratch / "halves").values()
        bench.writers |= {str(file): writer for file, writer in (top | bottom).items()}
        archive = bench.archive("halves", [*map(str, top)], labelled=True)
        yield name, named(bench, archive, [*map(str, bottom)])
    for name in bench.chosen("arabic", "icdar2013-test"):
        known, rest = enrolment(bench, name)
        enrolled = bench.by_writer(known)
        queries = [file for file in rest if bench.writers[file] in enrolled]
        yield name, named(bench, bench.archive(f"{name}-enrolled", known, labelled=True), queries)


def half_enrolled(bench, name):
    """Archives that each have pages by half the writers. With each, those writers and the rest."""
    known, rest = enrolment(bench, name)
    writers = list(bench.by_writer(known))
    for half in (0, 1):
        enrolled = set(writers[half::2])
        files = [file for file in known if bench.writers[file] in enrolled]
        yield bench.archive(f"{name}-half-{half}", files, labelled=True), enrolled, rest


def strangers(bench):
    """Half the writers are enrolled, and the archive has no page of the others. Then they swap."""
    for name in bench.chosen("arabic", "icdar2013-test", "wills"):
        trials = []
        for archive, enrolled, rest in half_enrolled(bench, name):
            for query in rest:
                found, writer = archive.identify(query), bench.writers[query]
                trials.append((writer in enrolled, found.writer == writer, bool(found.writer)))
        known, right, given = map(np.array, zip(*trials, strict=True))
        yield (
            name,
            {
                "known": int(known.sum()),
                "strangers": int((~known).sum()),
                "known_named": percent(right[known]),
                "strangers_named": percent(given[~known]),
            },
        )


def authors(bench):
    """The archive holds one writer's pages and nothing else."""
    for name in bench.chosen("arabic"):
        *others, own = sorted(bench.by_writer(bench.files(name)).values(), key=len)
        archive = bench.archive("author", own[:12], labelled=True)
        asked = own[12:], [pages[0] for pages in others[-50:]]
        found = [[bool(archive.identify(file).writer) for file in some] for some in asked]
        yield name, {"own_named": percent(found[0]), "strangers_named": percent(found[1])}


def pairs_among(bench, files, most):
    """At most so many by one writer, and twice as many by two."""
    random = np.random.default_rng(0)
    same = [pair for own in bench.by_writer(files).values() for pair in combinations(own, 2)]
    drawn = {tuple(sorted(pair)) for pair in random.choice(files, (4 * most, 2)).tolist()}
    other = sorted(pair for pair in drawn if len({bench.writers[file] for file in pair}) == 2)
    return [
        random.permutation(pairs)[:n].tolist() for pairs, n in ((same, most), (other, 2 * most))
    ]


def weighed(same, other):
    """From comparisons. One that gives no ratio counts as a ratio of 1."""
    scores = [np.sort([it.likeness or 0 for it in some]) for some in (same, other)]
    ratios = [np.array([it.likelihood_ratio or 1 for it in some]) for some in (same, other)]
    cuts = np.concatenate(scores)
    missed = scores[0].searchsorted(cuts) / len(same)
    accepted = 1 - scores[1].searchsorted(cuts) / len(other)
    crossing = np.abs(missed - accepted).argmin()
    costs = np.log2(1 + 1 / ratios[0]).mean(), np.log2(1 + ratios[1]).mean()
    return {
        "pairs": [len(same), len(other)],
        "eer": round(50 * float(missed[crossing] + accepted[crossing]), 2),
        "cllr": round(float(np.mean(costs)), 3),
        "misleading_100_times": [percent(ratios[0] <= 0.01), percent(ratios[1] >= 100)],
        "no_ratio": sum(it.likelihood_ratio is None for it in (*same, *other)),
    }


def verify(bench):
    """Stored pages. Each comparison leaves its two writers out of the reference population."""
    for name in bench.chosen("arabic", "icdar2013-test", "icdar2013-train"):
        plain, copy = bench.archive(name, files := bench.files(name)), f"{name}-labelled"
        if not (bench.scratch / f"{copy}.hands").exists():
            shutil.copytree(plain.location, bench.scratch / f"{copy}.hands")
        archive = bench.archive(copy, files, labelled=True)
        ids = {page.source: page.id for page in archive.pages()}
        both = pairs_among(bench, files, bench.pairs)
        yield name, weighed(*([archive.compare(ids[a], ids[b]) for a, b in some] for some in both))


def first_line(bench, file):
    """The top of a page, with about 6,000 points of ink."""
    if not (
        out := bench.scratch / "lines" / Path(file).parent.name / f"{Path(file).stem}.png"
    ).exists():
        ink = find_ink(grey := np.asarray(Image.open(file).convert("L")))
        rows = np.sort(ink.contours.points @ ink.to_scan[1, :2] + ink.to_scan[1, 2])
        out.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(grey[: int(rows[:6000][-1])]).save(out)
    return out


def casework(bench):
    """Scans that are not in the archive, by writers whom it and its model never saw."""
    names = bench.chosen("arabic", "icdar2013-test", "icdar2013-train")
    halves = {name: list(bench.by_writer(bench.files(name)).values()) for name in names}
    for name, writers in halves.items():
        known, cases = ([file for own in writers[half::2] for file in own] for half in (0, 1))
        archive = bench.archive(f"{name}-reference", known, labelled=True)
        both = pairs_among(bench, cases, bench.pairs // 8)
        yield name, weighed(*([archive.compare(a, b) for a, b in some] for some in both))
        lines = ([archive.compare(first_line(bench, a), b) for a, b in some] for some in both)
        yield f"{name}, one line", weighed(*lines)
        for other in (n for n in names if (n == "arabic") != (name == "arabic")):
            _, pairs = pairs_among(bench, bench.files(other), 15)
            ratios = [archive.compare(a, b).likelihood_ratio for a, b in pairs]
            yield (
                f"two writers of {other}, against {name}",
                {
                    "refused": percent([ratio is None for ratio in ratios]),
                    "100_or_more": percent([(ratio or 1) >= 100 for ratio in ratios]),
                },
            )


def pair_counts(grouping, writer_of):
    """Pairs that are rightly together, that are together, and that should be."""

    def pairs(counts):
        return sum(n * (n - 1) // 2 for n in counts)

    hands = [[writer_of(page) for page in group.pages] for group in grouping.groups]
    everyone = Counter([*map(writer_of, grouping.alone), *(w for hand in hands for w in hand)])
    right = sum(pairs(Counter(hand).values()) for hand in hands)
    return np.array([right, pairs(map(len, hands)), pairs(everyone.values())])


def f1(counts):
    right, given, wanted = map(int, counts)
    scores = right / max(given, 1), right / max(wanted, 1), 2 * right / max(given + wanted, 1)
    return dict(zip(["precision", "recall", "f1"], np.round(scores, 3).tolist(), strict=True))


def group(bench):
    """The archives have no labels."""
    sets = {name: bench.files(name) for name in bench.chosen(*SETS)}
    if len(sets) > 1:
        sets["all in one"] = [f for name, own in sets.items() if "train" not in name for f in own]
    for name, files in sets.items():
        found = bench.archive(name, files).group(workers=bench.workers)
        yield name, f1(pair_counts(found, lambda page: bench.writers[page.source]))


def boxes(bench):
    """Small archives, each with its own model."""
    random = np.random.default_rng(0)

    def sorted_(name, files):
        return bench.archive(f"box-{name}", files).group(workers=1)

    def counts(found):
        return pair_counts(found, lambda page: bench.writers[page.source])

    sets = {
        n: list(bench.by_writer(bench.files(n)).values())
        for n in bench.chosen(*SETS)
        if "train" not in n
    }
    for size in (2, 5, 20):
        total = 0
        for name, writers in sets.items():
            several = [own for own in writers if 1 < len(own) < 5]
            files = [file for n in random.permutation(len(several))[:size] for file in several[n]]
            total += counts(sorted_(f"{name}-{size}", files))
        yield f"{size} writers", f1(total)
    found = [
        sorted_(f"{n}-single", [own[0] for own in writers[:30]]) for n, writers in sets.items()
    ]
    alone, grouped = (
        sum(len(it.alone) for it in found),
        sum(g.size for it in found for g in it.groups),
    )
    yield "one page a writer", {"left_alone": percent([True] * alone + [False] * grouped)}
    for writers in map(sets.get, bench.chosen("arabic")):
        *others, prolific = sorted(writers, key=len)
        for size in (0, 10):
            files = prolific + [file for own in others[::-1][:size] for file in own]
            yield (
                f"{len(prolific)} pages by one, and {size} writers",
                f1(counts(sorted_(f"prolific-{size}", files))),
            )


def changes(bench):
    """Each document is a folder with runs of one to four pages, from ten writers."""
    for name in bench.chosen(*SETS):
        random, documents = np.random.default_rng(0), {}
        writers = list(bench.by_writer(bench.files(name)).values())[:100]
        for start in range(0, len(writers), 10):
            runs = [own[: random.integers(1, 5)] for own in writers[start : start + 10]]
            documents |= document(bench, f"{name}-{start}", runs)
        yield from changes_found(bench, name, documents)


def runs(bench):
    """Each document has long runs by three writers: the halves of all their pages."""
    for name in bench.chosen("icdar2013-test", "arabic"):
        files = sorted(bench.halves(name, 18), key=bench.original.get)
        writers, documents = list(bench.by_writer(files).values()), {}
        for start in range(0, len(writers), 3):
            documents |= document(bench, f"{name}-long-{start}", writers[start : start + 3])
        yield from changes_found(bench, f"{name}-long", documents)
    for name in bench.chosen("arabic"):
        first, *_, last, uneven = sorted(bench.by_writer(bench.files(name)).values(), key=len)
        documents = document(bench, "uneven", [first, uneven, last])
        yield next(changes_found(bench, f"{len(uneven)} pages in several pens", documents))


def document(bench, name, runs):
    """Its folder, and where the hand changes."""
    (folder := bench.scratch / "documents" / name).mkdir(parents=True, exist_ok=True)
    for place, file in enumerate((file for run in runs for file in run), 1):
        shutil.copy(file, folder / f"{place}{Path(file).suffix}")
    return {folder: set((np.cumsum([len(run) for run in runs])[:-1] + 1).tolist())}


def changes_found(bench, name, documents):
    together = bench.archive(f"{name}-documents", list(documents))
    for alone in (False, True):
        total = np.zeros(3)
        for folder, wanted in list(documents.items())[: 4 if alone else None]:
            archive = bench.archive(folder.name, [folder]) if alone else together
            given = set(archive.changes(folder).changes)
            total += len(given & wanted), len(given), len(wanted)
        yield name + ", each document alone" * alone, {"changes": int(total[2]), **f1(total)}


def minority(bench):
    """A few writers of another script join icdar2013-train, a page each. One of them is known."""
    for name in bench.chosen("arabic"):
        writers = [own for own in bench.by_writer(bench.files(name)).values() if len(own) > 1]
        host = bench.archive("icdar2013-train", bench.files("icdar2013-train")).location
        for size in (2, 5, 10):
            shutil.rmtree(copy := bench.scratch / "minority.hands", ignore_errors=True)
            archive = samehand.open(shutil.copytree(host, copy))
            few, strangers = writers[size : 2 * size], [own[0] for own in writers[-20:]]
            archive.ingest([own[0] for own in few], workers=1)
            groups = ([page.source for page in it.pages] for it in archive.group().groups)
            grouped = {file for files in groups for file in files} & {own[0] for own in few}
            archive.label(few[0][0], writer="known")
            figures = {
                "grouped": len(grouped),
                "strangers_named": percent([bool(archive.identify(it).writer) for it in strangers]),
                "own_named": percent([bool(archive.identify(it).writer) for it in few[0][1:]]),
            }
            yield f"{size} writers of {name}", figures


def collections(bench):
    """Two writers of ruled are weighed against wills: one script, but other paper and times."""
    for name in bench.chosen("wills"):
        archive = bench.archive(f"{name}-labelled", bench.files(name), labelled=True)
        _, pairs = pairs_among(bench, bench.files("ruled"), 60)
        ratios = [archive.compare(a, b).likelihood_ratio for a, b in pairs]
        over = {f"{n}_or_more": percent([(it or 1) >= n for it in ratios]) for n in (2, 10, 100)}
        yield name, {"pairs": len(ratios), "no_ratio": ratios.count(None), **over}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", default=[*SETS, "bangla"])
    parser.add_argument("--pairs", type=int, default=1500, help="by one writer, at most")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep", type=Path, help="build here, or use what was built here")
    parser.add_argument("--json", action="store_true")
    options, figures = parser.parse_args(), defaultdict(dict)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).absolute()).mkdir(exist_ok=True)
        bench = Bench(options, folder)
        for part in options.only:
            for name, found in globals()[part](bench):
                figures[part][name] = found
                print(
                    f"{part}, {name}: {found}",
                    file=sys.stderr if options.json else None,
                    flush=True,
                )
    if options.json:
        print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
