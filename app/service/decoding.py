"""The jobs that run decoders, each in a child process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..cluster.jobs import warm_up
from ..index.directory import Entry
from ..index.models import StoredModel
from ..ingest.errors import SamehandError
from ..ingest.places import Place
from ..ingest.sources import source_name
from ..query.boxes import Box
from ..query.specimens import Specimen, opened, specimens
from ..web.darkroom import Darkroom
from ..web.folios import Folio
from ..web.pictures import Picture
from . import limits
from .uploads import Upload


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
    if (pages := surveyed(upload)[1]) > limits.UPLOAD_PAGES:
        raise SamehandError(
            f"{upload.name} has {pages:,} pages, and an upload may have "
            f"{limits.UPLOAD_PAGES:,}. Add it with `samehand ingest`."
        )


def surveyed(upload: Upload) -> tuple[str, int]:
    """Its digest and its number of pages."""
    with _named([upload]), opened(upload.path, None) as (digest, scan):
        return digest, scan.page_count


def picture_of(archive: Place, entry: Entry, side: int, ink: bool) -> Picture:
    """The scan if it is within reach and unchanged, and otherwise the stored ink."""
    return Darkroom(archive).pyramid(Folio.stored(entry), ink).whole(side)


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
