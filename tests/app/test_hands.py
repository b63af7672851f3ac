import csv
import hashlib
import json
import shutil
from itertools import product

import numpy as np
import pytest
from PIL import Image

import rows
import samehand
import scans
from samehand.ingest.ink import find_ink
from samehand.ingest.pdfs import measure
from samehand.options import parsed


@pytest.fixture
def run(capsys):
    def run(*words):
        options = parsed([*map(str, words)])
        return options.pop("command")(**options) or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def known(shelf, tmp_path_factory):
    """Hands 0 to 5 are labelled."""
    folder = tmp_path_factory.mktemp("known")
    archive = samehand.open(shutil.copytree(shelf / "archive", folder / "archive"))
    lines = [f"{shelf}/scans/{h}-{n}.png,w{h}" for h in range(6) for n in range(3)]
    (folder / "labels.csv").write_text("\n".join(["path,writer", *lines]))
    assert archive.label(folder / "labels.csv") == samehand.Labelled(18, 18)
    return archive


def rescan(path, hand, number):
    page = Image.fromarray(scans.page(hand, number))
    page.resize((page.width * 9 // 10, page.height * 9 // 10)).save(path, quality=80)
    return path


def writers(archive):
    return {writer.name: writer.pages for writer in archive.writers()}


def test_labelling_by_file_and_by_page(archive, shelf, tmp_path, run):
    folder, sheet = shelf / "scans", tmp_path / "labels.csv"
    lines = ["0-0.png;Zoë ;x", "0-1.png;Zoë;", "1-0.png;;not known", "9-9.png;Bela;"]
    sheet.write_text(
        "Path;Writer;note\n" + "".join(f"{folder}/{it}\n" for it in lines), "utf-8-sig"
    )
    code, out, errors = run("label", archive.location, sheet)
    assert code == 1 and "Labelled 2 pages" in out and "line 5" in errors
    assert [page.metadata for page in archive.pages()[:4]] == [{"writer": "Zoë"}] * 2 + [{}] * 2
    run("label", archive.location, folder / "1-0.png", folder / "0-1.png", "--writer", "Bela")
    assert writers(archive) == {"Bela": 2, "Zoë": 1}
    assert len(archive.search(folder / "2-0.png", where="writer=bela")) == 2
    run("label", archive.location, folder / "0-0.png", "--clear")
    assert run("writers", archive.location)[1] == "pages  writer\n    2  Bela\n"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["0-0.png,Anna", "0-0.png,Bela"], "line 3.*another writer on line 2"),
        (["0-0.png,A", "1-0.png,a"], "only in letter case"),
        (["9-9.png,Anna"], "is not in the archive. Nor is any other"),
        (["0-0.png,Anna", "1-0.png,Unknown"], "one writer of all such pages"),
        ([], "names no writer"),
    ],
)
def test_doubtful_labels_change_nothing(known, shelf, tmp_path, lines, cause):
    before, sheet = writers(known), tmp_path / "labels.csv"
    sheet.write_text("path,writer\n" + "".join(f"{shelf}/scans/{line}\n" for line in lines))
    with pytest.raises(samehand.SamehandError, match=cause):
        known.label(sheet)
    assert writers(known) == before


def test_a_writer_is_named_unless_unknown_or_too_short(known, tmp_path, run):
    query = scans.save(tmp_path / "q.png", 3, 9)
    found = json.loads(run("identify", known.location, query, "--json")[1])
    assert found["writer"] == found["candidates"][0]["writer"] == "w3"
    assert len(found["candidates"]) == 3
    for hand in (7, 20):
        stranger = known.identify(scans.save(tmp_path / "s.png", hand, 9))
        assert (stranger.writer, stranger.outcome) == (None, "none of these")
    out = run("identify", known.location, query, "--region", "0,0,260,130")[1]
    assert out.startswith("Too little ink")


def test_the_papers_method_votes(archive, shelf, tmp_path, run):
    for hand in (1, 2):
        archive.label(shelf / "scans" / f"{hand}-0.png", writer=f"w{hand}")
    options = "--method", "curvature-svm", "--json"
    found = json.loads(run("identify", archive.location, shelf / "scans" / "2-1.png", *options)[1])
    assert found["writer"] == "w2" and found["candidates"][0]["score"] > 0.5


def test_a_page_is_no_evidence_for_itself(archive, shelf, tmp_path):
    with pytest.raises(samehand.SamehandError, match="no known writers"):
        archive.identify(page := shelf / "scans" / "0-0.png")
    archive.label(page, writer="Anna")
    archive.label(shelf / "scans" / "1-0.png", writer="Bela")
    copy, crop = rescan(tmp_path / "copy.jpg", 0, 0), tmp_path / "crop.png"
    Image.fromarray(scans.page(0, 0)[:, 300:]).save(crop)
    for query in (page, copy, crop):
        found = archive.identify(query)
        assert found.writer is None and [it.writer for it in found.candidates] == ["Bela"]
    assert archive.identify(shelf / "scans" / "0-1.png").writer == "Anna"
    for compare, other in product((archive.compare, samehand.compare), (copy, crop)):
        compared = compare(page, other)
        assert compared.same_page and compared.likeness is None


