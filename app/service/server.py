"""Running the service until it is stopped."""

import asyncio
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import anyio.to_thread
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..cluster.addresses import require_head
from ..cluster.crew import cores
from ..cluster.pool import Pool
from ..cluster.workers import Crash
from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.sources import require
from ..printing import printable
from ..query.search import one_thread
from . import limits
from .access import READ_TOKEN, WRITE_TOKEN, Access, is_loopback
from .desk import Desk
from .routes import make_app

_MOST_DECODERS = 8
_ENDING_SECONDS = 10


def serve(
    archive: str,
    host: str,
    port: int,
    watched: Sequence[str],
    refit: bool,
    address: str | None = None,
    partitions: int | None = None,
    replicas: int | None = None,
    ready: Callable[[str], object] = lambda url: None,
) -> None:
    if (partitions or replicas) and not address:
        raise SamehandError(
            "partitions and replicas are for a cluster. Name its head in --address."
        )
    store, access = Store(archive), Access.from_environment(host)
    with ExitStack() as resources, suppress(KeyboardInterrupt):
        listener = resources.enter_context(_bound(host, port, access))
        require(watched)
        require_head(address)
        if watched or Path(store.folder.address).is_dir():
            store.create()
        store.require()
        site = None
        if address:
            from ..cluster.spread import spread_site

            site = resources.enter_context(spread_site(store, address, partitions, replicas))
        # Children are killed at the end, and what they leave goes with this folder.
        scratch = tempfile.TemporaryDirectory(prefix="samehand-", ignore_cleanup_errors=True)
        os.environ["TMPDIR"] = tempfile.tempdir = resources.enter_context(scratch)
        resources.enter_context(one_thread())
        desk = Desk(store.folder, site, min(cores(), _MOST_DECODERS), refit)
        resources.enter_context(closing(desk)).start()
        server = _server(desk, access)
        failures: list[Exception] = []
        if watched:
            watcher = Pool(1)
            resources.callback(watcher.close, _ENDING_SECONDS)
            job = partial(_watch, archive, list(watched), refit, address)
            threading.Thread(
                target=_run_beside, args=[server, watcher, job, failures], daemon=True
            ).start()
        listener.listen()
        print(f"Serving {printable(str(store.folder))} at {_url_of(listener)}", flush=True)
        ready(_url_of(listener))
        asyncio.run(_run(server, listener))
        if failures:
            raise failures[0]


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _bound(host: str, port: int, access: Access) -> socket.socket:
    try:
        (family, kind, protocol, _, address), *_ = sorted(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        )
        if not (access.has_tokens or is_loopback(str(address[0]))):
            raise SamehandError(
                f"other machines could reach {host}, so it needs a token. Set {WRITE_TOKEN} for "
                f"reading and writing, or {READ_TOKEN} for reading only."
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise SamehandError(
            f"cannot listen on {host!r}, port {port} ({error}). Choose another --host or --port."
        ) from error
    return listener


class _Connection(H11Protocol):
    """Uvicorn would wait for a request's headers for ever."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._end_if_silent_since(False)

    def _end_if_silent_since(self, request: object) -> None:
        idle = self.cycle is None or self.cycle.response_complete
        if idle and self.cycle is request:
            self.transport.close()
        elif not self.transport.is_closing():
            silent_since = self.cycle if idle else False
            self.loop.call_later(limits.STALL_SECONDS, self._end_if_silent_since, silent_since)


def _server(desk: Desk, access: Access) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            make_app(desk, access),
            http=_Connection,
            ws="none",
            lifespan="off",
            log_level="error",
            server_header=False,
            limit_concurrency=limits.CONNECTIONS,
            timeout_keep_alive=int(limits.STALL_SECONDS),
            timeout_graceful_shutdown=_ENDING_SECONDS,
        )
    )


async def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    # Each request that the gate lets in gets a thread at once.
    anyio.to_thread.current_default_thread_limiter().total_tokens = 2 * sum(limits.AT_ONCE.values())
    await server.serve([listener])


def _run_beside(
    server: uvicorn.Server, watcher: Pool, job: partial[None], failures: list[Exception]
) -> None:
    """A service whose watch has ended would fall behind unseen, so it ends too."""
    try:
        if isinstance(watcher.call(job), Crash):
            raise SamehandError("the process that watches for scans died. Start the service again.")
    except Exception as error:
        failures.append(error)
    server.should_exit = True


def _watch(archive: str, sources: list[str], refit: bool, address: str | None) -> None:
    from ..commands import ingest

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ingest(archive, sources, watch=True, refit=refit, address=address)
    raise SystemExit
