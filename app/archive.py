"""The Python API. Each method imports what it needs, so that no command waits for all of it."""

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from .arguments import PathLike, Paths, Region, flatten, texts, unwatched
from .hands import Hands
from .index.findings import Checked
from .index.progress import Progress
from .ingest.outcomes import ENOUGH_INK
from .query.hits import HitList, ListedPage, Metric
from .reports import Document, Ingested, Problem, Status, problems_in, status_of

if TYPE_CHECKING:
    from .index.catalogue import Catalogue
    from .query.search import Searcher
    from .query.searchers import Searchers


def open(location: PathLike) -> Archive:
    """The archive in a folder or under `s3://`. If there is none, the first ingestion makes it."""
    return Archive(location)


def inspect(image: PathLike, out: PathLike, *, page: int = 1) -> None:
    """Write a picture of the ink that is kept, of what is dropped, and of the segments."""
    from .ingest.inspection import draw_inspection, save_inspection
    from .ingest.pages import writing_on
    from .query.specimens import opened, regions_beside

    with opened(image, page) as (_, scan):
        picture = draw_inspection(writing_on(scan, page, regions_beside(image)))
    save_inspection(picture, Path(out))


class Archive(Hands):
    """Other processes may use the archive at the same time, and each call sees their work.

    One object is for one thread.
    """

    def __init__(self, location: PathLike) -> None:
        from .index.store import Store

        self._store = Store(location)
        self._store.exists()
        self.location = str(self._store.folder)
        self._searchers: Searchers | None = None
        self._known: Catalogue | None = None

    def ingest(
        self,
        *sources: Paths,
        metadata: PathLike | None = None,
        document: Document | None = None,
        workers: int | None = None,
        address: str | None = None,
        retry_failed: bool = False,
        refit: bool = True,
        progress: Progress = unwatched,
    ) -> Ingested:
        """Add the scans in files, folders, `s3://` prefixes and IIIF manifests or collections.

        A page that fails costs no other page. `workers` is one a core unless given, on this
        machine or on the Ray cluster at `address`. With `refit=False` the model in service stays.
        """
        from .intake import Intake

        options = metadata, document, workers, address, retry_failed, refit
        return Intake(self._store, flatten(sources), *options).once(progress)

    def watch(
        self,
        *sources: Paths,
        metadata: PathLike | None = None,
        document: Document | None = None,
        workers: int | None = None,
        address: str | None = None,
        retry_failed: bool = False,
        refit: bool = True,
        progress: Progress = unwatched,
        stop: threading.Event | None = None,
    ) -> Generator[Ingested]:
        """Ingest what is there and then what arrives, with a report for each lot.

        It works while it is iterated, until it is closed or `stop` is set.
        """
        from .intake import Intake

        options = metadata, document, workers, address, retry_failed, refit
        intake = Intake(self._store, flatten(sources), *options)
        return intake.watch(progress, stop or threading.Event())

    def search(
        self,
        *images: Paths,
        ids: str | Iterable[str] = (),
        page: int | None = None,
        region: Region | None = None,
        where: str | Iterable[str] = (),
        other_documents: bool = False,
        group: str | None = None,
        top: int = 10,
        metric: Metric = "fitted",
        rerank: bool = True,
        strength: bool = False,
    ) -> HitList:
        """The pages nearest in hand to the images and to the stored pages with these `ids`.

        All those are pooled: each image's pages, or just its `page`. A `region` of a single page is
        (left, top, width, height) in the scan's pixels. `where` has conditions such as
        "date>=1914", and `group` names a column whose values get one hit each. With `strength`,
        each hit says how strong its match is.
        """
        from .query.question import Question
        from .query.specimens import specimens

        files = flatten(images)
        question = Question.of(
            len(files),
            texts(ids),
            page,
            region,
            texts(where),
            other_documents,
            group,
            top,
            rerank,
        )

        def answer() -> HitList:
            searcher = self._searcher(metric)
            found = specimens(files, page, question.box, searcher.model) if files else ()
            if not strength:
                return searcher.search(found, question)
            from .query.identifying import with_strengths

            hits = searcher.search(kept := list(found), question)
            return with_strengths(self._examiner().gallery, hits, kept, question)

        return self._store.consistently(answer)

    def neighbours(
        self, *, top: int = 10, metric: Metric = "fitted", rerank: bool = True
    ) -> Iterator[HitList]:
        """The hit list of each indexed page, itself left out, ranked as `search` ranks it."""
        from .query.question import checked_top

        return self._searcher(metric).neighbours(checked_top(top), rerank)

    def status(self) -> Status:
        counts = self._catalogue().counts(ENOUGH_INK)
        self._store.vectors.refresh()
        return status_of(self._store.folder, counts, self._store.model_id())

    def problems(self) -> list[Problem]:
        """The failed pages and then the skipped ones, with their reasons."""
        catalogue = self._catalogue()
        return problems_in(catalogue.pages("failed")) + problems_in(catalogue.pages("skipped"))

    def pages(self) -> list[ListedPage]:
        """The indexed pages, document by document, each in natural order of names."""
        from .index.entries import entries_of
        from .index.metadata import Metadata
        from .query.listing import by_document

        rows = self._catalogue().having("indexed")
        return by_document(entries_of(rows, Metadata(self._store).of(rows["id"].to_pylist())))

    def remove(self, *names: Paths, page: int | None = None, undo: bool = False) -> int:
        """Take pages out of every result, for good, and return how many.

        A name is a page's id, a file, a folder or a URL. The scans themselves are not touched.
        With `undo`, the next ingestion takes the pages in again.
        """
        from .index.naming import pages_named
        from .index.removal import put_back, remove

        catalogue = self._catalogue()
        rows = pages_named(catalogue, flatten(names), page)
        return (put_back if undo else remove)(catalogue, rows)

    def refit(self, *, workers: int | None = None, address: str | None = None) -> None:
        """Fit a new model now. The same pages then rank alike, in whatever order they came."""
        from .intake import refit_all

        refit_all(self._store, self._catalogue().readings(), workers, address)

    def compact(self) -> None:
        """Merge small shards, erase the ink of removed pages, and free the space now."""
        from .index.upkeep import keep_up

        self._store.consistently(lambda: keep_up(self._store, self._catalogue(), thorough=True))
        self._update_cache()

    def check(self) -> Checked:
        """Verify every file, set damaged ones aside, and rebuild what the stored ink allows."""
        from .cluster.crew import Crew
        from .index.checking import check

        self._store.require()
        self._known = None
        with closing(Crew()) as crew:
            checked = check(self._store, crew.map)
        # With a damaged log, nothing was verified.
        if checked.shards or not checked.damaged:
            self._update_cache(anew=True)
        return checked

    def _catalogue(self) -> Catalogue:
        from .index.lookups import catalogue_of

        self._store.require()
        self._known = catalogue_of(self._store, self._known)
        return self._known

    def _searcher(self, metric: Metric) -> Searcher:
        from .query.searchers import Searchers

        if not self._searchers:
            self._store.require()
            self._searchers = Searchers(self._store)
        return self._searchers.current(metric)

    def _update_cache(self, anew: bool = False) -> None:
        from .index.indexes import keep_cache_up

        keep_cache_up(self._store, anew)
