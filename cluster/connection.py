"""Connecting to a running Ray cluster, with a plain message for each way that it can fail."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from ..ingest.errors import SamehandError
from .embedded import QUIET, keeping_signals

_TOKEN_ADVICE = (
    "Set RAY_AUTH_TOKEN, or RAY_AUTH_TOKEN_PATH to a file that holds it, alike on every node"
)
_ANSWER_SECONDS = 5


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the calling program has made to that cluster is used, and left open."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, QUIET | os.environ))
        import ray
        from ray._private.services import find_node_ids

        # Ray may have been imported before the settings were made.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        if address != "auto":
            with answering(address, 0) as connection:
                head = "{}:{}".format(*connection.getpeername())
        if ray.is_initialized():
            if address != "auto" and ray.get_runtime_context().gcs_address not in (address, head):
                raise SamehandError(f"this program already uses another Ray than {address}.")
            yield
            return
        if not find_node_ids():
            raise SamehandError(
                f"this machine is no node of the cluster at {address}. Run the command on one, or "
                f"first run `samehand node --join {address} --cores 0` here."
            )
        stack.callback(ray.shutdown)
        try:
            with keeping_signals():
                ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except ray.exceptions.AuthenticationError as error:
            raise SamehandError(
                f"the cluster at {address} and this command do not have the same token. "
                f"{_TOKEN_ADVICE}."
            ) from error
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise SamehandError(f"cannot use the cluster at {address}: {error}") from error
        yield


def answering(address: str, seconds: float) -> socket.socket:
    """A connection to the head, tried for so long. Ray itself would try in silence for minutes."""
    try:
        parts = urlsplit(f"//{address.strip()}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError
    except ValueError:
        raise SamehandError(
            f"{address!r} is not the address of a Ray head. Write it like 192.0.2.1:6379."
        ) from None
    deadline = time.monotonic() + seconds
    while True:
        try:
            return socket.create_connection((parts.hostname, parts.port), _ANSWER_SECONDS)
        except (OSError, UnicodeError) as error:
            if time.monotonic() >= deadline:
                raise SamehandError(
                    f"no Ray head answers at {address} ({error}). Check the address, and that "
                    "`samehand node` runs there."
                ) from error
        time.sleep(0.5)


def require_token() -> None:
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    if not AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True):
        raise SamehandError(
            f"whoever reaches a node can run programs on it, so it needs a token. {_TOKEN_ADVICE}. "
            "`openssl rand -hex 32` makes a good one."
        )
