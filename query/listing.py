"""The records of pages, as users see them."""

import re
from collections.abc import Iterable

from ..index.directory import Entry
from ..ingest.outcomes import ENOUGH_INK
from .hits import ListedPage, PageRecord


def record_of(entry: Entry) -> PageRecord:
    little = entry["ink"] < ENOUGH_INK
    return PageRecord(
        entry["id"], entry["source"], entry["page"], little, entry["document"], entry["metadata"]
    )


def listed(entry: Entry) -> ListedPage:
    canvas = entry["position"], entry["label"], entry["link"]
    return ListedPage(*record_of(entry).fields(), tuple(entry["sources"]), *canvas)


def by_document(entries: Iterable[Entry]) -> list[ListedPage]:
    """A manifest gives its own order, and names give the rest."""
    return sorted(
        map(listed, entries),
        key=lambda page: (natural(page.document), page.position, natural(page.source), page.page),
    )


def natural(name: str) -> tuple[list[str | int], str]:
    """Sorts f2r before F10r."""
    parts = re.split(r"(\d{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
