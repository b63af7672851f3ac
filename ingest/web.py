"""Fetching from servers that may be slow, busy or broken, within bounds of time and size."""

import http.client
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import BinaryIO

import urllib3
from urllib3 import BaseHTTPResponse, exceptions
from urllib3.util import Url, parse_url

from . import connections
from .errors import UnreadableScan
from .urls import resolve

MAX_WAIT = 60.0
"""Seconds that one fetch spends waiting for a busy server, in all."""

MAX_REDIRECTS = 10

_ATTEMPTS = 4
_FIRST_PAUSE = 0.5
_BUSY = (429, 502, 503, 504)
_BAD_NAME = "the name of the server or proxy is not valid. Check it."

# For each server that sent Retry-After, when this process may ask it for anything again.
_closed_until: dict[str | None, float] = {}


class Refused(UnreadableScan):
    """The server answered that it does not have this, or will not give it."""


class NoAnswer(OSError):
    """The server could not be reached, or did not finish its answer."""


def fetch(url: str, into: BinaryIO, max_bytes: int, accept: str = "*/*") -> str:
    """Replace the file's content with the answer, and return the URL where redirects ended.

    Raises `OSError` for a cause that may pass and `UnreadableScan` for one that will not. Neither
    names the URL.
    """
    # urllib3's own redirects and retries read each discarded answer to its end, however long.
    attempts = redirects = 0
    patience = MAX_WAIT
    while True:
        address = _checked(url)
        patience -= _wait_for(address.netloc, patience)
        with _answer(address, accept) as answer:
            if answer.status == 200:
                _save(answer, into, max_bytes)
                return url
        if location := answer.get_redirect_location():
            if (redirects := redirects + 1) > MAX_REDIRECTS:
                raise UnreadableScan("the server redirects without end. Check the address.")
            url = resolve(url, location)
            continue
        if answer.status not in _BUSY:
            raise _failure(answer.status)
        if asked := _retry_after(answer):
            _closed_until[address.netloc] = time.monotonic() + asked
        if (attempts := attempts + 1) == _ATTEMPTS:
            raise _failure(answer.status)
        if asked is None:
            time.sleep(pause := _FIRST_PAUSE * 2 ** (attempts - 1))
            patience -= pause


def knock(url: str, seconds: float) -> None:
    """Connect as `fetch` would, to the server or its proxy, and ask for nothing."""
    address = _checked(url)
    try:
        first = parse_url(connections.proxy_for(address) or url)
        port = first.port or (443 if first.scheme == "https" else 80)
        socket.create_connection((str(first.host).strip("[]"), port), seconds).close()
    except ValueError:
        raise UnreadableScan(_BAD_NAME) from None


def _checked(url: str) -> Url:
    try:
        address = parse_url(url)
    except ValueError:
        address = Url()
    if address.scheme not in ("http", "https") or not address.host:
        raise UnreadableScan("it does not lead to a valid http or https address. Check it.")
    if address.auth:
        raise UnreadableScan(
            "the address holds a user name or password, which the archive would store. "
            "Use an address that needs none, or download the images and ingest their folder."
        )
    return address


def _wait_for(server: str | None, patience: float) -> float:
    wait = max(_closed_until.get(server, 0) - time.monotonic(), 0)
    if wait > max(patience, 0):
        raise OSError(f"the server is busy, and asks for a pause of {wait:.0f} s. Try again later.")
    time.sleep(wait)
    return wait


def _retry_after(answer: BaseHTTPResponse) -> float | None:
    try:
        return urllib3.Retry().get_retry_after(answer)
    except exceptions.InvalidHeader, ValueError, OverflowError:
        return None


def _failure(status: int) -> Exception:
    answered = f"the server answered {status} {http.client.responses.get(status, '')}".strip()
    # Image servers answer 501 to a size that they do not offer.
    if status in (202, 408, 425, 429) or (status >= 500 and status != 501):
        return OSError(f"{answered}. Try again later.")
    remedy = "Ask its keepers for access" if status in (401, 403) else "Check the address"
    return Refused(f"{answered}. {remedy}.")


@contextmanager
def _answer(address: Url, accept: str) -> Iterator[BaseHTTPResponse]:
    headers = {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": _user_agent()}
    try:
        answer = connections.pools_for(address).request(
            "GET",
            address.url,
            headers=headers,
            preload_content=False,
            redirect=False,
            # A server may close a kept connection just as it is used again.
            retries=urllib3.Retry(connect=0, read=1, other=0, respect_retry_after_header=False),
            timeout=connections.TIMEOUT,
        )
        try:
            yield answer
        finally:
            answer.close()
            answer.release_conn()
    except exceptions.LocationValueError:
        raise UnreadableScan(_BAD_NAME) from None
    except exceptions.HTTPError as error:
        # The library's messages quote the URL.
        raise NoAnswer(_cause(getattr(error, "reason", error))) from None


def _cause(error: Exception) -> str:
    match error:
        case exceptions.ProxyError():
            return "the proxy cannot be reached. Check http_proxy and https_proxy."
        case exceptions.NameResolutionError():
            return "the server's name is not known. Check the address and the network."
        case exceptions.NewConnectionError():
            return "the server cannot be reached. Check the address and the network."
        case exceptions.TimeoutError():
            return "the server timed out: it is silent or too slow. Try again later."
        case exceptions.SSLError():
            return f"the secure connection failed ({error}). Check the server's certificate."
    return "the server's answer was cut short or garbled. Try again later."


def _save(answer: BaseHTTPResponse, into: BinaryIO, max_bytes: int) -> None:
    too_large = UnreadableScan(
        f"the server's answer is too large: the limit is {max_bytes / 10**6:,g} MB. "
        "Download the images and ingest their folder."
    )
    if (answer.length_remaining or 0) > max_bytes:
        raise too_large
    into.seek(0)
    into.truncate()
    for chunk in answer.stream(2**16):
        if into.tell() + len(chunk) > max_bytes:
            raise too_large
        into.write(chunk)
    into.seek(0)


@cache
def _user_agent() -> str:
    return f"samehand/{version('samehand')}"
