"""What a search returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args, overload

Metric = Literal["fitted", "chi2"]
METRICS: tuple[Metric, ...] = get_args(Metric)

Strength = Literal["strong", "moderate", "weak", "none"]
STRENGTHS: dict[Strength, str] = {
    "strong": "Far more alike than different writers usually are.",
    "moderate": "More alike than nearly all different writers, but a lookalike can reach this.",
    "weak": "Somewhat alike, as many different writers are.",
    "none": "No more alike than different writers.",
}


@dataclass(frozen=True, slots=True)
class PageRecord:
    id: str
    source: str
    page: int
    """From 1."""
    too_little_ink: bool
    """Whether the page holds too little writing for its matches to be relied on."""
    document: str
    metadata: dict[str, str] = field(hash=False)

    def fields(self) -> tuple[str, str, int, bool, str, dict[str, str]]:
        return self.id, self.source, self.page, self.too_little_ink, self.document, self.metadata

    def value(self, column: str) -> str:
        """Empty where the page has none."""
        return self.document if column == "document" else self.metadata.get(column, "")

    def as_hit(self, rank: int, distance: float, is_query: bool, same_page: bool) -> Hit:
        return Hit(*self.fields(), rank, distance, is_query, same_page)


@dataclass(frozen=True, slots=True)
class ListedPage(PageRecord):
    sources: tuple[str, ...]
    """Every place where the page's file was seen, the latest first."""
    position: int
    """The place of its canvas in a IIIF manifest, from 1. Otherwise 0."""
    label: str
    link: str


@dataclass(frozen=True, slots=True)
class Hit(PageRecord):
    rank: int
    distance: float
    is_query: bool
    """Whether this is the very file and page that was searched with."""
    same_page: bool
    """Whether it seems to be another scan of that page, and so no evidence of a hand."""
    strength: Strength | None = None
    """Only if it was asked for, and the page is not the query's."""


@dataclass(frozen=True)
class HitList(Sequence[Hit]):
    """The hits, nearest first, and what they answer."""

    hits: tuple[Hit, ...]
    query: tuple[PageRecord, ...]
    """The pages that were pooled as one hand."""
    too_little_ink: bool
    """Whether even all those pages together hold too little writing."""
    metric: Metric
    model: str | None
    warnings: tuple[str, ...] = ()
    """Where a condition may not have done what was meant."""

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | Sequence[Hit]:
        return self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)
