"""Where an archive's search index is kept. All of it can be made again from the shards."""

import copy
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..ingest.errors import DamagedArchive, StorageFault
from ..ingest.places import Place
from ..ingest.user_cache import is_writable, user_cache

FOLDER = "cache"
SPREAD = "spread"
"""The part that describes indexes whose rows are on other machines."""

# Raised with any change to the files, so that two releases can share an archive.
_VERSION = "2"


class Cache:
    """In the archive if that can be written to, and otherwise in the user's cache folder."""

    def __init__(self, archive: Place, on_this_machine: bool = False) -> None:
        chosen, inside = os.environ.get("SAMEHAND_CACHE"), Path(archive.address, FOLDER, _VERSION)
        if chosen or on_this_machine or archive.on_s3 or not _writable(inside):
            name = hashlib.sha256(archive.address.encode()).hexdigest()[:16]
            inside = Path(chosen or user_cache(), name, _VERSION).expanduser().absolute()
        self.folder, self._top = inside, inside.parent

    def part(self, name: str) -> Cache:
        """A folder within it, with locks of its own."""
        part = copy.copy(self)
        part.folder = self.folder / name
        return part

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

        lock = FileLock(self.folder / f"{name}.lock")
        try:
            # What is cached outside an archive lacks the protection of the archive's own folder.
            self._top.mkdir(0o777 if self._top.name == FOLDER else 0o700, True, exist_ok=True)
            with suppress(Timeout):
                lock.acquire(poll_interval=0.005, blocking=wait)
            yield lock.is_locked
        except FileNotFoundError as error:
            # Someone has deleted the cache meanwhile, so the work starts over.
            raise DamagedArchive.at(self.folder, error) from error
        except OSError as error:
            raise unwritable(self.folder, error.strerror) from error
        finally:
            lock.release()


def unwritable(place: Path, cause: object) -> StorageFault:
    return StorageFault(
        f"{place}: the search index cannot be kept here ({cause}). Make room, or name another "
        "folder for it in SAMEHAND_CACHE."
    )


def delete(folder: Path) -> None:
    """Processes that have mapped its files go on reading them."""
    shutil.rmtree(folder, ignore_errors=True)


def _writable(folder: Path) -> bool:
    """Another user may have made its files."""
    return is_writable(folder) and all(map(is_writable, folder.glob("*.lock")))
