"""Scans that were dropped on the web page. They are held for a while, outside the archive."""

import secrets
import tempfile
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache

from ..ingest.errors import NoSuchPage
from ..ingest.outcomes import page_id
from ..web.folios import Folio
from . import limits
from .uploads import Upload

PREFIX = "dropped."


class Forgotten(NoSuchPage):
    def __str__(self) -> str:
        return "this scan is no longer held by the service. Drop it on the page again."


@dataclass(frozen=True)
class Dropped:
    upload: Upload
    """Its file goes when the last request has done with it."""
    digest: str
    pages: int
    size: int

    def folio(self, page: int) -> Folio:
        return Folio(page_id(self.digest, page), (str(self.upload.path),))


class DroppedScans:
    """Their names are random, so only those who were given one can see the scan."""

    def __init__(self) -> None:
        least = limits.DROPPED_BYTES // limits.DROPPED_FILES
        self._held: TTLCache[str, Dropped] = TTLCache(
            limits.DROPPED_BYTES, limits.DROPPED_SECONDS, getsizeof=lambda x: max(x.size, least)
        )
        self._turn = threading.Lock()

    def hold(self, upload: Upload, digest: str, pages: int) -> str:
        """Takes its file, and returns its name, which stands in ids for its digest."""
        token = secrets.token_hex(16)
        path = upload.path.replace(Path(tempfile.gettempdir(), f"{secrets.token_hex(16)}.scan"))
        dropped = Dropped(Upload(path, upload.name), digest, pages, path.stat().st_size)
        weakref.finalize(dropped.upload, path.unlink, missing_ok=True)
        with self._turn:
            self._held[PREFIX + token] = dropped
        return PREFIX + token

    def find(self, page: str) -> tuple[Dropped, int]:
        """With the page's number. Its time begins anew."""
        name, _, number = page.rpartition("-")
        with self._turn:
            if not (dropped := self._held.get(name)):
                raise Forgotten(page)
            self._held[name] = dropped
        if not (number.isdecimal() and len(number) < 9 and 1 <= int(number) <= dropped.pages):
            raise NoSuchPage(page)
        return dropped, int(number)

    def files(self) -> set[str]:
        with self._turn:
            self._held.expire()
            return {str(dropped.upload.path) for dropped in self._held.values()}
