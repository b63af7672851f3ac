"""The records of pages, as users see them."""

import re
from collections import defaultdict

import pyarrow as pa

from ..index.catalogue import Catalogue
from ..index.journal import columns
from ..index.metadata import Metadata
from ..ingest.outcomes import ENOUGH_INK
from .hits import ListedPage, PageRecord


def page_records(sightings: pa.Table, metadata: Metadata) -> list[PageRecord]:
    """The user's own `document` column overrides the archive's."""
    attached = metadata.of(sightings["id"].to_pylist())
    records = []
    for page, source, number, ink, document in columns(
        sightings, "id", "source", "page", "ink", "document"
    ):
        cells = attached.get(page, {})
        document = cells.get("document", document)
        records.append(PageRecord(page, source, number, ink < ENOUGH_INK, document, cells))
    return records


def list_pages(catalogue: Catalogue, metadata: Metadata) -> list[ListedPage]:
    """The indexed pages by document. A manifest gives its own order, and names give the rest."""
    sources = defaultdict(list)
    for page, source in columns(catalogue.having("indexed"), "id", "source"):
        sources[page].append(source)
    sightings = catalogue.pages("indexed")
    pages = [
        ListedPage(*record.fields(), tuple(sources[record.id]), *canvas)
        for record, canvas in zip(
            page_records(sightings, metadata),
            columns(sightings, "position", "label", "link"),
            strict=True,
        )
    ]
    return sorted(pages, key=lambda p: (natural(p.document), p.position, natural(p.source), p.page))


def natural(name: str) -> tuple[list[str | int], str]:
    """Sorts f2r before F10r."""
    parts = re.split(r"(\d{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
