"""The driver's account of an ingestion: which pages are wanted, and what waits to be committed."""

import time
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from ..index.catalogue import Sighting, ending
from ..index.lookups import catalogue_of, metadata_beside
from ..index.progress import Progress
from ..index.refit import add_vectors
from ..index.store import Store
from ..index.succession import in_slots_of
from ..ingest.fetching import Spool
from ..ingest.outcomes import REMOVED, Outcome
from ..ingest.sources import SourceFile
from .jobs import Batch, Leaf, Surveyed

# Well within the day for which the records of a replaced page are kept.
_MEMORY_SECONDS = 3600.0


class Ledger:
    def __init__(self, store: Store, spool: Spool) -> None:
        self.catalogue = catalogue_of(store)
        self.metadata = metadata_beside(store, self.catalogue)
        self._store, self._spool = store, spool
        self._read: dict[str, Outcome] = {}
        """Since the catalogue was last recalled."""
        self._recalled: tuple[pa.Table, float] | None = None
        self.begin([], lambda done, expected: None, False)

    def begin(self, files: Sequence[SourceFile], progress: Progress, patient: bool) -> None:
        """If `patient`, failures are not recorded: the files may still be on their way."""
        self.new: Counter[str] = Counter()
        """The pages read since, by result."""
        self.unfinished: set[SourceFile] = set()
        """The files that are worth another try."""
        self.expected, self._names = len(files), {file.name for file in files}
        self._done, self._progress, self._patient = 0, progress, patient
        self._pages_noted: Counter[str] = Counter()
        self._waiting: dict[str, list[Leaf]] = {}
        self._sightings: list[Sighting] = []
        self._batches: list[Batch] = []
        if files:
            progress(0, len(files))

    def admit(self, surveyed: Surveyed) -> list[Leaf]:
        """The leaves that must be read: those whose bytes are neither known nor on their way."""
        self._recall()
        known = self._archived([leaf.reading for leaf, failure in surveyed if not failure])
        wanted = []
        for leaf, failure in surveyed:
            self.expected += leaf.number > 1
            if failure:
                self._note(leaf, failure)
            elif leaf.id in self._removed:
                self._note(leaf, REMOVED)
            elif outcome := self._read.get(leaf.reading) or known.get(leaf.reading):
                self._note(leaf, outcome)
            elif leaf.reading in self._waiting:
                self._waiting[leaf.reading].append(leaf)
            else:
                self._waiting[leaf.reading] = [leaf]
                wanted.append(leaf)
        return wanted

    def accept(self, batch: Batch) -> list[Leaf]:
        """Returns the leaves to read next: other copies of a page that failed in passing."""
        self._batches.append(batch)
        again = []
        for reading, outcome in batch.outcomes.items():
            leaves = self._waiting.pop(reading)
            if outcome.passing and len(leaves) > 1:
                leaves, self._waiting[reading] = leaves[:1], leaves[1:]
                again.append(self._waiting[reading][0])
            if outcome.result != "failed":
                self._read[reading] = outcome
            self.new[outcome.result] += 1
            for leaf in leaves:
                self._note(leaf, outcome)
        return again

    def uncommitted(self) -> set[str]:
        return {seen["reading"] for seen in self._sightings if seen["result"] == "indexed"}

    def commit_records(self) -> None:
        """The pages do not exist yet, but their ink can be fitted on."""
        batches, self._batches = self._batches, []
        self._store.ink.append([batch.ink for batch in batches if batch.ink])
        self._store.pdfs.append([batch.pdfs for batch in batches if batch.pdfs])
        add_vectors(self._store, [batch.vectors for batch in batches if batch.vectors])

    def commit(self) -> None:
        self.commit_records()
        sightings, self._sightings = self._sightings, []
        self.catalogue.record([*sightings, *map(ending, self._former_images(sightings))])

    def _recall(self) -> None:
        marks, now = self.catalogue.marks, time.monotonic()
        if self._recalled and now < self._recalled[1] and marks.equals(self._recalled[0]):
            return
        self._archived, self._read = self.catalogue.refresh().outcomes(), {}
        self._removed = self.catalogue.removed()
        self._recalled = self.catalogue.marks, now + _MEMORY_SECONDS

    def _former_images(self, sightings: Sequence[Sighting]) -> set[str]:
        """The sources that these sightings displace from their canvases."""
        canvases = [seen for seen in sightings if seen["position"] and seen["digest"]]
        return {row["source"] for row in in_slots_of(self.catalogue, canvases)} - self._names

    def _note(self, leaf: Leaf, outcome: Outcome) -> None:
        withheld = self._patient and outcome.result == "failed"
        if withheld or outcome.passing:
            self.unfinished.add(leaf.file)
        if not withheld:
            self._sightings.append(leaf.seen(outcome))
        self._pages_noted[leaf.file.path] += 1
        if self._pages_noted[leaf.file.path] == leaf.pages:
            del self._pages_noted[leaf.file.path]
            self._spool.discard(leaf.file)
        self._done += 1
        self._progress(self._done, self.expected)
