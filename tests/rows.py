"""Archives of made-up records, for tests that need more pages than can be drawn."""

import numpy as np

from samehand.index.catalogue import record
from samehand.index.metadata import Metadata
from samehand.index.model import quantise
from samehand.index.models import StoredModel
from samehand.index.records import pdf_rows, write_vectors
from samehand.index.shards import write_shard
from samehand.index.store import Store
from samehand.ingest.pages import Features
from samehand.ingest.pdfs import CELLS, SIZES, WEIGHTS


def hands(random, writers, pages, cells=2048):
    """A writer's pages follow each other. Hands vary in few directions, and texts in all."""
    axes = np.random.default_rng(0).normal(size=(300, cells)) / np.arange(8, 308)[:, None] ** 0.5
    own = np.repeat(random.normal(size=(writers, 300)) @ axes, pages, axis=0)
    return np.array([quantise(page) for page in own + random.normal(0, 2.5, own.shape)])


def random_pdfs(random, count):
    """A few styles that pages blend, as real hands do, and sampling noise."""
    blends, fixed = random.dirichlet(np.ones(12), count), np.random.default_rng(0)
    blocks = [blends @ fixed.dirichlet(np.full(size, 0.5), 12) for size in SIZES.values()]
    return np.hstack([random.multinomial(3000, block) / 3000 for block in blocks]).astype("f")


def plain_chi_squared(query, pdfs):
    total = np.zeros(len(pdfs))
    for name, cells in CELLS.items():
        p, q = pdfs[:, cells].astype(float), query[cells]
        terms = np.divide((p - q) ** 2, p + q, out=np.zeros_like(p), where=p + q > 0)
        total += WEIGHTS[name] * terms.sum(1)
    return total


def sighting(source, digest, page=1, pages=1, **fields):
    ids = dict.fromkeys(("id", "reading"), digest and f"{digest}-{page}")
    place = {"source": source, "document": source, "position": 0, "label": "", "link": ""}
    outcome = {"result": "indexed", "reason": "", "ink": 9000, "passing": False}
    return {"digest": digest, "page": page, "pages": pages} | ids | place | outcome | fields


def add(folder, vectors, pdfs=None, first=0):
    """Page n has the id `n-1`, and n % 100 as its `lot`. The pages have no ink."""
    (store := Store(folder)).create()
    random = np.random.default_rng(first)
    seen = [sighting(f"/{n}.png", str(n)) for n in range(first, first + len(vectors))]
    ids = [row["id"] for row in seen]
    pdfs = random_pdfs(random, len(ids)) if pdfs is None else pdfs
    features = map(
        Features, pdfs, random.integers(-99, 99, (len(ids), 1024), np.int8), strict=False
    )
    store.pdfs.append(
        [write_shard(store.pdfs.folder, pdf_rows(dict(zip(ids, features, strict=True))))]
    )
    by_id = dict(zip(ids, vectors, strict=True))
    store.vectors.append([write_vectors(StoredModel(store.folder, "none"), by_id)])
    record(store, seen)
    Metadata(store).attach({page: {"lot": str(n % 100)} for n, page in enumerate(ids, first)})


def numbers(hits):
    return [int(hit.id.partition("-")[0]) for hit in hits if not hit.is_query]
