"""Pictures of pages, kept in memory for a while and never on disk. Threads may share them."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, cast

from cachetools import TTLCache, cached

from ..index.store import Store
from ..ingest.arrays import Floats, Grey
from ..ingest.errors import SamehandError, UnreadableScan
from ..ingest.ink import SCRIPT_SIZE
from ..ingest.places import Place
from ..query.boxes import Box
from ..query.strips import Window, between_lines, fullest_window
from .folios import Folio, Writing, found_writing, scan_of, stored_writing
from .pictures import Picture, Pyramid, ink_page, ink_window, jpeg, resized, scan_window, shown_size

ROOM_BYTES = 768 * 2**20
KEPT_SECONDS = 600
STRIP = 40 * SCRIPT_SIZE, 9 * SCRIPT_SIZE


class Darkroom:
    """`decoded` runs the jobs that open a scan, which a service does in a child process."""

    def __init__(
        self, archive: Place | None, decoded: Callable[[Callable[[], Any]], Any] = lambda job: job()
    ) -> None:
        self._archive, self._decoded = archive, decoded
        self._store = archive and Store(archive)
        self._cache: TTLCache[tuple[Any, ...], Any] = TTLCache(
            ROOM_BYTES, KEPT_SECONDS, getsizeof=_bytes_in
        )
        self._turn = threading.Condition()
        # Of the many requests for one page's tiles, one decodes it and the others wait.
        self._once = cached(self._cache, lambda key, make: key, condition=self._turn)(_made)

    def writing(self, folio: Folio, box: Box | None = None) -> Writing:
        """It may be blank."""

        def make() -> Writing:
            if not (folio.reading and self._store):
                return cast(Writing, self._decoded(partial(found_writing, folio, box)))
            if box:
                return self.writing(folio).within(box)
            return stored_writing(self._store, folio.reading)

        return self._kept(make, folio, "writing", box)

    def written(self, folio: Folio, box: Box | None = None) -> Writing:
        if not len((writing := self.writing(folio, box)).contours.points):
            raise SamehandError(f"no handwriting was found in the {'region' if box else 'page'}.")
        return writing

    def pyramid(self, folio: Folio, ink: bool = False) -> Pyramid:
        """Of the scan, or of the ink if that is asked for or the scan is out of reach."""

        def make() -> Pyramid:
            writing = self.writing(folio)
            scan = None if ink else self._from_scan(partial(_shown_scan, self._archive, folio))
            if scan is None:
                return Pyramid.of(ink_page(writing), "ink", writing.scan_size)
            return Pyramid.of(scan, "scan", writing.scan_size)

        return self._kept(make, folio, "pyramid", ink)

    def strip(self, folio: Folio, box: Box | None = None, ink: bool = False) -> Picture:
        """The fullest few lines, at the one script size."""

        def make() -> Picture:
            writing = self.written(folio, box)
            window = between_lines(writing.contours, fullest_window(writing.contours, *STRIP))
            if not (ink or folio.reading):
                # A scan that is asked about is shown whole too.
                return self.pyramid(folio).window(writing, window)
            job = partial(_scan_strip, self._archive, folio, writing.to_scan, window)
            if not ink and (strip := self._from_scan(job)):
                return Picture(strip, "scan", writing.scan_size)
            return ink_window(writing, window)

        return self._kept(make, folio, "strip", box, ink)

    def folios(self) -> set[Folio]:
        """Those of which anything is kept."""
        with self._turn:
            self._cache.expire()
            return {key[0] for key in self._cache}

    def forget(self, folios: Collection[Folio]) -> None:
        with self._turn:
            for key in [key for key in self._cache if key[0] in folios]:
                self._cache.pop(key, None)

    def _from_scan[Result](self, job: Callable[[], Result]) -> Result | None:
        """A scan that crashes its decoder is out of reach too."""
        with suppress(UnreadableScan):
            return cast(Result, self._decoded(job))
        return None

    def _kept[Result](self, make: Callable[[], Result], *key: object) -> Result:
        return cast(Result, self._once(key, make))


def _made(key: object, make: Callable[[], Any]) -> Any:
    return make()


def _shown_scan(archive: Place | None, folio: Folio) -> Grey | None:
    scan = scan_of(archive, folio)
    return None if scan is None else resized(scan, shown_size((scan.shape[1], scan.shape[0])))


def _scan_strip(archive: Place | None, folio: Folio, to_scan: Floats, window: Window) -> bytes:
    scan = scan_of(archive, folio)
    return b"" if scan is None else jpeg(scan_window(scan, to_scan, window))


def _bytes_in(kept: Writing | Pyramid | Picture) -> int:
    if isinstance(kept, Writing):
        return 2000 + kept.contours.points.nbytes + kept.contours.starts.nbytes
    return 2000 + (
        len(kept.jpeg) if isinstance(kept, Picture) else sum(x.size for x in kept.levels)
    )
