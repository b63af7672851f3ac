import gzip
import io
import socket
import time
import tracemalloc
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from iiif_server import IiifServer
from samehand.ingest import connections, web
from samehand.ingest.errors import UnreadableScan
from samehand.ingest.urls import without_credentials


@pytest.fixture
def server():
    with IiifServer() as server:
        server.publish("/page", "ink")
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses taken, which move the clock on and cost no time."""
    taken = []
    clock = SimpleNamespace(
        sleep=lambda seconds: seconds and taken.append(seconds),
        monotonic=lambda: time.monotonic() + sum(taken),
    )
    monkeypatch.setattr(web, "time", clock)
    monkeypatch.setattr(web, "_closed_until", {})
    return taken


def get(url, max_bytes=10**6):
    file = io.BytesIO(b"what an earlier attempt left behind")
    web.fetch(url, file, max_bytes)
    return file.read()


def test_requests_name_the_program_and_share_a_connection(server):
    seen = []

    def respond(request):
        seen.append((request.headers["User-Agent"].partition("/")[0], request.client_address))
        request.close_connection = False
        request.send(200, b"ink")

    server.answer("/", respond)
    assert get(server.url("/a")) == get(server.url("/b")) == b"ink"
    assert seen == [("samehand", seen[0][1])] * 2


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_server_is_left_alone_as_long_as_it_asks(server, pauses, status, as_date):
    when = formatdate(time.time() + 20, usegmt=True) if as_date else "20"
    server.fail("/page", status, times=1, headers={"Retry-After": when})
    assert get(server.url("/page")) == b'"ink"'
    assert pauses == [pytest.approx(20, abs=5)]


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "soon"}, {"Retry-After": "25"}])
def test_waiting_is_bounded(server, pauses, headers):
    server.fail("/page", 429, headers=headers)
    with pytest.raises(OSError, match="Try again later"):
        get(server.url("/page"))
    assert 0 < sum(pauses) <= web.MAX_WAIT
    assert 2 < len(server.requests) < 5


def test_a_long_pause_is_neither_waited_out_nor_broken(server, pauses):
    server.fail("/", 429, times=1, headers={"Retry-After": "3600"})
    for path in "/other", "/page":
        with pytest.raises(OSError, match="asks for a pause"):
            get(server.url(path))
    assert (server.requests, pauses) == (["/other"], [])
    pauses.append(3600)
    assert get(server.url("/page")) == b'"ink"'


@pytest.mark.parametrize(
    ("status", "kind"),
    [(s, UnreadableScan) for s in (401, 403, 404, 410, 501)]
    + [(s, OSError) for s in (408, 500, 502)],
)
def test_lasting_causes_are_told_from_passing_ones(server, status, kind):
    server.fail("/page", status)
    with pytest.raises(kind, match=f"^the server answered {status}"):
        get(server.url("/page"))


def test_a_closed_port_is_a_passing_cause():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match=r"^the server cannot be reached"):
            get(f"http://127.0.0.1:{unheard.getsockname()[1]}/")


def test_half_an_answer_is_no_answer(server):
    server.fail("/page", 200, body=b"half", headers={"Content-Length": 8})
    with pytest.raises(OSError, match="cut short"):
        get(server.url("/page"))


def test_a_dropped_connection_is_tried_again(server):
    server.answer("/page", lambda request: None, times=1)
    assert get(server.url("/page")) == b'"ink"'


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        (b"", b""),
        (b"HTTP/1.1 200 OK\r\nServer: ", b"x"),
        (b"HTTP/1.1 200 OK\r\n\r\n", b"x"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"0"),
    ],
)
def test_silence_and_trickles_time_out(server, monkeypatch, start, drop):
    def trickle(request):
        request.wfile.write(start)
        for _ in range(300):
            request.wfile.write(drop)
            time.sleep(0.01)

    monkeypatch.setattr(connections, "TIMEOUT", 0.1)
    server.answer("/page", trickle)
    with pytest.raises(OSError, match="timed out"):
        get(server.url("/page"))


def endless(status):
    def respond(request):
        request.wfile.write(b"HTTP/1.1 %d -\r\nLocation: /page\r\n\r\n" % status)
        while True:
            request.wfile.write(bytes(2**16))

    return respond


def test_sizes_are_capped_whether_declared_endless_or_compressed(server):
    packed = {"Content-Encoding": "gzip"}
    server.fail("/declared", 200, headers={"Content-Length": 10**12})
    server.answer("/endless", endless(200))
    server.fail("/bomb", 200, body=gzip.compress(bytes(20_000_000)), headers=packed)
    server.fail("/fits", 200, body=gzip.compress(bytes(10**6)), headers=packed)
    assert get(server.url("/fits")) == bytes(10**6)
    tracemalloc.start()
    try:
        for path in "/declared", "/endless", "/bomb":
            with pytest.raises(UnreadableScan, match="too large: the limit is 1 MB"):
                get(server.url(path))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_redirects_are_followed_unread_and_only_so_far(server, tmp_path):
    (tmp_path / "private").write_text("private")
    server.answer("/moved", endless(302))
    server.fail("/loop", 301, headers={"Location": "/loop"})
    server.fail("/local", 302, headers={"Location": (tmp_path / "private").as_uri()})
    assert get(server.url("/moved")) == b'"ink"'
    with pytest.raises(UnreadableScan, match="redirects without end"):
        get(server.url("/loop"))
    with pytest.raises(UnreadableScan, match="http or https"):
        get(server.url("/local"))


def test_the_usual_proxy_setting_is_followed(server, monkeypatch):
    with IiifServer() as proxy:
        proxy.fail("http", 200, body=b"by proxy")
        monkeypatch.setenv("http_proxy", proxy.url(""))
        monkeypatch.setenv("no_proxy", "")
        assert get(server.url("/page")) == b"by proxy"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert get(server.url("/page")) == b'"ink"'


def test_a_knock_goes_where_a_fetch_would(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ConnectionRefusedError):
            web.knock(server.url("/page"), 5)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    web.knock(server.url("/page"), 5)
    with pytest.raises(UnreadableScan, match="valid http"):
        web.knock("http://127.0.0.1:99999/page", 5)


def test_hiding_credentials_never_merges_two_items():
    for tail in "?signature=Cod.12", "?author=Ann&key=7", "/box@2/manifest":
        assert without_credentials(url := f"http://127.0.0.1:80/m{tail}") == url
    hidden = {without_credentials(f"/m?key={'hush' * 8}{n}") for n in range(2)}
    assert len(hidden) == 2
    assert "hush" not in str(hidden)
