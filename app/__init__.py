"""Find the pages in an archive that were written by the same hand."""

from .archive import Archive, inspect, open
from .ingest.errors import SamehandError
from .query.hits import Hit, HitList, PageRecord
from .reports import Ingested, Problem, Status

__all__ = [
    "Archive",
    "Hit",
    "HitList",
    "Ingested",
    "PageRecord",
    "Problem",
    "SamehandError",
    "Status",
    "inspect",
    "open",
]
