"""Getting at the bytes of a listed file, wherever it is."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .errors import UnreadableScan
from .pages import digest_of
from .places import Place
from .regions import MAX_BYTES, Regions, read_regions
from .sources import WEB, SourceFile, is_remote


class Changed(Exception):
    """The file is not what it was when it was listed or hashed."""


@dataclass(frozen=True)
class Spool:
    """A folder where remote files wait between hashing and decoding, to be fetched only once."""

    folder: Path

    @contextmanager
    def open(self, file: SourceFile, digest: str | None = None) -> Iterator[BinaryIO]:
        """Raises `Changed`, since a page's id must be that of the bytes that were decoded."""
        if is_remote(file.path):
            with self._fetch(file, digest).open("rb") as content:
                yield content
            return
        with Path(file.path).open("rb") as content:
            try:
                yield content
            finally:
                facts = os.fstat(content.fileno())
                if (facts.st_size, facts.st_mtime_ns) != (file.size, file.modified):
                    raise Changed

    def discard(self, file: SourceFile) -> None:
        if is_remote(file.path):
            self._path(file).unlink(missing_ok=True)

    def _fetch(self, file: SourceFile, digest: str | None) -> Path:
        if not self._path(file).exists():
            draft = self.folder / uuid.uuid4().hex
            try:
                with draft.open("w+b") as content:
                    _download(file.path, content)
                    if digest and digest != digest_of(content):
                        raise Changed
                draft.replace(self._path(file))
            finally:
                draft.unlink(missing_ok=True)
        return self._path(file)

    def _path(self, file: SourceFile) -> Path:
        return self.folder / hashlib.sha256(f"{file.stamp} {file.path}".encode()).hexdigest()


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


def _download(url: str, into: BinaryIO) -> None:
    if url.startswith(WEB):
        from .iiif import download

        download(url, into)
    else:
        with Place(url).open() as content:
            shutil.copyfileobj(content, into, 16 * 2**20)
