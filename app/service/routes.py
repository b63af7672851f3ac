"""The service's application, with the addresses that search and that keep pages."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, Form, Query, Response, Security, UploadFile
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from .. import hit_table, printing
from ..ingest.errors import NotReady
from ..query.hits import HitList, ListedPage, Metric
from ..query.question import Question
from ..reports import Status
from . import limits
from .access import DOCS_FILES, Access
from .desk import Added, Desk, Listed
from .forms import (
    Images,
    NoParameters,
    OfPages,
    PageOfImages,
    Range,
    Strict,
    Where,
    json_answer,
    query_images,
    uploaded,
)
from .gate import Gate
from .hand_routes import add_hands
from .monitoring import Counting, registry_of
from .refusals import Refusal, add_refusals
from .uploads import Upload
from .view_routes import add_web_page


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


class Asked(OfPages):
    where: Where
    other_documents: bool = Field(False, description="No hits from the query's own document.")
    group: str = Field("", description="One hit for each value of this column.")
    top: int = Field(10, ge=1, le=limits.TOP)
    metric: Metric = "fitted"
    rerank: bool = True
    strength: bool = Field(False, description="Say how strong each match is.")
    format: Literal["json", "csv", "table"] = "json"


class AskedWithImages(Asked):
    page: PageOfImages


class OneImage(Strict):
    image: list[UploadFile] = Field(min_length=1, max_length=1)


class PageRange(Range):
    where: Where


class Shown(Strict):
    size: int = Field(2000, ge=1, le=limits.PICTURE_SIDE, description="Its longer side at most.")
    ink: bool = Field(False, description="The stored ink, in place of the scan.")


def make_app(desk: Desk, access: Access) -> FastAPI:
    app = FastAPIOffline(
        title="samehand",
        summary="Find the pages in an archive that were written by the same hand.",
        version=version("samehand"),
        redoc_url=None,
        static_url=DOCS_FILES,
        responses={
            "4XX": {"model": Refusal, "description": "The request is at fault."},
            503: {"model": Refusal, "description": "The service is busy, or the archive fails."},
        },
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    # The gate checks tokens. This only describes them.
    guarded = APIRouter(dependencies=[Security(HTTPBearer(auto_error=False))] * access.has_tokens)
    registry = registry_of(desk.follower)

    @app.get("/health")
    async def health() -> Health:
        """Whether the service runs and can read the archive's commits. It needs no token."""
        if desk.follower.trouble:
            raise NotReady("new commits cannot be read. The service's log says why.")
        if desk.follower.lacks_a_partition():
            raise NotReady("a partition of the index is out of reach.")
        return Health("ok")

    @guarded.get("/status", response_model=Status)
    def status() -> Response:
        """The same as `samehand status --json`."""
        return json_answer(desk.follower.status())

    @guarded.get("/metrics", response_class=Response, responses=_gives("text/plain"))
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    _add_search(guarded, desk)
    _add_pages(guarded, desk)
    add_hands(guarded, desk.hands)
    app.include_router(guarded)
    add_web_page(app, desk, access)
    add_refusals(app)
    app.add_middleware(Gate, access=access)
    app.add_middleware(Counting, registry=registry)
    return app


def _add_search(routes: APIRouter, desk: Desk) -> None:
    answers: dict[str, Any] = {
        "response_model": HitList,
        "responses": _gives("text/csv", "text/plain"),
    }

    def answer(asked: Asked, uploads: list[Upload], page: int | None) -> Response:
        terms = asked.where, asked.other_documents, asked.group, asked.top, asked.rerank
        question = Question.of(len(uploads), asked.id, page, asked.region or None, *terms)
        hits = desk.search(uploads, page, question, asked.metric, asked.strength)
        if asked.format == "csv":
            return Response(hit_table.hits_as_csv(hits), media_type="text/csv")
        if asked.format == "table":
            lines = [
                *map(printing.printable, hits.warnings),
                *printing.hit_lines(hits, asked.group),
            ]
            return Response("\n".join(lines) + "\n", media_type="text/plain")
        return json_answer(hits)

    @routes.post("/search", **answers)
    def search(
        asked: Annotated[AskedWithImages, Query()],
        form: Annotated[Images, Form(media_type="multipart/form-data")],
    ) -> Response:
        """The pages nearest in hand to the images and stored pages, which are pooled."""
        with query_images(form, asked) as uploads:
            return answer(asked, uploads, asked.page)

    @routes.get("/search", **answers)
    def search_by_id(asked: Annotated[Asked, Query()]) -> Response:
        """The pages nearest in hand to stored pages."""
        return answer(asked, [], None)


def _add_pages(routes: APIRouter, desk: Desk) -> None:
    @routes.get("/pages", response_model=Listed)
    def list_pages(asked: Annotated[PageRange, Query()]) -> Response:
        """The indexed pages, in the order of their arrival."""
        return json_answer(desk.pages(asked.where, asked.start, asked.limit))

    @routes.post("/pages", response_model=Added)
    def add_pages(
        form: Annotated[OneImage, Form(media_type="multipart/form-data")],
        _: NoParameters,
    ) -> Response:
        """Keep a file in the archive. It answers once the pages are durable and searchable."""
        with uploaded(form.image) as (upload,):
            return json_answer(desk.add(upload))

    @routes.get("/pages/{id}", response_model=ListedPage)
    def get_page(id: str, _: NoParameters) -> Response:
        """A page's sources and metadata."""
        return json_answer(desk.page(id))

    @routes.get("/pages/{id}/image", response_class=Response, responses=_gives("image/jpeg"))
    def get_image(id: str, shown: Annotated[Shown, Query()]) -> Response:
        """The page in grey, or its stored ink if the scan is out of reach."""
        picture = desk.picture(id, shown.size, shown.ink)
        size = "{}x{}".format(*picture.scan_size)
        headers = {"Samehand-Shows": picture.shows, "Samehand-Scan-Size": size}
        return Response(picture.jpeg, headers=headers, media_type="image/jpeg")

    @routes.delete("/pages/{id}", status_code=204)
    def remove_page(id: str, _: NoParameters) -> None:
        """Take a page out of every result, as `samehand remove` does."""
        desk.remove(id)


def _gives(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
