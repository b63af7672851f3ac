"""The web page in a real browser, on `samehand demo --serve` with tokens."""

import io
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import samehand
import scans
from chromium import PROGRAM, chromium
from samehand.commands import search
from samehand.hand_commands import compare
from samehand.index.progress import announced
from samehand.ingest.errors import SamehandError
from samehand.ingest.places import Place
from samehand.ingest.synthetic import draw_page
from served import image
from tabs import deliver, hits_on, name_as, press, saved_report, settle, terms_of, visit

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(not (PROGRAM or os.environ.get("CI")), reason="needs chromium on the path"),
]

WRITE, READ = "w" * 16, "r" * 16
MARKUP = "<img src=x onerror=alert(1)>'\"&amp;{{7*7}}"
ARABIC = "رسالة 12 (أ)"
expect.set_options(timeout=60_000)


@dataclass
class Demo:
    client: httpx.Client
    folder: Path
    scratch: Path

    @property
    def archive(self):
        return str(self.folder / "demo.hands")

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status().json()

    def by(self, writer):
        return [page["id"] for page in self.get("/pages", where=f"writer= {writer}")["pages"]]

    def hits(self, **terms):
        found = self.get("/search", top=20, **terms)["hits"]
        return [hit["source"] for hit in found if not hit["is_query"]]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("demo")
    tokens = {"SAMEHAND_TOKEN": WRITE, "SAMEHAND_READ_TOKEN": READ, "TMPDIR": str(scratch)}
    command, headers = [*scans.COMMAND, "demo", "--serve"], {"Authorization": f"Bearer {WRITE}"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | tokens
    ) as process:
        try:
            *_, archive, _, url = process.stdout.readline().split()
            with httpx.Client(
                base_url=url, headers=headers, timeout=120, trust_env=False
            ) as client:
                yield Demo(client, Path(archive).parent, scratch)
        finally:
            process.terminate()
    assert process.returncode == 0 and not list(scratch.iterdir())


@pytest.fixture(scope="module")
def context(demo):
    assert PROGRAM, "chromium is not on the path"
    with chromium() as browser:
        context = browser.new_context(
            base_url=str(demo.client.base_url), viewport={"width": 1280, "height": 800}
        )
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture
def stranger(context, demo):
    """A tab without a token. It must log no error but for the `refusals` that a test expects."""
    tab, faults, addresses = context.new_page(), [], []
    tab.refusals = []
    tab.on("console", lambda said: said.type == "error" and faults.append(said.text))
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: addresses.append(request.url))
    yield tab
    tab.close()
    statuses = [re.sub(r"Failed to load resource.* status of (\d+).*", r"\1", x) for x in faults]
    assert set(statuses) == set(tab.refusals)
    own = str(demo.client.base_url), "blob:", "data:", "file:"
    assert all(url.startswith(own) and WRITE not in url and READ not in url for url in addresses)


@pytest.fixture
def tab(stranger):
    stranger.add_init_script(f"sessionStorage.setItem('samehand-token', '{WRITE}')")
    return stranger


def test_it_asks_for_the_token_and_a_reader_cannot_change_anything(stranger, demo):
    stranger.goto("/#/hands?writer=Scribe+A")
    for token in ("wrong" * 4, READ):
        stranger.get_by_label("Token", exact=True).fill(token)
        stranger.keyboard.press("Enter")
        if token != READ:
            expect(stranger.get_by_role("alert")).to_contain_text("not its token")
            stranger.keyboard.press("Escape")
    expect(stranger.locator(".strip[data-shows=scan]")).to_have_count(2)
    expect(stranger.get_by_role("button", name=re.compile("Correct|Rename"))).to_have_count(0)
    deliver(stranger, "drop", demo.folder / "unknown.jpg")
    expect(stranger.locator(".known")).to_contain_text("most likely Scribe C")
    stranger.get_by_text("Forget token").click()
    expect(stranger.get_by_label("Token", exact=True)).to_be_visible()


