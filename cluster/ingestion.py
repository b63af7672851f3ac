"""The driver of an ingestion: it hands out jobs, and is the only one to commit their shards."""

import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from ..index.catalogue import Catalogue
from ..index.refit import SAMPLE, draw_order, model_in_service, outgrown, refit, refit_is_due
from ..index.store import Store
from ..ingest.outcomes import Outcome
from ..ingest.sources import SourceFile
from .crew import TRIES, Crew
from .jobs import PAGE_SECONDS, Batch, Leaf, Read, Survey
from .ledger import Ledger, Progress
from .workers import Crash, Job, run

HANDFUL = 16
"""So many pages are read in less time than Ray takes to start."""

_LARGEST_JOB = 32
_SEED_FILES = 4096

_CRASHED = Outcome(
    "failed",
    f"the decoder crashed or hung on it in each of {TRIES} tries. The file is probably damaged: "
    "copy it again, or convert it to PNG.",
)

_Item = TypeVar("_Item")


def refit_now(store: Store, crew: Crew, pages: Sequence[str]) -> None:
    if len(pages) > 2 * SAMPLE:
        crew.enlarge()
    refit(store, pages, crew.map)


class Ingestion:
    def __init__(
        self, store: Store, crew: Crew, may_refit: bool, page_seconds: float = PAGE_SECONDS
    ) -> None:
        self._store, self._crew, self._may_refit = store, crew, may_refit
        self._seconds = page_seconds
        self._crashes: Counter[Job] = Counter()

    def run(
        self, files: Sequence[SourceFile], retry_failed: bool, progress: Progress
    ) -> Counter[str]:
        """Bring the archive up to date with these files, and count the new pages by result."""
        catalogue = Catalogue(self._store.sources)
        settled = catalogue.settled(retry_failed)
        files = [file for file in files if (file.name, file.size, file.modified) not in settled]
        self._ledger = Ledger(
            self._store, catalogue.outcomes() if files else {}, len(files), progress
        )
        if files:
            self._take(files, catalogue.indexed())
            catalogue = Catalogue(self._store.sources)
        if self._may_refit and refit_is_due(self._store, pages := catalogue.indexed()):
            refit_now(self._store, self._crew, pages)
        return self._ledger.new

    def _take(self, files: list[SourceFile], indexed: list[str]) -> None:
        if len(files) > HANDFUL:
            self._crew.enlarge()
        leaves: list[Leaf] = []
        while files and (len(files) <= HANDFUL or self._needs_model(len(files))):
            # Sizes shuffle the files as well as names would, and no name may reach a ranking.
            files.sort(key=lambda file: zlib.crc32(file.size.to_bytes(8)))
            window, files = files[:_SEED_FILES], files[_SEED_FILES:]
            leaves += self._survey(window)
            if len(leaves) > HANDFUL:
                self._crew.enlarge()
            if self._needs_model(len(leaves)):
                leaves = self._seed(leaves, indexed)
            if model_in_service(self._store):
                break
        files.sort(key=lambda file: file.path)
        for _ in self._work(chain(self._reads(leaves), self._surveys(files))):
            self._ledger.commit_if_due()
        self._ledger.commit()

    def _needs_model(self, arrivals: int) -> bool:
        model = model_in_service(self._store)
        return (self._may_refit or not model) and outgrown(model, arrivals)

    def _survey(self, files: Sequence[SourceFile]) -> list[Leaf]:
        leaves: list[Leaf] = []
        for _ in self._work(self._surveys(files), leaves):
            pass
        return leaves

    def _seed(self, leaves: list[Leaf], indexed: list[str]) -> list[Leaf]:
        """Read a sample and fit on it, so that the rest, which is returned, is encoded once."""
        leaves.sort(key=lambda leaf: draw_order(leaf.id))
        while leaves and (missing := SAMPLE - self._ledger.new["indexed"]) > 0:
            for _ in self._work(self._reads(leaves[:missing], encode=False)):
                pass
            leaves = leaves[missing:]
        self._ledger.commit_records()
        if self._ledger.new["indexed"]:
            refit(self._store, {*indexed, *self._ledger.uncommitted()}, self._crew.map)
        self._ledger.commit()
        return leaves

    def _work(self, jobs: Iterable[Job], unread: list[Leaf] | None = None) -> Iterator[None]:
        """Run jobs and those that follow from them. With `unread`, new leaves go there instead."""
        urgent: deque[Job] = deque()
        for job, result in run(self._crew.workers, jobs, urgent):
            if isinstance(result, Crash):
                result = self._after_crash(job, urgent)
            if isinstance(job, Read) and result:
                for leaf in self._ledger.accept(result):
                    urgent.append(Read((leaf,), job.archive, job.model, job.seconds))
            elif result and unread is not None:
                unread += self._ledger.admit(result)
            elif result:
                urgent += self._reads(self._ledger.admit(result))
            yield

    def _after_crash(self, job: Job, urgent: deque[Job]) -> object:
        """Try each file or page of the job alone, and give up on one that keeps crashing."""
        if isinstance(job, Survey):
            alone: list[Job] = [Survey((file,), job.seconds) for file in job.files]
            failure: object = [Leaf(job.files[0]).seen(_CRASHED)]
        else:
            assert isinstance(job, Read)
            alone = [Read((leaf,), job.archive, job.model, job.seconds) for leaf in job.leaves]
            failure = Batch({job.leaves[0].id: _CRASHED})
        self._crashes.update(alone)
        if self._crashes[job] >= TRIES:
            return failure
        urgent += alone
        return None

    def _surveys(self, files: Sequence[SourceFile]) -> Iterator[Job]:
        return (Survey(some, self._seconds) for some in self._share(files))

    def _reads(self, leaves: Sequence[Leaf], encode: bool = True) -> Iterator[Job]:
        model = model_in_service(self._store) if encode and leaves else None
        # The pages of a file stay together, so that it is opened as seldom as can be.
        leaves = sorted(leaves, key=lambda leaf: (leaf.file.path, leaf.number))
        return (
            Read(some, self._store.folder, model, self._seconds) for some in self._share(leaves)
        )

    def _share(self, items: Sequence[_Item]) -> Iterator[tuple[_Item, ...]]:
        """Jobs large enough for good shards, and small enough that every worker gets several."""
        size = min(-(-self._ledger.expected // (4 * self._crew.workers.size)), _LARGEST_JOB)
        return (tuple(items[start : start + size]) for start in range(0, len(items), size))
