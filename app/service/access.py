"""Who may ask: tokens, and the checks that keep other sites in the user's browser out."""

import hmac
import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from ..ingest.errors import SamehandError

WRITE_TOKEN, READ_TOKEN = "SAMEHAND_TOKEN", "SAMEHAND_READ_TOKEN"
DOCS_FILES, WEB_FILES, VIEW = "/docs/files", "/web", "/view"

_TOKEN = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# These take a scan, and change nothing in the archive.
_QUESTIONS = ("/search", "/identify", "/compare", f"{VIEW}/dropped")


@dataclass(frozen=True)
class Access:
    host: str
    """The name that the service was told to listen on."""
    write_token: str | None = field(repr=False)
    read_token: str | None = field(repr=False)

    @classmethod
    def from_environment(cls, host: str) -> Access:
        """Not from arguments, which every user of a machine can see."""
        write, read = map(_token, (WRITE_TOKEN, READ_TOKEN))
        if write and write == read:
            raise SamehandError(f"{WRITE_TOKEN} and {READ_TOKEN} must differ.")
        return cls(host.lower(), write, read)

    @property
    def has_tokens(self) -> bool:
        return bool(self.write_token or self.read_token)

    def check(self, method: str, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # A hostile site can make its own name lead here. With tokens, that gains it nothing.
        if not (self.has_tokens or self._is_local(host)):
            raise HTTPException(
                403, f"without a token, the service answers only as localhost. Set {WRITE_TOKEN}."
            )
        if is_public(path) and method in _SAFE_METHODS:
            return
        if _from_another_site(host, headers):
            raise HTTPException(403, "requests from the pages of other sites are refused.")
        if self.has_tokens:
            self._check_token(headers, reads=method in _SAFE_METHODS or path in _QUESTIONS)

    def rights(self, headers: Headers) -> dict[str, bool]:
        write = not self.has_tokens or _bears(headers, self.write_token)
        return {"read": write or _bears(headers, self.read_token), "write": write}

    def _is_local(self, host: str) -> bool:
        found = _HOST.fullmatch(host)
        name = (found[1] or found[2]) if found else ""
        return bool(name) and (name in ("localhost", self.host) or is_loopback(name))

    def _check_token(self, headers: Headers, reads: bool) -> None:
        may = self.rights(headers)
        if not may["read"]:
            advice = "send a valid token, in the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        if not (may["write"] or reads):
            raise HTTPException(403, "this token may only read.")


def is_public(path: str) -> bool:
    """These tell nothing about the archive."""
    files = f"{DOCS_FILES}/", f"{WEB_FILES}/"
    return path in ("/", "/health", f"{VIEW}/access", "/docs", "/openapi.json") or path.startswith(
        files
    )


def is_loopback(address: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(address).is_loopback
    return False


def _bears(headers: Headers, token: str | None) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return (
        scheme.lower() == "bearer"
        and token is not None
        and hmac.compare_digest(given.strip().encode(), token.encode())
    )


def _from_another_site(host: str, headers: Headers) -> bool:
    """Browsers send no Origin for pictures, and no Sec-Fetch-Site to plain HTTP beyond loopback."""
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    return headers.get("origin", f"http://{host}").lower() not in (
        f"http://{host}",
        f"https://{host}",
    )


def _token(variable: str) -> str | None:
    if variable not in os.environ:
        return None
    # An empty one is a secret that failed to load, and must not open the service.
    if not _TOKEN.fullmatch(token := os.environ[variable].strip()):
        raise SamehandError(
            f"{variable} must be 16 or more ASCII characters without spaces. "
            "`openssl rand -hex 16` makes a good one."
        )
    return token
