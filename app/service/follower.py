"""Keeping the service's view of the archive current, while requests read the view before."""

import logging
import threading
import time
from collections.abc import Collection
from functools import partial

from ..cluster.pool import Pool
from ..cluster.workers import Crash
from ..index.cache import Cache
from ..index.directory import Directory, files_in
from ..index.indexes import update_cache
from ..index.models import StoredModel
from ..index.saved import Site
from ..index.store import Store
from ..ingest.errors import NoPages, NotReady, SamehandError, StorageFault, explained
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.places import Place
from ..query.hits import METRICS, Metric
from ..query.search import Searcher
from ..query.searchers import Searchers
from ..reports import Status, status_of

_POLL_SECONDS, _POLL_SECONDS_ON_S3 = 0.1, 0.4
_SECONDS_AFTER_FAILED_BUILD = 30.0
_ARRIVAL_SECONDS = 900.0

_log = logging.getLogger("samehand")


class Follower:
    """Indexes are built in a child process, whose memory goes with it, or at another `site`."""

    def __init__(self, archive: Place, site: Site | None) -> None:
        self._store, self._turn = Store(archive), threading.Lock()
        self._searchers, self._site = Searchers(self._store, site), site
        self._builder = Pool(1)
        self._ending, self._due = threading.Event(), threading.Event()
        self._latest: dict[Metric, Searcher | SamehandError] = {}
        self._seen: tuple[object, ...] = ()
        self._status: tuple[tuple[object, ...], Status] | None = None
        self._model: str | None = None
        self.directory: Directory
        self.followed_at = time.monotonic()
        self.trouble: str | None = None
        """Why the view may be out of date."""

    def start(self) -> None:
        if self._site or not files_in(Cache(self._store.folder)):
            self._build()
        self.follow()
        if any(isinstance(found, NotReady) for found in self._latest.values()):
            self._build()
            self.follow()
        for loop in (self._keep_following, self._keep_building):
            threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        self._ending.set()
        self._builder.close()

    def searcher(self, metric: Metric) -> Searcher:
        if isinstance(found := self._latest[metric], SamehandError):
            raise type(found)(*found.args)
        return found

    def model(self) -> StoredModel | None:
        return StoredModel(self._store.folder, self._model) if self._model else None

    def status(self) -> Status:
        seen = self._seen
        if not self._status or self._status[0] != seen:
            counts = self.directory.counts(ENOUGH_INK)
            self._status = seen, status_of(self._store.folder, counts, self._model)
        return self._status[1]

    def replicas(self) -> int:
        """How many copies of the index can answer, where there are fewest."""
        states = (found.state for found in self._latest.values() if isinstance(found, Searcher))
        return min((i.replicas() for s in states for i in (s.index, s.layouts)), default=0)

    def lacks_a_partition(self) -> bool:
        return any(isinstance(s, Searcher) for s in self._latest.values()) and not self.replicas()

    def follow(self) -> None:
        with self._turn:
            try:
                self._store.require()
            except SamehandError as error:
                raise StorageFault(f"the archive is out of reach: {error}") from error
            latest = {metric: self._current(metric) for metric in METRICS}
            self._latest, self.directory = latest, self._searchers.indexes.directory()
            self._store.vectors.refresh()
            self._model = self._store.model_id()
            states = [found.state for found in latest.values() if isinstance(found, Searcher)]
            seen = self.directory, self._model, *(state.label for state in states)
            if seen != self._seen and self._searchers.indexes.due():
                self._due.set()
            self._seen = seen
            if not self.directory.live.count or self._has_rows(self.directory.filed.rows):
                self.followed_at = time.monotonic()

    def wait_for(self, pages: Collection[str]) -> None:
        """Until searches find these committed pages, which after a refit takes a new index."""
        deadline = time.monotonic() + _ARRIVAL_SECONDS
        while time.monotonic() < deadline and not self._ending.is_set():
            self.follow()
            rows = [row for row, _ in filter(None, map(self.directory.find, pages))]
            if not rows or self._has_rows(max(rows) + 1):
                return
            if self.lacks_a_partition():
                raise NotReady("the file is stored, but a partition of the index is out of reach.")
            time.sleep(_POLL_SECONDS)
        raise NotReady("the file is stored, but the search index is still being built.")

    def _has_rows(self, count: int) -> bool:
        return all(
            isinstance(found, Searcher) and len(found.state.live.flags) >= count
            for found in self._latest.values()
        )

    def _current(self, metric: Metric) -> Searcher | SamehandError:
        try:
            return self._searchers.current(metric, may_build=False)
        except (NoPages, NotReady) as error:
            return error

    def _keep_following(self) -> None:
        pause = _POLL_SECONDS_ON_S3 if self._store.folder.on_s3 else _POLL_SECONDS
        while not self._ending.wait(pause):
            try:
                self.follow()
                self.trouble = None
            except Exception as error:
                cause = explained(error) if isinstance(error, OSError) else str(error)
                if not (self.trouble or self._ending.is_set()):
                    _log.warning("new commits cannot be read: %s", cause)
                self.trouble = cause or repr(error)

    def _keep_building(self) -> None:
        while self._due.wait() and not self._ending.is_set():
            self._due.clear()
            try:
                self._build(starting=False)
            except Exception as error:
                if not self._ending.is_set():
                    _log.warning("the index was not built, and is tried again: %s", error)
                self._ending.wait(_SECONDS_AFTER_FAILED_BUILD)
                self._due.set()

    def _build(self, starting: bool = True) -> None:
        job = partial(_update_cache, self._store.folder)
        if self._site:
            update_cache(Store(self._store.folder), starting, self._site)
        elif isinstance(self._builder.call(job, last=True), Crash):
            raise StorageFault(
                "the process that builds the index died, perhaps for want of memory."
            )


def _update_cache(archive: Place) -> None:
    update_cache(Store(archive))
