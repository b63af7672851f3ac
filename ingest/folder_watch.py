"""Finding what has changed in local folders, at far less cost than listing them all."""

import logging
import os
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .sources import SourceFile, is_scan, is_system_folder, is_xml, local_scan

REST = 30
"""The pause after a thorough look, as a multiple of the time that it took."""

_log = logging.getLogger("samehand")


@dataclass
class _Folder:
    identity: str
    modified: int | None = None
    names: set[str] = field(default_factory=set)
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)


class FolderWatch:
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
            self._next_thorough = start + REST * (time.monotonic() - start)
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
