"""The web page's searches, comparisons and reports, in which an id may be a dropped scan's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from ..ingest.errors import SamehandError
from ..query.hits import HitList
from ..query.question import Question
from ..query.verdicts import Comparison
from ..web.overlays import reasons_for
from ..web.reporting import Reporter
from ..web.wording import ratio_words
from . import limits
from .dropped import PREFIX
from .forms import OfPages, Strict, Where, box_of, json_answer
from .uploads import Upload

if TYPE_CHECKING:
    from .desk import Desk


class Sought(OfPages):
    where: Where
    other_documents: bool = False
    group: str = ""
    top: int = Field(default=10, ge=1, le=limits.VIEWED_HITS)


class Pair(Strict):
    a: str
    b: str
    region: str = ""
    """On the first."""


def add_questions(routes: APIRouter, desk: Desk) -> None:
    viewing = desk.viewing

    def side(page: str) -> tuple[str | Upload, int | None]:
        if not page.startswith(PREFIX):
            return page, None
        dropped, number = viewing.dropped.find(page)
        return dropped.upload, number

    def posed(asked: Sought) -> tuple[list[Upload], int | None, Question]:
        sides = [side(page) for page in asked.id]
        uploads = [found for found, _ in sides if isinstance(found, Upload)]
        if len(uploads) > 1:
            raise SamehandError("search with one dropped scan at a time.")
        ids = [found for found, _ in sides if isinstance(found, str)]
        page = next((number for _, number in sides if number), None)
        terms = asked.region or None, asked.where, asked.other_documents, asked.group, asked.top
        return uploads, page, Question.of(len(uploads), ids, page, *terms, rerank=True)

    def searched(asked: Sought) -> tuple[HitList, Question]:
        uploads, page, question = posed(asked)
        return desk.search(uploads, page, question, "fitted", strength=True), question

    def compared(pair: Pair) -> Comparison:
        (a, page_a), (b, page_b) = side(pair.a), side(pair.b)
        return desk.hands.compare(a, b, page_a, page_b, box_a=box_of(pair.region))

    def reporter(pages: Sequence[str]) -> Reporter:
        folios = [viewing.folio(page) for page in pages if page.startswith(PREFIX)]
        files = {folio.digest: folio.files[0] for folio in folios}
        return Reporter(viewing.darkroom, desk.archive, viewing.searcher(), files)

    def rehearse() -> None:
        """The first of each question loads code, or reads the known writers."""
        desk.hands.writers("", 0, 1)
        pages = [page.id for page in desk.pages([], 0, 2).pages]
        if len(pages) == 2:
            searched(Sought(id=pages[:1], where=[], region="0,0,100000,100000"))
            compared(Pair(a=pages[0], b=pages[1]))

    viewing.soon(rehearse)

    @routes.get("/search")
    def search(asked: Annotated[Sought, Query()]) -> Response:
        return json_answer(searched(asked)[0])

    @routes.get("/identify")
    def identify(asked: Annotated[Sought, Query()]) -> Response:
        return json_answer(desk.hands.identify(*posed(asked), "nearest"))

    @routes.get("/compare")
    def compare(pair: Annotated[Pair, Query()]) -> Response:
        return json_answer({"comparison": (found := compared(pair)), "ratio": ratio_words(found)})

    @routes.get("/reasons")
    def reasons(pair: Annotated[Pair, Query()]) -> Response:
        folios, box = (viewing.folio(pair.a), viewing.folio(pair.b)), box_of(pair.region)
        return json_answer(reasons_for(viewing.darkroom, *folios, box, viewing.searcher()))

    @routes.get("/report/search")
    def search_report(asked: Annotated[Sought, Query()]) -> Response:
        return HTMLResponse(reporter(asked.id).search(*searched(asked), asked.where))

    @routes.get("/report/comparison")
    def comparison_report(pair: Annotated[Pair, Query()]) -> Response:
        return HTMLResponse(
            reporter([pair.a, pair.b]).comparison(compared(pair), box_of(pair.region))
        )
