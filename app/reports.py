"""What an archive says of itself and of an ingestion."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Problem:
    """A page that is not indexed. A file that cannot be opened counts as its page 1."""

    result: Literal["skipped", "failed"]
    source: str
    page: int
    reason: str


@dataclass(frozen=True)
class Status:
    indexed: int
    skipped: int
    failed: int
    too_little_ink: int
    """How many of the indexed pages are flagged so."""
    model: str | None
    format: int


@dataclass(frozen=True)
class Ingested:
    """What became of the pages of the sources that were named."""

    indexed: int
    """Newly, in this run."""
    already_indexed: int
    """In an earlier run, or from another copy of the same file."""
    skipped: int
    failures: tuple[Problem, ...]
    """Also those of earlier runs that still stand, and folders that cannot be listed."""
    passed_over: int
    """Files that are not images."""

    @property
    def failed(self) -> int:
        return len(self.failures)
