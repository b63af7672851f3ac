"""Noticing scans as they arrive. It polls, because network shares send no change events."""

import logging
import os
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .errors import SamehandError, Unavailable
from .sources import (
    WEB,
    SourceFile,
    is_remote,
    is_scan,
    is_system_folder,
    is_xml,
    list_scans,
    local_scan,
    require,
)

QUIET_SECONDS = 0.25
"""A file that has not changed for so long is taken to be whole."""

FIRST_RETRY_SECONDS = 10.0
_LAST_RETRY_SECONDS = 600.0
_S3_SECONDS, _IIIF_SECONDS = 1.0, 900.0
# The pause after a thorough look, as a multiple of the time that it took.
_REST = 30

_log = logging.getLogger("samehand")


class Watch:
    def __init__(self, sources: Iterable[str | os.PathLike[str]]) -> None:
        self._paths = require(sources)
        self.start_over(may_raise=True)

    def start_over(self, may_raise: bool = False) -> None:
        """Let every file arrive again."""
        self._local = _Folders([path for path in self._paths if not is_remote(path)])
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


@dataclass
class _Folder:
    identity: str
    modified: int | None = None
    names: set[str] = field(default_factory=set)
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)


class _Folders:
    """Most looks list only the folders whose time has changed, and examine only new names.

    A thorough look now and then finds files that were rewritten in place, and covers for shares
    that do not keep a folder's time.
    """

    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self._folders: dict[str, _Folder] = {}
        self._identities: set[str] = set()
        self._single: dict[str, SourceFile | None] = {}
        self._out_of_reach: set[str] = set()
        self._next_thorough = 0.0

    def changed(self) -> list[str]:
        start = time.monotonic()
        thorough = start >= self._next_thorough
        changed = list(self._look_at_roots())
        pending = list(self._folders)
        while pending:
            path = pending.pop()
            try:
                changed += self._look(path, thorough, pending)
                self._out_of_reach.discard(path)
            except OSError as error:
                changed += self._scans_beside(path, filter(is_xml, self._folders[path].stamps))
                # Forgotten, its files count as new when it is back, and the archive knows better.
                self._identities.discard(self._folders.pop(path).identity)
                if not isinstance(error, FileNotFoundError):
                    self._complain(path, error.strerror)
        if thorough:
            self._next_thorough = start + _REST * (time.monotonic() - start)
        return changed

    def _look_at_roots(self) -> Iterator[str]:
        for root in self._roots:
            if os.path.isdir(root):  # noqa: PTH112
                self._enter(root)
            elif not os.path.lexists(root):
                self._complain(root, "it is gone")
            elif (file := local_scan(root)) != self._single.get(root):
                self._single[root] = file
                yield root

    def _enter(self, path: str) -> bool:
        if path in self._folders or (identity := os.path.realpath(path)) in self._identities:
            return False
        self._identities.add(identity)
        self._folders[path] = _Folder(identity)
        return True

    def _look(self, path: str, thorough: bool, pending: list[str]) -> list[str]:
        folder, modified = self._folders[path], os.stat(path).st_mtime_ns  # noqa: PTH116
        if modified == folder.modified and not thorough:
            return []
        # A change within the same tick of the clock would leave the folder's time as it is.
        folder.modified = modified if abs(time.time_ns() - modified) > 50_000_000 else None
        names, changed = set(os.listdir(path)), []  # noqa: PTH208
        for name in folder.names - names:
            if folder.stamps.pop(name, None) and is_xml(name):
                changed.append(name)
        for name in names if thorough else names - folder.names:
            entry = os.path.join(path, name)  # noqa: PTH118
            try:
                facts = os.stat(entry)  # noqa: PTH116
            except OSError:
                continue
            if stat.S_ISDIR(facts.st_mode):
                if not is_system_folder(name) and self._enter(entry):
                    pending.append(entry)
            elif folder.stamps.get(name) != (stamp := (facts.st_size, facts.st_mtime_ns)):
                folder.stamps[name] = stamp
                changed.append(name)
        folder.names = names
        scans = [os.path.join(path, name) for name in changed if is_scan(name)]  # noqa: PTH118
        return scans + self._scans_beside(path, filter(is_xml, changed))

    def _scans_beside(self, path: str, region_files: Iterable[str]) -> list[str]:
        """All that these files may belong to, in this folder and in the one above."""
        stems = {name.partition(".")[0] for name in region_files}
        return [
            os.path.join(folder, name)  # noqa: PTH118
            for folder in (path, os.path.dirname(path))  # noqa: PTH120
            if stems and folder in self._folders
            for name in self._folders[folder].stamps
            if name.partition(".")[0] in stems and is_scan(name)
        ]

    def _complain(self, path: str, cause: str | None) -> None:
        if path not in self._out_of_reach:
            self._out_of_reach.add(path)
            _log.warning("%s cannot be watched for now: %s. Its pages stay.", path, cause)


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
        self._next = start + max(least, _REST * (time.monotonic() - start))
        return [file for file in files if file not in known]
