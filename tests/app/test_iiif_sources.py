import json

import pytest

import scans
from iiif_server import IiifServer
from scans import counts


@pytest.fixture
def server():
    with IiifServer() as server:
        yield server


def test_a_paged_collection_is_ingested_with_its_labels_and_links(archive, tmp_path, server):
    letters = server.manifest("letters", [(20, n) for n in range(3)])
    deeds = server.manifest("deeds", [(21, 0)], version=2, limits={"maxWidth": 800})
    collection = server.collection("all", [letters, deeds], per_page=1)
    server.fail("/images/letters-2/", 429, times=1, headers={"Retry-After": "0"})
    (tmp_path / "m.csv").write_text(f"path,page,writer\n{letters},,Anna\n{letters},3,Bea\n")
    assert archive.ingest(collection, metadata=tmp_path / "m.csv").indexed == 4
    assert [(p.label, p.link, p.metadata) for p in archive.pages() if p.document == letters] == [
        (f"f. {n}", server.url(f"/letters/canvas/{n}"), {"writer": writer})
        for n, writer in enumerate(["Anna", "Anna", "Bea"], 1)
    ]
    assert archive.search(scans.save(tmp_path / "query.png", 21, 1))[0].document == deeds

    server.requests.clear()
    server.documents["/letters/manifest"]["items"][0]["label"] = {"none": ["cover"]}
    assert archive.ingest(collection).already_indexed == 4
    assert not [path for path in server.requests if "/full/" in path]
    assert "cover" in [page.label for page in archive.pages()]
    assert archive.remove(letters, page=2) == 1
    assert archive.remove(letters) == 2


def test_a_passing_failure_is_tried_again_and_a_refusal_on_request(archive, server):
    letters = server.manifest("letters", [(20, n) for n in range(3)])
    server.fail("/images/letters-1/", 500)
    server.fail("/images/letters-2/", 404)
    assert archive.ingest(letters).failed == 2
    server.mend()
    assert archive.ingest(letters).indexed == 1
    assert archive.ingest(letters, retry_failed=True).indexed == 1
    assert counts(archive) == (27, 0, 0)


def test_no_token_reaches_the_archive(archive, server):
    server.manifest("letters", [(20, 0), (20, 1)])
    manifest = server.documents["/letters/manifest"]
    for n, canvas in enumerate(manifest["items"]):
        image = server.url(f"/image?token=hush{n}")
        canvas["items"][0]["items"][0]["body"] = {"id": image, "type": "Image"}
    server.fail("/image?", 404)
    url = server.publish("/letters/manifest?api_key=hush", manifest)
    done = scans.run("ingest", archive.location, url)
    listed = scans.run("status", archive.location, "--list", "--json").stdout
    assert json.loads(listed)["failed"] == 2 and "hush" not in done.stderr + listed
    assert archive.remove(url) == 2


def test_a_canvas_with_a_new_image_replaces_its_page(archive, tmp_path, server):
    letters = server.manifest("letters", [(20, 0)])
    (tmp_path / "m.csv").write_text(f"path,writer\n{letters},Anna\n{letters}2?token=hush,Bea\n")
    (message,) = archive.ingest(letters, metadata=tmp_path / "m.csv").unattached
    assert "hush" not in message
    server.manifest("better", [(20, 1)])
    (canvas,), (better,) = (
        server.documents[f"/{n}/manifest"]["items"] for n in ("letters", "better")
    )
    canvas["items"] = better["items"]
    archive.ingest(letters)
    (page,) = (page for page in archive.pages() if page.document == letters)
    assert "better" in page.source and page.metadata == {"writer": "Anna"}
