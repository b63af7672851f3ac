"""The driver of an ingestion: it hands out jobs, and is the only one to commit their shards."""

import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ..index.progress import Progress
from ..index.refit import SAMPLE, draw_order, model_in_service, outgrown, refit
from ..index.store import Store
from ..index.succession import hand_down
from ..ingest.fetching import HELD_BYTES, Spool
from ..ingest.outcomes import Outcome
from ..ingest.sources import SourceFile, is_remote
from .changes import new_and_changed, unsettled
from .crew import TRIES, Crew
from .jobs import PAGE_SECONDS, Batch, Leaf, Read, Survey, Surveyed
from .ledger import Ledger
from .workers import Crash, Job, run

HANDFUL = 16
"""So many pages are read in less time than Ray takes to start."""

_USUAL_JOB, _LARGEST_JOB, _JOBS_OF_USUAL_SIZE = 32, 128, 1000
_SEED_FILES = 4096
_COMMIT_SECONDS, _SHARE_FOR_COMMITS = 1.0, 0.2

_CRASHED = Outcome(
    "failed",
    f"the decoder crashed or hung on it in each of {TRIES} tries. The file is probably damaged: "
    "copy it again, or convert it to PNG.",
)


def refit_now(store: Store, crew: Crew, pages: Sequence[str]) -> None:
    if len(pages) > 2 * SAMPLE:
        crew.enlarge()
    refit(store, pages, crew.map)


