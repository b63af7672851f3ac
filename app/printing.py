"""Results as text for people."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from .query.hits import HitList
from .reports import Ingested, Problem, Status

_FAILURES_SHOWN = 20


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\x7f" <= letter < "\xa0" else letter
        for letter in text
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ingested(report: Ingested, archive: str) -> None:
    for problem in report.failures[:_FAILURES_SHOWN]:
        print(_describe(problem), file=sys.stderr)
    parts = [f"Indexed {count(report.indexed, 'new page')}"]
    if report.already_indexed:
        parts.append(f"{report.already_indexed:,} already in the archive")
    parts += [f"{report.skipped:,} skipped as blank", f"{report.failed:,} failed"]
    if report.passed_over:
        parts.append(f"passed over {count(report.passed_over, 'non-image file')}")
    print("; ".join(parts) + ".")
    if report.skipped or report.failed:
        print(printable(f"To list them: samehand status {shlex.quote(archive)} --list"))


def hit_list(hits: HitList, folder: Path | None = None) -> None:
    """Sources within the folder, by default the current one, are shown from there."""
    folder = folder or Path.cwd()
    if len(hits.query) > 1:
        print(f"The query's {len(hits.query):,} pages are pooled as one hand.")
    if hits.too_little_ink:
        print("The query has too little ink for its hits to be relied on.")
    print("rank  distance  page  source")
    for hit in hits:
        source = Path(hit.source)
        shown = source.relative_to(folder) if source.is_relative_to(folder) else source
        notes = "  (the query itself)" * hit.is_query + "  (too little ink)" * hit.too_little_ink
        print(f"{hit.rank:4}  {hit.distance:8.4f}  {hit.page:4}  {printable(str(shown))}{notes}")


def status(counts: Status, problems: Sequence[Problem]) -> None:
    flagged = f" ({counts.too_little_ink:,} with too little ink)" if counts.too_little_ink else ""
    print(f"indexed  {counts.indexed:,}{flagged}")
    print(f"skipped  {counts.skipped:,}")
    print(f"failed   {counts.failed:,}")
    print(f"model    {counts.model or 'none yet'}")
    for problem in problems:
        print(_describe(problem))


def _describe(problem: Problem) -> str:
    return printable(f"{problem.result}: {problem.source}, page {problem.page}: {problem.reason}")
