"""What the addresses have in common: their parameters, and their answers in JSON."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from ..ingest.errors import SamehandError
from ..printing import as_json
from ..query.boxes import Box
from . import limits
from .refusals import SEND_AS_FORM
from .uploads import Upload, received


class Strict(BaseModel):
    """A misspelt condition must not pass for none."""

    model_config = ConfigDict(extra="forbid")


NoParameters = Annotated[Strict, Query()]
Where = Annotated[
    list[str],
    Field([], max_length=limits.CONDITIONS, description="Conditions, such as `date>=1914`."),
]


PageOfImages = Annotated[
    int | None, Field(None, ge=1, description="Use only this page of each image.")
]


class Images(Strict):
    image: list[UploadFile] = Field([], max_length=limits.QUERY_PAGES)


class OfPages(Strict):
    id: list[str] = Field([], max_length=limits.QUERY_PAGES, description="Stored pages.")
    region: str = Field("", description="`left,top,width,height`, in the scan's pixels.")


class Range(Strict):
    start: int = Field(0, ge=0, le=2**53, description="The `next` of the answer before.")
    limit: int = Field(100, ge=1, le=limits.LISTED)


def box_of(region: str) -> Box | None:
    return Box.of(region) if region else None


def uploaded(files: Sequence[UploadFile]) -> AbstractContextManager[list[Upload]]:
    return received([(file.filename, file.file) for file in files])


def query_images(form: Images, asked: OfPages) -> AbstractContextManager[list[Upload]]:
    if not (form.image or asked.id):
        raise SamehandError(f"name a page's id, or {SEND_AS_FORM}")
    return uploaded(form.image)


def json_answer(result: object) -> Response:
    return Response(as_json(result), media_type="application/json")
