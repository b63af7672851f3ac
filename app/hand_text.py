"""What was found out about hands, as text for people."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .printing import count, printable
from .query.hits import STRENGTHS, PageRecord
from .query.verdicts import Changes, Comparison, Grouping, Identification, Labelled, Writer

_OUTCOMES = {
    "none of these": "None of these. No known writer is alike enough to be named.",
    "too little ink": "Too little ink to name a writer. It takes about a full line.",
    "tie": "A tie. The first two writers cannot be told apart.",
}
FEATURES = {
    "f1": "slant",
    "f2": "slant and curvature",
    "f3h": "directions across gaps in rows",
    "f3v": "directions across gaps in columns",
    "f4": "letter shapes",
    "f5h": "widths of gaps",
    "f5v": "heights of gaps",
}
_BAR, _PER_DEVIATION = 30, 2


def labelled(done: Labelled, cleared: bool) -> str:
    if cleared:
        return f"Unlabelled {count(done.changed, 'page')}."
    parts = [f"Labelled {count(done.pages, 'page')}"]
    if done.changed < done.pages:
        parts.append(f"{done.pages - done.changed:,} had that writer already")
    if done.unattached:
        parts.append(f"{count(len(done.unattached), 'row')} not attached")
    return "; ".join(parts) + "."


def writer_lines(writers: Sequence[Writer]) -> Iterator[str]:
    yield "pages  writer" if writers else "No writer is known yet. Name some with `samehand label`."
    yield from (printable(f"{writer.pages:5}  {writer.name}") for writer in writers)


def identification_lines(found: Identification) -> Iterator[str]:
    if found.outcome == "none of these" and not found.candidates:
        yield "No other page is labelled, so there is no writer to name."
    else:
        yield printable(_OUTCOMES.get(found.outcome, f"Writer: {found.writer}"))
    if len(found.query) > 1:
        yield f"The query's {len(found.query):,} pages are pooled as one hand."
    yield from map(_note, found.warnings)
    by_votes = found.method == "curvature-svm"
    if found.candidates:
        yield "\nvotes  support  confidence  writer" if by_votes else "\nscore  strength  writer"
    for it in found.candidates:
        if by_votes:
            yield printable(f"{it.votes:5}  {it.score:7.3f}  {it.confidence:10.2f}  {it.writer}")
        elif it.nearest:
            nearest = f"(nearest: {_place(it.nearest)})"
            yield printable(f"{it.score:5.1f}  {it.strength:8}  {it.writer}  {nearest}")


def comparison_lines(found: Comparison) -> Iterator[str]:
    for name, page in (("A", found.a), ("B", found.b)):
        yield printable(f"{name}  {page.source}, page {page.page}")
        little = " (too little)" * page.too_little_ink
        yield f"   SHA-256 {page.sha256}; {page.ink:,} points of ink{little}"
    yield f"\nDistance {found.distance:.4f} (chi2), made up of"
    for name, share in sorted(found.shares.items(), key=lambda item: -item[1]):
        yield f"  {share:4.0%}  {name:3}  {FEATURES[name]}"
    yield ""
    if found.likeness is not None:
        meaning = f" {STRENGTHS[found.strength]}" if found.strength else ""
        yield f"Likeness {found.likeness:.1f}.{meaning}"
    if found.likelihood_ratio is not None and found.bounds:
        yield f"Likelihood ratio {ratio_text(found.likelihood_ratio)}: {found.verbal}."
        least, most = map(ratio_text, found.bounds)
        reached = ", and this one is at the limit" * (found.likelihood_ratio in found.bounds)
        yield f"The reference data supports ratios from {least} to {most}{reached}."
    else:
        yield printable(f"No likelihood ratio: {found.needed}")
    yield from map(_note, found.warnings)
    if it := found.population:
        name = " where ".join([it.archive, *[" and ".join(it.where)] * bool(it.where)])
        yield printable(f"Population: {name}; {count(it.pages, 'page')} as strangers")
        yield (
            f"Calibration: {count(it.same_writer_pairs, 'same-writer pair')} by "
            f"{count(it.writers, 'writer')}, and {count(it.other_writer_pairs, 'other pair')}"
        )
    yield f"samehand {found.version}" + f", model {found.model}" * bool(found.model)


def grouping_lines(found: Grouping) -> Iterator[str]:
    grouped = count(sum(group.size for group in found.groups), "page")
    yield f"{count(len(found.groups), 'group')} with {grouped}; {len(found.alone):,} left alone."
    if found.misfits:
        yield "Labelled pages in another writer's group:"
    for it in found.misfits:
        yield printable(f"  group {it.group} ({it.group_writer}): {_place(it.page)} ({it.writer})")


def change_lines(found: Changes) -> Iterator[str]:
    """The bars are a plot of the likeness across each gap, with the threshold as a colon."""
    hands = len({page.hand for page in found.pages} - {None})
    totals = (
        count(len(found.pages), "page"),
        count(hands, "hand"),
        count(len(found.changes), "change"),
    )
    yield printable(f"{found.document}: {', '.join(totals)}.")
    yield f"place  hand  {'likeness to the pages before':{_BAR + 7}}  page"
    mark = round(_PER_DEVIATION * found.threshold)
    for place, it in enumerate(found.pages, 1):
        plot = "" if it.hand else "too little ink"
        if it.likeness is not None:
            bar = ("#" * round(_PER_DEVIATION * it.likeness))[:_BAR].ljust(mark)
            plot = f"{it.likeness:5.1f} {bar[:mark]}:{' new hand' if it.change else bar[mark:]}"
        name = f"{Path(it.page.source).name}, page {it.page.page}"
        yield printable(f"{place:5}  {it.hand or '':4}  {plot:{_BAR + 7}}  {name}")


def ratio_text(ratio: float) -> str:
    """Two digits are all that the data can bear."""
    rounded = f"{float(f'{max(ratio, 1 / ratio):.2g}'):,g}"
    return rounded if ratio >= 1 else f"1/{rounded}"


def _place(page: PageRecord) -> str:
    return page.source + f", page {page.page}" * (page.page > 1)


def _note(warning: str) -> str:
    return printable(f"Note: {warning}")
