"""The web page's files, and the addresses that only it uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, FastAPI, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from .. import web
from ..index import browsing
from ..index.progress import UnderWay, under_way
from ..query.hits import PageRecord
from ..query.listing import record_of
from ..reports import Problem, Status
from ..web.overlays import Outline, outline_of
from ..web.pictures import Picture
from ..web.wording import GRADES, Grade, size_caution
from . import limits
from .access import VIEW, WEB_FILES, Access
from .forms import box_of, uploaded
from .view_naming import add_naming
from .view_questions import add_questions
from .viewing import Viewed, Viewing

if TYPE_CHECKING:
    from .desk import Desk

_FILES = Path(web.__file__).with_name("static")
_SCREENFUL = 24
_SUGGESTIONS = 50

_Number = Annotated[int, Query(ge=0, le=2**53)]
_Text = Annotated[str, Query(max_length=1000)]


@dataclass(frozen=True)
class Overview:
    location: str
    status: Status
    columns: list[str]
    ingestions: list[UnderWay]
    strengths: Mapping[str, Grade]
    trouble: str | None
    caution: str | None


@dataclass(frozen=True)
class Browsed:
    pages: list[PageRecord]
    next: int | None
    """The `before` of the pages that follow."""


def add_web_page(app: FastAPI, desk: Desk, access: Access) -> None:
    app.mount(WEB_FILES, StaticFiles(directory=_FILES))
    app.add_api_route("/", lambda: FileResponse(_FILES / "index.html"), include_in_schema=False)
    routes = APIRouter(prefix=VIEW, include_in_schema=False)
    _add_archive(routes, desk, access)
    _add_pictures(routes, desk.viewing)
    add_questions(routes, desk)
    add_naming(routes, desk)
    app.include_router(routes)


def _add_archive(routes: APIRouter, desk: Desk, access: Access) -> None:
    follower, archive = desk.follower, desk.archive

    @routes.get("/access")
    async def rights(request: Request) -> dict[str, bool]:
        return access.rights(request.headers)

    @routes.get("/archive")
    def overview() -> Overview:
        facts = str(archive), follower.status(), follower.directory.columns, under_way(archive)
        return Overview(
            *facts, GRADES, follower.trouble, size_caution(follower.directory.live.count)
        )

    @routes.get("/pages")
    def browse(contains: _Text = "", before: _Number = 2**53) -> Browsed:
        found = browsing.newest(follower.directory, contains, before, _SCREENFUL + 1)
        rows = list(found)[:_SCREENFUL]
        more = len(found) > _SCREENFUL
        return Browsed([record_of(found[row]) for row in rows], rows[-1] if more else None)

    @routes.get("/values")
    def values(column: _Text, contains: _Text = "") -> list[str]:
        known = column in follower.directory.columns
        return browsing.values_of(follower.directory, column, contains, _SUGGESTIONS * known)

    @routes.get("/problems")
    def problems(result: Literal["skipped", "failed"], start: _Number = 0) -> list[Problem]:
        found = browsing.unindexed(follower.directory, result, start, _SCREENFUL)
        return [Problem(result, *each) for each in found]


def _add_pictures(routes: APIRouter, viewing: Viewing) -> None:
    darkroom = viewing.darkroom

    @routes.post("/dropped")
    def drop(image: Annotated[UploadFile, Form(media_type="multipart/form-data")]) -> str:
        with uploaded([image]) as (upload,):
            return viewing.drop(upload)

    @routes.get("/pages/{id}")
    def viewed(id: str) -> Viewed:
        return viewing.viewed(id)

    @routes.get("/pages/{id}/strip")
    def strip(id: str, region: str = "", ink: bool = False) -> Response:
        return _jpeg(darkroom.strip(viewing.folio(id), box_of(region), ink))

    @routes.get("/pages/{id}/whole")
    def whole(id: str, size: Annotated[int, Query(ge=1, le=limits.PICTURE_SIDE)]) -> Response:
        return _jpeg(darkroom.pyramid(viewing.folio(id)).whole(size))

    @routes.get("/pages/{id}/tile")
    def tile(id: str, level: _Number, column: _Number, row: _Number) -> Response:
        if not (found := darkroom.pyramid(viewing.folio(id)).tile(level, column, row)):
            raise HTTPException(404, "the page has no such tile.")
        return _jpeg(found)

    @routes.get("/pages/{id}/outline")
    def outline(id: str, region: str = "") -> Outline:
        return outline_of(darkroom.written(viewing.folio(id), box_of(region)))


def _jpeg(picture: Picture) -> Response:
    return Response(
        picture.jpeg, headers={"Samehand-Shows": picture.shows}, media_type="image/jpeg"
    )
