"""Running one node of a cluster: `ray start`, with the settings that make it safe and quiet."""

import os
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

from ..ingest.errors import SamehandError
from .addresses import own_address, route_to
from .embedded import QUIET, bindings, without_probes
from .workers import WORKER_ENVIRONMENT

TOKEN_ADVICE = (
    "Set RAY_AUTH_TOKEN, or RAY_AUTH_TOKEN_PATH to a file that holds it, alike on every node"
)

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
    os.environ.update(
        {**QUIET, **WORKER_ENVIRONMENT, **_HEALTH, **os.environ, "RAY_AUTH_MODE": "token"}
    )
    _require_token()
    options = [] if cores is None else [f"--num-cpus={cores}"]
    if join:
        towards_head, head = route_to(join, _HEAD_SECONDS)
        require_admission(head)
        start_ray(own_address(host or towards_head, 0), [*options, f"--address={head}"])
    else:
        options += ["--head", f"--port={port or _PORT}", "--include-dashboard=false"]
        start_ray(own_address(str(host), port or _PORT), [*options, "--no-monitor"])


def start_ray(address: str, options: Sequence[str]) -> None:
    """It does not return."""
    from ray.autoscaler._private.cli_logger import cli_logger
    from ray.scripts.scripts import start

    report = cli_logger.print

    def say(message: str, *values: Any, **style: Any) -> None:
        """Ray's greeting recommends commands that skip these settings, or end every Ray here."""
        if "runtime started" in message:
            print(f"The node at {address} is running. Ctrl-C ends it.", flush=True)
        elif style.get("_level_str") in ("WARN", "ERR", "PANIC"):
            report(message, *values, **style)

    always = [
        f"--node-ip-address={address}",
        "--num-gpus=0",
        '--resources={"TPU": 0}',
        f"--object-store-memory={_OBJECT_STORE_BYTES}",
        "--dashboard-agent-listen-port=0",
        "--block",
    ]
    with (
        without_probes(),
        # Its children keep the setting that stops them looking for their address outside.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True),
        patch("ray.util.get_node_ip_address", lambda *_: address),
        patch("ray._private.services.get_node_ip_address", lambda *_: address),
        patch.object(cli_logger, "print", say),
    ):
        start.main([*options, *always], "samehand node")


def require_admission(head: str) -> list[Any]:
    """Returns Ray's records of the cluster's nodes."""
    import ray

    if os.environ.get("RAY_AUTH_MODE", "").lower() != "disabled":
        _require_token()
    try:
        return list(bindings().GcsClient(head).get_all_node_info(timeout=30).values())
    except ray.exceptions.AuthenticationError as error:
        raise SamehandError(
            f"the cluster at {head} and this command do not have the same token. {TOKEN_ADVICE}."
        ) from error
    except ray.exceptions.RayError as error:
        raise SamehandError(f"what answers at {head} is no Ray head ({error}).") from error


def _require_token() -> None:
    import ray

    try:
        found = bindings().AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True)
    except ray.exceptions.AuthenticationError as error:
        raise SamehandError(f"Ray's token cannot be read. {TOKEN_ADVICE}.") from error
    if not found:
        raise SamehandError(
            f"a cluster runs what it is sent, so it needs a token. {TOKEN_ADVICE}. "
            "`openssl rand -hex 32` makes a good one."
        )
