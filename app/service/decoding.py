"""The jobs that run decoders, each in a child process."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from ..cluster.jobs import warm_up
from ..index.directory import Entry
from ..index.models import StoredModel
from ..index.records import stored_ink
from ..index.store import Store
from ..ingest.arrays import Grey
from ..ingest.decode import open_scan
from ..ingest.errors import SamehandError
from ..ingest.fetching import Changed, Spool
from ..ingest.pages import digest_of
from ..ingest.places import S3, Place
from ..ingest.sources import SourceFile, is_remote, local_file, source_name
from ..query.boxes import Box
from ..query.specimens import Specimen, opened, specimens
from . import limits
from .uploads import Upload, kept_upload


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    shows: Literal["scan", "ink"]
    scan_size: tuple[int, int]
    """Width and height, in the pixels that regions are given in."""


def get_ready(model: StoredModel | None) -> None:
    warm_up()
    if model:
        model.load()


def specimens_in(
    uploads: Sequence[Upload], page: int | None, box: Box | None, model: StoredModel | None
) -> list[Specimen]:
    with _named(uploads):
        names = {source_name(upload.path): upload.name for upload in uploads}
        found = specimens([upload.path for upload in uploads], page, box, model, limits.QUERY_PAGES)
        return [replace(specimen, source=names[specimen.source]) for specimen in found]


def check_upload(upload: Upload) -> None:
    with _named([upload]), opened(upload.path, None) as (_, scan):
        if scan.page_count > limits.UPLOAD_PAGES:
            raise SamehandError(
                f"{upload.name} has {scan.page_count:,} pages, and an upload may have "
                f"{limits.UPLOAD_PAGES:,}. Add it with `samehand ingest`."
            )


def picture_of(archive: Place, entry: Entry, side: int, ink: bool) -> Picture:
    """The scan if it is within reach and unchanged, and otherwise the stored ink."""
    scan = None if ink else _scan(archive, entry)
    grey = _ink(archive, entry) if scan is None else scan
    picture = Image.fromarray(grey)
    picture.thumbnail((side, side))
    picture.save(content := io.BytesIO(), "JPEG", quality=88)
    return Picture(content.getvalue(), "ink" if scan is None else "scan", grey.shape[1::-1])


def _scan(archive: Place, entry: Entry) -> Grey | None:
    """Nothing is fetched from the web, since an archive from a stranger may name any address."""
    digest = entry["id"].rpartition("-")[0]
    # The archive may have moved since an upload, and the upload with it.
    for source in filter(None, [*entry["sources"], kept_upload(archive, digest)]):
        file = SourceFile(source) if source.startswith(S3) else local_file(source)
        if file and (file.size or is_remote(source)):
            with (
                suppress(OSError, SamehandError, Changed),
                tempfile.TemporaryDirectory() as spool,
                Spool(Path(spool)).open(file) as content,
            ):
                if digest_of(content) == digest:
                    with open_scan(content) as scan:
                        return scan.page(entry["page"])
    return None


def _ink(archive: Place, entry: Entry) -> Grey:
    contours, to_scan, height, width = stored_ink(Store(archive), entry["reading"])
    ink = np.zeros(contours.points.max(0)[::-1] + 1, np.uint8)
    cv2.fillPoly(ink, contours.chains(), 255)
    return ~np.asarray(cv2.warpAffine(ink, to_scan, (width, height)), np.uint8)


@contextmanager
def _named(uploads: Sequence[Upload]) -> Iterator[None]:
    """Errors name a file as the caller knows it."""
    try:
        yield
    except SamehandError as error:
        message = str(error)
        for upload in uploads:
            message = message.replace(source_name(upload.path), upload.name)
        raise type(error)(message) from None
