"""What a worker does in ingestion: survey files, then read the pages that are new."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from ..index.catalogue import Sighting
from ..index.models import StoredModel
from ..index.records import ink_rows, pdf_rows, write_vectors
from ..index.shards import Shard, write_shard
from ..index.store import Store
from ..ingest.decode import open_scan
from ..ingest.errors import UnreadableScan
from ..ingest.outcomes import BLANK, Outcome, page_id
from ..ingest.pages import Page, digest_of, read_page
from ..ingest.sources import SourceFile

PAGE_SECONDS = 300.0
"""A decoder that takes longer over one page is taken to hang."""


@dataclass(frozen=True, slots=True)
class Leaf:
    """One page of one file. A file that cannot be opened is one leaf with no digest."""

    file: SourceFile
    digest: str | None = None
    pages: int = 1
    number: int = 1

    @property
    def id(self) -> str:
        assert self.digest
        return page_id(self.digest, self.number)

    def seen(self, outcome: Outcome) -> Sighting:
        file, page = self.file, self.digest and self.id
        return Sighting(
            file.name, file.size, file.modified, self.digest, self.pages, self.number, page, outcome
        )


@dataclass(frozen=True)
class Survey:
    """Hash files and count their pages, so that no known page is decoded and any can be shared."""

    files: tuple[SourceFile, ...]
    seconds: float = PAGE_SECONDS

    def __call__(self) -> list[Leaf | Sighting]:
        found: list[Leaf | Sighting] = []
        for file in self.files:
            try:
                with _unchanged(file) as content:
                    digest = digest_of(content)
                    with _time_limit(self.seconds), open_scan(content) as scan:
                        pages = scan.page_count
                found += (Leaf(file, digest, pages, number + 1) for number in range(pages))
            except Exception as error:
                found.append(Leaf(file).seen(_failure(error)))
        return found


@dataclass(frozen=True)
class Batch:
    """The outcomes of pages by id, and the shards that hold those indexed, not yet committed."""

    outcomes: dict[str, Outcome]
    ink: Shard | None = None
    pdfs: Shard | None = None
    vectors: Shard | None = None


@dataclass(frozen=True)
class Read:
    """Decode pages, find their ink, measure it and write the shards."""

    leaves: tuple[Leaf, ...]
    archive: Path
    model: StoredModel | None
    seconds: float = PAGE_SECONDS

    def __call__(self) -> Batch:
        found: dict[str, Page | Outcome] = {}
        for file, leaves in groupby(self.leaves, lambda leaf: leaf.file):
            found |= self._read(file, list(leaves))
        pages = {page: read for page, read in found.items() if isinstance(read, Page)}
        outcomes = {
            page: Outcome("indexed", ink=read.amount) if isinstance(read, Page) else read
            for page, read in found.items()
        }
        if not pages:
            return Batch(outcomes)
        store, vectors = Store(self.archive), None
        if self.model:
            encode = self.model.load().encode
            encoded = {page: encode(read.ink.contours) for page, read in pages.items()}
            vectors = write_vectors(self.model, encoded)
        ink = write_shard(store.ink.folder, ink_rows(pages))
        return Batch(outcomes, ink, write_shard(store.pdfs.folder, pdf_rows(pages)), vectors)

    def _read(self, file: SourceFile, leaves: list[Leaf]) -> dict[str, Page | Outcome]:
        found: dict[str, Page | Outcome] = {}
        try:
            with _unchanged(file) as content, ExitStack() as opened:
                with _time_limit(self.seconds):
                    scan = opened.enter_context(open_scan(content))
                for leaf in leaves:
                    try:
                        with _time_limit(self.seconds):
                            found[leaf.id] = read_page(scan.page(leaf.number)) or BLANK
                    except Exception as error:
                        found[leaf.id] = _failure(error)
        except Exception as error:
            return dict.fromkeys((leaf.id for leaf in leaves), _failure(error))
        return found


class _Changed(Exception):
    pass


@contextmanager
def _unchanged(file: SourceFile) -> Iterator[BinaryIO]:
    """A page's id must be that of the bytes that were decoded."""
    with Path(file.path).open("rb") as content:
        try:
            yield content
        finally:
            facts = os.fstat(content.fileno())
            if (facts.st_size, facts.st_mtime_ns) != (file.size, file.modified):
                raise _Changed


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """End this process after so long. Nothing gentler stops a decoder that is stuck in C."""
    with Path(os.devnull).open("w") as nowhere:
        faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


def _failure(error: Exception) -> Outcome:
    match error:
        case UnreadableScan():
            return Outcome("failed", str(error))
        case _Changed():
            cause = "the file changed while it was being read"
        case MemoryError():
            cause = "there was not enough memory for the page"
        case OSError():
            cause = f"the file cannot be read: {error.strerror or error}"
        case _:
            return Outcome("failed", f"a fault in samehand stopped the page: {error!r}.")
    return Outcome("failed", f"{cause}. The next ingestion tries it again.", passing=True)
