"""Getting at the bytes of a listed file, wherever it is."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cachetools import LRUCache

from .errors import UnreadableScan
from .markup import MAX_BYTES, Regions, read_regions
from .pages import digest_of
from .sources import WEB, SourceFile, is_remote, open_file

HELD_BYTES, _HELD_FILES = 512 * 2**20, 256

type Hashed = tuple[BinaryIO, str]
"""An open file and its digest."""


class _Held(LRUCache[str, Hashed]):
    """A process's latest files. They have no names, so none outlives a process that is killed."""

    @staticmethod
    def getsizeof(value: Hashed) -> int:
        size = os.fstat(value[0].fileno()).st_size
        return min(max(size, HELD_BYTES // _HELD_FILES), HELD_BYTES)

    def __delitem__(self, name: str) -> None:
        self[name][0].close()
        super().__delitem__(name)


_held = _Held(HELD_BYTES)


class Changed(Exception):
    """The file is not what it was when it was listed or hashed."""


@dataclass(frozen=True)
class Spool:
    """A folder where remote files wait between hashing and decoding, to be fetched only once.

    Workers on several machines share none. Without one, each process holds its latest files.
    """

    folder: Path | None

    @contextmanager
    def open(self, file: SourceFile, digest: str | None = None) -> Iterator[Hashed]:
        """It is hashed unless its `digest` is known.

        Raises `Changed`, since a page's id must be that of the bytes that were decoded.
        """
        if is_remote(file.path):
            kept = _spooled(self.folder, file, digest) if self.folder else _hold(file, digest)
            with kept[0]:
                yield kept
            return
        with Path(file.path).open("rb") as content:
            try:
                yield content, digest or digest_of(content)
            finally:
                facts = os.fstat(content.fileno())
                if (facts.st_size, facts.st_mtime_ns) != (file.size, file.modified):
                    raise Changed

    def discard(self, file: SourceFile) -> None:
        if self.folder and is_remote(file.path):
            (self.folder / _name(file)).unlink(missing_ok=True)


def _spooled(folder: Path, file: SourceFile, digest: str | None) -> Hashed:
    if not (path := folder / _name(file)).exists():
        draft = folder / uuid.uuid4().hex
        try:
            with draft.open("w+b") as fetched:
                digest = _fetch(file, digest, fetched)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return (content := path.open("rb")), digest or digest_of(content)


def _hold(file: SourceFile, digest: str | None) -> Hashed:
    name = _name(file)
    # A web server's file has no stamp, so each hashing must fetch it anew.
    if name in _held and _held[name][1] != digest:
        del _held[name]
    if name not in _held:
        with ExitStack() as opened:
            fetched = opened.enter_context(tempfile.TemporaryFile())
            _held[name] = fetched, _fetch(file, digest, fetched)
            opened.pop_all()
    content, found = _held[name]
    return os.fdopen(os.dup(content.fileno()), "rb"), found


def _name(file: SourceFile) -> str:
    return hashlib.sha256(f"{file.stamp} {file.path}".encode()).hexdigest()


def regions_of(file: SourceFile) -> Regions | None:
    for beside in file.regions:
        with open_file(beside.path) as content:
            try:
                if regions := read_regions(content.read(min(beside.size, MAX_BYTES) + 1)):
                    return regions
            except UnreadableScan as error:
                raise UnreadableScan(f"{beside.name}: {error}") from error
    return None


def _fetch(file: SourceFile, digest: str | None, into: BinaryIO) -> str:
    """Returns the digest."""
    if file.path.startswith(WEB):
        from .iiif_images import download

        download(file.path, into)
    else:
        with open_file(file.path) as content:
            shutil.copyfileobj(content, into, 16 * 2**20)
    into.flush()
    if digest not in (None, found := digest_of(into)):
        raise Changed
    return found
