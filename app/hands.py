"""The part of the Python API that names, compares and sorts hands."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .arguments import PathLike, Paths, Region, flatten, texts, unwatched
from .index.progress import Progress
from .ingest.errors import SamehandError
from .query.hits import Metric
from .query.verdicts import (
    METHODS,
    Changes,
    Comparison,
    Grouping,
    Identification,
    Labelled,
    Method,
    Writer,
)

if TYPE_CHECKING:
    from .index.catalogue import Catalogue
    from .index.directory import Directory
    from .index.store import Store
    from .query.examiner import Examiner
    from .query.search import Searcher

_ID = re.compile(r"[0-9a-f]{64}-\d+")


def compare(
    a: PathLike, b: PathLike, *, page_a: int | None = None, page_b: int | None = None
) -> Comparison:
    """The distance between two scans. For a likelihood ratio, use an archive's `compare`."""
    from .query.comparing import compare_alone
    from .query.specimens import one_specimen

    return compare_alone(one_specimen(a, page_a), one_specimen(b, page_b))


class Hands(ABC):
    _store: Store
    _latest_examiner: Examiner | None = None

    def label(self, *names: Paths, writer: str | None = None, page: int | None = None) -> Labelled:
        """Name known writers: from a CSV file of path and writer, or as the `writer` of some pages.

        Those are named as for `remove`.
        """
        from .index.labelling import checked_name, writers_in

        files = flatten(names)
        if writer is not None:
            return self._label(files, page, checked_name(writer))
        if len(files) != 1 or page is not None or _is_page(files[0]):
            raise SamehandError("name one CSV file of labels, or else pages and their writer.")
        return self._set_writers(*writers_in(files[0], self._catalogue()))

    def unlabel(self, *names: Paths, page: int | None = None) -> Labelled:
        """Make the writer of these pages unknown again."""
        return self._label(flatten(names), page, "")

    def writers(self) -> list[Writer]:
        """The known writers, in natural order."""
        from .index.labelling import WRITER
        from .query.registers import tallies, writers_of

        directory = self._directory()
        return writers_of(directory, tallies(directory, WRITER))

    def identify(
        self,
        *images: Paths,
        ids: str | Iterable[str] = (),
        page: int | None = None,
        region: Region | None = None,
        method: Method = "nearest",
        top: int = 3,
        figures: PathLike | None = None,
        progress: Progress = unwatched,
    ) -> Identification:
        """Which known writer wrote the images and stored pages, which are pooled as in `search`.

        `curvature-svm` tells `progress` of its training, and can draw its `figures` in a file.
        """
        from .query.identifying import identify, require_writers
        from .query.question import Question
        from .query.specimens import specimens

        if method not in METHODS:
            raise SamehandError(f"there is no method {method!r}. Choose {' or '.join(METHODS)}.")
        if figures is not None and method == "nearest":
            raise SamehandError("figures are drawn by the method curvature-svm alone.")
        files = flatten(images)
        asked = Question.of(len(files), texts(ids), page, region, (), False, None, top, True)

        def answer() -> Identification:
            require_writers((examiner := self._examiner()).gallery)
            found = specimens(files, page, asked.box, None) if files else ()
            guests = examiner.gallery.guests(asked.ids, found, asked.box)
            if method == "nearest":
                return identify(examiner.gallery, guests, top)
            show = None
            if figures is not None:
                from .allograph_figures import save_figures

                show = partial(save_figures, store=self._store, out=Path(figures))
            return examiner.poll(guests, examiner.classifier(progress), top, show)

        return self._store.consistently(answer)

    def compare(
        self,
        a: PathLike,
        b: PathLike,
        *,
        page_a: int | None = None,
        page_b: int | None = None,
        where: str | Iterable[str] = (),
    ) -> Comparison:
        """Weigh two scans or stored pages, with the archive as the reference population.

        `where` narrows that to the pages that meet its conditions.
        """
        from .query.specimens import one_specimen

        def answer() -> Comparison:
            gallery = (examiner := self._examiner()).gallery
            first, second = (
                gallery.stored(os.fspath(name))
                if _ID.fullmatch(os.fspath(name))
                else gallery.guest(one_specimen(name, page))
                for name, page in ((a, page_a), (b, page_b))
            )
            return examiner.compare(first, second, texts(where))

        return self._store.consistently(answer)

    def group(self, *, workers: int | None = None, progress: Progress = unwatched) -> Grouping:
        """Sort all pages into hands. Labels play no part, but those that disagree are listed."""
        from .cluster.crew import cores
        from .query.groups import Groups

        def answer() -> Grouping:
            found = (examiner := self._examiner()).sort(workers or cores(), progress)
            return Groups(found, examiner.gallery.directory).whole()

        return self._store.consistently(answer)

    def changes(self, document: PathLike, *, plot: PathLike | None = None) -> Changes:
        """Where the hand changes along the pages of a document, a file or a folder."""
        from .index.naming import spellings_of
        from .ingest.sources import as_text, source_name

        if not (name := os.fspath(document)):
            raise SamehandError("an empty name means no document. Give a name, a file or a folder.")
        path = source_name(name)
        names = path if "://" in name else as_text(name), path, *sorted(spellings_of(path))
        found = self._store.consistently(lambda: self._examiner().changes(*names))
        if plot is not None:
            from .change_plot import save_plot

            save_plot(found, Path(plot))
        return found

    @abstractmethod
    def _catalogue(self) -> Catalogue: ...

    @abstractmethod
    def _searcher(self, metric: Metric) -> Searcher: ...

    def _examiner(self) -> Examiner:
        from .query.examiner import Examiner

        searchers = self._searcher("fitted"), self._searcher("chi2")
        self._latest_examiner = Examiner.current(
            self._store.folder, *searchers, self._latest_examiner
        )
        return self._latest_examiner

    def _directory(self) -> Directory:
        from .index.lookups import current_directory

        return current_directory(self._store)

    def _label(self, names: list[PathLike], page: int | None, writer: str) -> Labelled:
        from .index.naming import pages_named

        if not names:
            raise SamehandError("name at least one page: an id, a file, a folder or a URL.")
        rows = pages_named(self._catalogue(), names, page, "indexed")
        return self._set_writers(dict.fromkeys(rows["id"].to_pylist(), writer), ())

    def _set_writers(self, writers: dict[str, str], unattached: tuple[str, ...]) -> Labelled:
        from .index.labelling import set_writers

        changed = set_writers(self._store, self._directory(), writers)
        # So that the next question does not wait for it.
        self._directory()
        return Labelled(len(writers), changed, unattached)


def _is_page(name: PathLike) -> bool:
    from .ingest.sources import list_scans

    path = Path(name)
    return bool(
        _ID.fullmatch(path.name) or path.is_dir() or (path.is_file() and list_scans([path]).files)
    )
