"""Search in an archive of any size, through the public API, on one thread. It needs Linux.

    python benchmarks/search.py --pages N [--data SET ...] [--keep FOLDER] [--json]

The pages of each SET, a folder with a labels.csv of path and writer, are ingested. Without any,
pages are generated. The other rows are made from the statistics of half those writers' vectors and
PDFs, as population.py explains, and the model is pinned. A million rows need 30 GB of disk.
Queries in Python are timed by the processor, unless they wait for the disk. All else is by the
clock.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import faiss
import numpy as np
from PIL import Image
from population import FILTERS, fill, population_of, stored
from serving import COMMAND, memory, report, served, timed, worked
from threadpoolctl import threadpool_limits

import samehand
from samehand.index.cache import Cache
from samehand.index.directory import files_in
from samehand.index.forms import Sketched
from samehand.index.indexes import Indexes, update_cache
from samehand.index.records import vectors_in
from samehand.index.store import Store
from samehand.ingest.synthetic import draw_page
from samehand.query.question import Question
from samehand.query.search import Searcher
from samehand.query.specimens import specimens

PARTS = ["disk", "fitted", "filters", "chi2", "hnsw", "hands", "service", "cold", "commits"]
HNSW_PAGES = 200_000
RANDOM = np.random.default_rng(0)


def labelled_scans(folder, sets):
    """Path, set and writer."""
    for name in sets:
        with (name / "labels.csv").open(encoding="utf-8") as labels:
            for row in csv.DictReader(labels):
                yield (name / row["path"]).absolute(), name.name, f"{name.name} {row['writer']}"
    for hand, number in np.ndindex(0 if sets else 150, 3):
        Image.fromarray(draw_page(hand, number)).save(scan := folder / f"{hand}-{number}.png")
        yield scan, "generated", f"hand {hand}"


def is_seed(page):
    return zlib.crc32(page.metadata["writer"].encode()) % 2


def build(folder, options):
    """If it is interrupted, it goes on from where it was."""
    archive, seeded = samehand.open(folder / "archive"), folder / "seeded.json"
    if not seeded.exists():
        seeded.write_text(json.dumps(ingest(archive, folder, options)))
    facts = json.loads(seeded.read_text())
    fill(archive, population_of(archive, seeds_in(facts)), options.pages)
    before = time.process_time()
    facts["index_build_s"] = timed(update_cache, Store(archive.location))[0] / 1000
    facts["index_build_processor_s"] = time.process_time() - before
    (folder / "built.json").write_text(json.dumps(facts))


def ingest(archive, folder, options):
    scans = list(labelled_scans(folder, options.data))[: options.pages]
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "set", "writer"), *scans])
    archive.ingest([scan for scan, *_ in scans], metadata=folder / "labels.csv")
    ingested = [(page.id, page.source, page.metadata, is_seed(page)) for page in archive.pages()]
    return {
        "seeds": "real handwriting" if options.data else "generated pages",
        "ingested": ingested,
        "hands_alone": hand_scores(archive, ingested),
    }


def seeds_in(facts):
    return {page: cells for page, _, cells, seed in facts["ingested"] if seed}


def hand_scores(archive, ingested, ranked=None):
    """By set, top-1 and mAP of the ingested pages whose writers gave no statistics."""
    writers = {page: cells["writer"] for page, _, cells, _ in ingested}
    sizes, scores = Counter(writers.values()), {}
    for page, _, cells, seed in ingested:
        if not seed and (others := sizes[writers[page]] - 1):
            hits = ranked[page] if ranked else [h.id for h in archive.search(ids=page, top=101)[1:]]
            ranks = [n for n, hit in enumerate(hits, 1) if writers.get(hit) == writers[page]]
            precision = sum(n / rank for n, rank in enumerate(ranks, 1)) / others
            scores.setdefault(cells["set"], []).append((ranks[:1] == [1], precision))
    return {name: (100 * np.mean(some, 0)).round(1).tolist() for name, some in scores.items()}


def recall(found, exact):
    shares = [len({*a} & {*b}) / len(b) for a, b in zip(found, exact, strict=True) if len(b)]
    return np.mean(shares) if shares else None


class Bench:
    def __init__(self, folder, queries):
        self.facts = json.loads((folder / "built.json").read_text())
        self.store = Store(folder / "archive")
        self.archive = samehand.open(folder / "archive")
        self.states = {metric: Indexes(self.store).current(metric) for metric in ("fitted", "chi2")}
        state = self.states["fitted"]
        self.rows = RANDOM.choice(state.live.rows, min(queries, state.live.count), replace=False)
        entries = state.directory.entries(self.rows.tolist())
        self.ids = [entries[row]["id"] for row in self.rows]

    def files(self, *kinds):
        cache = Cache(self.store.folder)
        return [*files_in(cache), *(f for kind in kinds for f in cache.folder.glob(f"{kind}-*/*"))]

    def bring(self, *kinds):
        """Into the system's file cache, where a service that is in use has them."""
        for file in self.files(*kinds):
            with file.open("rb") as content:
                while content.read(2**24):
                    pass

    def ask(self, count=None, from_disk=False, **options):
        """Milliseconds for each query, and its ten hits apart from itself.

        The archive is opened anew, so that no row is at hand from an earlier part.
        """
        self.archive = samehand.open(self.store.folder.address)
        if not from_disk:
            self.bring(options.get("metric", "fitted"), "layouts")
        warm = self.states["fitted"].directory.entries(range(0, 200, 10)).values()
        for entry in warm:
            self.archive.search(ids=entry["id"], **options)
        timer = timed if from_disk else worked
        runs = [
            timer(self.archive.search, ids=page, top=11, **options) for page in self.ids[:count]
        ]
        hits = [[hit.id for hit in found if not hit.is_query][:10] for _, found in runs]
        return [spent for spent, _ in runs], hits

    def exact(self, count=None, where=()):
        """The default ranking, with every page compared in place of FAISS's candidates."""
        state = self.states["fitted"]
        state = replace(state, index=replace(state.index, scan=None))
        searcher, found = Searcher(self.store.folder, state, "fitted"), []
        for page in self.ids[:count]:
            question = Question.of(0, [page], None, None, where, False, None, 11, True)
            found.append([hit.id for hit in searcher.search((), question) if not hit.is_query][:10])
        return found

    def ids_of(self, rows):
        entries = self.states["fitted"].directory.entries(rows.tolist())
        return [entries[row]["id"] for row in rows]

    @cached_property
    def vectors(self):
        """Those that distances are measured between: sketches, if the archive is large."""
        vectors = self.states["fitted"].index.pages["vector"].astype(np.float32)
        faiss.normalize_L2(vectors)
        return vectors