def test_nothing_of_the_archive_is_given_without_the_token(demo):
    page = demo.by("Scribe A")[0]
    paths = ["archive", "pages", "values", "problems", "search", "identify", "compare", "reasons"]
    paths += ["report/search", "report/comparison", f"pages/{page}"]
    paths += [f"pages/{page}/{part}" for part in ("strip", "whole", "tile", "outline")]
    with httpx.Client(base_url=demo.client.base_url, trust_env=False) as client:
        assert {client.get(f"/view/{path}").status_code for path in paths} == {401}
        assert client.post("/view/dropped").status_code == 401
        reader = {"Authorization": f"Bearer {READ}"}
        assert client.put("/view/writers", headers=reader).status_code == 403
        assert client.get("/web/%2e%2e/folios.py").status_code == 404


def test_a_stored_page_is_searched_filtered_and_shared(tab, demo):
    visit(tab, "search")
    tab.get_by_role("searchbox").fill("scribe d")
    expect(tab.locator(".card")).to_have_count(2)
    tab.locator(".card a").first.click()
    settle(tab)
    (page,), first = terms_of(tab)["id"], tab.locator(".hits .hit").first
    assert hits_on(tab) == (plain := demo.hits(id=page))
    expect(tab.get_by_role("heading", level=1)).to_have_text("2 strong matches")
    expect(first.locator(".strip")).to_have_attribute("data-shows", "scan")

    press(first, "Not this document", "link")
    assert hits_on(tab)[:5] == plain[1:6]
    tab.go_back()
    settle(tab)
    assert hits_on(tab) == plain
    press(tab, "writer", "link")
    press(tab, "Other documents only")
    press(tab, "Filter…")
    tab.get_by_label("Column").select_option("year")
    tab.get_by_label("Test").select_option(">=")
    tab.get_by_label("Value").fill("1909")
    tab.keyboard.press("Enter")
    expect(tab.locator(".chip")).to_contain_text("year from 1909")
    narrowed = demo.hits(id=page, group="writer", other_documents=True, where="year>=1909")
    tab.reload()
    settle(tab)
    assert hits_on(tab) == narrowed != plain

    press(first, "Search from this", "link")
    expect(tab.locator(".query .name")).to_have_attribute("title", narrowed[0])


def test_a_region_is_marked_by_pointer_or_keyboard(tab, demo):
    visit(tab, "search", id=(page := demo.by("Scribe A")[0]))
    width, height = Image.open(demo.get(f"/pages/{page}")["source"]).size
    box = tab.locator(".markable").bounding_box()
    for across, down, act in ((0.9, 0.6, tab.mouse.down), (0.1, 0.2, tab.mouse.up)):
        tab.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        act()
    settle(tab)

    def shares():
        region = np.array(terms_of(tab)["region"][0].split(","), int)
        return region / (width, height, width, height)

    assert shares() == pytest.approx([0.1, 0.2, 0.8, 0.4], abs=0.01)
    assert hits_on(tab) == demo.hits(id=page, region=terms_of(tab)["region"])
    tab.get_by_role("button", name="Mark a region").focus()
    for key in ("Enter", "ArrowDown", "ArrowDown", "Shift+ArrowLeft", "Enter"):
        tab.keyboard.press(key)
    settle(tab)
    assert shares() == pytest.approx([0.1, 0.24, 0.78, 0.4], abs=0.01)


@pytest.mark.parametrize(("how", "name"), [("paste", "a.jp2"), ("pick", "a.tif")])
def test_a_scan_that_no_browser_can_show_is_searched_with(tab, demo, tmp_path, how, name):
    first, second = (Image.fromarray(scans.page(hand, 50)) for hand in (6, 7))
    path, cover = tmp_path / name, Image.new("L", first.size, 240)
    first.save(path) if how == "paste" else cover.save(path, append_images=[first, second])
    before = demo.get("/status")
    visit(tab, "search")
    deliver(tab, how, path) if how == "paste" else tab.set_input_files("[type=file]", path)
    expect(tab.locator(".known")).to_contain_text("Scribe F")
    expect(tab.locator(".whole img")).to_have_js_property("naturalWidth", 1000)
    if how == "pick":
        press(tab, "Next page", "link")
        expect(tab.locator(".known")).to_contain_text("Scribe G")
        press(tab.locator(".hits"), "Compare", "link")
        expect(tab.locator(".finding")).to_contain_text("for the same writer")
        assert "a.tif</bdi>, page 3" in saved_report(tab, tmp_path / "r.html").read_text()
        press(tab, "Previous page", "link")
        expect(tab.locator(".finding")).not_to_contain_text("for the same writer")
    assert demo.get("/status") == before


