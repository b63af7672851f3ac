import hashlib

import pytest

from iiif_server import IiifServer
from samehand.ingest import fetching
from samehand.ingest.fetching import Changed, Spool
from samehand.ingest.sources import SourceFile


@pytest.fixture
def server():
    with IiifServer() as server:
        yield server


def opened(spool, file, digest=None):
    with spool.open(file, digest) as (content, found):
        content.seek(0)
        return content.read(), found


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_remote_file_is_fetched_once_for_hashing_and_reading(server, tmp_path, is_shared):
    spool, file = Spool(tmp_path if is_shared else None), SourceFile(server.publish("/a", 1))
    expected = b"1", hashlib.sha256(b"1").hexdigest()
    assert opened(spool, file) == opened(spool, file, expected[1]) == expected
    assert server.requests == ["/a"]


def test_a_file_that_was_let_go_must_come_back_the_same(server, monkeypatch):
    monkeypatch.setattr(fetching, "_HELD_FILES", 2)
    spool, files = Spool(None), [SourceFile(server.publish(f"/{n}", n)) for n in range(3)]
    digests = [opened(spool, file)[1] for file in files]
    for n in range(3):
        server.publish(f"/{n}", 9)
    assert opened(spool, files[1], digests[1])[0] == b"1"
    with pytest.raises(Changed):
        opened(spool, files[0], digests[0])
    assert opened(spool, files[1])[0] == b"9"
