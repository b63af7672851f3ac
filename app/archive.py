"""The Python API. Each method imports what it needs, so that no command waits for all of it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from .ingest.errors import SamehandError
from .ingest.outcomes import ENOUGH_INK
from .query.hits import METRICS, HitList, Metric
from .reports import Ingested, Problem, Status

if TYPE_CHECKING:
    import pyarrow as pa

    from .query.search import Searcher

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def open(folder: PathLike) -> "Archive":
    """The archive in this folder. If there is none, the first ingestion makes it."""
    return Archive(folder)


def inspect(image: PathLike, out: PathLike, *, page: int = 1) -> None:
    """Write a picture of the ink that is kept, of what is dropped, and of the segments."""
    from PIL import Image

    from .ingest.inspection import draw_inspection
    from .query.specimens import opened

    with opened(image, page) as (_, scan):
        picture = Image.fromarray(draw_inspection(scan.page(page)))
    if Path(out).exists() and Path(out).samefile(image):
        raise SamehandError(f"{out} is the scan itself. Choose another name for the picture.")
    if Path(out).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise SamehandError(f"{out}: the picture's name must end in .png or .jpg.")
    picture.save(out)


class Archive:
    """Other processes may use the archive at the same time, and each call sees their work."""

    def __init__(self, folder: PathLike) -> None:
        from .index.store import Store

        self.folder = Path(folder).expanduser().absolute()
        self._store = Store(self.folder)
        self._store.exists()
        self._searchers: dict[Metric, tuple[tuple[int, int], Searcher]] = {}

    def ingest(
        self,
        *sources: Paths,
        workers: int | None = None,
        retry_failed: bool = False,
        refit: bool = True,
        progress: Callable[[int, int], None] = lambda done, expected: None,
    ) -> Ingested:
        """Add the scans in these files and folders. A page that fails costs no other page.

        `workers` is one a core unless given. With `refit=False` the model in service stays.
        """
        import pyarrow as pa
        import pyarrow.compute as pc

        from .cluster.crew import Crew
        from .cluster.ingestion import Ingestion
        from .index.catalogue import Catalogue
        from .ingest.sources import list_scans

        with closing(Crew(workers)) as crew:
            listing = list_scans(_flatten(sources))
            self._store.create()
            new = Ingestion(self._store, crew, refit).run(listing.files, retry_failed, progress)
        rows = Catalogue(self._store.sources).rows
        named = pa.array([file.name for file in listing.files], pa.string())
        rows = rows.filter(pc.is_in(rows["source"], named))
        results = rows["result"].to_pylist()
        closed = (
            Problem("failed", folder, 1, f"the folder cannot be listed: {cause}.")
            for folder, cause in listing.unreadable_folders.items()
        )
        return Ingested(
            indexed=new["indexed"],
            already_indexed=max(results.count("indexed") - new["indexed"], 0),
            skipped=results.count("skipped"),
            failures=(*closed, *_problems(rows.filter(pc.equal(rows["result"], "failed")))),
            passed_over=listing.passed_over,
        )

    def search(
        self,
        *images: Paths,
        top: int = 10,
        metric: Metric = "fitted",
        page: int | None = None,
        rerank: bool = True,
    ) -> HitList:
        """The pages nearest in hand. The images are pooled: all their pages, or just `page`."""
        from .query.specimens import specimens

        files = _flatten(images)
        if not files:
            raise SamehandError("name at least one image to search with.")
        found = (specimen for file in files for specimen in specimens(file, page))
        return self._searcher(metric, top).search(found, top, rerank)

    def neighbours(
        self, *, top: int = 10, metric: Metric = "fitted", rerank: bool = True
    ) -> Iterator[HitList]:
        """The hit list of each indexed page, itself left out, ranked as `search` ranks it."""
        return self._searcher(metric, top).neighbours(top, rerank)

    def status(self) -> Status:
        from .index.catalogue import Catalogue
        from .index.store import FORMAT

        self._store.require()
        catalogue = Catalogue(self._store.sources)
        amounts = catalogue.pages("indexed")["ink"].to_numpy()
        self._store.vectors.refresh()
        return Status(
            indexed=len(amounts),
            skipped=len(catalogue.pages("skipped")),
            failed=len(catalogue.pages("failed")),
            too_little_ink=int((amounts < ENOUGH_INK).sum()),
            model=self._store.model_id(),
            format=FORMAT,
        )

    def problems(self) -> list[Problem]:
        """The failed pages and then the skipped ones, with their reasons."""
        from .index.catalogue import Catalogue

        self._store.require()
        catalogue = Catalogue(self._store.sources)
        return _problems(catalogue.pages("failed")) + _problems(catalogue.pages("skipped"))

    def refit(self, *, workers: int | None = None) -> None:
        """Fit a new model now. The same pages then rank alike, in whatever order they came."""
        from .cluster.crew import Crew
        from .cluster.ingestion import refit_now
        from .index.catalogue import Catalogue

        self._store.require()
        pages = Catalogue(self._store.sources).indexed()
        if not pages:
            raise SamehandError(f"{self.folder} has no indexed pages to fit on.")
        with closing(Crew(workers)) as crew:
            refit_now(self._store, crew, pages)

    def _searcher(self, metric: Metric, top: int) -> "Searcher":
        from .query.search import Searcher

        if metric not in METRICS:
            raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
        if top < 1:
            raise SamehandError(f"the number of hits must be 1 or more, not {top}.")
        self._store.require()
        state = self._store.sources.refresh(), self._store.vectors.refresh()
        if metric not in self._searchers or self._searchers[metric][0] != state:
            self._searchers[metric] = state, Searcher(self._store, metric)
        return self._searchers[metric][1]


def _flatten(paths: Iterable[Paths]) -> list[PathLike]:
    return [
        path for some in paths for path in ([some] if isinstance(some, str | os.PathLike) else some)
    ]


def _problems(rows: "pa.Table") -> list[Problem]:
    from .index.catalogue import columns

    rows = rows.sort_by([("source", "ascending"), ("page", "ascending")])
    return [Problem(*row) for row in columns(rows, "result", "source", "page", "reason")]
