"""`--report FILE.html`: the web page's reports, from the command line."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..archive import Archive
from ..index.store import Store
from ..ingest.pages import digest_of
from ..ingest.places import Place
from ..ingest.sources import absolute
from ..output_files import checked_report
from ..query.hits import HitList, Metric
from ..query.question import Question
from ..query.searchers import Searchers
from ..query.verdicts import Comparison
from .darkroom import Darkroom
from .reporting import Reporter


class ReportFile:
    """It replaces no file but an earlier report, and says so before any work is done."""

    def __init__(self, name: str) -> None:
        self._path = checked_report(name)

    def search(self, archive: Archive, images: list[str], **options: Any) -> HitList:
        """With the options of `Archive.search`."""
        options["strength"] = True
        hits = archive.search(images, **options)
        terms = "ids", "page", "region", "where", "other_documents", "group", "top", "rerank"
        question = Question.of(len(images), *(options[name] for name in terms))
        reporter = _reporter(archive.location, images, hits.metric)
        self._write(reporter.search(hits, question, options["where"]))
        return hits

    def comparison(self, compared: Comparison, archive: str | None, names: list[str]) -> None:
        self._write(_reporter(archive, names, "fitted").comparison(compared, None))

    def _write(self, report: str) -> None:
        Place.of(self._path).write(report.encode())


def _reporter(archive: str | None, names: Iterable[str], metric: Metric) -> Reporter:
    files = {}
    for path in map(absolute, names):
        # The others are ids.
        with suppress(FileNotFoundError), Path(path).open("rb") as file:
            files[digest_of(file)] = path
    if archive is None:
        return Reporter(Darkroom(None), None, None, files)
    store = Store(archive)
    return Reporter(Darkroom(store.folder), store.folder, Searchers(store).current(metric), files)
