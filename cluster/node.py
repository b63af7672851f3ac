"""Running one node of a cluster: `ray start`, with the settings that make it safe and quiet."""

import os
import socket
from contextlib import ExitStack
from unittest.mock import patch

from ..ingest.errors import SamehandError
from .connection import answering, require_token
from .embedded import QUIET, without_probes

_PORT = 6379
_HEAD_SECONDS = 120
# Left alone, Ray takes over a minute to give up on a node that is cut off. With these, some 8 s.
_HEALTH = {
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "1500",
    "RAY_health_check_failure_threshold": "4",
}
# Left alone, Ray reserves a third of the memory. Jobs carry paths, and partitions lists of ids.
_OBJECT_STORE_BYTES = 512 * 2**20


def run_node(join: str | None, host: str | None, port: int | None, cores: int | None) -> None:
    """It ends with an error when Ray gives up on it, for a supervisor to start it again."""
    if join and port is not None:
        raise SamehandError("--port is for the head. Give the head's port in --join HOST:PORT.")
    if not (join or host):
        raise SamehandError(
            "give --join HOST:PORT to join a cluster, or --host with this machine's address on "
            "a private network to be the head of a new one."
        )
    os.environ.update(QUIET | _HEALTH | os.environ | {"RAY_AUTH_MODE": "token"})
    require_token()
    role = ["--head", f"--port={port or _PORT}", "--include-dashboard=false"]
    if join:
        with answering(join, _HEAD_SECONDS) as connection:
            host = host or connection.getsockname()[0]
            role = [f"--address={connection.getpeername()[0]}:{connection.getpeername()[1]}"]
    address = _own_address(str(host), 0 if join else port or _PORT)
    from ray.scripts.scripts import start

    with ExitStack() as stack:
        stack.enter_context(without_probes())
        # Its children keep the setting that stops them looking for their address outside.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True))
        stack.enter_context(patch("ray.util.get_node_ip_address", lambda *_: address))
        stack.enter_context(patch("ray._private.services.get_node_ip_address", lambda *_: address))
        options = [
            f"--node-ip-address={address}",
            *([] if cores is None else [f"--num-cpus={cores}"]),
            "--num-gpus=0",
            '--resources={"TPU": 0}',
            f"--object-store-memory={_OBJECT_STORE_BYTES}",
        ]
        start.main([*role, *options, "--block"], "samehand node")


def _own_address(host: str, port: int) -> str:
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
