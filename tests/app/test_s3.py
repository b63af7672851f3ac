import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa
import pytest
from pyarrow import fs

import samehand
import scans
from s3_server import serve_s3
from samehand.index.metadata import Metadata
from samehand.index.shards import write_shard
from samehand.index.store import Store
from samehand.ingest.places import Place
from scans import counts


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("minio"):
        assert not os.environ.get("CI"), "CI must test against a real S3 server"
        pytest.skip("needs the minio server")
    with serve_s3(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(server, monkeypatch):
    server.refuse = server.spoil = lambda method, path: None
    server.requests.clear()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    name, endpoint = uuid.uuid4().hex, server.environment["AWS_ENDPOINT_URL"]
    options = {"endpoint_override": endpoint, "region": "us-east-1", "allow_bucket_creation": True}
    fs.S3FileSystem(**options).create_dir(name)
    return Place.of(f"s3://{name}")


def upload(place, *files):
    for file in files:
        (place / file.name).write(file.read_bytes())


def test_an_archive_on_s3_ranks_as_one_on_a_disk(archive, shelf, server, bucket):
    upload(bucket / "scans", *(shelf / "scans").iterdir())
    done = scans.run("ingest", bucket / "archive", bucket / "scans")
    assert done.returncode == 0, done.stderr
    remote = samehand.open(f"{bucket}/archive/")
    assert scans.hit_lists(remote) == scans.hit_lists(archive)
    assert remote.search(shelf / "scans" / "2-1.png")[0].source == f"{bucket}/scans/2-1.png"

    server.requests.clear()
    assert remote.ingest(f"{bucket}/scans").already_indexed == 24
    assert not [path for _, path in server.requests if path.endswith(".png")]

    assert remote.remove(f"{bucket}/scans/2-1.png") == 1
    remote.compact()
    assert (counts(remote), remote.check().damaged) == ((23, 0, 0), ())
    assert sum(info.is_file for info in (bucket / "archive/ink").entries()) == 1


def test_a_listing_of_several_pages_is_read_to_its_end(archive, tmp_path, server, bucket):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: (bucket / f"notes-{n}.txt").write(b"x"), range(1005)))
    upload(bucket / "z box", scans.save(tmp_path / "20-0 é+%20.png", 20))
    report = archive.ingest(str(bucket))
    assert (report.indexed, report.passed_over) == (1, 1005)
    assert any("continuation-token" in path for _, path in server.requests)

    server.refuse = lambda method, path: "continuation-token" in path and 403
    with pytest.raises(samehand.SamehandError, match="cannot be listed"):
        archive.ingest(str(bucket))
    assert counts(archive) == (25, 0, 0)


def test_an_object_that_is_refused_is_tried_again(archive, tmp_path, server, bucket):
    upload(bucket, *scans.save_hands(tmp_path / "scans", [20], 2))
    server.refuse = lambda method, path: path.endswith("20-1.png") and 403
    (failure,) = archive.ingest(str(bucket)).failures
    assert failure.source == f"{bucket}/20-1.png" and "tries it again" in failure.reason
    faults = iter([503])
    server.refuse = lambda method, path: path.endswith("20-1.png") and next(faults, None)
    assert archive.ingest(str(bucket)).indexed == 1
    assert counts(archive) == (26, 0, 0)


def test_a_commit_that_is_refused_loses_nothing(tmp_path, server, bucket):
    first, second = scans.save_hands(tmp_path, [20], 2)
    samehand.open(str(bucket)).ingest(first)
    server.refuse = lambda method, path: method == "PUT" and "sources/_delta_log" in path and 403
    done = scans.run("ingest", bucket, second)
    assert done.returncode == 2 and "commit log" in done.stderr
    assert counts(samehand.open(str(bucket))) == (1, 0, 0)
    server.refuse = lambda method, path: None
    assert samehand.open(str(bucket)).ingest(second).indexed == 1


def test_a_commit_whose_answer_is_lost_still_counts_once(server, bucket):
    """Delta Lake asks again, and must know the entry for its own, or its shard would be deleted."""
    faults, entry = iter([500]), f"{2:020}.json"
    server.spoil = lambda method, path: method == "PUT" and entry in path and next(faults, None)
    store = Store(bucket)
    for page in "ab":
        Metadata(store).attach({page: {"writer": "Anna"}})
    assert not list(faults)
    assert sorted(shard.read()["id"][0].as_py() for shard in store.metadata.shards()) == ["a", "b"]


def test_two_commands_commit_to_one_archive_at_once(tmp_path, bucket):
    folders = [scans.save_hands(tmp_path / str(hand), [hand], 2)[0].parent for hand in (20, 21)]
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda folder: scans.run("ingest", bucket, folder), folders))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    assert len(scans.hit_lists(samehand.open(str(bucket)))) == 4


def test_a_watch_of_an_empty_inbox_outlasts_an_outage(tmp_path, server, bucket, caplog):
    archive = samehand.open(str(bucket / "100% #1"))
    with closing(archive.watch(str(bucket / "inbox"))) as reports:
        assert next(reports).indexed == 0
        upload(bucket / "inbox", scans.save(tmp_path / "20-0.png", 20))
        server.refuse = lambda method, _: method == "PUT" and "goes on" not in caplog.text and 403
        assert next(reports).indexed == 1
    assert "goes on" in caplog.text and counts(archive) == (1, 0, 0)


def test_wrong_addresses_and_keys_are_named(archive, bucket, monkeypatch):
    with pytest.raises(samehand.SamehandError, match="no such bucket or prefix"):
        archive.ingest(str(bucket / "nowhere"))
    with pytest.raises(samehand.SamehandError, match="there is no archive"):
        samehand.open(str(bucket / "nowhere")).status()
    done = scans.run("ingest", "s3://no-bucket/archive", __file__)
    assert done.returncode == 2 and "no-bucket" in done.stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    done = scans.run("ingest", archive.location, bucket)
    assert done.returncode == 2 and "AWS_*" in done.stderr and "mistyped" not in done.stderr


@pytest.mark.parametrize("name", ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"])
def test_shards_and_their_log_go_to_one_server(server, bucket, monkeypatch, name):
    """The relay and the server behind it stand for two."""
    monkeypatch.setenv(name, f"http://127.0.0.1:{server.minio_port}")
    server.requests.clear()
    table = Store(bucket).ink
    table.append([write_shard(table.folder, pa.table({"id": ["a"]}))])
    relayed = {path.rpartition(".")[2] for method, path in server.requests if method == "PUT"}
    assert relayed in (set(), {"json", "parquet"})
