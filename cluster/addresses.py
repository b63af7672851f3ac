"""Checking the addresses of a cluster. Ray itself would try a wrong one in silence for minutes."""

import socket
import time
from urllib.parse import urlsplit

from ..ingest.errors import SamehandError

_ANSWER_SECONDS = 5


def route_to(head: str, seconds: float = 0) -> tuple[str, str]:
    """This machine's address and the head's with its port, as numbers. It tries for so long."""
    try:
        parts = urlsplit(f"//{head.strip()}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError
    except ValueError:
        raise SamehandError(
            f"{head!r} is not the address of a Ray head. Write it like 192.0.2.1:6379."
        ) from None
    deadline = time.monotonic() + seconds
    while True:
        try:
            with socket.socket() as probe:
                probe.settimeout(_ANSWER_SECONDS)
                probe.connect((parts.hostname, parts.port))
                return probe.getsockname()[0], "{}:{}".format(*probe.getpeername())
        except (OSError, UnicodeError) as error:
            if time.monotonic() >= deadline:
                raise SamehandError(
                    f"no Ray head answers at {head} ({error}). Check the address, and that "
                    "`samehand node` runs there."
                ) from error
        time.sleep(0.5)


def require_head(address: str | None) -> None:
    """Before a long listing, or the making of an archive."""
    if address and address != "auto":
        route_to(address)


def own_address(host: str, port: int) -> str:
    try:
        with socket.create_server((host, port)) as bound:
            address: str = bound.getsockname()[0]
    except (OSError, UnicodeError) as error:
        raise SamehandError(
            f"cannot listen on {host!r} ({error}). Choose another --host or --port."
        ) from error
    if address == "0.0.0.0":
        raise SamehandError("--host must be the one address at which other nodes reach this one.")
    return address
