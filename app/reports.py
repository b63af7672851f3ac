"""What an archive says of itself and of an ingestion."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from .query.hits import METRICS, Metric

if TYPE_CHECKING:
    import pyarrow as pa

    from .ingest.places import Place

Document = Literal["file", "folder"]


@dataclass(frozen=True, slots=True)
class Problem:
    """A page that is not indexed. A file that cannot be opened counts as its page 1."""

    result: Literal["skipped", "failed"]
    source: str
    page: int
    reason: str


def problems_in(sightings: pa.Table) -> list[Problem]:
    rows = sightings.select(["result", "source", "page", "reason"]).to_pylist()
    return sorted((Problem(**row) for row in rows), key=lambda row: (row.source, row.page))


@dataclass(frozen=True)
class IndexStatus:
    form: Literal["exact", "sketched"]
    recall: float
    """The share of the nearest pages that it found when it was built."""


@dataclass(frozen=True)
class Status:
    indexed: int
    skipped: int
    failed: int
    removed: int
    too_little_ink: int
    """How many of the indexed pages are flagged so."""
    model: str | None
    format: int
    indexes: dict[Metric, IndexStatus] = field(hash=False)
    """By metric, those that this machine has built."""


def status_of(archive: Place, counts: Mapping[str, int], model: str | None) -> Status:
    from .index.cache import SPREAD, Cache
    from .index.label import Label
    from .index.store import FORMAT

    cache = Cache(archive)
    indexes = {
        metric: IndexStatus("sketched" if label.sketched else "exact", label.recall)
        for metric in METRICS
        if (label := Label.read(cache, metric) or Label.read(cache.part(SPREAD), metric))
    }
    return Status(**counts, model=model, format=FORMAT, indexes=indexes)


@dataclass(frozen=True)
class Ingested:
    """What became of the pages of the sources that were named."""

    indexed: int = 0
    """Newly, in this run."""
    already_indexed: int = 0
    """In an earlier run, or from another copy of the same file."""
    skipped: int = 0
    removed: int = 0
    failures: tuple[Problem, ...] = ()
    """Also those of earlier runs that still stand, and folders that cannot be listed."""
    passed_over: int = 0
    """Files that are not images."""
    with_metadata: int = 0
    """Pages that the metadata file names."""
    unattached: tuple[str, ...] = ()
    """A message for each of its rows that matches no page."""

    @property
    def failed(self) -> int:
        return len(self.failures)
