"""Verifying every file of an archive, and getting by without those that are damaged."""

import json
import re
from collections.abc import Iterator

import pyarrow.compute as pc

from ..ingest.outcomes import Outcome
from ..ingest.pages import Features
from ..ingest.places import Place
from .catalogue import Catalogue
from .findings import Checked
from .records import contours_in, pdf_rows
from .refit import ParallelMap, add_vectors, encode, model_in_service, refit
from .shards import Shard, among, ids_in, locate, write_shard
from .store import Store
from .table import Table

_LOST = Outcome("failed", "its ink was in a damaged shard. Ingest its source again.", passing=True)


def check(store: Store, parallel: ParallelMap) -> Checked:
    """PDFs, vectors and the model are made again from ink. A page without ink has failed."""
    if logs := tuple(message for table in store.tables for message in _damaged_log(store, table)):
        return Checked(0, logs, 0, 0)
    damaged = [message for table in store.tables for message in _set_aside_damaged(store, table)]
    catalogue = Catalogue(store)
    readings = set(catalogue.readings())
    stored = [_ids(table) for table in store.records]
    # Pages that were removed and erased meanwhile are not lost.
    readings &= set(catalogue.refresh().readings())
    lost, no_pdfs, no_vectors = (readings - ids for ids in stored)
    if lost:
        rows = catalogue.rows.filter(among(catalogue.rows["reading"], lost))
        catalogue.mark(pc.unique(rows["id"]).to_pylist(), _LOST)
    for shard, ids in locate(store.ink.shards(), no_pdfs):
        pdfs = {page: Features.of(contours) for page, contours in contours_in(shard.read(ids=ids))}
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
    elif useless := store.vectors.shards():
        store.vectors.replace(useless, [])
    shards = sum(len(table.shards()) for table in store.tables)
    return Checked(shards, tuple(damaged), len((no_pdfs | no_vectors) - lost), len(lost))


def _advice(store: Store, table: Table) -> str:
    return {
        store.sources: " Ingest all sources again, and repeat any `samehand remove`.",
        store.metadata: " Attach the metadata again.",
    }.get(table, "")


def _damaged_log(store: Store, table: Table) -> Iterator[str]:
    """Delta passes over an empty entry in silence, so each is read here."""
    log = table.folder / "_delta_log"
    names = (re.fullmatch(r"(\d+)\.json", info.base_name) for info in log.entries())
    versions = [int(name[1]) for name in names if name]
    if versions:
        entries = (log / f"{n:020}.json" for n in range(min(versions), max(versions) + 1))
        fault = next((entry for entry in entries if not _is_log_entry(entry)), None)
    else:
        # A command that is killed before its first commit leaves one shard here at most.
        fault = log if table not in store.records and len(table.folder.entries()) > 2 else None
    if fault:
        yield (
            f"{fault}: the commit log is damaged. Restore the archive from a backup. Without one, "
            f"move the folder {table.folder} away and check again.{_advice(store, table)}"
        )


def _is_log_entry(entry: Place) -> bool:
    try:
        return len([json.loads(line) for line in entry.read().splitlines()]) > 0
    except FileNotFoundError, ValueError:
        return False


def _set_aside_damaged(store: Store, table: Table) -> Iterator[str]:
    table.refresh()
    for shard in table.shards():
        content, cause = _verify(shard)
        if cause:
            if content:
                (store.folder / "damaged" / shard.name.rpartition("/")[2]).write(content)
            # If compaction has replaced it meanwhile, nothing is wrong.
            if table.replace([shard], []):
                yield f"{shard.place}: {cause}. It is set aside.{_advice(store, table)}"


def _verify(shard: Shard) -> tuple[bytes, str | None]:
    """Any other error of the disk or the network is raised, since the shard may well be whole."""
    try:
        content = shard.place.read()
    except FileNotFoundError:
        return b"", "the shard is missing"
    if len(content) != shard.size:
        return content, f"the shard has {len(content):,} bytes, not {shard.size:,}"
    return content, None if shard.holds(content) else "the shard fails its checksum"


def _ids(table: Table) -> set[str]:
    table.refresh()
    return {page for shard in table.shards() for page in ids_in(shard)}
