"""What became of a page. An outcome is data, so a bad page cannot take its batch with it."""

from dataclasses import dataclass
from typing import Literal

from .pickling import Travelling

Result = Literal["indexed", "skipped", "failed", "removed"]

ENOUGH_INK = 4_000
"""Contour points at the standard script size. With fewer, the first hit is often wrong."""


@dataclass(frozen=True, slots=True)
class Outcome(Travelling):
    result: Result
    reason: str = ""
    ink: int = 0
    """The amount of writing, in contour points."""
    passing: bool = False
    """Whether a failure lay in the surroundings, so that the next ingestion tries again."""

    def fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("result", "reason", "ink", "passing")}


BLANK = Outcome("skipped", "the page is blank: no handwriting was found on it.")
REMOVED = Outcome("removed")


def page_id(digest: str, page: int) -> str:
    """The SHA-256 of the file's bytes, and the page's number from 1."""
    return f"{digest}-{page}"
