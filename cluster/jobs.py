"""What a worker does in ingestion: survey files, then read the pages that are new."""

import faulthandler
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ..index.catalogue import Sighting
from ..index.models import StoredModel
from ..index.records import ink_rows, pdf_rows, write_vectors
from ..index.shards import Shard, write_shard
from ..index.store import Store
from ..ingest.decode import open_scan
from ..ingest.errors import UnreadableScan
from ..ingest.fetching import Changed, Spool, regions_of
from ..ingest.outcomes import BLANK, Outcome, page_id
from ..ingest.pages import Page, enough_of, read_page
from ..ingest.pickling import Travelling
from ..ingest.places import Place
from ..ingest.sources import WEB, SourceFile
from ..ingest.synthetic import draw_page

PAGE_SECONDS = 300.0
"""A decoder that takes longer over one page is taken to hang."""


@dataclass(frozen=True, slots=True)
class Leaf(Travelling):
    """One page of one file. A file that cannot be opened is one leaf with no digest."""

    file: SourceFile
    digest: str | None = None
    pages: int = 1
    number: int = 1
    regions: str | None = None

    @property
    def id(self) -> str:
        assert self.digest
        return page_id(self.digest, self.number)

    @property
    def reading(self) -> str:
        """The id of the page's records. Other regions give other ink, and so other records."""
        return f"{self.id}-{self.regions[:16]}" if self.regions else self.id

    def seen(self, outcome: Outcome | None = None) -> Sighting:
        page = {"pages": self.pages, "page": self.number, "digest": self.digest}
        ids = {"id": self.digest and self.id, "reading": self.digest and self.reading}
        return whereabouts(self.file) | page | ids | (outcome.fields() if outcome else {})


def whereabouts(file: SourceFile) -> Sighting:
    canvas = {"position": file.position, "label": file.label, "link": file.link}
    return {
        "source": file.name,
        "stamp": file.stamp,
        "document": file.document or file.name,
        **canvas,
    }


type Surveyed = list[tuple[Leaf, Outcome | None]]
"""With the failure of each file that could not be opened."""


@dataclass(frozen=True)
class Survey:
    """Hash files and count their pages, so that no known page is decoded and any can be shared."""

    files: tuple[SourceFile, ...]
    spool: Spool
    seconds: float = PAGE_SECONDS

    def __call__(self) -> Surveyed:
        found: Surveyed = []
        for file in self.files:
            try:
                with (
                    self.spool.open(file) as (content, digest),
                    _time_limit(self.seconds),
                    open_scan(content) as scan,
                ):
                    pages, regions = scan.page_count, regions_of(file)
                marked = regions.digest if regions else None
                found += ((Leaf(file, digest, pages, n + 1, marked), None) for n in range(pages))
            except Exception as error:
                found.append((Leaf(file), _failure(error)))
        return found


@dataclass(frozen=True)
class Batch:
    """The outcomes of pages by reading, and the uncommitted shards of those indexed."""

    outcomes: dict[str, Outcome]
    ink: Shard | None = None
    pdfs: Shard | None = None
    vectors: Shard | None = None


@dataclass(frozen=True)
class Read:
    """Decode pages, find their ink, measure it and write the shards."""

    leaves: tuple[Leaf, ...]
    spool: Spool
    archive: Place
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
        pdfs = pdf_rows({page: read.features for page, read in pages.items()})
        return Batch(outcomes, ink, write_shard(store.pdfs.folder, pdfs), vectors)

    def _read(self, file: SourceFile, leaves: list[Leaf]) -> dict[str, Page | Outcome]:
        found: dict[str, Page | Outcome] = {}
        try:
            with self.spool.open(file, leaves[0].digest) as (content, _), ExitStack() as opened:
                with _time_limit(self.seconds):
                    scan, regions = opened.enter_context(open_scan(content)), regions_of(file)
                if (regions.digest if regions else None) != leaves[0].regions:
                    raise Changed
                for leaf in leaves:
                    try:
                        with _time_limit(self.seconds):
                            grey = enough_of(scan, leaf.number, regions)
                            found[leaf.reading] = read_page(grey) or BLANK
                    except Exception as error:
                        found[leaf.reading] = _failure(error)
        except Exception as error:
            return dict.fromkeys((leaf.reading for leaf in leaves), _failure(error))
        return found


def out_of_reach(job: object, result: object) -> list[SourceFile]:
    """The first file that a job could not get at, unless it is a web server's, which often fail."""
    files: Iterable[SourceFile] = ()
    if isinstance(job, Survey) and isinstance(result, list):
        files = (leaf.file for leaf, failure in result if failure and failure.passing)
    elif isinstance(job, Read) and isinstance(result, Batch):
        unread = {reading for reading, outcome in result.outcomes.items() if outcome.passing}
        files = (leaf.file for leaf in job.leaves if unread and leaf.reading in unread)
    return [file for file in files if not file.path.startswith(WEB)][:1]


def warm_up() -> None:
    """Load the libraries and kernels, so that the first real page does not wait for them."""
    read_page(draw_page(0, lines=2, width=600))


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
        case Changed():
            cause = "the file changed while it was being read"
        case MemoryError():
            cause = "there was not enough memory for the page"
        case OSError():
            cause = f"the file cannot be read: {error.strerror or error}"
        case _:
            return Outcome("failed", f"a fault in samehand stopped the page: {error!r}.")
    return Outcome("failed", f"{cause}. The next ingestion tries it again.", passing=True)
