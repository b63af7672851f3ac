"""HTTP connections that follow the proxy settings, and give up on an answer that trickles."""

import http.client
import io
import os
import time
from functools import cache
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Url, parse_url

TIMEOUT = 60.0
"""Seconds of silence. An image server may need many to convert a large scan."""

SLOWEST_RATE = 10_000
"""Bytes a second, which an answer must average once it has taken `TIMEOUT`."""

MAX_SECONDS = 900.0
"""For one answer."""


def pools_for(address: Url) -> urllib3.PoolManager:
    return _pools(proxy_for(address), os.getpid())


def proxy_for(address: Url) -> str | None:
    proxy = None if proxy_bypass(str(address.netloc)) else getproxies().get(str(address.scheme))
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


@cache
def _pools(proxy: str | None, process: int) -> urllib3.PoolManager:
    """`process` keeps a forked child off its parent's sockets."""
    if proxy:
        address = parse_url(proxy)
        login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
        pools: urllib3.PoolManager = urllib3.ProxyManager(address.url, proxy_headers=login)
    else:
        pools = urllib3.PoolManager()
    pools.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}
    return pools


class _PacedSocket(io.RawIOBase):
    """A socket's timeout starts afresh with every byte, so alone it never stops a trickle."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self._socket, self._start, self._received = raw, time.monotonic(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        allowed = min(TIMEOUT + self._received / SLOWEST_RATE, MAX_SECONDS)
        if time.monotonic() - self._start > allowed:
            raise TimeoutError
        count = self._socket.readinto(buffer)
        self._received += count or 0
        return count

    def close(self) -> None:
        self._socket.close()
        super().close()


class _PacedResponse(http.client.HTTPResponse):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fp = io.BufferedReader(_PacedSocket(self.fp.detach()))


class _Connection(HTTPConnection):
    response_class = _PacedResponse


class _SecureConnection(HTTPSConnection):
    response_class = _PacedResponse


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection
