import http.client
import os
import socket
from contextlib import ExitStack

import pytest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

import scans
from samehand.service import limits
from samehand.service.access import Access
from served import service

WRITE, READ = "w" * 16, "r" * 16


def status_of(access, request_line, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        access.check(*request_line.split(), Headers({"host": "localhost:8000"} | headers))
    except HTTPException as error:
        return error.status_code
    return 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "127.0.0.1:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://localhost:8000", "sec_fetch_site": "same-origin"}, 200),
        ({"host": "site.example:8000", "origin": "http://site.example:8000"}, 403),
        ({"host": "localhost.site.example"}, 403),
        ({"host": "127.0.0.1.site.example"}, 403),
        ({"host": ""}, 403),
        ({"origin": "http://site.example"}, 403),
        ({"origin": "http://localhost:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
    ],
)
def test_other_sites_can_neither_read_nor_write(headers, status):
    for request_line in ("GET /pages", "POST /pages"):
        assert status_of(Access("127.0.0.1", None, None), request_line, **headers) == status


@pytest.fixture(scope="module")
def client(shelf):
    with service(shelf / "archive", SAMEHAND_TOKEN=WRITE, SAMEHAND_READ_TOKEN=READ) as client:
        yield client


def test_every_address_needs_the_token_for_what_it_does(client):
    described = client.get("/openapi.json").json()["paths"]
    for path, method in [(path, method) for path, verbs in described.items() for method in verbs]:
        refusals = [
            answer.status_code if answer.status_code in (401, 403) else None
            for token in ("", "Bearer " + WRITE[1:], "Bearer " + READ, "Bearer " + WRITE)
            for answer in [client.request(method, path, headers={"Authorization": token})]
        ]
        writes = method != "get" and path not in ("/search", "/identify", "/compare")
        expected = [None] * 4 if path == "/health" else [401, 401, 403 if writes else None, None]
        assert refusals == expected, (method, path)
    headers = {"Authorization": f"Bearer {WRITE}", "Origin": "http://site.example"}
    assert client.get("/status", headers=headers).status_code == 403


def begin_upload(client, *headers):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 60)
    lines = ["POST /search HTTP/1.1", "Host: localhost", f"Authorization: Bearer {READ}", *headers]
    lines += ["Content-Type: multipart/form-data; boundary=b", "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def answer_on(connection):
    (answer := http.client.HTTPResponse(connection)).begin()
    return answer.status


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(client):
    with begin_upload(client, f"Content-Length: {limits.UPLOAD_BYTES + 1}") as connection:
        assert answer_on(connection) == 413


def test_overload_is_refused_and_shuts_out_no_other_kind(client):
    headers = {"Authorization": f"Bearer {READ}"}
    with ExitStack() as held:
        for _ in range(limits.AT_ONCE["images"] - 1):
            held.enter_context(begin_upload(client, "Content-Length: 100"))

        def is_full_after_one_more():
            held.enter_context(begin_upload(client, "Content-Length: 100"))
            return client.post("/search", headers=headers).status_code == 503

        scans.wait_until(is_full_after_one_more)
        assert client.post("/search", headers=headers).headers["retry-after"] == "1"
        assert client.get("/pages", headers=headers).status_code == 200
    scans.wait_until(lambda: client.post("/search", headers=headers).status_code == 422)


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "needs a token"),
        ([], {"SAMEHAND_TOKEN": ""}, "16 or more"),
        ([], {}, "there is no archive"),
    ],
)
def test_it_does_not_start_unsafely_or_on_a_misspelt_path(tmp_path, options, environment, cause):
    done = scans.run(
        "serve", tmp_path / "none", "--port", 0, *options, env=os.environ | environment
    )
    assert done.returncode == 2 and cause in done.stderr
