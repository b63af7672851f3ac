"""Files that callers send, and adding them to the archive. That runs in a child of its own."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..index.store import Store
from ..ingest.errors import Conflict, SamehandError
from ..ingest.pages import digest_of
from ..ingest.places import DRAFT, Place
from ..ingest.sources import SourceFile, local_file
from ..reports import Problem, problems_in
from ..web.folios import kept_upload
from . import limits

if TYPE_CHECKING:
    from ..cluster.ingestion import Ingestion

_UPKEEP_SECONDS = 5.0
_NAME_BYTES = 200
# They stay open for as long as the child lives.
_resources = ExitStack()


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    """The caller's name for it, made safe as a file's name."""


@dataclass(frozen=True)
class Taken:
    ids: list[str]
    """Of its indexed pages."""
    new: int
    problems: list[Problem]
    removed: list[int]


@contextmanager
def received(files: Sequence[tuple[str | None, BinaryIO]]) -> Iterator[list[Upload]]:
    """On disk for a child to read, under names that are none of the caller's choice."""
    with tempfile.TemporaryDirectory() as folder:
        uploads = [
            Upload(Path(folder, f"{n}.scan"), _safe(name)) for n, (name, _) in enumerate(files)
        ]
        for upload, (_, content) in zip(uploads, files, strict=True):
            with upload.path.open("wb") as copy:
                shutil.copyfileobj(content, copy)
        yield uploads


def take_upload(archive: Place, upload: Upload, refit: bool) -> Taken:
    """It is kept if it has an indexed page, even a known one, whose other sources may vanish."""
    from ..index.catalogue import having, pages_in

    ingestion = _ingestion(archive, refit)
    catalogue = ingestion.ledger.catalogue.refresh()
    with upload.path.open("rb") as content:
        digest = digest_of(content)
    kept_before = kept_upload(archive, digest)
    place = Place(kept_before) if kept_before else archive / "uploads" / digest / upload.name
    if not kept_before:
        place.write(upload.path.read_bytes())
    file = local_file(place.address) or SourceFile(place.address, place.info().size)
    # A known file stays in its document.
    for known in catalogue.where(digest=[digest])[:1].to_pylist():
        file = replace(file, **{name: known[name] for name in ("document", "label", "link")})
    try:
        ingestion.take([file], may_refit=refit, retry_failed=True)
    except BaseException:
        # Its worker may be in the middle of a job.
        _ingestion.cache_clear()
        _resources.close()
        raise
    rows = catalogue.at([file.name])
    problems = [
        replace(found, source=upload.name)
        for result in ("failed", "skipped")
        for found in problems_in(having(rows, result))
    ]
    removed = sorted(having(rows, "removed")["page"].to_pylist())
    if ids := pages_in(rows, "indexed").sort_by("page")["id"].to_pylist():
        return Taken(ids, ingestion.ledger.new["indexed"], problems, removed)
    if not kept_before:
        catalogue.end([file.name])
        (archive / "uploads" / digest).delete_folder()
    if removed:
        raise Conflict(
            f"{upload.name} was removed. Run `samehand remove --undo`, and send it again."
        )
    raise SamehandError(f"{upload.name}: {problems[0].reason}")


@cache
def _ingestion(archive: Place, refit: bool) -> Ingestion:
    from ..cluster.crew import Crew
    from ..cluster.ingestion import Ingestion
    from ..cluster.upkeeper import upkeep_meanwhile
    from ..ingest.fetching import Spool

    _resources.callback((crew := Crew(may_start_ray=False)).close)
    _resources.enter_context(upkeep_meanwhile(archive, refit, _UPKEEP_SECONDS))
    spool = Spool(Path(_resources.enter_context(tempfile.TemporaryDirectory())))
    return Ingestion(Store(archive), crew, spool, limits.DECODING_SECONDS)


def _safe(name: str | None) -> str:
    last = re.split(r"[/\\]", name or "")[-1]
    last = "".join(c if c.isprintable() and c not in ':*?"<>|' else "_" for c in last)
    # Its end is kept, for the extension.
    last = last.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return last.removesuffix(DRAFT) + "_part" if last.endswith(DRAFT) else last or "image"
