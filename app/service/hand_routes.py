"""The addresses that name, compare and sort hands."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Field

from ..ingest.errors import SamehandError
from ..query.groups import Shown
from ..query.question import Question
from ..query.verdicts import Changes, Comparison, Group, Identification, Labelled, Method
from . import limits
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
from .hand_desk import Documents, HandDesk, Proposed, Writers
from .uploads import Upload


class WhoseHand(OfPages):
    method: Method = "nearest"
    top: int = Field(3, ge=1, le=limits.TOP, description="How many candidates.")


class WhoseHandInImages(WhoseHand):
    page: PageOfImages


class TwoIds(Strict):
    a: str = Field(description="A stored page's id.")
    b: str
    where: Where


class TwoPages(Strict):
    a: str = Field("", description="A stored page's id, in place of a file.")
    b: str = ""
    page_a: int | None = Field(None, ge=1, description="Of a file that has several.")
    page_b: int | None = Field(None, ge=1)
    where: Where


class TwoFiles(Strict):
    a: list[UploadFile] = Field([], max_length=1)
    b: list[UploadFile] = Field([], max_length=1)


class Names(Range):
    contains: str = Field("", description="Only names with this in them, in any letter case.")


class GroupRange(Range):
    show: Shown = Field("all", description="Or those with unlabelled pages, or several writers.")
    pages: int = Field(8, ge=0, le=100, description="Of each group, at most.")


class OfDocument(Strict):
    document: str = Field(min_length=1, description="Its name, as in a page's record.")


class Labels(Strict):
    writer: str | None = Field(description="Null unlabels.")
    ids: list[str] = Field([], max_length=limits.NAMED_PAGES, description="These pages.")
    writers: list[str] = Field([], max_length=limits.LISTED, description="All their pages.")
    groups: list[str] = Field([], max_length=limits.LISTED, description="By a page's id.")


def add_hands(routes: APIRouter, desk: HandDesk) -> None:
    _add_questions(routes, desk)
    _add_registers(routes, desk)


def _add_questions(routes: APIRouter, desk: HandDesk) -> None:
    def identified(asked: WhoseHand, uploads: list[Upload], page: int | None) -> Response:
        terms = asked.region or None, (), False, None, asked.top, True
        question = Question.of(len(uploads), asked.id, page, *terms)
        return json_answer(desk.identify(uploads, page, question, asked.method))

    @routes.post("/identify", response_model=Identification)
    def identify(
        asked: Annotated[WhoseHandInImages, Query()],
        form: Annotated[Images, Form(media_type="multipart/form-data")],
    ) -> Response:
        """Which known writer wrote the images and stored pages, which are pooled."""
        with query_images(form, asked) as uploads:
            return identified(asked, uploads, asked.page)

    @routes.get("/identify", response_model=Identification)
    def identify_by_id(asked: Annotated[WhoseHand, Query()]) -> Response:
        """Which known writer wrote stored pages. Their own labels are no evidence."""
        return identified(asked, [], None)

    @routes.post("/compare", response_model=Comparison)
    def compare(
        asked: Annotated[TwoPages, Query()],
        form: Annotated[TwoFiles, Form(media_type="multipart/form-data")],
    ) -> Response:
        """The evidence that two pages are in one hand. Each is a file or a stored page."""
        if bool(asked.a) == bool(form.a) or bool(asked.b) == bool(form.b):
            raise SamehandError(
                "give each of a and b once: as a file (curl -F a=@FILE), or as an id (?a=ID)."
            )
        with uploaded(form.a + form.b) as uploads:
            a, b = asked.a or uploads[0], asked.b or uploads[-1]
            return json_answer(desk.compare(a, b, asked.page_a, asked.page_b, asked.where))

    @routes.get("/compare", response_model=Comparison)
    def compare_by_id(asked: Annotated[TwoIds, Query()]) -> Response:
        """The evidence that two stored pages are in one hand."""
        return json_answer(desk.compare(asked.a, asked.b, where=asked.where))

    @routes.get("/changes", response_model=Changes)
    def changes(asked: Annotated[OfDocument, Query()]) -> Response:
        """Where the hand changes along a document's pages."""
        return json_answer(desk.changes(asked.document))


def _add_registers(routes: APIRouter, desk: HandDesk) -> None:
    @routes.get("/writers", response_model=Writers)
    def list_writers(asked: Annotated[Names, Query()]) -> Response:
        """The known writers."""
        return json_answer(desk.writers(asked.contains, asked.start, asked.limit))

    @routes.get("/documents", response_model=Documents)
    def list_documents(asked: Annotated[Names, Query()]) -> Response:
        """The documents that have several pages."""
        return json_answer(desk.documents(asked.contains, asked.start, asked.limit))

    @routes.put("/labels", response_model=Labelled)
    def label(labels: Labels, _: NoParameters) -> Response:
        """Name the writer of pages. This also renames and merges writers, and confirms groups."""
        return json_answer(desk.label(labels.writer, labels.ids, labels.writers, labels.groups))

    @routes.get("/groups", response_model=Proposed)
    def list_groups(asked: Annotated[GroupRange, Query()]) -> Response:
        """The proposed hands, largest first. If pages have changed, it begins to sort them anew."""
        return json_answer(desk.groups(asked.show, asked.start, asked.limit, asked.pages))

    @routes.get("/groups/{id}", response_model=Group)
    def get_group(id: str, asked: Annotated[Range, Query()]) -> Response:
        """The group that holds this page."""
        return json_answer(desk.group(id, asked.start, asked.limit))
