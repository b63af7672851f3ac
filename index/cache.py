"""Where an archive's search index is kept. All of it can be made again from the shards."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..ingest.places import Place

FOLDER = "cache"
# Raised with any change to the files, so that two releases can share an archive.
_VERSION = "1"


class Cache:
    """In the archive if that can be written to, and otherwise in the user's cache folder."""

    def __init__(self, archive: Place) -> None:
        chosen, inside = os.environ.get("SAMEHAND_CACHE"), Path(archive.address, FOLDER, _VERSION)
        if chosen or archive.on_s3 or not _writable(inside):
            users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "samehand")
            name = hashlib.sha256(archive.address.encode()).hexdigest()[:16]
            inside = Path(chosen or users, name, _VERSION).expanduser().absolute()
        self.folder = inside

    def stamp(self, name: str) -> tuple[int, int] | None:
        """It changes when the file is replaced."""
        try:
            facts = os.stat(f"{self.folder}/{name}")  # noqa: PTH116  # Each search asks.
        except FileNotFoundError:
            return None
        return facts.st_ino, facts.st_mtime_ns

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[bool]:
        """Whether it was got. It holds against other threads too, and ends with its process."""
        from filelock import FileLock, Timeout

        # What is cached outside an archive lacks the protection of the archive's own folder.
        shared = self.folder.parent.name == FOLDER
        self.folder.parent.mkdir(0o777 if shared else 0o700, parents=True, exist_ok=True)
        lock = FileLock(self.folder / f"{name}.lock")
        try:
            lock.acquire(poll_interval=0.005, blocking=wait)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()


def delete(folder: Path) -> None:
    """Processes that have mapped its files go on reading them."""
    shutil.rmtree(folder, ignore_errors=True)


def _writable(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)
