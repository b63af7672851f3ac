"""Ingestion from end to end, once or for as long as scans arrive."""

import logging
import os
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from .cluster.addresses import require_head
from .cluster.changes import end_moved
from .cluster.crew import Crew
from .cluster.ingestion import Ingestion, refit_now
from .cluster.jobs import warm_up
from .cluster.needs import Needs
from .cluster.upkeeper import upkeep_meanwhile
from .index.catalogue import having
from .index.indexes import keep_cache_up
from .index.naming import MetadataSheet
from .index.progress import Progress, announced
from .index.refit import in_turn, refit_is_due
from .index.store import Store
from .index.upkeep import keep_up
from .ingest.errors import SamehandError, explained
from .ingest.fetching import Spool
from .ingest.sources import Listing, SourceFile, absolute, is_scan, list_scans, local_file
from .ingest.watching import Watch
from .reports import Document, Ingested, Problem, problems_in

_POLL_SECONDS = 0.05
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 600.0
_UPKEEP_SECONDS_WATCHING, _UPKEEP_SECONDS_IN_BULK = 2.0, 300.0

_log = logging.getLogger("samehand")


@dataclass(frozen=True)
class Intake:
    store: Store
    sources: Sequence[str | os.PathLike[str]]
    metadata: str | os.PathLike[str] | None
    document: Document | None
    workers: int | None
    address: str | None
    retry_failed: bool
    refit: bool

    def __post_init__(self) -> None:
        require_head(self.address)

    def once(self, progress: Progress) -> Ingested:
        with (
            closing(Crew(self.workers)) as crew,
            announced(self.store.folder, progress) as progress,
        ):
            sheet, listing = self._sheet(), list_scans(self.sources)
            with self._ingestion(crew, listing.files, False, _UPKEEP_SECONDS_IN_BULK) as ingestion:
                files = self._in_documents(listing.files)
                ingestion.take(
                    files, progress, may_refit=self.refit, retry_failed=self.retry_failed
                )
            end_moved(catalogue := ingestion.ledger.catalogue, files, self.sources)
            report = _attach(ingestion, sheet, _report(ingestion, listing))
            if self.refit and refit_is_due(self.store, catalogue):
                refit_now(self.store, crew, catalogue.readings())
            parallel = crew.map if crew.is_on_ray else in_turn
            self.store.consistently(partial(keep_up, self.store, catalogue, parallel=parallel))
        keep_cache_up(self.store, on_cluster=bool(self.address))
        return report

    def watch(self, progress: Progress, stop: threading.Event) -> Generator[Ingested]:
        """Trouble at the start is raised. Later, nobody is there to see it, so it is waited out."""
        watch, pause = Watch(self.sources), None
        while not stop.is_set():
            try:
                for report in self._follow(watch, progress, stop):
                    pause = _FIRST_PAUSE_SECONDS
                    yield report
            except (OSError, SamehandError) as error:
                if pause is None:
                    raise
                _log.warning("%s The watch goes on in %.0f s.", explained(error), pause)
                stop.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                watch.start_over()

    def _follow(
        self, watch: Watch, progress: Progress, stop: threading.Event
    ) -> Iterator[Ingested]:
        sheet_file, sheet, present = self._sheet_file(), self._sheet(), watch.first_arrivals()
        with (
            closing(Crew(self.workers)) as crew,
            announced(self.store.folder, progress) as progress,
            self._ingestion(crew, present, self.refit, _UPKEEP_SECONDS_WATCHING) as ingestion,
        ):
            catalogue = ingestion.ledger.catalogue

            def take(files: list[SourceFile], patient: bool, first: bool = False) -> Ingested:
                # Later on, refitting is left to the upkeep, so that no arrival waits for it.
                refit, retry = first and self.refit, first and self.retry_failed
                files = self._in_documents(files)
                ingestion.take(
                    files, progress, may_refit=refit, retry_failed=retry, patient=patient
                )
                end_moved(catalogue, files, self.sources)
                watch.try_later(ingestion.ledger.unfinished)
                rows = None if first else catalogue.at([file.name for file in files])
                report = _attach(ingestion, sheet, _report(ingestion, Listing(files)), rows)
                return report if first else replace(report, unattached=())

            list(crew.map([warm_up]))
            marks, marks_due = catalogue.marks, 0.0
            yield take(present, patient=True, first=True)
            while not stop.is_set():
                start = time.monotonic()
                arrivals, retries = watch.arrivals(), watch.retries()
                pause = max(_POLL_SECONDS, time.monotonic() - start)
                for files, patient in ((arrivals, True), (retries, False)):
                    if files:
                        yield take(files, patient)
                        pause = 0
                if start > marks_due:
                    marks_due = start + _UPKEEP_SECONDS_WATCHING
                    # Another command has put pages back, or found their ink damaged.
                    if not having(catalogue.refresh().marks, "failed").equals(
                        having(marks, "failed")
                    ):
                        watch.start_over()
                    marks = catalogue.marks
                if (now := self._sheet_file()) != sheet_file:
                    sheet_file = now
                    try:
                        sheet = self._sheet()
                    except SamehandError as error:
                        _log.warning("%s", error)
                    else:
                        catalogue.refresh()
                        yield _attach(ingestion, sheet, Ingested())
                stop.wait(pause)

    @contextmanager
    def _ingestion(
        self, crew: Crew, files: Sequence[SourceFile], refit_meanwhile: bool, seconds: float
    ) -> Iterator[Ingestion]:
        if self.document not in (None, "file", "folder"):
            raise SamehandError(f"a document is a file or a folder, not {self.document!r}.")
        if not (self.sources or self.metadata):
            raise SamehandError("name the scans to ingest, or the metadata to attach.")
        if is_scan(str(self.store.folder)) and not self.store.exists():
            raise SamehandError(
                f"{self.store.folder} is named like a scan. Name the archive first."
            )
        self.store.create() if self.sources else self.store.require()
        if self.address:
            crew.spread(self.address, Needs.to_write(self.store, self.sources, files))
        with (
            tempfile.TemporaryDirectory(prefix="samehand-") as spool,
            upkeep_meanwhile(self.store.folder, refit_meanwhile, seconds, self.address),
        ):
            yield Ingestion(self.store, crew, Spool(None if self.address else Path(spool)))

    def _in_documents(self, files: list[SourceFile]) -> list[SourceFile]:
        """A manifest is a document in any case."""
        if self.document is None:
            return files
        name = os.path.dirname if self.document == "folder" else str
        return [replace(file, document=file.document or name(file.name)) for file in files]

    def _sheet(self) -> MetadataSheet | None:
        return MetadataSheet(self.metadata) if self.metadata else None

    def _sheet_file(self) -> SourceFile | None:
        return local_file(absolute(self.metadata)) if self.metadata else None


