"""The service's pictures: finding the page that an id means, and forgetting removed ones."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..index.browsing import present
from ..ingest.errors import NoPages, NoSuchPage, SamehandError
from ..ingest.outcomes import ENOUGH_INK, page_id
from ..ingest.places import Place
from ..query.hits import PageRecord
from ..query.listing import record_of
from ..query.search import Searcher
from ..web.darkroom import Darkroom
from ..web.folios import Folio
from ..web.overlays import reasons_for
from ..web.pictures import shown_size
from .decoding import get_ready, surveyed
from .dropped import PREFIX, DroppedScans
from .follower import Follower
from .uploads import Upload

_SWEEP_SECONDS = 1.0
_COVER_PAGES = 5


@dataclass(frozen=True)
class Viewed:
    record: PageRecord
    stored: bool
    pages: int | None
    """Of a dropped file."""
    blank: bool
    scan_size: tuple[int, int]
    tiled_size: tuple[int, int]


class Viewing:
    """An id is that of a stored page, or of a page of a dropped scan."""

    def __init__(
        self, archive: Place, follower: Follower, decoded: Callable[[Callable[[], Any]], Any]
    ) -> None:
        self.darkroom, self.dropped = Darkroom(archive, decoded), DroppedScans()
        self._follower, self._decoded = follower, decoded
        self._ending, self._chores = threading.Event(), deque[Callable[[], object]]()
        self._keeper = threading.Thread(target=self._keep_up, daemon=True)

    def start(self) -> None:
        self._keeper.start()

    def close(self) -> None:
        self._ending.set()
        if self._keeper.is_alive():
            self._keeper.join()

    def soon(self, chore: Callable[[], object]) -> None:
        self._chores.append(chore)

    def drop(self, upload: Upload) -> str:
        """The id of its first page that has writing, since covers are often blank."""
        digest, pages = self._decoded(partial(surveyed, upload))
        name = self.dropped.hold(upload, digest, pages)
        for number in range(1, min(pages, _COVER_PAGES + 1) + 1):
            with suppress(SamehandError):
                self.darkroom.written(self.folio(page_id(name, number)))
                return page_id(name, number)
        return page_id(name, 1)

    def folio(self, page: str) -> Folio:
        """Every picture is asked for through here, so none of a removed page is served."""
        if page.startswith(PREFIX):
            dropped, number = self.dropped.find(page)
            return dropped.folio(number)
        if not (found := self._follower.directory.find(page)):
            raise NoSuchPage(page)
        return Folio.stored(found[1])

    def viewed(self, page: str) -> Viewed:
        writing = self.darkroom.writing(self.folio(page))
        ink = len(writing.contours.points)
        sizes = writing.scan_size, shown_size(writing.scan_size)
        if found := self._follower.directory.find(page):
            return Viewed(record_of(found[1]), True, None, not ink, *sizes)
        dropped, number = self.dropped.find(page)
        record = PageRecord(page, dropped.upload.name, number, ink < ENOUGH_INK, "", {})
        return Viewed(record, False, dropped.pages, not ink, *sizes)

    def searcher(self) -> Searcher | None:
        with suppress(NoPages):
            return self._follower.searcher("fitted")
        return None

    def _keep_up(self) -> None:
        self._chores.appendleft(self._warm_up)
        while not self._ending.wait(0 if self._chores else _SWEEP_SECONDS):
            # Requests report what is wrong with the archive.
            with suppress(OSError, SamehandError):
                (self._chores.popleft() if self._chores else self._forget_the_gone)()

    def _warm_up(self) -> None:
        """Two decoders for a pair of pages, the ink's whereabouts, and the compiled code."""
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(self._decoded, [partial(get_ready, self._follower.model())] * 2))
        first = self._follower.directory.live.rows[:1].tolist()
        for entry in self._follower.directory.entries(first).values():
            if not self._ending.is_set():
                folio = Folio(entry["id"], (), entry["reading"])
                reasons_for(self.darkroom, folio, folio, None, self.searcher())

    def _forget_the_gone(self) -> None:
        kept, files = self.darkroom.folios(), self.dropped.files()
        pages = present(self._follower.directory, {folio.id for folio in kept}) if kept else set()
        self.darkroom.forget(
            {f for f in kept if not (f.id in pages if f.reading else f.files[0] in files)}
        )
