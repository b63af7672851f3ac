"""How the listed files differ from what an archive knows: new, changed or moved."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..index.catalogue import Catalogue, settled
from ..index.succession import in_slots_of, slot_of
from ..index.tabular import columns, first_of_each
from ..ingest.places import S3, Place
from ..ingest.sources import SourceFile, is_remote, source_name
from .jobs import whereabouts


def unsettled(
    catalogue: Catalogue, files: Sequence[SourceFile], retry_failed: bool
) -> list[SourceFile]:
    """Those that are new, changed or unfinished. Others get their new document or label unread."""
    rows = catalogue.refresh().at([file.name for file in files])
    documents = dict(columns(first_of_each(rows, "source"), "source", "document"))
    done = settled(rows, retry_failed)
    canvases = {
        (source, stamp): tuple(canvas)
        for source, stamp, *canvas in columns(done, "source", "stamp", "position", "label", "link")
    }
    unread, renamed = [], {}
    for file in files:
        before, canvas = documents.get(file.name), canvases.get((file.name, file.stamp))
        if canvas is None:
            unread.append(file if file.document or not before else replace(file, document=before))
        elif file.document and (file.document, file.position, file.label, file.link) != (
            before,
            *canvas,
        ):
            renamed[file.name, file.stamp] = whereabouts(file)
    catalogue.record(
        row | renamed[row["source"], row["stamp"]]
        for row in catalogue.at({source for source, _ in renamed}).to_pylist()
        if (row["source"], row["stamp"]) in renamed
    )
    return _joining_folders(catalogue, unread)


def _joining_folders(catalogue: Catalogue, files: list[SourceFile]) -> list[SourceFile]:
    """A file with no document yet joins its folder, if that is one."""
    folders = [os.path.dirname(file.name) for file in files]  # noqa: PTH120
    documents = catalogue.documents_among(set(folders))
    return [
        replace(file, document=folder) if not file.document and folder in documents else file
        for file, folder in zip(files, folders, strict=True)
    ]


def new_and_changed(
    catalogue: Catalogue, files: Sequence[SourceFile]
) -> tuple[list[SourceFile], list[SourceFile]]:
    """A changed file stands where the archive has pages."""
    rows = catalogue.where(source=[f.name for f in files], link={f.link for f in files} - {""})
    sources, links = set(rows["source"].to_pylist()), set(rows["link"].to_pylist()) - {""}
    places = {f: whereabouts(f) for f in files if f.name in sources or f.link in links}
    taken = {slot_of(row) for row in in_slots_of(catalogue, list(places.values())) if row["id"]}
    changed = {file: None for file, at in places.items() if slot_of(at) in taken}
    return [file for file in files if not (changed and file in changed)], list(changed)


def end_moved(
    catalogue: Catalogue, files: Sequence[SourceFile], roots: Sequence[str | os.PathLike[str]]
) -> None:
    """End the sources that have gone, if their bytes are in these files. No page is lost by it."""
    names = [file.name for file in files]
    digests = catalogue.at(names)["digest"].drop_null().unique().to_pylist()
    copies = catalogue.where(digest=digests)["source"]
    named = (source_name(root) for root in roots)
    folders = (root.rstrip("/") + "/" for root in named if is_remote(root) or Path(root).is_dir())
    live = tuple(folder for folder in folders if any(n.startswith(folder) for n in names))
    # A file that could not be opened has no bytes to be known by, and no page to lose.
    failed = columns(catalogue.having("failed"), "source", "digest")
    unopened = {source for source, digest in failed if not digest and source.startswith(live)}
    if sources := {*copies.to_pylist(), *unopened}.difference(names):
        catalogue.end(source for source in sources if _has_gone(source, source.startswith(live)))
        catalogue.refresh()


def _has_gone(source: str, was_listed: bool) -> bool:
    """Outside the listing, not if its share may merely be unmounted, leaving an empty folder."""
    if is_remote(source):
        return was_listed and source.startswith(S3) and not Place(source).exists()
    if "\\x" in source or os.path.lexists(source):
        return False
    try:
        nearest = next(folder for folder in Path(source).parents if folder.exists())
        with os.scandir(nearest) as entries:
            return was_listed or any(entries)
    except OSError, StopIteration:
        return False