def test_one_page_under_two_names_is_a_tie(archive, shelf, tmp_path):
    archive.ingest(copy := rescan(tmp_path / "copy.jpg", 0, 0), refit=False)
    archive.label(shelf / "scans" / "0-0.png", writer="Anna")
    archive.label(copy, writer="Anne")
    found = archive.identify(shelf / "scans" / "0-2.png")
    assert (found.writer, found.outcome) == (None, "tie")


def test_a_comparison_names_its_evidence(known, shelf, run):
    a, b = shelf / "scans" / "0-0.png", shelf / "scans" / "0-1.png"
    alone = json.loads(run("compare", a, b, "--json")[1])
    first, second = (measure(find_ink(scans.page(0, n)).contours) for n in (0, 1))
    assert alone["distance"] == pytest.approx(rows.plain_chi_squared(first, second[None])[0], 1e-4)
    assert sum(alone["shares"].values()) == pytest.approx(1)
    assert alone["a"]["sha256"] == hashlib.sha256(a.read_bytes()).hexdigest()
    found = known.compare(a, alone["b"]["id"])
    assert found.distance == pytest.approx(alone["distance"], 1e-4)
    assert found.likeness > 5 > known.compare(a, shelf / "scans" / "1-0.png").likeness
    out = run("compare", a, b, "--archive", known.location)[1]
    assert "No likelihood ratio" in out and "The population has 5." in out
    assert known.status().model in out and known.location in out


def test_hits_say_how_strong_they_are(known, shelf):
    query = shelf / "scans" / "4-0.png"
    hits = known.search(query, strength=True)
    assert [hit.id for hit in hits] == [hit.id for hit in known.search(query)]
    assert hits[0].strength is None
    assert [hit.strength in ("strong", "moderate") for hit in hits[1:]] == [True] * 2 + [False] * 7


def test_groups_as_a_table(archive, tmp_path, run):
    archive.ingest(
        scans.save(tmp_path / "23-0.png", 23), rescan(tmp_path / "0-9.jpg", 0, 0), refit=False
    )
    out = tmp_path / "groups.csv"
    assert "8 groups with 25 pages; 1 left" in run("group", archive.location, "--out", out)[1]
    header, *table = csv.reader(out.read_text().splitlines())
    assert header == ["source", "group", "id", "page"] and len(table) == 26
    pairs = {(source.rpartition("/")[2].partition("-")[0], group) for source, group, *_ in table}
    assert len(pairs) == len({hand for hand, _ in pairs}) == len({n for _, n in pairs}) == 9
    out.write_text("source,group,id,page,writer\n")
    with pytest.raises(samehand.SamehandError, match="no table of groups"):
        run("group", archive.location, "--out", out)


def test_changes_of_hand_in_a_file(archive, tmp_path, run):
    order = [(2, 5), (2, 6), (3, 5), None, (3, 6), (2, 7)]
    scrap = np.pad(scans.page(4)[:130, :260], 200, constant_values=255)
    first, *rest = (Image.fromarray(scans.page(*page) if page else scrap) for page in order)
    first.save(book := tmp_path / "book.tif", save_all=True, append_images=rest)
    archive.ingest(book, refit=False)
    found = archive.changes(book)
    assert found.changes == (3, 6) and [it.hand for it in found.pages] == [1, 1, 2, None, 2, 1]
    out = run("changes", archive.location, book, "--plot", plot := tmp_path / "plot.png")[1]
    assert out.count("new hand") == 2 and Image.open(plot).width > 500
    with pytest.raises(samehand.SamehandError, match="no document"):
        archive.changes(tmp_path / "book")
    with pytest.raises(samehand.SamehandError, match="several pages"):
        archive.compare(book, book)


def test_an_archive_of_one_page(archive, shelf):
    page, *rest = sorted((shelf / "scans").iterdir())
    archive.remove(rest)
    archive.label(page, writer="Anna")
    assert archive.identify(page).candidates == ()
    found = archive.identify(rest[0])
    assert found.writer == "Anna" and "few pages by other writers" in found.warnings[0]
    assert archive.identify(rest[-1]).writer is None
    assert archive.compare(page, rest[0]).strength is None
    assert archive.compare(page, rest[0]).population.pages == 0
    assert len(archive.group().alone) == 1 and archive.changes(page).changes == ()
