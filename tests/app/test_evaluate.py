import base64
import csv
import io
import json
import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.evaluation_text import evaluation_lines
from samehand.ingest.synthetic import draw_page

MARKUP = '<b id="x">R&D\x90[2J</b>'
# Hand 4's last page is given to the wrong writer, so that there is a miss.
WRITERS = {
    (f"{hand}-{page}.png", 1): writer
    for hand, writer in enumerate(["007", "7", MARKUP, "d"], 1)
    for page in range(3)
} | {("4-2.png", 1): MARKUP, ("book.tif", 2): "007", ("blank.png", 1): "7", ("cut.tif", 2): "d"}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")

    def drawn(hand, page):
        return Image.fromarray(draw_page(hand, page, lines=3, width=900))

    for hand, page in np.ndindex(4, 3):
        drawn(hand + 1, page).save(folder / f"{hand + 1}-{page}.png")
    drawn(2, 3).save(folder / "book.tif", save_all=True, append_images=[drawn(1, 3)])
    Image.new("L", (400, 300), 255).save(folder / "blank.png")
    (folder / "cut.tif").touch()
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = [(*page, writer) for page, writer in WRITERS.items()]
        csv.writer(file).writerows([("path", "page", "writer"), *rows])
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def result(labels):
    return samehand.evaluate(labels, experiments=True, html=labels.with_suffix(".html"))


@pytest.fixture(scope="module")
def archive(labels, tmp_path_factory):
    made = samehand.open(tmp_path_factory.mktemp("archive"))
    made.ingest(labels.parent)
    return made


def by_brute_force(hit_lists, writers):
    """Top-1, top-10 and mAP, and the rank of each page's first right hit."""
    pages_by, totals, firsts = Counter(writers.values()), np.zeros(3), {}
    for hits in hit_lists:
        query, *found = [(Path(page.source).name, page.page) for page in (*hits.query, *hits)]
        if query in writers:
            hands = [writers[page] for page in found if page in writers]
            ranks = [rank for rank, hand in enumerate(hands, 1) if hand == writers[query]]
            precision = sum(n / rank for n, rank in enumerate(ranks, 1))
            totals += ranks[0] == 1, ranks[0] <= 10, precision / (pages_by[writers[query]] - 1)
            firsts[query] = ranks[0]
    return 100 * totals / len(writers), firsts


def test_scores_and_misses_are_those_of_an_archive_that_never_saw_the_labels(result, archive):
    scores, firsts = by_brute_force(archive.neighbours(top=100), WRITERS)
    found = result.retrieval
    assert [found.top1.value, found.top10.value, found.map.value] == pytest.approx(scores)
    missed = {(Path(m.query.source).name, m.query.page): m.rank for m in result.misses}
    assert missed == {page: rank for page, rank in firsts.items() if rank > 1}
    assert ("4-2.png", 1) in missed
    assert list(missed.values()) == sorted(missed.values(), reverse=True)


def test_every_page_is_accounted_for(result):
    assert (result.pages, result.writers, result.queries, result.unlabelled) == (15, 4, 15, 1)
    assert [(Path(u.page.source).name, u.page.page, u.result) for u in result.unread] == [
        ("blank.png", 1, "skipped"),
        ("cut.tif", 2, "failed"),
    ]
    assert "cut.tif, page 2: the file is empty" in "".join(evaluation_lines(result))


def test_all_features_by_weight_are_the_chi2_metric(result, archive):
    scores, _ = by_brute_force(archive.neighbours(top=100, metric="chi2"), WRITERS)
    trials = {(t.features, t.distance, t.average): t for t in result.experiments.combinations}
    fused = trials["f1 & f2 & f3 & f4 & f5", "chi2", "weighted"]
    assert [fused.top1, fused.top10, fused.map] == pytest.approx(scores)
    assert len(trials) == 12 * 2 * 2
    assert result.experiments.by_writers[-1].top1[-1] == pytest.approx(
        trials["f2 & f4 & f5", "l1", "plain"].top1
    )


def test_every_fitted_codebook_tells_hands_apart(result):
    top1 = {t.features: t.top1 for t in result.experiments.features if t.distance == "chi2"}
    # By chance it would be under 20, and the wrong and unread pages cap it at 80.
    assert min(top1[f"f4, {way}"] for way in ("k-means", "Kohonen 1D", "Kohonen 2D")) >= 50


def test_the_report_stands_alone_and_keeps_users_text_as_text(result, labels):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(dict(attributes))
    parser.handle_data = texts.append
    parser.feed(labels.with_suffix(".html").read_text(encoding="utf-8"))
    assert MARKUP in texts
    assert {"id": "x"} not in tags
    assert {"blank.png", "f4, Kohonen 2D", f"{result.retrieval.map.value:.1f}"} <= set(texts)
    links = [tag[name] for tag in tags for name in ("src", "href") if name in tag]
    kinds = Counter(link.partition(";")[0] for link in links)
    strips = 3 * len(result.misses)
    assert kinds == {"data:image/svg+xml": 4, "data:image/png": strips, "#unread": 1}
    strip = next(link for link in links if link.startswith("data:image/png")).partition(",")[2]
    assert 0.7 < np.mean(Image.open(io.BytesIO(base64.b64decode(strip)))) < 0.98
    assert "\x90" not in "".join(evaluation_lines(result))


def test_the_command_gives_the_same_as_json_for_rows_in_another_order(result, labels):
    header, *rows = labels.read_text().splitlines()
    (other := labels.with_name("reversed.csv")).write_text("\n".join([header, *rows[::-1]]))
    command = [sys.executable, "-m", "samehand", "evaluate", other, "--json"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 1, done.stderr
    expected = asdict(result) | {"labels": str(other), "experiments": None}
    assert json.loads(done.stdout) == json.loads(json.dumps(expected))


@pytest.mark.parametrize("name", ["labels.csv", "1-0.png", "own.html", "absent/report.html"])
def test_a_report_cannot_replace_another_file_or_fail_after_the_work(labels, name):
    labels.with_name("own.html").write_text("<h1>Our finding aid</h1>")
    with pytest.raises(samehand.SamehandError, match=name):
        samehand.evaluate(labels, html=labels.parent / name)


def test_pages_of_which_none_can_be_read_give_the_cause(labels):
    (sheet := labels.with_name("cut.csv")).write_text(
        "path,page,writer\ncut.tif,1,a\ncut.tif,2,a\ncut.tif,3,b"
    )
    with pytest.raises(samehand.SamehandError, match=r"3 of its 3 pages .* the file is empty"):
        samehand.evaluate(sheet)
