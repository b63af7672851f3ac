"""Verifying every file of an archive, and getting by without those that are damaged."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import Outcome
from ..ingest.pdfs import measure
from .catalogue import Catalogue
from .records import contours_in, pdf_rows
from .refit import ParallelMap, add_vectors, encode, model_in_service, refit
from .shards import Shard, among, ids_in, locate, parse, write_shard
from .store import Store
from .table import Table

_LOST = Outcome("failed", "its ink was in a damaged shard. Ingest its source again.", passing=True)


@dataclass(frozen=True)
class Findings:
    shards: int
    damaged: tuple[str, ...]
    rebuilt: int
    lost: int


def check(store: Store, parallel: ParallelMap) -> Findings:
    """PDFs, vectors and the model are made again from ink. A page without ink has failed."""
    damaged = [message for table in store.tables for message in _set_aside_damaged(store, table)]
    catalogue = Catalogue(store)
    readings = set(catalogue.readings())
    lost, no_pdfs, no_vectors = (readings - _ids(table) for table in store.records)
    if lost:
        rows = catalogue.rows.filter(among(catalogue.rows["reading"], lost))
        catalogue.mark(pc.unique(rows["id"]).to_pylist(), _LOST)
    for shard, ids in locate(store.ink.shards(), no_pdfs):
        pdfs = {page: measure(contours) for page, contours in contours_in(shard.read(ids=ids))}
        store.pdfs.append([write_shard(store.pdfs.folder, pdf_rows(pdfs))])
    model = model_in_service(store)
    if model and not model.is_whole():
        damaged.append(f"{model.place}: the model is missing or damaged. It is fitted again.")
        model, no_vectors = None, readings
    if model:
        add_vectors(
            store, [encode(model, [part]) for part in locate(store.ink.shards(), no_vectors)]
        )
    elif readings - lost:
        refit(store, readings - lost, parallel)
    shards = sum(len(table.shards()) for table in store.tables)
    return Findings(shards, tuple(damaged), len((no_pdfs | no_vectors) - lost), len(lost))


def _set_aside_damaged(store: Store, table: Table) -> Iterator[str]:
    advice = {
        store.sources: " Ingest all sources again, and repeat any `samehand remove`.",
        store.metadata: " Attach the metadata again.",
    }.get(table, "")
    table.refresh()
    for shard in table.shards():
        content, cause = _verify(shard)
        if cause:
            if content:
                (store.folder / "damaged" / shard.name.rpartition("/")[2]).write(content)
            # If compaction has replaced it meanwhile, nothing is wrong.
            if table.replace([shard], []):
                yield f"{shard.place}: {cause}. It is set aside.{advice}"


def _verify(shard: Shard) -> tuple[bytes, str | None]:
    """Any other error of the disk or the network is raised, since the shard may well be whole."""
    try:
        content = shard.place.read()
    except FileNotFoundError:
        return b"", "the shard is missing"
    if len(content) != shard.size:
        return content, f"the shard has {len(content):,} bytes, not {shard.size:,}"
    with suppress(OSError, pa.ArrowException, UnicodeDecodeError):
        parse(pa.BufferReader(content)).validate(full=True)
        return content, None
    return content, "the shard fails its checksums"


def _ids(table: Table) -> set[str]:
    table.refresh()
    return {page for shard in table.shards() for page in ids_in(shard)}