def fitted(bench):
    flat = faiss.IndexFlatIP(bench.vectors.shape[1])
    flat.add(bench.vectors)
    scans = [worked(flat.search, bench.vectors[[row]], 11) for row in bench.rows[:100]]
    (times, hits), (plain_times, plain_hits) = bench.ask(), bench.ask(100, rerank=False)
    label = bench.states["fitted"].label
    return {
        "form": "sketched" if label.sketched else "exact",
        "dimensions": bench.vectors.shape[1],
        "p50_ms": np.median(times),
        "p99_ms": np.percentile(times, 99),
        "recall_at_10": recall(hits, bench.exact()),
        "flat_p50_ms": np.median([spent for spent, _ in scans]),
        "no_rerank_p50_ms": np.median(plain_times),
        "no_rerank_recall_at_10": recall(plain_hits, [bench.ids_of(s[1][0, 1:]) for _, s in scans]),
        "candidates": label.candidates,
        "recorded_recall": label.recall,
    }


def disk(bench):
    """The first queries after a restart of the machine."""
    for file in bench.files("fitted", "layouts"):
        with file.open("rb") as content:
            os.posix_fadvise(content.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return {"from_disk_p50_ms": np.median(bench.ask(100, from_disk=True)[0])}


def filters(bench):
    found = {}
    for name, where in FILTERS.items():
        bench.archive.search(ids=bench.ids[1])
        first, _ = worked(bench.archive.search, ids=bench.ids[0], where=where)
        times, hits = bench.ask(200, where=where)
        found[name] = {
            "first_ms": first,
            "p50_ms": np.median(times),
            "recall_at_10": recall(hits, bench.exact(200, [where])),
        }
    return {"filters": found}


def chi2(bench):
    state = bench.states["chi2"]
    times, hits = bench.ask(metric="chi2")
    scans = [
        worked(state.index.exactly_nearest, [state.index.stored([row])], 11, state.live.rows)
        for row in bench.rows[:100]
    ]
    exact = [bench.ids_of(rows[1:]) for _, ((rows, _),) in scans]
    return {
        "chi2_p50_ms": np.median(times),
        "chi2_recall_at_10": recall(hits[:100], exact),
        "chi2_scan_p50_ms": np.median([spent for spent, _ in scans]),
    }


def hnsw(bench):
    """The bare FAISS call, at the least effort that gives the recall. It re-ranks nothing."""
    if not isinstance(bench.states["fitted"].index.form, Sketched):
        return {"hnsw_p50_ms": None, "hnsw_recall_at_10": None}
    vectors = bench.vectors[:HNSW_PAGES]
    graph = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    with threadpool_limits(2):
        seconds = timed(graph.add, vectors)[0] / 1000
    queries = vectors[RANDOM.choice(len(vectors), 200)]
    exact = faiss.knn(queries, vectors, 11, faiss.METRIC_INNER_PRODUCT)[1][:, 1:]
    for step in range(21):
        graph.hnsw.efSearch = int(16 * 2 ** (step / 2))
        runs = [worked(graph.search, query[None], 11) for query in queries]
        if (found := recall([rows[0] for _, (_, rows) in runs], exact)) >= 0.99:
            break
    return {
        "hnsw_pages": len(vectors),
        "hnsw_p50_ms": np.median([spent for spent, _ in runs]),
        "hnsw_recall_at_10": found,
        "hnsw_build_s": seconds,
    }


def hands(bench):
    """Also by the plain cosine of the whole vectors, for which every shard is read."""
    ingested = bench.facts["ingested"]
    ids = [page for page, _, _, seed in ingested if not seed]
    queries = unit(stored(bench.store.vectors, vectors_in, ids))
    names, best, rows = [], np.zeros((len(ids), 0)), np.zeros((len(ids), 0), int)
    for shard in bench.store.vectors.shards():
        read = shard.read()
        with threadpool_limits(2):
            best = np.hstack([best, queries @ unit(vectors_in(read)).T])
        rows = np.hstack([rows, np.tile(len(names) + np.arange(len(read)), (len(ids), 1))])
        names += read["id"].to_pylist()
        order = np.argsort(-best)[:, :101]
        best, rows = (np.take_along_axis(each, order, 1) for each in (best, rows))
    whole = {page: [names[n] for n in found[1:]] for page, found in zip(ids, rows, strict=True)}
    return {
        "hands_alone": bench.facts["hands_alone"],
        "hands": hand_scores(bench.archive, ingested),
        "hands_by_whole_vectors": hand_scores(bench.archive, ingested, whole),
    }


def unit(vectors):
    return vectors / np.linalg.norm(vectors.astype(np.float32), axis=1, keepdims=True)


def service(bench):
    """Bytes after an image's end make it new to the archive."""
    bench.bring("fitted", "layouts")
    model = Searcher(bench.store.folder, bench.states["fitted"], "fitted").model
    sources = RANDOM.choice([source for _, source, *_ in bench.facts["ingested"]], 105)
    with served(bench.archive.location) as server, tempfile.TemporaryDirectory() as scratch:
        by_id = [server.time("GET", "/search", params={"id": page}) for page in bench.ids]
        alone, over_http = [], []
        for source in map(Path, sources):
            (scan := Path(scratch, source.name)).write_bytes(content := source.read_bytes() + b"\0")
            alone.append(timed(list, specimens([scan], None, None, model))[0])
            over_http.append(server.time("POST", "/search", files={"image": content}))
        return {
            "service_ready_s": server.ready_ms / 1000,
            "http_by_id_p50_ms": np.median(by_id),
            "features_p50_ms": np.median(alone[5:]),
            "http_by_image_more_ms": np.median(np.subtract(over_http, alone)[5:]),
            **memory(server.process.pid),
        }


def cold(bench):
    def seconds(*query):
        command = [*COMMAND, "search", bench.archive.location, *query]
        runs = [timed(subprocess.run, command, check=True, capture_output=True) for _ in range(7)]
        return np.median([spent for spent, _ in runs]) / 1000

    return {
        "cold_by_image_s": seconds(bench.facts["ingested"][0][1]),
        "cold_by_id_s": seconds("--id", bench.ids[0]),
    }


def commits(bench):
    """It removes ten pages, so it comes last."""
    with served(bench.archive.location) as server:
        return {
            "commit_seen_s": server.seconds_to_see_removal(bench.archive.location, bench.ids[:10])
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--data", type=Path, nargs="+", default=[], metavar="SET")
    parser.add_argument("--keep", type=Path, help="build here, or use what was built here")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).absolute()).mkdir(exist_ok=True)
        if not (folder / "built.json").exists():
            build(folder, options)
        bench = Bench(folder, options.queries)
        figures = {
            "pages": bench.states["fitted"].live.count,
            "rows": f"made from the statistics of {bench.facts['seeds']}",
            **{name: value for name, value in bench.facts.items() if name.endswith("_s")},
        }
        with threadpool_limits(1):
            for part in sorted(options.only, key=PARTS.index):
                print(f"Measuring {part}.", file=sys.stderr)
                figures |= globals()[part](bench)
    report(figures, options.json)


if __name__ == "__main__":
    main()
