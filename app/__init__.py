"""Find the pages in an archive that were written by the same hand."""

from .archive import Archive, inspect, open
from .evaluation import evaluate
from .hands import compare
from .index.findings import Checked
from .ingest.errors import SamehandError
from .query.evaluation import Evaluation
from .query.hits import Hit, HitList, ListedPage, PageRecord
from .query.verdicts import (
    Candidate,
    Changes,
    Comparison,
    Group,
    Grouping,
    Identification,
    Labelled,
    Misfit,
    Writer,
)
from .reports import IndexStatus, Ingested, Problem, Status

__all__ = [
    "Archive",
    "Candidate",
    "Changes",
    "Checked",
    "Comparison",
    "Evaluation",
    "Group",
    "Grouping",
    "Hit",
    "HitList",
    "Identification",
    "IndexStatus",
    "Ingested",
    "Labelled",
    "ListedPage",
    "Misfit",
    "PageRecord",
    "Problem",
    "SamehandError",
    "Status",
    "Writer",
    "compare",
    "evaluate",
    "inspect",
    "open",
]
