"""Connecting a command to a running cluster. Ray lets only a program on one of its nodes do so."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

from ..ingest.errors import SamehandError
from .addresses import route_to
from .child import Child
from .embedded import QUIET, forget_token, keeping_signals, scratch_folder
from .node import require_admission, start_ray

_GUEST = "samehand-guest"
_JOIN_SECONDS, _LEAVE_SECONDS = 90, 10

_log = logging.getLogger("samehand")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the calling program has made to that cluster is used, and left open."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, {**QUIET, **os.environ}))
        import ray

        # Ray may have been imported before the settings were made.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        own, head = route_to(_head_here() if address == "auto" else address)
        if ray.is_initialized():
            if route_to(str(ray.get_runtime_context().gcs_address))[1] != head:
                raise SamehandError(f"this program already uses another Ray than {address}.")
            yield
            return
        forget_token()
        # It would print Ray's own alarms about nodes whose loss the command copes with.
        stack.enter_context(patch("ray._private.worker.listen_error_messages", lambda *_: None))
        here = ray._private.services.find_node_ids()
        # Another command's guest may leave at any moment.
        hosts = [n for n in _alive(head) if n.node_id.hex() in here and not _is_guest(n)]
        node = hosts[0] if hosts else stack.enter_context(_guest(own, head))
        stack.callback(ray.shutdown)
        try:
            with keeping_signals():
                ray.init(
                    head,
                    logging_level=logging.CRITICAL,
                    log_to_driver=False,
                    _temp_dir=node.temp_dir,
                )
        except (ConnectionError, RuntimeError) as error:
            raise SamehandError(f"cannot use the cluster at {address}: {error}") from error
        stack.enter_context(_ending_with(node, address))
        yield


@contextmanager
def _ending_with(node: Any, address: str) -> Iterator[None]:
    """Ray ends a program whose head stays away. If a new one comes, every call hangs for ever."""
    over = threading.Event()

    def wait_for_its_end(line: socket.socket) -> None:
        with suppress(OSError):
            line.recv(1)
        # A request to end may have reached the node first.
        if not over.wait(_LEAVE_SECONDS):
            _log.warning(
                "this machine has lost its place in the cluster at %s, whose head may have been "
                "restarted. What was committed is kept: run the command again.",
                address,
            )
            os._exit(2)

    with socket.socket(socket.AF_UNIX) as line:
        line.connect(node.raylet_socket_name)
        threading.Thread(target=wait_for_its_end, args=[line], daemon=True).start()
        try:
            yield
        finally:
            over.set()
            line.shutdown(socket.SHUT_RDWR)


@contextmanager
def _guest(own: str, head: str) -> Iterator[Any]:
    """This machine as a node that offers nothing, for as long as the command runs."""
    with scratch_folder() as scratch, closing(Child()) as child:
        options = [f"--address={head}", f"--temp-dir={scratch}", f"--labels={_GUEST}=yes"]
        child.submit(partial(_be_guest, own, [*options, "--num-cpus=0"]))
        try:
            deadline = time.monotonic() + _JOIN_SECONDS
            while not (found := [node for node in _alive(head) if node.temp_dir == scratch]):
                if time.monotonic() > deadline or not child.is_alive():
                    raise SamehandError(
                        f"this machine could not join the cluster at {head}. To see why, run "
                        f"`samehand node --join {head} --cores 0` here."
                    )
                time.sleep(0.1)
            yield found[0]
        finally:
            child.kill(_LEAVE_SECONDS)


def _be_guest(own: str, options: list[str]) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    try:
        start_ray(own, options)
    except Exception:
        raise SystemExit(1) from None


def _alive(head: str) -> list[Any]:
    return [node for node in require_admission(head) if node.state == node.ALIVE]


def _is_guest(node: Any) -> bool:
    return _GUEST in node.labels


def _head_here() -> str:
    import ray

    if ray.is_initialized():
        return str(ray.get_runtime_context().gcs_address)
    try:
        return str(ray._private.services.get_ray_address_from_environment("auto", None))
    except ConnectionError as error:
        raise SamehandError("no Ray node runs here. Give --address as HOST:PORT.") from error
