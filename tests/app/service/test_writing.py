import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

import samehand
import scans
from served import image, service


def found(client, page, **terms):
    answer = client.get("/search", params={"id": page, "top": 99} | terms)
    return [hit["id"] for hit in answer.raise_for_status().json()["hits"]]


def test_uploads_are_kept_and_searchable_and_bad_ones_leave_nothing(tmp_path, faulty_decoder):
    (folder := tmp_path / "archive").mkdir()
    first, second = scans.save_hands(tmp_path, [1], 2)
    for name, width in (("blank.png", 500), ("crash.png", 13)):
        Image.new("L", (width, 500), 255).save(tmp_path / name)
    with service(folder) as client:
        assert client.post("/search", **image(first)).status_code == 409
        added = client.post("/pages", files={"image": ("../../x/é.png", first.read_bytes())}).json()
        ((page,), kept) = added["pages"], Path(added["pages"][0]["source"])
        assert (kept.name, kept.parents[1], added["new"]) == ("é.png", folder / "uploads", 1)
        assert found(client, page["id"]) == [page["id"]]
        assert client.post("/pages", **image(first)).json() == added | {"new": 0}
        for path in ("/search", "/pages"):
            for name, cause in (("crash.png", "decoder crashed"), ("blank.png", "is blank")):
                answer = client.post(path, **image(tmp_path / name))
                assert answer.status_code == 422 and cause in answer.text
        (other,) = client.post("/pages", **image(second)).json()["pages"]
        assert found(client, page["id"], metric="chi2") == [page["id"], other["id"]]
        assert client.delete(f"/pages/{other['id']}").status_code == 204
        assert found(client, page["id"]) == [page["id"]]
        assert client.get(f"/pages/{other['id']}/image").status_code == 404
        assert client.post("/pages", **image(second)).status_code == 409
        client.process.kill()
    assert scans.counts(samehand.open(folder)) == (1, 0, 0)
    assert kept.read_bytes() == first.read_bytes()
    assert len(list(folder.glob("uploads/*"))) == 2


def test_no_search_fails_while_a_watch_and_other_commands_change_the_archive(archive, tmp_path):
    (tmp_path / "inbox").mkdir()
    query, gone = (page.id for page in archive.pages()[:2])
    done = threading.Event()

    def ask(client):
        while not done.wait(0.05):
            assert len(found(client, query)) >= 23

    with (
        service(archive.location, "--watch", tmp_path / "inbox", "--no-refit") as client,
        ThreadPoolExecutor() as threads,
    ):
        asking = threads.submit(ask, client)
        try:
            scan = scans.save(tmp_path / "inbox" / "0-7.png", 0, 7)
            scans.wait_until(lambda: len(found(client, query)) == 25)
            archive.remove(gone)
            scans.wait_until(lambda: gone not in found(client, query))
            archive.refit()
            archive.compact()
            archive.check()
            expected = [hit.id for hit in archive.search(ids=query, top=99)]
            scans.wait_until(lambda: found(client, query) == expected)
        finally:
            done.set()
        asking.result()
        page = client.post("/search", **image(scan)).json()["hits"][0]["id"]
        scan.unlink()
        assert client.get(f"/pages/{page}/image").headers["samehand-shows"] == "ink"


def test_an_upload_of_a_known_page_is_kept_and_a_missing_archive_is_not_remade(archive, tmp_path):
    scan = scans.save(tmp_path / "box" / "9-0.png", 9)
    archive.ingest(scan, document="folder", refit=False)
    with service(archive.location, "--no-refit") as client:
        (page,) = client.post("/pages", **image(scan)).json()["pages"]
        assert page["document"] == str(scan.parent)
        archive.ingest(scans.save(scan, 10), refit=False)
        scans.wait_until(lambda: client.get("/status").json()["indexed"] == 26)
        assert client.get(f"/pages/{page['id']}/image").headers["samehand-shows"] == "scan"
        Path(archive.location).rename(tmp_path / "moved")
        assert client.post("/pages", **image(scan)).status_code == 503
        assert client.delete(f"/pages/{page['id']}").status_code == 503
        scans.wait_until(lambda: client.get("/health").status_code == 503)
    assert not list(Path(archive.location).glob("[su]*/*"))
