"""What an evaluation returns. Every score and rate is a percentage."""

from dataclasses import dataclass
from typing import Literal

from .hits import Metric

Distance = Literal["chi2", "l1"]
Average = Literal["plain", "weighted"]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A score, and its 95% confidence interval over writers."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Retrieval:
    top1: Estimate
    top10: Estimate
    map: Estimate
    found_within: tuple[float, ...]
    """Top-1, top-2 and so on."""


@dataclass(frozen=True, slots=True)
class RocPoint:
    """The errors made if pairs up to this distance are taken to be in one hand."""

    threshold: float
    false_accepts: float
    false_rejects: float


@dataclass(frozen=True)
class Verification:
    """Over ordered pairs of a query and a hit, since re-ranked distances are not symmetric."""

    eer: float
    threshold: float
    """The least distance at which false accepts have caught up with false rejects."""
    same_writer_pairs: int
    other_writer_pairs: int
    roc: tuple[RocPoint, ...]


@dataclass(frozen=True, slots=True)
class LabelledPage:
    id: str
    source: str
    page: int
    writer: str


@dataclass(frozen=True, slots=True)
class Miss:
    """A query whose first hit is by another writer."""

    query: LabelledPage
    first_hit: LabelledPage
    first_right: LabelledPage
    """The nearest page by the query's own writer."""
    rank: int
    """That page's place in the hit list."""
    too_little_ink: bool


@dataclass(frozen=True, slots=True)
class Unread:
    """A labelled page that is blank or failed. It finds nothing and is never found."""

    page: LabelledPage
    result: Literal["skipped", "failed"]
    reason: str


@dataclass(frozen=True, slots=True)
class Trial:
    """One of Bulacu's features, or a combination of them, under one distance."""

    features: str
    distance: Distance
    average: Average | None
    """How the distances of a combination's features are fused."""
    top1: float
    top10: float
    map: float
    eer: float


@dataclass(frozen=True)
class Curve:
    """Top-1 on random parts of the set, against their size."""

    features: str
    distance: Distance
    sizes: tuple[int, ...]
    top1: tuple[float, ...]


@dataclass(frozen=True)
class Experiments:
    """Tables 2 and 3 and Figures 4 and 5 of Bulacu, Schomaker and Brink (2007)."""

    features: tuple[Trial, ...]
    combinations: tuple[Trial, ...]
    codebook_entries: int
    """In each codebook that was fitted on these pages."""
    by_samples: tuple[Curve, ...]
    by_samples_writers: int
    """How many writers have pages enough for every point of those curves."""
    by_writers: tuple[Curve, ...]


@dataclass(frozen=True)
class Evaluation:
    labels: str
    metric: Metric
    rerank: bool
    model: str | None
    pages: int
    writers: int
    queries: int
    """The pages whose writer has another page. The rest can only be wrong hits."""
    repeats: int
    """Rows that name a page a second time, or a copy of it. The page counts once."""
    unlabelled: int
    """Other pages of multi-page files. They are ingested, but struck from the hit lists."""
    retrieval: Retrieval
    verification: Verification
    misses: tuple[Miss, ...]
    """The worst first."""
    unread: tuple[Unread, ...]
    experiments: Experiments | None