def test_what_goes_wrong_says_what_to_do(tab, demo):
    tab.refusals = ["404", "422"]
    visit(tab, "search", id="dropped.0-1")
    expect(tab.get_by_role("alert")).to_contain_text("Drop it on the page again")
    deliver(tab, "drop", demo.folder / "scans" / "catalogue.csv")
    expect(tab.locator(".toast")).to_contain_text("catalogue.csv: the file is not an image")
    deliver(tab, "drop", demo.folder / "scans" / "flyleaf.jpg")
    expect(tab.get_by_role("alert")).to_contain_text("flyleaf.jpg: the page is blank")
    visit(tab, "search", id=demo.by("Scribe A")[0], region="0,0,9,9")
    press(tab, "Use the whole page", "link")
    assert hits_on(tab)


def test_two_pages_are_compared_in_deep_zoom(tab, demo):
    a, b = demo.by("Scribe H")
    visit(tab, "compare", a=a, find="scribe h")
    tab.locator(f".card a[href*='b={b}']").click()
    expect(tab.locator(".finding")).to_contain_text(re.compile("ratio \\d+: .* the same writer"))
    expect(tab.locator(".pairs button")).to_have_count(8)
    expect(tab.locator("svg.plot")).to_have_count(2)
    tab.emulate_media(reduced_motion="reduce")
    tab.reload()
    settle(tab)

    def seen():
        shot = tab.locator(".viewer").first.screenshot()
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)[:, :-50]

    def widths():
        return tab.locator(".ink").evaluate_all("inks => inks.map((i) => i.getScreenCTM().a)")

    press(tab, "Evidence")
    before = widths()
    press(tab, "Zoom in, page A")
    assert np.divide(widths(), before) == pytest.approx([1.6, 1.6], rel=0.02)
    press(tab, "Show pair 1 in place")
    expect(tab.locator(".visited:visible")).to_have_count(2)
    written = seen().mean(2) < 110
    press(tab, "Ink used")
    covered = np.abs(seen() - (224, 0, 122)).max(2) < 60
    assert (written & covered).sum() > 0.7 * (written | covered).sum() > 1000


def test_a_comparison_says_when_it_regrades_a_hit(tab, demo):
    # A pair with so little ink gets a grade in place of a ratio.
    visit(tab, "search", id=demo.by("Scribe H")[0], region="0,0,400,200")
    press(tab.locator(".hits"), "Compare", "link")
    terms = {name: value for name, (value,) in terms_of(tab).items()}
    listed, grade = (
        terms.pop("listed"),
        demo.get("/view/compare", **terms)["comparison"]["strength"],
    )
    expect(tab.locator(".regraded")).to_have_count(int(listed != grade))
    other = grade if listed != grade else "none" if grade == "strong" else "strong"
    visit(tab, "compare", **terms, listed=other)
    expect(tab.locator(".regraded")).to_have_count(int(listed == grade))


def test_reports_need_nothing_else_and_are_those_of_the_command_line(tab, demo, tmp_path):
    (a, b), other = demo.by("Scribe I"), demo.folder / "scans" / "ledger.tif"
    terms = {"page": None, "other_documents": False, "group": None, "rerank": True, "top": 4}
    terms |= {"ids": [a], "region": "0,0,900,600", "where": ["Year>1905", f"document!={other}"]}
    search(demo.archive, [], False, False, str(tmp_path / "search.html"), **terms)
    compare(a, b, demo.archive, ["year!=1492"], False, str(tmp_path / "compare.html"))
    assert "1492</bdi>" in (tmp_path / "compare.html").read_text()
    assert "Year&gt;1905" in (tmp_path / "search.html").read_text()
    compare(a, b, demo.archive, [], False, str(tmp_path / "compare.html"))
    for view, asked in [
        ("search", {"id": a, "top": 4, "region": terms["region"], "where": terms["where"]}),
        ("compare", {"a": a, "b": b}),
    ]:
        visit(tab, view, **asked)
        report = saved_report(tab, tmp_path / "saved.html").read_text()
        assert report == (tmp_path / f"{view}.html").read_text()
        assert WRITE not in report and demo.get("/status")["model"] in report
        assert demo.folder.name not in report
        assert not re.search(r"""(src|href)=(?!"data:)|url\(|<script""", report)
        tab.goto((tmp_path / "saved.html").as_uri())
        widths = tab.evaluate("[...document.images].map((image) => image.naturalWidth)")
        assert len(widths) >= 18 and all(widths)


