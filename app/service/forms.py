"""What the addresses have in common: their parameters, and their answers in JSON."""

from typing import Annotated

from fastapi import Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from ..printing import as_json
from . import limits


class Strict(BaseModel):
    """A misspelt condition must not pass for none."""

    model_config = ConfigDict(extra="forbid")


NoParameters = Annotated[Strict, Query()]
Where = Annotated[
    list[str],
    Field([], max_length=limits.CONDITIONS, description="Conditions, such as `date>=1914`."),
]


class Images(Strict):
    image: list[UploadFile] = Field([], max_length=limits.QUERY_PAGES)


class Range(Strict):
    start: int = Field(0, ge=0, le=2**53, description="The `next` of the answer before.")
    limit: int = Field(100, ge=1, le=limits.LISTED)


def json_answer(result: object) -> Response:
    return Response(as_json(result), media_type="application/json")
