"""Noticing scans as they arrive. It polls, because network shares send no change events."""

import logging
import os
import time
from collections.abc import Iterable

from .errors import SamehandError, Unavailable
from .folder_watch import REST, FolderWatch
from .sources import (
    WEB,
    SourceFile,
    is_remote,
    list_scans,
    local_scan,
    require,
)

QUIET_SECONDS = 0.25
"""A file that has not changed for so long is taken to be whole."""

FIRST_RETRY_SECONDS = 10.0
_LAST_RETRY_SECONDS = 600.0
_S3_SECONDS, _IIIF_SECONDS = 1.0, 900.0

_log = logging.getLogger("samehand")


class Watch:
    def __init__(self, sources: Iterable[str | os.PathLike[str]]) -> None:
        self._paths = require(sources)
        self.start_over(may_raise=True)

    def start_over(self, may_raise: bool = False) -> None:
        """Let every file arrive again."""
        self._local = FolderWatch([path for path in self._paths if not is_remote(path)])
        self._remote = [_Remote(path, may_raise) for path in self._paths if is_remote(path)]
        self._settling: dict[str, tuple[SourceFile | None, float]] = {}
        self._retries: dict[str, tuple[SourceFile, float]] = {}
        self._pauses: dict[str, float] = {}

    def arrivals(self) -> list[SourceFile]:
        """Files that are new or changed, and have come to rest. At first, that is all of them."""
        for path in self._local.changed():
            self._settling.setdefault(path, (None, 0))
        ready = [file for remote in self._remote for file in remote.changed()]
        for path, (before, since) in list(self._settling.items()):
            # One time for both looks at a file would cut its wait short in a long list.
            now, file = time.monotonic(), local_scan(path)
            if file and file != before:
                self._settling[path] = file, time.monotonic()
            elif not file or now - since >= QUIET_SECONDS:
                del self._settling[path]
                ready += [file] if file else []
        for file in ready:
            self._retries.pop(file.path, None)
            self._pauses.pop(file.path, None)
        return ready

    def first_arrivals(self) -> list[SourceFile]:
        """All that is there, but for files that are still being written."""
        files = self.arrivals()
        time.sleep(QUIET_SECONDS if self._settling else 0)
        return list({file.path: file for file in files + self.arrivals()}.values())

    def try_later(self, files: Iterable[SourceFile]) -> None:
        for file in files:
            pause = self._pauses.get(file.path, FIRST_RETRY_SECONDS)
            self._pauses[file.path] = min(2 * pause, _LAST_RETRY_SECONDS)
            self._retries[file.path] = file, time.monotonic() + pause

    def retries(self) -> list[SourceFile]:
        """Those whose pause is over, and which have not changed meanwhile."""
        now = time.monotonic()
        due = [
            self._retries.pop(path)[0] for path, (_, at) in list(self._retries.items()) if at <= now
        ]
        return [file for file in due if is_remote(file.path) or _unchanged(file)]


def _unchanged(file: SourceFile) -> bool:
    now = local_scan(file.path)
    return now is not None and now.stamp == file.stamp


class _Remote:
    """Objects and canvases appear whole, so they need no time to settle."""

    def __init__(self, address: str, may_raise: bool) -> None:
        self._address, self._may_raise = address, may_raise
        self._known: set[SourceFile] = set()
        self._problems: set[str] = set()
        self._next = 0.0

    def changed(self) -> list[SourceFile]:
        if (start := time.monotonic()) < self._next:
            return []
        known = self._known
        try:
            listing = list_scans([self._address])
            files, self._known = listing.files, set(listing.files)
            problems = {f"{name}: {cause}" for name, cause in listing.unreadable.items()}
        except SamehandError as error:
            # At the start, this is more likely a mistake than an outage.
            if self._may_raise and not isinstance(error, Unavailable):
                raise
            files, problems = [], {str(error)}
        for problem in problems - self._problems:
            _log.warning("%s", problem)
        self._problems, self._may_raise = problems, False
        least = _IIIF_SECONDS if self._address.startswith(WEB) else _S3_SECONDS
        self._next = start + max(least, REST * (time.monotonic() - start))
        return [file for file in files if file not in known]