def refit_all(
    store: Store, readings: Sequence[str], workers: int | None, address: str | None
) -> None:
    if not readings:
        raise SamehandError(f"{store.folder} has no indexed pages to fit on.")
    with closing(Crew(workers)) as crew:
        if address:
            crew.spread(address, Needs.to_write(store))
        refit_now(store, crew, readings)
    keep_cache_up(store, on_cluster=bool(address))


def _report(ingestion: Ingestion, listing: Listing) -> Ingested:
    rows = ingestion.ledger.catalogue.at([file.name for file in listing.files])
    results, new = rows["result"].to_pylist(), ingestion.ledger.new["indexed"]
    unlisted = (Problem("failed", name, 1, cause) for name, cause in listing.unreadable.items())
    return Ingested(
        indexed=new,
        already_indexed=max(results.count("indexed") - new, 0),
        skipped=results.count("skipped"),
        removed=results.count("removed"),
        failures=(*unlisted, *problems_in(having(rows, "failed"))),
        passed_over=listing.passed_over,
    )


def _attach(
    ingestion: Ingestion,
    sheet: MetadataSheet | None,
    report: Ingested,
    rows: pa.Table | None = None,
) -> Ingested:
    if not sheet:
        return report
    matches = sheet.match(sheet.near(ingestion.ledger.catalogue) if rows is None else rows)
    ingestion.ledger.metadata.attach(matches)
    return replace(report, with_metadata=len(matches), unattached=sheet.unattached())
