"""What the service does, apart from HTTP. Any number of threads may call it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ..cluster.jobs import warm_up
from ..cluster.pool import Pool
from ..cluster.workers import Crash
from ..index.directory import Entry
from ..index.removal import remove_by_id
from ..index.saved import Site
from ..index.store import Store
from ..ingest.compiling import announce_first_run
from ..ingest.errors import NoSuchPage, StorageFault, UnreadableScan
from ..ingest.places import Place
from ..query.filters import Condition, matching
from ..query.hits import HitList, ListedPage, Metric
from ..query.identifying import with_strengths
from ..query.listing import listed
from ..query.question import Question
from ..reports import Problem
from ..web.pictures import Picture
from . import limits
from .decoding import check_upload, picture_of, specimens_in
from .follower import Follower
from .hand_desk import HandDesk
from .uploads import Upload, take_upload
from .viewing import Viewing


@dataclass(frozen=True)
class Added:
    pages: list[ListedPage]
    """The file's indexed pages."""
    new: int
    """How many of them the archive did not have."""
    problems: list[Problem]
    removed: list[int]
    """The numbers of its pages that were removed earlier, and stay out."""


@dataclass(frozen=True)
class Listed:
    pages: list[ListedPage]
    next: int | None
    """The `start` of the pages that follow."""
    warnings: tuple[str, ...]


class Desk:
    def __init__(self, archive: Place, site: Site | None, decoders: int, refit: bool) -> None:
        self.follower = Follower(archive, site)
        self.archive, self._refit = archive, refit
        self._decoders, self._writer = Pool(decoders), Pool(1)
        self.hands = HandDesk(self)
        self.viewing = Viewing(archive, self.follower, self.decoded)

    def start(self) -> None:
        if announce_first_run():
            # Within a request, compiling would count against the decoder's time.
            self._decoders.call(warm_up)
        self.follower.start()
        self.viewing.start()

    def close(self) -> None:
        for part in (self.hands, self.follower, self._decoders, self._writer, self.viewing):
            part.close()

    def search(
        self,
        uploads: Sequence[Upload],
        page: int | None,
        question: Question,
        metric: Metric,
        strength: bool = False,
    ) -> HitList:
        searcher = self.follower.searcher(metric)
        searcher.check(question)
        job = partial(specimens_in, uploads, page, question.box, searcher.model)
        hits = searcher.search(found := self.decoded(job) if uploads else [], question)
        if strength:
            return with_strengths(self.hands.examiner().gallery, hits, found, question)
        return hits

    def pages(self, where: Sequence[str], start: int, limit: int) -> Listed:
        """In the order of their arrival."""
        directory = self.follower.directory
        found = matching(directory, directory.live, map(Condition.parse, where))
        rows = found.pages.rows[found.pages.rows.searchsorted(start) :][: limit + 1].tolist()
        pages = [listed(entry) for _, entry in sorted(directory.entries(rows[:limit]).items())]
        return Listed(pages, rows[limit] if len(rows) > limit else None, found.warnings)

    def page(self, page: str) -> ListedPage:
        return listed(self.entry(page))

    def picture(self, page: str, side: int, ink: bool) -> Picture:
        return self.decoded(partial(picture_of, self.archive, self.entry(page), side, ink))

    def add(self, upload: Upload) -> Added:
        self.decoded(partial(check_upload, upload))
        self.follower.follow()
        taken = self._writer.call(partial(take_upload, self.archive, upload, self._refit))
        if isinstance(taken, Crash):
            raise StorageFault("the process that adds pages died. Send the file again.")
        self.follower.wait_for(taken.ids)
        entries = filter(None, map(self.follower.directory.find, taken.ids))
        return Added(
            [listed(entry) for _, entry in entries], taken.new, taken.problems, taken.removed
        )

    def remove(self, page: str) -> None:
        self.follower.follow()
        remove_by_id(Store(self.archive), self.entry(page)["id"])
        self.follower.follow()

    def entry(self, page: str) -> Entry:
        if not (found := self.follower.directory.find(page)):
            raise NoSuchPage(page)
        return found[1]

    def decoded[Result](self, job: Callable[[], Result]) -> Result:
        if isinstance(result := self._decoders.call(job, limits.DECODING_SECONDS), Crash):
            raise UnreadableScan(
                f"the decoder crashed on the image, or took over {limits.DECODING_SECONDS:.0f} s. "
                "The file is probably damaged: copy it again, or convert it to PNG."
            )
        return result