def test_a_report_needs_no_archive_and_replaces_no_other_file(demo, tmp_path):
    a, b = (str(shutil.copy(demo.folder / "unknown.jpg", tmp_path / n)) for n in ("a.jpg", "b.jpg"))
    with pytest.raises(SamehandError, match="is no report"):
        compare(a, b, None, [], False, b)
    for _ in range(2):
        compare(
            a, str(scans.save(tmp_path / "c.png", 1)), None, [], False, str(tmp_path / "r.html")
        )
    assert "No likelihood ratio" in (tmp_path / "r.html").read_text()


def test_groups_are_confirmed_corrected_and_merged(tab, demo):
    visit(tab, "hands/groups")
    press(tab, "Confirm as Scribe B")
    expect(tab.locator(".toast")).to_contain_text("Named 6 pages Scribe B")
    assert len(demo.by("Scribe B")) == 6
    theirs = demo.get("/view/pages", contains="scribe b")["pages"]
    later = next(page["id"] for page in theirs if "ledger" in page["source"])
    demo.client.put("/labels", json={"ids": [later], "writer": "Later"})
    press(tab, "Undo")
    expect(tab.locator(".toast").last).to_contain_text("Undone. Left alone: 1 page")
    assert (len(demo.by("Scribe B")), demo.by("Later")) == (2, [later])

    expect(tab.locator(".group", has_text="Later")).to_be_visible()
    demo.client.put("/labels", json={"ids": demo.by("Scribe E")[:1], "writer": "Colleague"})
    press(tab, "Confirm as Scribe E")
    expect(tab.get_by_role("dialog")).to_contain_text("Colleague")
    press(tab, "Cancel")

    press(tab.locator(".group", has_text="Scribe E"), "Review", "link")
    tab.get_by_role("checkbox", name="ledger").first.uncheck()
    press(tab, "Name 5 pages…")
    name_as(tab, "Scribe E")
    assert len(demo.by("Scribe E")) == 5

    visit(tab, "hands/groups")
    for writer in "JK":
        if not tab.locator(".group", has_text=f"Scribe {writer}").count():
            press(tab, "Show more")
        tab.locator(".group", has_text=f"Scribe {writer}").get_by_role("checkbox").check()
    press(tab, "Merge 2 groups…")
    name_as(tab, "Scribe K")
    assert (len(demo.by("Scribe J")), len(demo.by("Scribe K"))) == (0, 6)


def test_a_writer_s_page_is_corrected_and_writers_are_merged(tab, demo):
    visit(tab, "hands", find="scribe l")
    tab.locator(".card a").click()
    press(tab, "Correct…")
    tab.go_back()
    expect(tab.get_by_role("dialog")).to_have_count(0)
    tab.locator(".card a[href*=writer]").click()
    press(tab, "Correct…")
    deliver(tab, "paste", demo.folder / "unknown.jpg")
    name_as(tab, "Copyist")
    expect(tab.locator(".card")).to_have_count(1)
    visit(tab, "hands", writer="Copyist")
    press(tab, "Rename or merge…")
    tab.get_by_role("dialog").get_by_label("Writer").fill("Scribe L")
    expect(tab.get_by_text("known already")).to_be_visible()
    name_as(tab, "Scribe L")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Scribe L")
    assert (len(demo.by("Copyist")), len(demo.by("Scribe L"))) == (0, 2)


def test_changes_of_hand_are_shown_along_a_document(tab):
    visit(tab, "hands/changes")
    tab.get_by_role("link", name="ledger.tif").click()
    expect(tab.locator(".group h2")).to_have_text([f"Pages {n} to {n + 2}" for n in (1, 4, 7)])
    press(tab, "Compare across the change", "link")
    expect(tab.locator(".pane h2")).to_contain_text(["page 3", "page 4"])


