"""The Python API. Each method imports what it needs, so that no command waits for all of it."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from .index.findings import Checked
from .ingest.errors import SamehandError
from .ingest.outcomes import ENOUGH_INK
from .query.hits import METRICS, HitList, ListedPage, Metric
from .reports import Document, Ingested, Problem, Status, problems_in

if TYPE_CHECKING:
    from .index.catalogue import Catalogue
    from .query.search import Searcher

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def open(location: PathLike) -> "Archive":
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


def _unwatched(done: int, expected: int) -> None:
    pass


class Archive:
    """Other processes may use the archive at the same time, and each call sees their work.

    One object is for one thread.
    """

    def __init__(self, location: PathLike) -> None:
        from .index.store import Store

        self._store = Store(location)
        self._store.exists()
        self.location = str(self._store.folder)
        self._searchers: dict[Metric, Searcher] = {}
        self._known: Catalogue | None = None

    def ingest(
        self,
        *sources: Paths,
        metadata: PathLike | None = None,
        document: Document | None = None,
        workers: int | None = None,
        retry_failed: bool = False,
        refit: bool = True,
        progress: Callable[[int, int], None] = _unwatched,
    ) -> Ingested:
        """Add the scans in files, folders, `s3://` prefixes and IIIF manifests or collections.

        A page that fails costs no other page. `workers` is one a core unless given. With
        `refit=False` the model in service stays.
        """
        from .intake import Intake

        options = metadata, document, workers, retry_failed, refit
        return Intake(self._store, _flatten(sources), *options).once(progress)

    def watch(
        self,
        *sources: Paths,
        metadata: PathLike | None = None,
        document: Document | None = None,
        workers: int | None = None,
        retry_failed: bool = False,
        refit: bool = True,
        progress: Callable[[int, int], None] = _unwatched,
        stop: threading.Event | None = None,
    ) -> Generator[Ingested, None, None]:
        """Ingest what is there and then what arrives, with a report for each lot.

        It works while it is iterated, until it is closed or `stop` is set.
        """
        from .intake import Intake

        options = metadata, document, workers, retry_failed, refit
        intake = Intake(self._store, _flatten(sources), *options)
        return intake.watch(progress, stop or threading.Event())

    def search(
        self,
        *images: Paths,
        ids: str | Iterable[str] = (),
        page: int | None = None,
        region: tuple[int, int, int, int] | None = None,
        where: str | Iterable[str] = (),
        other_documents: bool = False,
        group: str | None = None,
        top: int = 10,
        metric: Metric = "fitted",
        rerank: bool = True,
    ) -> HitList:
        """The pages nearest in hand to the images and to the stored pages with these `ids`.

        All those are pooled: each image's pages, or just its `page`. A `region` of a single page is
        (left, top, width, height) in the scan's pixels. `where` has conditions such as
        "date>=1914", and `group` names a column whose values get one hit each.
        """
        from .query.boxes import Box
        from .query.filters import Condition
        from .query.search import Searcher, Terms
        from .query.specimens import specimens

        files, stored = _flatten(images), _texts(ids)
        box = None if region is None else Box.of(region)
        if not (files or stored):
            raise SamehandError("name at least one image, or a page's id, to search with.")
        if box and len(files) + len(stored) > 1:
            raise SamehandError("a region is for one page. Name one image or id.")
        if page is not None and not files:
            raise SamehandError("a page number is for an image. An id names its page already.")
        terms = Terms(top, rerank, [*map(Condition.parse, _texts(where))], other_documents, group)
        self._check_ranking(metric, top)
        if metric not in self._searchers:
            self._searchers[metric] = Searcher(self._store, metric)
        searcher = self._searchers[metric].refresh()
        found = specimens(files, page, box) if files else ()
        return searcher.search(chain((searcher.stored(i, box) for i in stored), found), terms)

    def neighbours(
        self, *, top: int = 10, metric: Metric = "fitted", rerank: bool = True
    ) -> Iterator[HitList]:
        """The hit list of each indexed page, itself left out, ranked as `search` ranks it."""
        from .query.search import Searcher

        self._check_ranking(metric, top)
        # A searcher of its own stays with one state, whatever is asked of the archive meanwhile.
        return Searcher(self._store, metric).refresh().neighbours(top, rerank)

    def status(self) -> Status:
        from .index.store import FORMAT

        catalogue = self._catalogue()
        amounts = catalogue.pages("indexed")["ink"].to_numpy()
        self._store.vectors.refresh()
        return Status(
            indexed=len(amounts),
            skipped=len(catalogue.pages("skipped")),
            failed=len(catalogue.pages("failed")),
            removed=len(catalogue.pages("removed")),
            too_little_ink=int((amounts < ENOUGH_INK).sum()),
            model=self._store.model_id(),
            format=FORMAT,
        )

    def problems(self) -> list[Problem]:
        """The failed pages and then the skipped ones, with their reasons."""
        catalogue = self._catalogue()
        return problems_in(catalogue.pages("failed")) + problems_in(catalogue.pages("skipped"))

    def pages(self) -> list[ListedPage]:
        """The indexed pages, document by document, each in natural order of names."""
        from .index.metadata import Metadata
        from .query.listing import list_pages

        return list_pages(self._catalogue(), Metadata(self._store))

    def remove(self, *names: Paths, page: int | None = None, undo: bool = False) -> int:
        """Take pages out of every result, for good, and return how many.

        A name is a page's id, a file, a folder or a URL. The scans themselves are not touched.
        With `undo`, the next ingestion takes the pages in again.
        """
        import pyarrow as pa

        from .index.naming import pages_named
        from .index.removal import put_back, remove

        catalogue = self._catalogue()
        rows = [pages_named(catalogue.rows, name, page) for name in _flatten(names)]
        return (put_back if undo else remove)(catalogue, pa.concat_tables(rows)) if rows else 0

    def refit(self, *, workers: int | None = None) -> None:
        """Fit a new model now. The same pages then rank alike, in whatever order they came."""
        from .cluster.crew import Crew
        from .cluster.ingestion import refit_now

        readings = self._catalogue().readings()
        if not readings:
            raise SamehandError(f"{self.location} has no indexed pages to fit on.")
        with closing(Crew(workers)) as crew:
            refit_now(self._store, crew, readings)

    def compact(self) -> None:
        """Merge small shards, erase the ink of removed pages, and free the space now."""
        from .index.upkeep import keep_up

        self._store.consistently(lambda: keep_up(self._store, self._catalogue(), thorough=True))

    def check(self) -> Checked:
        """Verify every file, set damaged ones aside, and rebuild what the stored ink allows."""
        from .cluster.crew import Crew
        from .index.checking import check

        self._store.require()
        self._known, self._searchers = None, {}
        with closing(Crew()) as crew:
            return check(self._store, crew.map)

    def _catalogue(self) -> "Catalogue":
        from .index.catalogue import Catalogue

        self._store.require()
        self._known = self._known.refresh() if self._known else Catalogue(self._store)
        return self._known

    def _check_ranking(self, metric: Metric, top: int) -> None:
        if metric not in METRICS:
            raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
        if top < 1:
            raise SamehandError(f"the number of hits must be 1 or more, not {top}.")
        self._store.require()


def _flatten(paths: Iterable[Paths]) -> list[PathLike]:
    return [
        path for some in paths for path in ([some] if isinstance(some, str | os.PathLike) else some)
    ]


def _texts(some: str | Iterable[str]) -> list[str]:
    return [some] if isinstance(some, str) else list(some)
