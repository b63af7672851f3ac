"""The driver's account of an ingestion: which pages are wanted, and what waits to be committed."""

import time
from collections import Counter
from collections.abc import Callable, Iterable

from ..index.catalogue import Sighting, record
from ..index.refit import add_vectors
from ..index.store import Store
from ..ingest.outcomes import Outcome
from .jobs import Batch, Leaf

Progress = Callable[[int, int], None]
"""Is told the pages done and the pages expected, a number that grows as files are opened."""

_COMMIT_SECONDS = 1.0


class Ledger:
    def __init__(
        self, store: Store, known: dict[str, Outcome], files: int, progress: Progress
    ) -> None:
        self.new: Counter[str] = Counter()
        """The pages read in this run, by result."""
        self.expected = files
        self._store, self._known, self._progress = store, known, progress
        self._done = 0
        self._waiting: dict[str, list[Leaf]] = {}
        self._sightings: list[Sighting] = []
        self._batches: list[Batch] = []
        self._committed_at = time.monotonic()

    def admit(self, surveyed: Iterable[Leaf | Sighting]) -> list[Leaf]:
        """The leaves that must be read: those whose bytes are neither known nor on their way."""
        wanted = []
        for found in surveyed:
            if isinstance(found, Sighting):
                self._note(found)
                continue
            self.expected += found.number > 1
            if found.id in self._known:
                self._note(found.seen(self._known[found.id]))
            elif found.id in self._waiting:
                self._waiting[found.id].append(found)
            else:
                self._waiting[found.id] = [found]
                wanted.append(found)
        return wanted

    def accept(self, batch: Batch) -> list[Leaf]:
        """Returns the leaves to read next: other copies of a page that failed in passing."""
        self._batches.append(batch)
        again = []
        for page, outcome in batch.outcomes.items():
            leaves = self._waiting.pop(page)
            if outcome.passing and len(leaves) > 1:
                leaves, self._waiting[page] = leaves[:1], leaves[1:]
                again.append(self._waiting[page][0])
            if not outcome.passing:
                self._known[page] = outcome
            self.new[outcome.result] += 1
            for leaf in leaves:
                self._note(leaf.seen(outcome))
        return again

    def uncommitted(self) -> set[str]:
        return {s.id for s in self._sightings if s.id and s.outcome.result == "indexed"}

    def commit_records(self) -> None:
        """The pages do not exist yet, but their ink can be fitted on."""
        batches, self._batches = self._batches, []
        self._store.ink.append([batch.ink for batch in batches if batch.ink])
        self._store.pdfs.append([batch.pdfs for batch in batches if batch.pdfs])
        add_vectors(self._store, [batch.vectors for batch in batches if batch.vectors])

    def commit(self) -> None:
        self.commit_records()
        record(self._store.sources, self._sightings)
        self._sightings = []
        self._committed_at = time.monotonic()

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at >= _COMMIT_SECONDS:
            self.commit()

    def _note(self, sighting: Sighting) -> None:
        self._sightings.append(sighting)
        self._done += 1
        self._progress(self._done, self.expected)
