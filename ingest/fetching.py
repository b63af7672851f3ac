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

from .errors import UnreadableScan
from .pages import digest_of
from .places import Place
from .regions import MAX_BYTES, Regions, read_regions
from .sources import WEB, SourceFile, is_remote

HELD_BYTES, _HELD_FILES = 512 * 2**20, 256

_latest: dict[str, tuple[BinaryIO, int, str | None]] = {}
"""The files that this process holds, with their sizes and digests, oldest first."""


class Changed(Exception):
    """The file is not what it was when it was listed or hashed."""


@dataclass(frozen=True)
class Spool:
    """A folder where remote files wait between hashing and decoding, to be fetched only once.

    Workers on several machines share none. Without one, each process holds its latest files.
    """

    folder: Path | None

    @contextmanager
    def open(self, file: SourceFile, digest: str | None = None) -> Iterator[BinaryIO]:
        """Raises `Changed`, since a page's id must be that of the bytes that were decoded."""
        if is_remote(file.path):
            with (
                _spooled(self.folder, file, digest) if self.folder else _held(file, digest) as kept
            ):
                yield kept
            return
        with Path(file.path).open("rb") as content:
            try:
                yield content
            finally:
                facts = os.fstat(content.fileno())
                if (facts.st_size, facts.st_mtime_ns) != (file.size, file.modified):
                    raise Changed

    def discard(self, file: SourceFile) -> None:
        if self.folder and is_remote(file.path):
            (self.folder / _name(file)).unlink(missing_ok=True)


def _spooled(folder: Path, file: SourceFile, digest: str | None) -> BinaryIO:
    if not (path := folder / _name(file)).exists():
        draft = folder / uuid.uuid4().hex
        try:
            with draft.open("w+b") as content:
                _fetch(file, digest, content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path.open("rb")


def _held(file: SourceFile, digest: str | None) -> BinaryIO:
    """The files have no names, so none outlives a process that is killed."""
    content, size, found = _latest.pop(_name(file), (None, 0, None))
    # A web server's file has no stamp, so each hashing must fetch it anew.
    if not (content and digest and digest == found):
        with ExitStack() as opened:
            _fetch(file, digest, content := opened.enter_context(tempfile.TemporaryFile()))
            content.flush()
            opened.pop_all()
        found, size = digest or digest_of(content), content.seek(0, os.SEEK_END)
    _latest[_name(file)] = content, size, found
    while len(_latest) > 1 and (
        len(_latest) > _HELD_FILES or sum(size for _, size, _ in _latest.values()) > HELD_BYTES
    ):
        _latest.pop(next(iter(_latest)))[0].close()
    again = os.fdopen(os.dup(content.fileno()), "rb")
    again.seek(0)
    return again


def _name(file: SourceFile) -> str:
    return hashlib.sha256(f"{file.stamp} {file.path}".encode()).hexdigest()


def regions_of(file: SourceFile) -> Regions | None:
    for beside in file.regions:
        remote = is_remote(beside.path)
        with Place(beside.path).open() if remote else Path(beside.path).open("rb") as content:
            try:
                if regions := read_regions(content.read(min(beside.size, MAX_BYTES) + 1)):
                    return regions
            except UnreadableScan as error:
                raise UnreadableScan(f"{beside.name}: {error}") from error
    return None


def _fetch(file: SourceFile, digest: str | None, into: BinaryIO) -> None:
    if file.path.startswith(WEB):
        from .iiif import download

        download(file.path, into)
    else:
        with Place(file.path).open() as content:
            shutil.copyfileobj(content, into, 16 * 2**20)
    if digest and digest != digest_of(into):
        raise Changed
