"""What is found out about hands: a writer's name, a comparison, groups, and changes of hand."""

from dataclasses import dataclass
from typing import Literal, get_args

from .hits import PageRecord, Strength

Method = Literal["nearest", "curvature-svm"]
METHODS: tuple[Method, ...] = get_args(Method)


@dataclass(frozen=True)
class Labelled:
    pages: int
    """How many were named."""
    changed: int
    """How many of them had another writer before, or none."""
    unattached: tuple[str, ...] = ()
    """A message for each row of a file that was of no use."""


@dataclass(frozen=True)
class Writer:
    name: str
    pages: int
    example: PageRecord


@dataclass(frozen=True)
class Document:
    name: str
    pages: int


@dataclass(frozen=True)
class Candidate:
    writer: str
    score: float
    """For `nearest`, the likeness. For `curvature-svm`, the support of all the allographs."""
    pages: int
    """How many of the writer's pages were evidence."""
    strength: Strength | None = None
    nearest: PageRecord | None = None
    """The most alike of them. It and the strength are for `nearest`, and the rest for the other."""
    votes: int | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Identification:
    writer: str | None
    candidates: tuple[Candidate, ...]
    """The best first, whether or not it is named."""
    outcome: Literal["named", "none of these", "too little ink", "tie"]
    method: Method
    query: tuple[PageRecord, ...]
    model: str | None = None
    threshold: float | None = None
    """The score from which `nearest` names a writer."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ComparedPage:
    id: str
    source: str
    page: int
    sha256: str
    ink: int
    """In contour points."""
    too_little_ink: bool


@dataclass(frozen=True)
class Population:
    """The reference data of a likelihood ratio, without the two pages and their writers."""

    archive: str
    where: tuple[str, ...]
    pages: int
    writers: int
    """Those who gave a same-writer pair."""
    same_writer_pairs: int
    other_writer_pairs: int


@dataclass(frozen=True)
class Comparison:
    a: ComparedPage
    b: ComparedPage
    distance: float
    """The `chi2` distance, which needs no archive."""
    shares: dict[str, float]
    """Each PDF's part of it. They sum to 1, unless the distance is 0."""
    same_page: bool
    version: str
    model: str | None = None
    population: Population | None = None
    likeness: float | None = None
    strength: Strength | None = None
    likelihood_ratio: float | None = None
    """How many times more probable the likeness is for one writer than for two."""
    bounds: tuple[float, float] | None = None
    """The least and the greatest ratio that the reference data can support."""
    verbal: str | None = None
    needed: str | None = None
    """Why there is no ratio, and what would give one."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group:
    number: int
    """From 1, the largest first. It changes when the pages are sorted again."""
    size: int
    pages: tuple[PageRecord, ...]
    writers: dict[str, int]
    """The known writers among its pages, with their counts, the commonest first."""


@dataclass(frozen=True)
class Misfit:
    """A labelled page that sits in another writer's group."""

    page: PageRecord
    writer: str
    group: int
    group_writer: str


@dataclass(frozen=True)
class Grouping:
    groups: tuple[Group, ...]
    alone: tuple[PageRecord, ...]
    misfits: tuple[Misfit, ...]
    model: str | None


@dataclass(frozen=True)
class PlacedPage:
    page: PageRecord
    hand: int | None
    """From 1. A hand that returns has its number again. None for too little ink."""
    likeness: float | None
    """Of the writing from here on to that before it. None on the first page that is judged."""
    change: bool
    """Whether another hand begins here."""


@dataclass(frozen=True)
class Changes:
    document: str
    changes: tuple[int, ...]
    """The places in `pages`, from 1, at which another hand begins."""
    pages: tuple[PlacedPage, ...]
    threshold: float
    """The likeness below which a hand is taken to change."""
    model: str | None
    warnings: tuple[str, ...] = ()
