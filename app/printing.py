"""Results as text for people."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any

from .index.findings import Checked
from .query.hits import HitList, ListedPage
from .reports import Ingested, Problem, Status

MESSAGES_SHOWN = 20


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\x7f" <= letter < "\xa0" else letter
        for letter in text
    )


def complain(message: str) -> None:
    print(f"samehand: {printable(message)}", file=sys.stderr)


def as_json(result: object, indent: int | None = None) -> str:
    """`asdict` copies every value, which would take a tenth of a search's time."""
    return json.dumps(result, default=_fields, indent=indent)


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def show(result: object, in_json: bool, lines: Iterable[str]) -> None:
    for line in [as_json(result, 2)] if in_json else lines:
        print(line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ingested(report: Ingested, prefix: str = "") -> None:
    warn([_describe(problem) for problem in report.failures], MESSAGES_SHOWN)
    warn([printable(message) for message in report.unattached], len(report.unattached))
    parts = [f"Indexed {count(report.indexed, 'new page')}"]
    if report.already_indexed:
        parts.append(f"{report.already_indexed:,} already in the archive")
    parts += [f"{report.skipped:,} skipped as blank", f"{report.failed:,} failed"]
    if report.removed:
        parts.append(f"{report.removed:,} left out as removed")
    if report.passed_over:
        parts.append(f"passed over {count(report.passed_over, 'file')} in other formats")
    if report.with_metadata or report.unattached:
        parts.append(f"metadata for {count(report.with_metadata, 'page')}")
    if report.unattached:
        parts.append(f"{count(len(report.unattached), 'row')} of it not attached")
    print(prefix + "; ".join(parts) + ".", flush=True)


def checked(report: Checked) -> None:
    for message in report.damaged:
        print(printable(message))
    if report.rebuilt:
        print(f"Rebuilt the features of {count(report.rebuilt, 'page')} from stored ink.")
    if report.lost:
        print(f"{count(report.lost, 'page')} must be read again: repeat `samehand ingest`.")
    print(
        f"Verified {count(report.shards, 'shard')}; {count(len(report.damaged), 'file')} damaged."
    )


def page_lines(listed: Sequence[ListedPage]) -> Iterator[str]:
    for document, within in groupby(listed, lambda page: page.document):
        yield printable(document)
        for page in within:
            notes = [page.label, page.link, *(f"{k}={value}" for k, value in page.metadata.items())]
            notes += [f"also at {source}" for source in page.sources[1:]]
            notes += ["too little ink"] * page.too_little_ink
            place = (
                f"page {page.page}"
                if page.source == document
                else f"{page.source}, page {page.page}"
            )
            yield printable("  " + "  ".join(filter(None, [place, *notes])))


def hit_lines(hits: HitList, group: str | None, folder: Path | None = None) -> Iterator[str]:
    """Sources within the folder are shown from there."""
    if len(hits.query) > 1:
        yield f"The query's {len(hits.query):,} pages are pooled as one hand."
    if hits.too_little_ink:
        yield "The query has too little ink for its hits to be relied on."
    yield "rank  distance  page  source" if hits else "No page meets the conditions."
    for hit in hits:
        inside = folder and Path(hit.source).is_relative_to(folder)
        shown = str(Path(hit.source).relative_to(folder or "")) if inside else hit.source
        notes = "  (the query itself)" * hit.is_query + "  (too little ink)" * hit.too_little_ink
        notes += "  (another scan of the query)" * hit.same_page
        notes += f"  ({hit.strength} match)".replace("none", "no") * bool(hit.strength)
        if group and (value := hit.value(group.lower())) not in ("", hit.source):
            notes += f"  {group.lower()}={value}"
        yield printable(f"{hit.rank:4}  {hit.distance:8.4f}  {hit.page:4}  {shown}{notes}")


def status_lines(counts: Status, problems: Sequence[Problem]) -> Iterator[str]:
    flagged = f" ({counts.too_little_ink:,} with too little ink)" if counts.too_little_ink else ""
    yield f"indexed  {counts.indexed:,}{flagged}"
    yield f"skipped  {counts.skipped:,}"
    yield f"failed   {counts.failed:,}"
    if counts.removed:
        yield f"removed  {counts.removed:,}"
    yield f"model    {counts.model or 'none yet'}"
    for metric, index in counts.indexes.items():
        if index.form == "sketched":
            yield f"index    {metric}: sketched, recall {index.recall:.3f}"
    for problem in problems:
        yield _describe(problem)


def warn(messages: Sequence[str], most: int) -> None:
    for message in messages[:most]:
        print(message, file=sys.stderr)
    if len(messages) > most:
        print(f"... and {len(messages) - most:,} more.", file=sys.stderr)


def _describe(problem: Problem) -> str:
    return printable(f"{problem.result}: {problem.source}, page {problem.page}: {problem.reason}")
