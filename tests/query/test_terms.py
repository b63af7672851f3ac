"""Searching by id and by region, with filters and groups."""

import csv
import io

import cv2
import numpy as np
import pytest
from PIL import Image

import samehand
import scans

METRICS = pytest.mark.parametrize("metric", ["fitted", "chi2"])


@pytest.fixture
def labelled(archive, shelf, tmp_path):
    """Each hand but the last is a writer and a document, and each page has a year."""
    rows = [f"{shelf}/scans/{h}-{n}.png,w{h},d{h},{1900 + n}" for h in range(7) for n in range(3)]
    (tmp_path / "m.csv").write_text("\n".join(["path,writer,document,year", *rows]))
    archive.ingest(metadata=tmp_path / "m.csv")
    return archive


def ranked(hits):
    return [(hit.id, hit.distance) for hit in hits]


@METRICS
def test_an_id_searches_as_its_scan_does(archive, shelf, metric):
    first, second = archive.pages()[3:5]
    assert archive.search(ids=first.id, metric=metric) == archive.search(
        first.source, metric=metric
    )
    mixed = archive.search(first.source, ids=[second.id], metric=metric)
    assert mixed[2:] == archive.search(first.source, second.source, metric=metric)[2:]


@METRICS
def test_a_filter_only_strikes_hits_from_the_whole_list(labelled, shelf, metric):
    query = shelf / "scans" / "2-0.png"
    whole = labelled.search(query, top=99, metric=metric)
    late = labelled.search(query, top=4, where="year>1901", metric=metric)
    assert ranked(late) == ranked(h for h in whole if h.metadata.get("year") == "1902")[:4]
    assert [hit.rank for hit in late] == [1, 2, 3, 4]
    others = labelled.search(query, top=99, other_documents=True, metric=metric)
    assert ranked(others) == ranked(hit for hit in whole if scans.hand_of(hit) != 2)
    assert len(labelled.search(query, where=["writer=w1", "year=1800"], metric=metric)) == 0


@METRICS
def test_a_group_is_shown_by_its_best_page(labelled, tmp_path, metric):
    query, best = scans.save(tmp_path / "query.png", 2, 9), {}
    for hit in labelled.search(query, top=99, metric=metric):
        best.setdefault(hit.metadata.get("writer", hit.id), hit)
    assert len(best) == 10
    for group, top in (("Writer", 3), ("document", 99)):
        hits = labelled.search(query, group=group, top=top, metric=metric)
        assert ranked(hits) == ranked(best.values())[:top]


@METRICS
def test_a_region_finds_its_own_hand_on_a_shared_page(archive, tmp_path, metric):
    sheet = cv2.resize(np.vstack([scans.page(1, 9), scans.page(5, 9)]), None, fx=1.5, fy=1.5)
    Image.fromarray(sheet).save(scan := tmp_path / "9-0.png")
    archive.ingest(scan)
    page, seam = archive.search(scan)[0].id, int(1.5 * len(scans.page(1, 9)))
    for hand, region in ((1, (0, 0, 9999, seam)), (5, (0, seam, 9999, 9999))):
        for query in ({"ids": page}, {}):
            images = [] if query else [scan]
            hits = archive.search(images, **query, region=region, top=3, metric=metric)
            assert [scans.hand_of(hit) for hit in hits] == [9, hand, hand]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "wirter=w1"}, "no column 'wirter'. The archive has document, writer, year"),
        ({"group": "scribe"}, "no column 'scribe'"),
        ({"ids": "abc-1"}, "no indexed page has the id 'abc-1'"),
        ({"region": (5000, 0, 9, 9)}, "lies off the page"),
        ({"region": (0, 0, 0, 9)}, "a width and a height"),
        ({"region": (0, 0, 4, 4)}, "holds none of the page's stored ink"),
    ],
)
def test_wrong_terms_are_named(labelled, options, cause):
    with pytest.raises(samehand.SamehandError, match=cause):
        labelled.search(**{"ids": labelled.pages()[0].id} | options)


def test_no_cell_of_the_csv_is_a_formula(archive, shelf, tmp_path):
    scan = shelf / "scans" / "0-0.png"
    (tmp_path / "m.csv").write_text(f'path,=a,b,c\n{scan},=1+1,-5,"x;@SUM(A1)"\n')
    archive.ingest(metadata=tmp_path / "m.csv")
    done = scans.run("search", archive.location, scan, "--csv", "--where", "b<0", "--group", "c")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["rank"], row["source"]) == ("1", str(scan))
    assert [row[f"metadata.{name}"] for name in ("=a", "b", "c")] == ["'=1+1", "-5", "x;'@SUM(A1)"]


@METRICS
def test_another_scan_of_the_page_is_marked_and_its_hand_s_other_pages_are_not(
    archive, tmp_path, metric
):
    grey = cv2.copyMakeBorder(scans.page(4, 1), 90, 10, 40, 200, cv2.BORDER_REPLICATE)
    turn = cv2.getRotationMatrix2D((500, 200), 1, 0.85)
    grey = cv2.warpAffine(grey, turn, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    Image.fromarray(grey).save(tmp_path / "copy.jpg", quality=50)
    for others in ([], [scans.save(tmp_path / "other.png", 6, 9)]):
        hits = archive.search(tmp_path / "copy.jpg", others, top=24, metric=metric)
        assert [hit.source[-7:] for hit in hits if hit.same_page] == ["4-1.png"]
    assert archive.search(tmp_path / "copy.jpg", region=(0, 0, 999, 300), metric=metric)[
        0
    ].same_page
    assert not any(hit.same_page for hits in archive.neighbours(metric=metric) for hit in hits)


def test_a_page_is_in_the_document_of_each_of_its_copies(archive, tmp_path):
    query, _ = scans.save_hands(tmp_path / "codex", [20], 2)
    archive.ingest(tmp_path / "codex", document="folder")
    scans.save(tmp_path / "codex" / "20-2.png", 20, 2)
    archive.ingest(tmp_path / "codex", scans.save(tmp_path / "album" / "20-0.png", 20))
    assert scans.hand_of(archive.search(query, other_documents=True)[0]) != 20