def test_the_archive_shows_progress_problems_and_uploads(tab, demo, tmp_path):
    tab.refusals = ["422"]
    with announced(Place.of(demo.archive), lambda done, expected: None) as progress:
        progress(1200, 3400)
        visit(tab, "archive")
        expect(tab.locator(".failed")).to_contain_text(re.compile("torn.jpg.*truncated"))
        expect(tab.locator(".skipped")).to_contain_text(re.compile("flyleaf.jpg.*blank"))
        expect(tab.locator(".ingestion")).to_contain_text("1,200 of 3,400 pages")
    indexed = demo.get("/status")["indexed"]
    files = [demo.folder / "scans" / "torn.jpg", scans.save(tmp_path / "new.png", 30)]
    tab.set_input_files("[type=file]", files)
    expect(tab.locator(".uploads li")).to_contain_text(["truncated", "Added 1 page"])
    expect(tab.locator(".figures dd").first).to_have_text(str(indexed + 1))
    expect(tab.locator(".card").first).to_contain_text("new.png")
    expect(tab.locator(".ingestion")).to_have_count(0)


@pytest.fixture(scope="module")
def odd_pages(demo, tmp_path_factory):
    """Two pages of a document whose names are markup or Arabic. Its scan has since gone."""
    folder = tmp_path_factory.mktemp("odd") / MARKUP
    folder.mkdir()
    first, second = (Image.fromarray(draw_page(40, n, lines=4)) for n in range(2))
    cover = Image.new("L", first.size, 240)
    cover.save(scan := folder / f"{ARABIC}{MARKUP}.tif", append_images=[first, second])
    (folder / f"{MARKUP}.png").touch()
    cell = '"{}"'.format(MARKUP.replace('"', '""'))
    name = '"{}"'.format(scan.name.replace('"', '""'))
    (sheet := folder / "m.csv").write_text(f"path,writer,<i>note\n{name},{cell},{ARABIC * 20}\n")
    samehand.open(demo.archive).ingest(folder, metadata=sheet, refit=False)
    scan.unlink()
    scans.wait_until(lambda: len(demo.by(MARKUP)) == 2)
    scans.wait_until(lambda: demo.client.get(f"/search?id={demo.by(MARKUP)[0]}").is_success)
    return demo.by(MARKUP), str(scan)


def test_names_stay_text_and_every_view_fits_a_phone_in_the_dark(tab, odd_pages, tmp_path):
    (a, b), document = odd_pages
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme="dark")

    def check():
        assert MARKUP in tab.locator("body").inner_text()
        assert not tab.locator("img[src=x], body i:not(:empty)").count()
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    for view, parameters in [
        ("search", {}),
        ("search", {"id": a, "where": f"writer= {MARKUP}"}),
        ("compare", {"a": a, "b": b}),
        ("hands", {}),
        ("hands", {"writer": MARKUP}),
        ("hands/changes", {}),
        ("hands/changes", {"document": document}),
        ("archive", {}),
    ]:
        visit(tab, view, **parameters)
        check()
        if "document" in parameters:
            expect(tab.locator(".group h2")).to_have_text("Pages 2 to 3")
        if "a" in parameters:
            expect(tab.get_by_text("the scan is out of reach")).to_have_count(2)
        if "id" in parameters or "a" in parameters:
            saved_report(tab, tmp_path / f"{view}.html")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(23, 22, 20)"
    expect(tab.locator(".card", has_text=ARABIC).first.locator("[data-shows=ink]")).to_be_attached()
    for view in ("search", "compare"):
        tab.goto((tmp_path / f"{view}.html").as_uri())
        check()
        assert MARKUP in tab.title()


def test_no_picture_outlives_its_page(demo, tmp_path):
    path = scans.save(tmp_path / "brief.png", 31)
    (page,) = demo.client.post("/pages", **image(path)).json()["pages"]
    parts = "strip", "whole?size=50", "tile?level=0&column=0&row=0", "outline"

    def statuses():
        return {demo.client.get(f"/view/pages/{page['id']}/{x}").status_code for x in parts}

    assert statuses() == {200}
    demo.client.delete(f"/pages/{page['id']}")
    assert statuses() == {404}
