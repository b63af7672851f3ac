import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

import samehand
import scans
from served import image, service


@pytest.fixture(scope="module")
def folder(shelf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    lines = [f"{shelf}/scans/{h}-{n}.png,=w{h},{1900 + n}" for h in range(8) for n in range(3)]
    (folder / "m.csv").write_text("\n".join(["path,writer,year", *lines]))
    archive = samehand.open(shutil.copytree(shelf / "archive", folder / "archive"))
    archive.ingest(metadata=folder / "m.csv")
    scans.save(folder / "query.png", 3, 9)
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with service(folder / "archive") as client:
        yield client


@pytest.fixture(scope="module")
def page(client):
    return client.get("/pages").json()["pages"][0]


def test_a_search_gives_the_json_of_the_command_line(client, folder):
    query = folder / "query.png"
    done = scans.run("search", folder / "archive", query, "--top", 4, "--json")
    answer = client.post("/search?top=4", **image(query))
    assert answer.json() == json.loads(done.stdout.replace(str(query), "query.png"))
    status = scans.run("status", folder / "archive", "--json").stdout
    assert client.get("/status").json() == json.loads(status)


@pytest.mark.parametrize("metric", ["fitted", "chi2"])
@pytest.mark.parametrize(
    "terms",
    [
        {"where": ["year>1900", "writer!=x"], "top": 5},
        {"group": "writer", "rerank": False},
        {"region": "0,0,700,250"},
    ],
)
def test_every_term_means_what_it_does_in_python(client, folder, page, metric, terms):
    archive, terms = samehand.open(folder / "archive"), terms | {"metric": metric}
    by_image = client.post("/search", params=terms, **image(folder / "query.png"))
    by_id = client.get("/search", params=terms | {"id": page["id"], "other_documents": True})
    for answer, hits in (
        (by_image, archive.search(folder / "query.png", **terms)),
        (by_id, archive.search(ids=page["id"], other_documents=True, **terms)),
    ):
        assert [(h["id"], h["distance"]) for h in answer.json()["hits"]] == [
            (hit.id, pytest.approx(hit.distance)) for hit in hits
        ]
        assert answer.json()["warnings"] == list(hits.warnings)


def test_images_and_ids_are_pooled_and_given_as_csv(client, folder, page):
    files = [
        ("image", (name, (folder / "query.png").read_bytes() + name.encode())) for name in "ab"
    ]
    pooled = client.post("/search", params={"id": page["id"]}, files=files).json()["query"]
    assert [part["source"] for part in pooled] == [page["source"], "a", "b"]
    table = client.get("/search", params={"id": page["id"], "format": "csv"}).text
    first = next(csv.DictReader(io.StringIO(table)))
    assert first["metadata.writer"] == "'" + page["metadata"]["writer"]


def test_pages_are_listed_in_parts(client, folder):
    found, start = [], 0
    while start is not None:
        part = client.get(
            "/pages", params={"where": "year=1901", "limit": 3, "start": start}
        ).json()
        found, start = found + part["pages"], part["next"]
    assert sorted(Path(page["source"]).name for page in found) == [f"{h}-1.png" for h in range(8)]
    assert client.get(f"/pages/{found[0]['id']}").json() == found[0]


def test_a_page_s_image_is_its_scan_or_its_ink_in_the_same_place(client, page):
    scan = np.asarray(Image.open(page["source"]), float)
    for shows in ("scan", "ink"):
        answer = client.get(f"/pages/{page['id']}/image", params={"ink": shows == "ink"})
        assert answer.headers["samehand-shows"] == shows
        shown = np.asarray(Image.open(io.BytesIO(answer.content)))
        assert np.corrcoef(shown.ravel(), scan.ravel())[0, 1] > 0.7
    small = client.get(f"/pages/{page['id']}/image?size=100")
    assert Image.open(io.BytesIO(small.content)).width == 100
    assert small.headers["samehand-scan-size"] == f"1000x{len(scan)}"


@pytest.mark.parametrize(
    ("request_line", "content", "status", "cause"),
    [
        ("GET /search?id=abc-1", {}, 404, "no indexed page has the id 'abc-1'"),
        ("GET /search?id=a&top=1001", {}, 422, "'top'.* 1000"),
        ("GET /search?id=a&wher=year>1", {}, 422, "no parameter 'wher'"),
        ("GET /search?id=a&where=yaer>1", {}, 422, "The archive has document, writer, year"),
        ("POST /search", {}, 422, "name a page's id, or send"),
        (
            "POST /search",
            {"files": {"image": (None, "scans/0-0.png")}},
            422,
            "send the file itself",
        ),
        ("POST /search", {"files": {"top": (None, "3")}}, 422, "no form field 'top'"),
        ("POST /search", {"content": b"PNG"}, 415, "multipart form field 'image'"),
        ("DELETE /pages/abc?dry_run=1", {}, 422, "no parameter 'dry_run'"),
        ("POST /search", {"files": {"image": ("../a.png", b"x")}}, 422, "^a.png: the file is not"),
        ("POST /pages", {"files": {"image": ("a.png", b"")}}, 422, "^a.png: the file is empty"),
        ("POST /pages", {}, 422, "send the file itself"),
        ("DELETE /pages/abc", {}, 404, "no indexed page"),
    ],
)
def test_a_bad_request_is_told_why(client, request_line, content, status, cause):
    answer = client.request(*request_line.split(), **content)
    assert answer.status_code == status and re.search(cause, answer.json()["detail"])


def test_prometheus_reads_the_metrics(client, page):
    client.get(f"/pages/{page['id']}")
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["samehand_pages", "indexed"] == 24
    assert values["samehand_requests_total", "GET", "/pages/{id}", "200"] >= 1


def test_the_description_s_page_needs_no_other_site(client):
    html = client.get("/docs").text
    assert "//" not in html and len(links := re.findall(r'(?:src|href)="(.*?)"', html)) >= 2
    assert all(client.get(link).status_code == 200 for link in links)


def test_questions_about_hands_are_answered_as_in_python(client, folder, page, shelf):
    archive, query = samehand.open(folder / "archive"), folder / "query.png"
    found = client.post("/identify", **image(query)).json()
    assert found["writer"] == "=w3"
    assert found["candidates"][0]["score"] == pytest.approx(
        archive.identify(query).candidates[0].score
    )
    assert (
        client.get("/identify", params={"id": page["id"]}).json()["writer"]
        == page["metadata"]["writer"]
    )
    compared = client.post("/compare", params={"a": page["id"]}, files={"b": query.read_bytes()})
    assert compared.json()["likeness"] == pytest.approx(archive.compare(page["id"], query).likeness)
    assert client.post("/compare", params={"a": page["id"]}).status_code == 422
    changes = client.get("/changes", params={"document": str(shelf / "scans")}).json()
    assert changes["changes"] == list(range(4, 25, 3))
    assert client.get("/changes?document=none").status_code == 404


def test_groups_are_kept_while_their_pages_are_named(client, page):
    def label(writer, **pages):
        return client.put("/labels", json={"writer": writer, **pages}).json()["changed"]

    scans.wait_until(lambda: client.get("/groups").json()["current"])
    first = client.get("/groups?limit=5&pages=2").json()
    assert (first["total"], first["next"], len(first["groups"][0]["pages"])) == (8, 5, 2)
    own, name = page["id"], page["metadata"]["writer"]
    assert label("Anna", ids=[own]) == 1
    mixed = client.get("/groups?show=mixed").json()
    assert mixed["current"] and [it["writers"] for it in mixed["groups"]] == [{name: 2, "Anna": 1}]
    assert [it["page"]["id"] for it in mixed["misfits"]] == [own]
    assert label(None, writers=["anna"]) == 1
    assert client.get("/groups?show=unnamed").json()["total"] == 1
    assert label(name, groups=[own]) == 1
    assert client.get(f"/groups/{own}").json()["writers"] == {name: 3}
    found = client.get("/writers", params={"contains": name.upper()}).json()["writers"]
    assert [(it["name"], it["pages"]) for it in found] == [(name, 3)]


def test_schemathesis_finds_no_fault(client, tmp_path):
    # A condition or a region can fit the schema and still mean nothing.
    options = ["--exclude-checks", "positive_data_acceptance", "--exclude-method", "DELETE"]
    options += ["--phases", "fuzzing", "--max-examples", "15", "--seed", "1"]
    program = Path(sys.executable).with_name("schemathesis")
    command = [program, "run", str(client.base_url.join("openapi.json")), *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
