"""When an archive fits a new model, and how it changes over to it."""

import heapq
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..ingest.places import Place
from .catalogue import Catalogue
from .fitting import fit
from .models import StoredModel, save_model
from .records import contours_in, vectors_in, write_vectors
from .shards import Part, Shard, ids_in, locate
from .store import Store
from .table import partition_of

SAMPLE = 256
"""The most pages that a model is fitted on. More bring no gain."""

# The archive must grow by a fixed share between fits, so all of them together take linear time.
_FRESH_SHARE = 1 / 6
# Unrelated pages have a cosine near 0, give or take the error in the sample's mean, unless they
# share something that the model never saw.
_DRIFT = 0.02
_PAGES_PER_JOB = 64

type ParallelMap = Callable[[Iterable[Callable[[], Any]]], Iterable[Any]]
"""Calls each job, wherever it likes, and gives their results in any order."""


def in_turn(jobs: Iterable[Callable[[], Any]]) -> Iterable[Any]:
    """The parallel map of a process that works alone."""
    return (job() for job in jobs)


def draw_order(page: str) -> tuple[int, str]:
    """A fixed shuffle of page ids, which also parts the pages of one file."""
    return zlib.crc32(page.encode()), page


def model_in_service(store: Store) -> StoredModel | None:
    store.vectors.refresh()
    model = store.model_id()
    return StoredModel(store.folder, model) if model else None


def outgrown(model: StoredModel | None, arrivals: int) -> bool:
    """Whether a model that saw less than a full sample should give way to so many new pages."""
    seen = len(model.sample()) if model else 0
    return seen < SAMPLE and arrivals > 0 and arrivals >= _FRESH_SHARE * (seen + arrivals)


def refit_is_due(store: Store, catalogue: Catalogue) -> bool:
    model = model_in_service(store)
    fresh = set(_sample(catalogue.sample(SAMPLE))).difference(model.sample() if model else ())
    if outgrown(model, len(fresh)):
        return True
    if len(fresh) < _FRESH_SHARE * SAMPLE:
        return False
    # Finding the sample's vectors takes a pass over the shards, and it seldom changes.
    note = store.folder / "drift.txt"
    tried = b"%d\n" % zlib.crc32(repr((store.model_id(), sorted(fresh))).encode())
    with suppress(OSError):
        if note.read() == tried:
            return False
    if not (due := drift(store, fresh) > _DRIFT + 2 / SAMPLE):
        note.write(tried)
    return due


def drift(store: Store, pages: Collection[str]) -> float:
    """The mean cosine between the vectors of these pages."""
    parts = locate(store.vectors.shards(), pages)
    vectors = np.concatenate([vectors_in(shard.read(ids=ids)) for shard, ids in parts], dtype="f")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return float(np.mean((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]))


def refit(store: Store, pages: Collection[str], parallel: ParallelMap) -> StoredModel:
    """Fit on a sample of `pages`, whose ink is committed, and put the new model in service.

    One commit swaps every vector, so that no reader sees two models. Pages that other commands
    add meanwhile are encoded before it.
    """
    return store.consistently(partial(_refit, store, pages, parallel))


def _refit(store: Store, pages: Collection[str], parallel: ParallelMap) -> StoredModel:
    store.ink.refresh()
    sample = list(locate(store.ink.shards(), _sample(pages)))
    fitted: list[StoredModel] = list(parallel([partial(_fit, store.folder, sample)]))
    (model,) = fitted
    wanted, encoded = set(pages), set[str]()
    added: list[Shard] = []
    listed: set[Shard] = set()
    while True:
        store.vectors.refresh()
        retired = store.vectors.shards()
        wanted.update(page for shard in retired if shard not in listed for page in ids_in(shard))
        listed.update(retired)
        store.ink.refresh()
        parts = locate(store.ink.shards(), wanted - encoded)
        added += parallel(partial(encode, model, batch) for batch in _batches(parts))
        encoded = set(wanted)
        if store.vectors.commit(added, retired):
            return model


def add_vectors(store: Store, shards: Sequence[Shard]) -> None:
    """Commit vectors. Any whose model was retired while they were being made are made again."""
    while shards:
        model = model_in_service(store)
        assert model, "the first vectors come from `refit`"
        store.ink.refresh()
        shards = [
            shard
            if partition_of(shard) == model.id
            else encode(model, list(locate(store.ink.shards(), ids_in(shard))))
            for shard in shards
        ]
        if store.vectors.commit(shards):
            return


def encode(model: StoredModel, ink: Sequence[Part]) -> Shard:
    pages = (page for shard, ids in ink for page in contours_in(shard.read(ids=ids)))
    return write_vectors(model, {page: model.load().encode(contours) for page, contours in pages})


def _fit(archive: Place, ink: Sequence[Part]) -> StoredModel:
    pages = dict(page for shard, ids in ink for page in contours_in(shard.read(ids=ids)))
    sample = sorted(pages)
    return save_model(archive, fit([pages[page] for page in sample]), sample)


def _sample(pages: Iterable[str]) -> list[str]:
    return heapq.nsmallest(SAMPLE, set(pages), draw_order)


def _batches(parts: Iterable[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    for part in parts:
        batch.append(part)
        if sum(len(ids) for _, ids in batch) >= _PAGES_PER_JOB:
            yield batch
            batch = []
    if batch:
        yield batch
