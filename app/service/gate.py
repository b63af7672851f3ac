"""What every request passes before its body is read: access, room, and the limits of the body."""

import asyncio
from collections import Counter

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import limits
from .access import VIEW, WEB_FILES, Access, is_public
from .refusals import SEND_AS_FORM, refusal

_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]
_POLICY = (
    b"default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_POLICY_FOR_DOCS = b"default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'"


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_headers_for(scope["path"])]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, kind = Headers(scope=scope), _kind_of(scope["method"], scope["path"])
        try:
            self._access.check(scope["method"], scope["path"], headers)
            _check_size(int(headers.get("content-length", 0)))
            if scope["method"] == "POST":
                _check_form(headers)
            if kind in limits.AT_ONCE and self._under_way[kind] >= limits.AT_ONCE[kind]:
                raise HTTPException(503, "the service is busy. Try again shortly.")
        except HTTPException as error:
            response = refusal(error.status_code, error.detail, error.headers)
            return await response(scope, receive, send_with_headers)
        self._under_way[kind] += 1
        try:
            await self._app(scope, _limited(receive), send_with_headers)
        except asyncio.CancelledError:
            await refusal(503, "the service is stopping.")(scope, receive, send_with_headers)
        finally:
            self._under_way[kind] -= 1


def _headers_for(path: str) -> list[tuple[bytes, bytes]]:
    """Browsers may keep the web page's own files, but nothing of the archive."""
    keeping = b"no-cache" if path.startswith(f"{WEB_FILES}/") else b"no-store"
    policy = _POLICY_FOR_DOCS if path == "/docs" else _POLICY
    return [*_HEADERS, (b"cache-control", keeping), (b"content-security-policy", policy)]


def _kind_of(method: str, path: str) -> str:
    if is_public(path) or path == "/metrics":
        return "free"
    if method == "POST":
        return "uploads" if path == "/pages" else "images"
    if path.startswith(f"{VIEW}/"):
        return "views"
    return "images" if path.endswith("/image") else "lookups"


def _limited(receive: Receive) -> Receive:
    received = 0

    async def limited() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(limits.STALL_SECONDS):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the upload has stalled. Send it again.") from None
        received += len(message.get("body", b""))
        _check_size(received)
        return message

    return limited


def _check_form(headers: Headers) -> None:
    has_body = int(headers.get("content-length", 0)) or "transfer-encoding" in headers
    if has_body and not headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, f"{SEND_AS_FORM} Options go in the query string.")


def _check_size(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise HTTPException(
            413,
            f"a request may have {limits.UPLOAD_BYTES // 2**20} MB at most. "
            "Add larger files with `samehand ingest`.",
        )
