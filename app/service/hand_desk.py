"""What the service finds out about hands, apart from HTTP. Any number of threads may call it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from ..index.cache import Cache
from ..index.directory import IN_DOCUMENT
from ..index.labelling import WRITER, checked_name, set_writers
from ..index.store import Store
from ..ingest.errors import NoPages, NoSuchPage, NotFound, NotReady, SamehandError
from ..ingest.spelling import plain_spelling
from ..query import registers
from ..query.boxes import Box
from ..query.examiner import Examiner
from ..query.gallery import Guest
from ..query.groups import Groups, Shown, Sorted
from ..query.identifying import identify, require_writers
from ..query.question import Question
from ..query.specimens import Specimen, only_one
from ..query.verdicts import (
    Changes,
    Comparison,
    Document,
    Group,
    Identification,
    Labelled,
    Method,
    Misfit,
    Writer,
)
from .decoding import specimens_in
from .uploads import Upload

if TYPE_CHECKING:
    from ..query.voting import Classifier
    from .desk import Desk

_MISFITS = 100
_DOCUMENT_PAGES = 5000
# A small archive is sorted or trained within the request that asks for it.
_SECONDS_FOR_GROUPS, _SECONDS_FOR_TRAINING = 0.3, 30.0


@dataclass(frozen=True)
class Writers:
    writers: list[Writer]
    total: int
    next: int | None
    """The `start` of those that follow."""


@dataclass(frozen=True)
class Documents:
    documents: list[Document]
    total: int
    next: int | None


@dataclass(frozen=True)
class Proposed:
    groups: tuple[Group, ...]
    total: int
    next: int | None
    alone: int
    misfits: tuple[Misfit, ...]
    current: bool
    """False while the pages are being sorted. The groups are then earlier ones, or none."""


class HandDesk:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._follower = desk, desk.follower
        self._turn, self._ending = threading.Lock(), threading.Event()
        self._latest: Examiner | None = None
        self._sorted: Sorted | None = None
        self._sorting: Future[Sorted] | None = None
        self._training: tuple[Examiner, Future[Classifier]] | None = None
        self._groups, self._tallies = lru_cache(1)(Groups), lru_cache(2)(registers.tallies)

    def close(self) -> None:
        self._ending.set()

    def examiner(self) -> Examiner:
        searchers = self._follower.searcher("fitted"), self._follower.searcher("chi2")
        self._latest = found = Examiner.current(self._desk.archive, *searchers, self._latest)
        return found

    def identify(
        self, uploads: Sequence[Upload], page: int | None, question: Question, method: Method
    ) -> Identification:
        require_writers(gallery := (examiner := self.examiner()).gallery)
        found = self._specimens(uploads, page, question.box) if uploads else ()
        guests = gallery.guests(question.ids, found, question.box)
        if method == "nearest":
            return identify(gallery, guests, question.top)
        return examiner.poll(guests, self._classifier(examiner), question.top)

    def compare(
        self,
        a: str | Upload,
        b: str | Upload,
        page_a: int | None = None,
        page_b: int | None = None,
        where: Sequence[str] = (),
        box_a: Box | None = None,
    ) -> Comparison:
        """A text is a stored page's id."""
        gallery = (examiner := self.examiner()).gallery

        def guest(side: str | Upload, page: int | None, box: Box | None) -> Guest:
            if isinstance(side, str):
                return gallery.stored(side, box)
            return gallery.guest(only_one(self._specimens([side], page, box)))

        return examiner.compare(guest(a, page_a, box_a), guest(b, page_b, None), where)

    def changes(self, document: str) -> Changes:
        return self.examiner().changes(document, most=_DOCUMENT_PAGES)

    def writers(self, contains: str, start: int, limit: int) -> Writers:
        directory = self._follower.directory
        found = registers.containing(self._tallies(directory, WRITER), contains)
        writers = registers.writers_of(directory, found[start : start + limit])
        return Writers(writers, len(found), _next(start, limit, len(found)))

    def documents(self, contains: str, start: int, limit: int) -> Documents:
        found = self._tallies(self._follower.directory, IN_DOCUMENT, 2)
        found = list(registers.containing(found, contains))
        documents = registers.documents_of(found[start : start + limit])
        return Documents(documents, len(found), _next(start, limit, len(found)))

    def groups(self, shown: Shown, start: int, limit: int, pages: int) -> Proposed:
        try:
            current = self._sort()
        except (NoPages, NotReady) as error:
            current = isinstance(error, NoPages)
        groups = self._groups(self._sorted, self._follower.directory)
        numbers = groups.numbers(shown).tolist()
        return Proposed(
            groups.groups(numbers[start : start + limit], slice(pages)),
            len(numbers),
            _next(start, limit, len(numbers)),
            groups.alone,
            tuple(islice(groups.misfits(), _MISFITS)),
            current,
        )

    def group(self, page: str, start: int, limit: int) -> Group:
        groups, number = self._group_of(page)
        return groups.groups([number], slice(start, start + limit))[0]

    def label(
        self, writer: str | None, ids: Sequence[str], writers: Sequence[str], groups: Sequence[str]
    ) -> Labelled:
        """Those pages, the pages of those writers, and the groups of those pages."""
        name = "" if writer is None else checked_name(writer)
        if not (ids or writers or groups):
            raise SamehandError("name the pages to label, in ids, writers or groups.")
        self._follower.follow()
        directory, pages = self._follower.directory, [self._desk.entry(page)["id"] for page in ids]
        rows = [
            row for found, n in map(self._group_of, groups) for row in found.rows_in(n).tolist()
        ]
        for earlier in writers:
            if not len(theirs := directory.having(WRITER, [plain_spelling(earlier)])):
                raise NotFound(f"no page has the writer {earlier!r}.")
            rows += theirs.tolist()
        pages += (entry["id"] for entry in directory.entries(rows).values())
        changed = set_writers(Store(self._desk.archive), directory, dict.fromkeys(pages, name))
        self._follower.follow()
        return Labelled(len(set(pages)), changed)

    def _specimens(
        self, uploads: Sequence[Upload], page: int | None, box: Box | None
    ) -> list[Specimen]:
        return self._desk.decoded(partial(specimens_in, uploads, page, box, None))

    def _group_of(self, page: str) -> tuple[Groups, int]:
        self._sorted = self._sorted or Sorted.read(Cache(self._desk.archive))
        groups = self._groups(self._sorted, directory := self._follower.directory)
        if not (found := directory.find(page)):
            raise NoSuchPage(page)
        if not (number := groups.number_of(found[0])):
            raise NotFound("the page is in no group. It was left alone, or is yet to be sorted.")
        return groups, number

    def _sort(self) -> bool:
        """Whether the groups are current. If not, the pages are being sorted."""
        examiner = self.examiner()
        with self._turn:
            if not examiner.has_sorted(self._sorted):
                # A command may have sorted them.
                self._sorted = Sorted.read(Cache(self._desk.archive)) or self._sorted
            if examiner.has_sorted(self._sorted):
                return True
            if not (sorting := self._sorting) or (sorting.done() and not sorting.exception()):
                self._sorting = sorting = _meanwhile(partial(examiner.sort, 1, self._go_on))
        try:
            self._sorted = sorting.result(_SECONDS_FOR_GROUPS)
        except TimeoutError:
            return False
        except Exception:
            self._sorting = None
            raise
        return examiner.has_sorted(self._sorted)

    def _classifier(self, examiner: Examiner) -> Classifier:
        with self._turn:
            asker, training = self._training or (None, None)
            if training and training.done() and (error := training.exception()):
                self._training = None
                raise error
            if not training or (training.done() and asker is not examiner):
                asker, training = examiner, _meanwhile(partial(examiner.classifier, self._go_on))
                self._training = asker, training
        if asker is examiner:
            try:
                return training.result(_SECONDS_FOR_TRAINING)
            except TimeoutError:
                pass
            except Exception:
                self._training = None
                raise
        raise NotReady("curvature-svm is being trained. Try again shortly.")

    def _go_on(self, done: int, expected: int) -> None:
        if self._ending.is_set():
            raise NotReady("the service is stopping.")


def _meanwhile[Result](work: Callable[[], Result]) -> Future[Result]:
    """In a thread that does not keep the service from ending, as a pool's would."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _next(start: int, limit: int, total: int) -> int | None:
    return start + limit if start + limit < total else None
