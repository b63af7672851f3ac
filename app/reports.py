"""What an archive says of itself and of an ingestion."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pyarrow as pa

Document = Literal["file", "folder"]


@dataclass(frozen=True, slots=True)
class Problem:
    """A page that is not indexed. A file that cannot be opened counts as its page 1."""

    result: Literal["skipped", "failed"]
    source: str
    page: int
    reason: str


def problems_in(sightings: "pa.Table") -> list[Problem]:
    rows = sightings.select(["result", "source", "page", "reason"]).to_pylist()
    return sorted((Problem(**row) for row in rows), key=lambda row: (row.source, row.page))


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
