"""What a search asks, whichever way it came in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..ingest.errors import SamehandError
from .boxes import Box
from .filters import Condition


@dataclass(frozen=True)
class Question:
    ids: Sequence[str]
    box: Box | None
    where: tuple[Condition, ...]
    other_documents: bool
    group: str | None
    top: int
    rerank: bool

    @classmethod
    def of(
        cls,
        images: int,
        ids: Sequence[str],
        page: int | None,
        region: str | Iterable[float] | None,
        where: Iterable[str],
        other_documents: bool,
        group: str | None,
        top: int,
        rerank: bool,
    ) -> Question:
        """`images` is how many come with it."""
        box = None if region is None else Box.of(region)
        if not (images or ids):
            raise SamehandError("name at least one image, or a page's id, to search with.")
        if box and images + len(ids) > 1:
            raise SamehandError("a region is for one page. Name one image or id.")
        if page is not None and not images:
            raise SamehandError("a page number is for an image. An id names its page already.")
        conditions = tuple(map(Condition.parse, where))
        return cls(ids, box, conditions, other_documents, group, checked_top(top), rerank)


def checked_top(top: int) -> int:
    if top < 1:
        raise SamehandError(f"the number of hits must be 1 or more, not {top}.")
    return top
