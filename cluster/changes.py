"""Which of the listed files an archive has yet to read."""

from collections.abc import Sequence
from dataclasses import replace

from ..index.catalogue import Catalogue, settled
from ..index.journal import columns, first_of_each
from ..ingest.sources import SourceFile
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
    return unread
