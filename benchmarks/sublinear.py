"""Whether a graph or inverted lists would beat the scan of codes, as one partition grows.

The argument is a folder that `search.py --keep` made. Its pages give the statistics of the rows,
and its index gives the sketches. Each method gets the least effort that finds 99% of the ten
nearest. Times are of the processor, on one thread.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import faiss
import numpy as np
from population import population_of
from search import seeds_in
from serving import worked
from threadpoolctl import threadpool_limits

import samehand
from samehand.index.codes import Quantiser, Scan
from samehand.index.indexes import Indexes
from samehand.index.nearest import LocalIndex, stacked
from samehand.index.selection import Selection
from samehand.index.store import Store

RECALL, QUERIES, BATCH = 0.99, 256, 64


def least_effort(search, efforts, queries, exact):
    """The last effort is reported if none reaches the recall."""
    search(queries[:1], efforts[0])
    for effort in efforts:
        batched, found = worked(search, queries, effort)
        recall = np.mean([np.isin(a[1:], b) for a, b in zip(exact, found, strict=True)])
        if recall >= RECALL:
            break
    alone, _ = worked(lambda: [search([query], effort) for query in queries[:BATCH]])
    return {
        "effort": effort,
        "recall": recall,
        "query_ms": alone / BATCH,
        "neighbours_ms_a_page": batched / len(queries),
    }


def compare(form, pages, graph):
    count, sketches = len(pages["vector"]), form.sketches(pages)
    quantiser = Quantiser(form.learnt["centroids"], True)
    index = LocalIndex(form, pages | {"tie": np.arange(count)}, Scan(quantiser, pages["code"]))
    everything = Selection(np.ones(count, bool))
    rows = np.random.default_rng(0).choice(count, QUERIES, replace=False)
    exact = faiss.knn(sketches[rows], sketches, 11, faiss.METRIC_INNER_PRODUCT)[1]

    def by_scan(rows, candidates):
        queries = [index.stored([row]) for row in rows]
        found = replace(index, candidates=candidates).nearest(queries, 11, everything)
        return [rows for rows, _ in found]

    def by_graph(rows, breadth):
        graph.hnsw.efSearch = breadth
        return graph.search(sketches[rows], 11)[1]

    lists = faiss.index_factory(sketches.shape[1], f"IVF{int(count**0.5)},SQ8", graph.metric_type)
    lists.cp.niter, lists.cp.max_points_per_centroid = 10, 64
    to_list, _ = worked(lambda: (lists.train(sketches), lists.add(sketches)))

    def by_lists(rows, percent):
        lists.nprobe = lists.nlist * percent // 100
        return lists.search(sketches[rows], 11)[1]

    to_link, _ = worked(graph.add, sketches[graph.ntotal :])
    return {
        "pages": count,
        "scan": least_effort(by_scan, [300, 600, 1200, 2400, 4800], rows, exact),
        "hnsw": least_effort(by_graph, [64 << step for step in range(7)], rows, exact),
        "ivf": least_effort(by_lists, [5, 10, 20, 40, 60, 80], rows, exact),
        "hnsw_adding_s": to_link / 1000,
        "ivf_building_s": to_list / 1000,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kept", type=Path)
    parser.add_argument("--pages", type=int, nargs="+", default=[31_000, 125_000, 500_000])
    options = parser.parse_args()
    archive = samehand.open(options.kept / "archive")
    facts = json.loads((options.kept / "built.json").read_text())
    population = population_of(archive, seeds_in(facts))
    form = Indexes(Store(archive.location)).current("fitted").index.form
    quantiser, parts, graph = Quantiser(form.learnt["centroids"], True), [], None
    with threadpool_limits(1):
        for size in options.pages:
            while 1000 * len(parts) < size:
                kept = form.keep(population.draw(1000, np.random.default_rng(len(parts)))[0])
                kept = {name: kept[name] for name in ("vector", "square")}
                parts.append(kept | {"code": quantiser.encode(form.sketches(kept))})
            pages = stacked(parts)
            if not graph:
                graph = faiss.IndexHNSWFlat(
                    pages["vector"].shape[1], 32, faiss.METRIC_INNER_PRODUCT
                )
            print(json.dumps(compare(form, pages, graph)), flush=True)


if __name__ == "__main__":
    main()
