"""A page to look at, in the archive or not, and the ways to its ink and to its scan."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..index.directory import Entry
from ..index.records import stored_ink
from ..index.store import Store
from ..ingest.arrays import Floats, Grey
from ..ingest.contours import Contours
from ..ingest.decode import open_scan
from ..ingest.errors import SamehandError
from ..ingest.fetching import Changed, Spool
from ..ingest.ink import find_ink
from ..ingest.pages import enough_of
from ..ingest.places import DRAFT, S3, Place
from ..ingest.sources import SourceFile, is_remote, local_file
from ..query.boxes import Box
from ..query.specimens import opened, regions_beside


@dataclass(frozen=True)
class Folio:
    id: str
    files: tuple[str, ...]
    """Where its scan may be."""
    reading: str | None = None
    """The id of its stored ink. Without one, the ink is found in the first of the files."""

    @classmethod
    def stored(cls, entry: Entry) -> Folio:
        return cls(entry["id"], tuple(entry["sources"]), entry["reading"])

    @property
    def digest(self) -> str:
        return self.id.rpartition("-")[0]

    @property
    def page(self) -> int:
        return int(self.id.rpartition("-")[2])


@dataclass(frozen=True)
class Writing:
    """The ink that a search uses, and where it lies on the scan."""

    contours: Contours = field(repr=False)
    to_scan: Floats
    scan_size: tuple[int, int]
    """Width and height."""

    def within(self, box: Box) -> Writing:
        contours = box.of_ink(self.contours, self.to_scan, *self.scan_size[::-1])
        return replace(self, contours=contours)


def stored_writing(store: Store, reading: str) -> Writing:
    contours, to_scan, height, width = stored_ink(store, reading)
    return Writing(contours, to_scan, (width, height))


def found_writing(folio: Folio, box: Box | None) -> Writing:
    """As a search with the file finds it. A blank page has no contours."""
    with opened(file := folio.files[0], folio.page) as (_, scan):
        grey = enough_of(scan, folio.page, None if box else regions_beside(file))
        ink = find_ink(box.of_scan(grey) if box else grey)
    size = grey.shape[1], grey.shape[0]
    if not ink:
        nothing = Contours(np.zeros((0, 2), np.int32), np.zeros(1, np.int64))
        return Writing(nothing, np.eye(2, 3, dtype=np.float32), size)
    to_scan = ink.to_scan.copy()
    to_scan[:, 2] += (box.left, box.top) if box else 0
    return Writing(ink.contours, to_scan, size)


def kept_upload(archive: Place, digest: str) -> str | None:
    folder = archive / "uploads" / digest
    names = (info.base_name for info in folder.entries() if not info.base_name.endswith(DRAFT))
    return next(((folder / name).address for name in names), None)


def scan_of(archive: Place | None, folio: Folio) -> Grey | None:
    """In colour, if it is within reach and unchanged.

    Nothing is fetched from the web, since an archive from a stranger may name any address.
    """
    # The archive may have moved since an upload, and the upload with it.
    kept = kept_upload(archive, folio.digest) if archive else None
    for source in filter(None, [*folio.files, kept]):
        file = SourceFile(source) if source.startswith(S3) else local_file(source)
        if file and (file.size or is_remote(source)):
            with (
                suppress(OSError, SamehandError, Changed),
                tempfile.TemporaryDirectory() as spool,
                Spool(Path(spool)).open(file) as (content, digest),
            ):
                if digest == folio.digest:
                    with open_scan(content) as scan:
                        return scan.page(folio.page, colour=True)
    return None
