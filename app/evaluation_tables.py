"""An evaluation's tables and sentences, which the terminal and the HTML report both show."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .printing import count
from .query.evaluation import Curve, Evaluation, Experiments, LabelledPage, Trial
from .web.wording import short_name

DISTANCES = {"chi2": "chi-squared", "l1": "L1"}

FEATURES = (
    "f1: contour directions. f2: contour hinges. f3: directions at the two ends of white runs. "
    "f4: graphemes. f5: lengths of white runs. h and v: along rows and along columns."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Each is a name, and then numbers."""
    groups: Sequence[str] = ()
    """Headings that share out the columns of numbers evenly."""
    note: str = ""

    def best(self, column: int) -> str:
        return (min if self.header[column] == "EER" else max)(
            (row[column] for row in self.rows), key=float
        )


def size(result: Evaluation) -> str:
    return f"{count(result.pages, 'page')} by {count(result.writers, 'writer')}."


def scope(result: Evaluation) -> str:
    reranking = "with" if result.rerank else "without"
    return f"{size(result)} Metric {result.metric}, {reranking} re-ranking."


def remarks(result: Evaluation) -> list[str]:
    """What the scores count, and what they leave out."""
    found = [f"{result.queries:,} pages were each searched for among all the others."]
    if alone := result.pages - result.queries:
        found.append(f"Writers with one page, which can only be a wrong hit: {alone:,}.")
    if result.unread:
        found.append(f"Blank or failed pages, which count as misses: {len(result.unread):,}.")
    if result.repeats:
        found.append(f"Rows that repeat a page or name a copy, counted once: {result.repeats:,}.")
    if result.unlabelled:
        found.append(f"Unlabelled pages of multi-page files, not scored: {result.unlabelled:,}.")
    return found


def scores(result: Evaluation) -> Table:
    found = result.retrieval
    rows = [
        [name, f"{score.value:.1f}", f"{score.low:.1f} to {score.high:.1f}"]
        for name, score in (("top-1", found.top1), ("top-10", found.top10), ("mAP", found.map))
    ]
    rows.append(["EER", f"{result.verification.eer:.2f}", ""])
    return Table("", ["", "%", "95% interval"], rows, note=threshold(result))


def threshold(result: Evaluation) -> str:
    pairs = result.verification
    return (
        f"False accepts equal false rejects at the distance {pairs.threshold:.4f}, over "
        f"{pairs.same_writer_pairs:,} same-writer and {pairs.other_writer_pairs:,} other pairs."
    )


def features(experiments: Experiments) -> Table:
    fitted = (
        f"the rows after it use {experiments.codebook_entries} shapes fitted on these pages"
        if experiments.codebook_entries
        else "these pages have too few graphemes to fit others"
    )
    note = f"{FEATURES} Plain f4 uses samehand's own codebook; {fitted}."
    return _trials("Each feature alone (Bulacu's Table 2)", experiments.features, note)


def combinations(experiments: Experiments) -> Table:
    note = "The mean of the features' distances: plain, or with the chi2 metric's fixed weights."
    return _trials("Combinations (Bulacu's Table 3)", experiments.combinations, note)


def by_samples(experiments: Experiments) -> Table:
    note = (
        f"Random pages of the {count(experiments.by_samples_writers, 'writer')} with at least "
        f"{experiments.by_samples[0].sizes[-1]}, averaged over draws."
    )
    title = "Top-1 against samples per writer (Bulacu's Figure 4)"
    return _curves(title, "samples", experiments.by_samples, note)


def by_writers(experiments: Experiments) -> Table:
    note = "Random writers with all their pages, averaged over draws."
    title = "Top-1 against number of writers (Bulacu's Figure 5)"
    return _curves(title, "writers", experiments.by_writers, note)


def curve_name(curve: Curve) -> str:
    return f"{curve.features}, {DISTANCES[curve.distance]}"


def page_name(page: LabelledPage, result: Evaluation) -> str:
    """As the labels name it, if it lies in their folder."""
    source, folder = Path(page.source), Path(result.labels).parent
    shown = source.relative_to(folder) if source.is_relative_to(folder) else short_name(source)
    return f"{shown}, page {page.page}" if page.page > 1 else str(shown)


def _trials(title: str, trials: Sequence[Trial], note: str) -> Table:
    rows: dict[str, list[str]] = defaultdict(list)
    groups: dict[str, None] = {}
    for trial in trials:
        groups[", ".join(filter(None, [DISTANCES[trial.distance], trial.average]))] = None
        rows[trial.features] += (f"{n:.1f}" for n in (trial.top1, trial.top10, trial.eer))
    header = ["", *["top-1", "top-10", "EER"] * len(groups)]
    return Table(title, header, [[name, *row] for name, row in rows.items()], list(groups), note)


def _curves(title: str, size: str, curves: Sequence[Curve], note: str) -> Table:
    points = zip(curves[0].sizes, *(curve.top1 for curve in curves), strict=True)
    rows = [[f"{number:,}", *(f"{top1:.1f}" for top1 in row)] for number, *row in points]
    return Table(title, [size, *map(curve_name, curves)], rows, note=note)
