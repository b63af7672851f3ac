"""Find the pages in an archive that were written by the same hand."""

from .archive import Archive, inspect, open
from .evaluation import evaluate
from .index.findings import Checked
from .ingest.errors import SamehandError
from .query.evaluation import Evaluation
from .query.hits import Hit, HitList, ListedPage, PageRecord
from .reports import IndexStatus, Ingested, Problem, Status

__all__ = [
    "Archive",
    "Checked",
    "Evaluation",
    "Hit",
    "HitList",
    "IndexStatus",
    "Ingested",
    "ListedPage",
    "PageRecord",
    "Problem",
    "SamehandError",
    "Status",
    "evaluate",
    "inspect",
    "open",
]