class Ingestion:
    def __init__(
        self, store: Store, crew: Crew, spool: Spool, page_seconds: float = PAGE_SECONDS
    ) -> None:
        self._store, self._crew, self._spool, self._seconds = store, crew, spool, page_seconds
        self.ledger = Ledger(store, spool)

    def take(
        self,
        files: Sequence[SourceFile],
        progress: Progress = lambda done, expected: None,
        *,
        may_refit: bool = True,
        retry_failed: bool = False,
        patient: bool = False,
    ) -> None:
        """Bring the archive up to date with these files. The ledger then tells what was new."""
        files = unsettled(self.ledger.catalogue, files, retry_failed)
        self._may_refit = may_refit
        self._crashes: Counter[Job] = Counter()
        self.ledger.begin(files, progress, patient)
        if len(files) > HANDFUL:
            self._crew.enlarge()
        new, changed = new_and_changed(self.ledger.catalogue, files)
        begun = self._store.sources.refresh()
        self._take_new(new)
        if changed:
            self._take_changed(changed, begun)

    def _take_new(self, files: list[SourceFile]) -> None:
        leaves: list[Leaf] = []
        while files and (len(files) <= HANDFUL or self._needs_model(len(files))):
            # Sizes shuffle the files as well as names would, and no name may reach a ranking.
            files.sort(key=lambda file: zlib.crc32(file.size.to_bytes(8)))
            # Remote files wait on this machine's disk until they are read.
            width = SAMPLE if any(is_remote(file.path) for file in files) else _SEED_FILES
            window, files = files[:width], files[width:]
            leaves = self._prepare(leaves + self.ledger.admit(self._survey(window)))
            if model_in_service(self._store):
                break
        files.sort(key=lambda file: file.path)
        self._finish(chain(self._reads(leaves), self._surveys(files)))

    def _take_changed(self, files: list[SourceFile], begun: int) -> None:
        """Only with all of them hashed can a rewritten file be told from a renumbered one."""
        surveyed = self._survey(files[:SAMPLE])
        for start in range(SAMPLE, len(files), SAMPLE):
            for file in files[start - SAMPLE : start]:
                self._spool.discard(file)
            surveyed += self._survey(files[start : start + SAMPLE])
        arrivals = [leaf.seen() for leaf, failure in surveyed if not failure]
        hand_down(self.ledger.catalogue, self.ledger.metadata, arrivals, begun)
        self._finish(self._reads(self._prepare(self.ledger.admit(surveyed))))

    def _prepare(self, leaves: list[Leaf]) -> list[Leaf]:
        """See to the workers and the model that these leaves need. Returns those still unread."""
        if len(leaves) > HANDFUL:
            self._crew.enlarge()
        return self._seed(leaves) if self._needs_model(len(leaves)) else leaves

    def _finish(self, jobs: Iterable[Job]) -> None:
        self._model, due = model_in_service(self._store), time.monotonic() + _COMMIT_SECONDS
        for _ in self._work(jobs):
            if time.monotonic() >= due:
                start = time.thread_time()
                self.ledger.commit()
                self._model = model_in_service(self._store)
                # Each commit costs more as the shards grow in number.
                spent = time.thread_time() - start
                due = time.monotonic() + max(_COMMIT_SECONDS, spent / _SHARE_FOR_COMMITS)
        self.ledger.commit()
        self.ledger.catalogue.refresh()

    def _needs_model(self, arrivals: int) -> bool:
        model = model_in_service(self._store)
        return (self._may_refit or not model) and outgrown(model, arrivals)

    def _survey(self, files: Sequence[SourceFile]) -> Surveyed:
        surveyed: Surveyed = []
        for _ in self._work(self._surveys(files), surveyed):
            pass
        return surveyed

    def _seed(self, leaves: list[Leaf]) -> list[Leaf]:
        """Read a sample and fit on it, so that the rest, which is returned, is encoded once."""
        leaves.sort(key=lambda leaf: draw_order(leaf.reading))
        while leaves and (missing := SAMPLE - self.ledger.new["indexed"]) > 0:
            for _ in self._work(self._reads(leaves[:missing], encode=False)):
                pass
            leaves = leaves[missing:]
        self.ledger.commit_records()
        if self.ledger.new["indexed"]:
            refit(
                self._store,
                {*self.ledger.catalogue.readings(), *self.ledger.uncommitted()},
                self._crew.map,
            )
        self.ledger.commit()
        return leaves

    def _work(self, jobs: Iterable[Job], surveyed: Surveyed | None = None) -> Iterator[object]:
        """Run jobs and those that follow from them. With `surveyed`, leaves go there unread."""
        return run(self._crew.workers, jobs, partial(self._follow, surveyed))

    def _follow(self, surveyed: Surveyed | None, job: Job, result: Any) -> Iterable[Job]:
        if isinstance(result, Crash):
            alone, result = _taken_apart(job)
            self._crashes.update(alone)
            if self._crashes[job] < TRIES:
                return alone
        if isinstance(job, Read):
            return [replace(job, leaves=(leaf,)) for leaf in self.ledger.accept(result)]
        if surveyed is None:
            return self._reads(self.ledger.admit(result))
        surveyed += result
        return []

    def _surveys(self, files: Sequence[SourceFile]) -> Iterator[Job]:
        # A worker must be able to hold a job's files until it reads them.
        most = len(files) * HELD_BYTES // (2 * sum(file.size for file in files) + 1) + 1
        return (Survey(some, self._spool, self._seconds) for some in self._share(files, most))

    def _reads(self, leaves: Sequence[Leaf], encode: bool = True) -> Iterator[Job]:
        # The pages of a file stay together, so that it is opened as seldom as can be.
        leaves = sorted(leaves, key=lambda leaf: (leaf.file.path, leaf.number))
        for some in self._share(leaves, len(leaves)):
            model = self._model if encode else None
            yield Read(some, self._spool, self._store.folder, model, self._seconds)

    def _share[Item](self, items: Sequence[Item], most: int) -> Iterator[tuple[Item, ...]]:
        """Jobs large enough for good shards, and small enough that every worker gets several."""
        expected = self.ledger.expected
        largest = min(max(expected // _JOBS_OF_USUAL_SIZE, _USUAL_JOB), _LARGEST_JOB)
        size = max(min(expected // (4 * self._crew.workers.size) + 1, largest, most), 1)
        return (tuple(items[start : start + size]) for start in range(0, len(items), size))


def _taken_apart(job: Job) -> tuple[list[Job], object]:
    """Each file or page of the job alone, and the job's result if it is given up."""
    if isinstance(job, Survey):
        return [replace(job, files=(f,)) for f in job.files], [(Leaf(job.files[0]), _CRASHED)]
    assert isinstance(job, Read)
    alone: list[Job] = [replace(job, leaves=(leaf,)) for leaf in job.leaves]
    return alone, Batch({job.leaves[0].reading: _CRASHED})
