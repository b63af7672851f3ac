"""An archive of any size, whose rows are made from the statistics of pages that were ingested.

Each made-up writer takes the pages of a seed writer, and flips the sign of every coordinate at
random, alike on all those pages. Coordinates are the principal components of the seed's set, and
the cells of what they leave. That keeps each set's mean and spectrum, the pages a writer, and the
distances within a hand, while the new hand is as unlike its seed as any other in the set.
"""

import hashlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from samehand.cluster.jobs import Leaf
from samehand.index import metadata
from samehand.index.catalogue import record
from samehand.index.journal import Journal
from samehand.index.model import quantise
from samehand.index.records import pdf_rows, pdfs_in, vectors_in, write_vectors
from samehand.index.refit import add_vectors, model_in_service
from samehand.index.shards import write_shard
from samehand.index.store import Store
from samehand.ingest.outcomes import Outcome
from samehand.ingest.pages import Features
from samehand.ingest.pdfs import CELLS
from samehand.ingest.sources import SourceFile

FILTERS = {"50%": "lot<5000", "1%": "lot<100", "0.01%": "lot=0"}
_SHARD, _COMMIT = 1000, 20


@dataclass
class Spread:
    """Some pages as their mean, their principal components and the rest."""

    mean: np.ndarray
    axes: np.ndarray
    components: np.ndarray
    rest: np.ndarray

    @classmethod
    def of(cls, rows):
        centred = rows - (mean := rows.mean(0, dtype=np.float32))
        axes = np.linalg.svd(centred, full_matrices=False)[2][: min(128, len(rows) // 4)]
        components = centred @ axes.T
        return cls(mean, axes, components, centred - components @ axes)

    def flipped(self, pages, hands, random):
        """`hands` numbers the new writer of each of these seed pages."""
        signs = 2 * random.integers(0, 2, (hands[-1] + 1, len(self.axes)), "b") - 1
        rows = (self.components[pages] * signs[hands]) @ self.axes
        bits = random.integers(0, 256, (hands[-1] + 1, (len(self.mean) + 7) // 8), np.uint8)
        _add_rest(rows, self.mean, self.rest, pages, np.unpackbits(bits, axis=1), hands)
        return rows


@numba.njit(nogil=True)
def _add_rest(rows, mean, rest, pages, flips, hands):
    for n in range(len(rows)):
        row, own, flip = rows[n], rest[pages[n]], flips[hands[n]]
        for cell in range(len(row)):
            row[cell] += mean[cell] + (-own[cell] if flip[cell] else own[cell])


class Population:
    def __init__(self, vectors, pdfs, sets, writers):
        self._sets = []
        for name in np.unique(sets):
            own, pages = np.asarray(sets) == name, defaultdict(list)
            for page, writer in enumerate(np.asarray(writers)[own]):
                pages[writer].append(page)
            spreads = Spread.of(vectors[own]), Spread.of(np.sqrt(pdfs[own]))
            self._sets.append((own.mean(), list(pages.values()), *spreads))

    def draw(self, count, random):
        """Vectors, PDFs and the number of each page's writer."""
        vectors, roots, writers = [], [], []
        sizes = random.multinomial(count, [share for share, *_ in self._sets])
        for size, (_, seeds, of_vectors, of_roots) in zip(sizes, self._sets, strict=True):
            if size:
                chosen = [seeds[n] for n in random.integers(0, len(seeds), size)]
                hands = np.repeat(np.arange(size), [len(pages) for pages in chosen])[:size]
                pages = np.concatenate(chosen)[:size]
                vectors += map(quantise, of_vectors.flipped(pages, hands, random))
                roots.append(of_roots.flipped(pages, hands, random))
                writers += (len(writers) + hands).tolist()
        pdfs = np.concatenate(roots).clip(0) ** 2
        for cells in CELLS.values():
            pdfs[:, cells] /= pdfs[:, cells].sum(1, keepdims=True)
        return np.array(vectors), pdfs, writers


def stored(table, cells_in, ids):
    table.refresh()
    rows = pa.concat_tables(shard.read(ids=ids) for shard in table.shards())
    place = {page: n for n, page in enumerate(rows["id"].to_pylist())}
    return cells_in(rows)[[place[page] for page in ids]]


def population_of(archive, seeds):
    """By id, the seeds' metadata, which may name their `set` and `writer`."""
    store, ids = Store(archive.location), list(seeds)
    return Population(
        stored(store.vectors, vectors_in, ids),
        stored(store.pdfs, pdfs_in, ids),
        [cells.get("set", "") for cells in seeds.values()],
        [cells.get("writer", page) for page, cells in seeds.items()],
    )


def fill(archive, population, pages, scan_of=lambda name: SourceFile(f"/made-up/{name}.png")):
    """Add rows until there are so many. They share a pool of ink, so they must not be refitted."""
    store = Store(archive.location)
    model, columns = model_in_service(store), Journal(store.metadata, metadata.SCHEMA)
    starts = range(archive.status().indexed, pages, _SHARD)
    store.ink.refresh()
    pool = store.ink.shards()[0].read()

    def write(start):
        random, numbers = np.random.default_rng(start), range(start, min(start + _SHARD, pages))
        vectors, pdfs, writers = population.draw(len(numbers), random)
        layouts = random.integers(-127, 128, (len(numbers), 1024), np.int8)
        leaves = [
            Leaf(scan_of(f"box-{start}/{n}"), hashlib.sha256(b"%d" % n).hexdigest())
            for n in numbers
        ]
        ids = [leaf.id for leaf in leaves]
        features = dict(zip(ids, map(Features, pdfs, layouts, strict=True), strict=True))
        cells = [
            {"id": page, "name": name, "value": value}
            for page, writer, n in zip(ids, writers, numbers, strict=True)
            for name, value in (("writer", f"{start}-{writer}"), ("lot", str(n * 7919 % 10_000)))
        ]
        vectors = write_vectors(model, dict(zip(ids, vectors, strict=True)))
        ink = pool.take([random.integers(len(pool))] * len(ids)).set_column(0, "id", pa.array(ids))
        pdfs = write_shard(store.pdfs.folder, pdf_rows(features))
        return write_shard(store.ink.folder, ink), pdfs, vectors, leaves, cells

    with ThreadPoolExecutor(2) as threads, threadpool_limits(1):
        for first in range(0, len(starts), _COMMIT):
            lot = threads.map(write, starts[first : first + _COMMIT])
            ink, pdfs, vectors, leaves, cells = zip(*lot, strict=True)
            store.ink.append(ink)
            store.pdfs.append(pdfs)
            add_vectors(store, vectors)
            outcome = Outcome("indexed", ink=20_000)
            record(store, (leaf.seen(outcome) for some in leaves for leaf in some))
            columns.write([cell for some in cells for cell in some])
