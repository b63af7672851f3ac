"""The status and the words with which a request is refused."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ..ingest.errors import Conflict, NotFound, NotReady, SamehandError, StorageFault, explained

SEND_AS_FORM = "send the file itself, as the multipart form field 'image' (curl -F image=@FILE)."

_STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    Conflict: 409,
    NotReady: 503,
    StorageFault: 503,
    OSError: 503,
    SamehandError: 422,
}


@dataclass(frozen=True)
class Refusal:
    detail: str


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if status == 503 else {}
    content = json.dumps({"detail": cause})
    return Response(content, status, {**retry, **(headers or {})}, "application/json")


def add_refusals(app: FastAPI) -> None:
    for kind in (*_STATUSES, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        # The router would name the methods of just one of the path's routes.
        path = getattr(request.scope.get("route"), "path", None)
        if error.status_code == 405 and (methods := request.app.openapi()["paths"].get(path)):
            return refusal(405, error.detail, {"Allow": ", ".join(methods).upper()})
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        fault = _fault_in_json if request.method == "PUT" else _fault
        return refusal(422, " ".join(map(fault, error.errors()[:5])))
    assert isinstance(error, OSError | SamehandError)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return refusal(status, explained(error))


def _fault_in_json(error: dict[str, Any]) -> str:
    where, name = [*error["loc"], 0][:2]
    if where != "body":
        return _fault(error)
    if not isinstance(name, str):
        return "send a JSON object, with the header `Content-Type: application/json`."
    return f"the key {name!r}: {error['msg'].lower()}."


def _fault(error: dict[str, Any]) -> str:
    where, name = [*error["loc"], "request"][:2]
    kind = "form field" if where == "body" else "parameter"
    if error["type"] == "extra_forbidden":
        advice = "Options go in the query string" if where == "body" else "/docs lists them"
        return f"there is no {kind} {name!r}. {advice}."
    if name == "image" and error["type"] != "too_long":
        return SEND_AS_FORM
    return f"the {kind} {name!r}: {error['msg'].lower()}."
