"""Starting a private Ray on this machine, which listens and speaks on loopback alone."""

import importlib
import logging
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from .workers import WORKER_ENVIRONMENT

QUIET = {
    # On Linux too, this is what stops Ray from finding its address by way of a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    # Under `uv run`, Ray would copy the working folder.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}

# Jobs carry paths, not pixels. This is about the least that Ray accepts.
_OBJECT_STORE_BYTES = 80 * 2**20


@contextmanager
def embedded_ray(cpus: int) -> Iterator[None]:
    """A Ray that the calling program has started itself is used, and left running."""
    # Other users of the machine can reach loopback too.
    settings = (
        QUIET
        | WORKER_ENVIRONMENT
        | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    )
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, settings))
        import ray

        if ray.is_initialized():
            stack.close()
            yield
            return
        # The calling program may have imported Ray before the settings were made.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        stack.enter_context(without_probes())
        forget_token()
        scratch = stack.enter_context(scratch_folder())
        stack.callback(ray.shutdown, wait_for_processes=True)
        with keeping_signals():
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                # Left to count them, Ray would ask a cloud's metadata address.
                resources={"TPU": 0},
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                log_to_driver=False,
                _temp_dir=scratch,
            )
        yield


def scratch_folder() -> AbstractContextManager[str]:
    """Ray keeps sockets in it, whose paths may be no longer than about 100 bytes."""
    short = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    return tempfile.TemporaryDirectory(prefix="samehand-", dir=short, ignore_cleanup_errors=True)


def without_probes() -> AbstractContextManager[object]:
    """Even with statistics off, this server probes the metadata addresses of clouds."""
    return patch("ray._private.node.Node.start_api_server", lambda *_, **__: None)


@contextmanager
def keeping_signals() -> Iterator[None]:
    """Ray's own handler would end the program on the spot."""
    on_request_to_end = signal.getsignal(signal.SIGTERM)
    yield
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_request_to_end)


def forget_token() -> None:
    """Ray reads it once in a process, which may use a private Ray and a cluster in turn."""
    bindings().AuthenticationTokenLoader.instance().reset_cache()


def bindings() -> Any:
    """Ray has no public way to ask about its token or a cluster before it connects."""
    return importlib.import_module("ray._raylet")
