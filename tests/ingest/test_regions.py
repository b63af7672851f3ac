import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scans
from samehand.ingest import markup
from samehand.ingest.errors import UnreadableScan
from samehand.ingest.ink import find_ink
from samehand.ingest.markup import read_regions
from samehand.ingest.regions import limit, region_names

BOX = 100, 200, 700, 600
SMALL = 300, 300, 400, 400
PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
ALTO = "http://www.loc.gov/standards/alto/ns-v4#"


def corners(left, top, right, bottom, form="{},{}"):
    points = (left, top), (right, top), (right, bottom), (left, bottom)
    return " ".join(form.format(*point) for point in points)


def part(box, inner="", name="TextRegion", attributes=""):
    return f'<{name} {attributes}><Coords points="{corners(*box)}"/>{inner}</{name}>'


def page_xml(body, width=1000, height=800):
    page = f'<Page imageWidth="{width}" imageHeight="{height}">{body}</Page>'
    return f'<PcGts xmlns="{PAGE}">{page}</PcGts>'


def block(box, inner="", name="TextBlock", attributes=""):
    left, top, right, bottom = box
    place = f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"'
    return f"<{name} {place} {attributes}>{inner}</{name}>"


def alto(*bodies, unit="pixel", size='WIDTH="1000" HEIGHT="800"', numbers=(7, 7, 7)):
    pages = "".join(
        f'<Page {size} PHYSICAL_IMG_NR="{number}"><PrintSpace>{body}</PrintSpace></Page>'
        for body, number in zip(bodies, numbers, strict=False)
    )
    return (
        f'<alto xmlns="{ALTO}"><Description><MeasurementUnit>{unit}</MeasurementUnit></Description>'
        f'<Tags><OtherTag ID="T1" LABEL="StampZone:postal"/></Tags><Layout>{pages}</Layout></alto>'
    )


def kept(xml, page=1, shape=(800, 1000)):
    """Of a sheet dotted all over, the dots that are left, on a grid of 10 pixels."""
    grey = np.full(shape, 220, np.uint8)
    grey[::10, ::10] = 0
    content = xml if isinstance(xml, bytes) else xml.encode()
    return limit(grey, read_regions(content), page)[::10, ::10] < 110


def extent(dots):
    rows, columns = np.nonzero(dots)
    return pytest.approx(
        10 * np.array([columns.min(), rows.min(), columns.max(), rows.max()]), abs=10
    )


def test_region_files_are_sought_where_tools_put_them():
    names = "page/a.1.xml", "a.1.xml", "a.1.jpg.xml", "alto/a.1.xml"
    for folder in "", "/", "/box.2/", "s3://bucket/box/":
        assert region_names(folder + "a.1.jpg") == [folder + name for name in names]


POINTS = corners(*BOX, form='<Point x="{}" y="{}"/>')
POLYGON = f'<Shape><Polygon POINTS="{corners(*BOX, form="{} {}")}"/></Shape>'
CLEAN = page_xml(part(BOX, "<TextEquiv><Unicode>遺言</Unicode></TextEquiv>"))
FORMS = {
    "page": CLEAN,
    "page 2010": page_xml(f"<TextRegion><Coords>{POINTS}</Coords></TextRegion>"),
    "no namespace": CLEAN.replace(f'xmlns="{PAGE}"', ""),
    "prefixed": CLEAN.replace("<", "<p:").replace("<p:/", "</p:").replace("xmlns", "xmlns:p"),
    "table": page_xml(part((0, 0, 1000, 800), part(BOX, name="TableCell"), "TableRegion")),
    "no size": page_xml(part(BOX), 0, 0),
    "for a larger copy": page_xml(part([3 * n for n in BOX]), 3000, 2401),
    "utf-16": CLEAN.encode("utf-16"),
    "shift jis": f'\n<?xml version="1.0" encoding="Shift_JIS"?>{CLEAN}'.encode("shift_jis"),
    "doctype": f'<!DOCTYPE PcGts SYSTEM "absent.dtd"><!-- note -->{CLEAN}',
    "alto box": alto(block(BOX)),
    "alto polygon": alto(block((0, 0, 1000, 800), POLYGON)),
    "alto composed": alto(block((0, 0, 1000, 800), block(BOX), "ComposedBlock")),
    "mm10": alto(block([n * 0.85 for n in BOX]), unit="mm10", size='WIDTH="850" HEIGHT="680"'),
    "inch1200": alto(
        block([n * 4 for n in BOX]), unit="inch1200", size='WIDTH="4e3" HEIGHT="3200"'
    ),
    "framed": page_xml(part((0, 0, 1000, 800), name="GraphicRegion") + part(BOX)),
    "signature": page_xml(part(BOX, name="GraphicRegion", attributes='type="signature"')),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_marks_the_same_writing(form):
    dots = kept(FORMS[form])
    assert extent(dots) == BOX
    assert dots[21:60, 11:70].all()


@pytest.mark.parametrize(
    "xml",
    [
        page_xml(part(BOX) + part(SMALL, name="GraphicRegion", attributes='type="stamp"')),
        page_xml(part(SMALL, attributes='production="printed"') + part(BOX)),
        page_xml(part(BOX) + part(SMALL, attributes='custom="structure {type:stamp;}"')),
        alto(block(BOX) + block(SMALL, name="Illustration")),
        alto(block(BOX) + block(SMALL, block(SMALL, name="TextLine"), attributes='TAGREFS="T1"')),
    ],
)
def test_stamps_print_and_pictures_are_left_out(xml):
    assert extent(kept(page_xml(part(BOX))) & ~kept(xml)) == SMALL


def test_of_a_printed_form_only_the_written_lines_stay():
    written = part(
        (100, 500, 700, 520), name="TextLine", attributes='production="handwritten-cursive"'
    )
    printed = part((100, 200, 700, 220), name="TextLine")
    dots = kept(page_xml(part(BOX, printed + written, attributes='production="printed"')))
    assert dots[49:54, 10:70].all()
    assert not dots[:45].any()
    assert not kept(page_xml(part(BOX, attributes='production="printed"'))).any()


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2), ("", "", ""), (1, 1, 1)])
def test_each_page_has_its_own_regions(numbers):
    xml = alto(block(BOX), "", block(SMALL), numbers=numbers)
    assert (extent(kept(xml, 1)), extent(kept(xml, 3))) == (BOX, SMALL)
    assert kept(xml, 2).all()
    assert kept(xml, 4).all()


def test_pages_may_be_skipped():
    assert extent(kept(alto(block(BOX), block(SMALL), numbers=(2, 5)), 5)) == SMALL


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xd8\0\0",
        b"<mets><alto><Page>",
        b"<TEI>" + b"<p>" * 100_000,
        b'<?xml version="1.0" encoding="unheard-of"?><scanner>\xff & co',
        page_xml("").encode(),
        page_xml(part(BOX, name="GraphicRegion")).encode(),
    ],
    ids=range(7),
)
def test_other_files_mark_nothing(content):
    assert read_regions(content) is None


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (CLEAN[:-30], "cut short"),
        (CLEAN[:40], "cut short"),
        (CLEAN.replace("700,200", "700"), "lacks a coordinate"),
        (CLEAN.replace("700,200", "700,nan"), "not a usable number"),
        (CLEAN.replace("700,200", "700,left"), "not a usable number"),
        (alto(block(BOX), unit="mm10", size=""), "page's size"),
        (page_xml("<TextRegion>" * 5000 + "</TextRegion>" * 5000), "damaged"),
        (f'<!DOCTYPE alto [<!ENTITY e0 "ha">{LAUGHS}]><alto><Page ID="&e12;"/></alto>', "entities"),
        ('<!DOCTYPE alto [<!ENTITY e SYSTEM "absent.txt">]><alto>&e;</alto>', "entities"),
        (page_xml(part(BOX), 800, 1000), "another picture"),
        (page_xml(part([4 * n for n in BOX]), 0, 0), "another picture"),
        (CLEAN.replace("700,200", "0,0 999,799 " * 10_000), "as long as the page"),
    ],
    ids=range(12),
)
def test_an_unusable_file_is_refused_with_its_cause(xml, cause):
    with pytest.raises(UnreadableScan, match=cause):
        kept(xml)


@pytest.mark.parametrize("name", ["MAX_BYTES", "MAX_OUTLINES", "MAX_POINTS"])
def test_limits_apply_to_region_files_alone(monkeypatch, name):
    monkeypatch.setattr(markup, name, 5)
    with pytest.raises(UnreadableScan, match=r"(larger|more) than"):
        read_regions(page_xml(part(BOX) * 6).encode())
    assert read_regions(b"<mets>" + b"<file/>" * 6) is None


@given(st.data())
def test_damage_raises_nothing_but_a_plain_error(data):
    xml = data.draw(st.sampled_from([CLEAN, FORMS["alto polygon"], FORMS["mm10"]]))
    at = data.draw(st.integers(0, len(xml)))
    noise = data.draw(st.sampled_from(["", "-", "0", "9999", "e-60", "<", '"', " ", "\0"]))
    grey = np.zeros((80, 100), np.uint8)
    try:
        regions = read_regions((xml[:at] + noise + xml[at + 1 :]).encode())
        assert regions is None or not limit(grey, regions, 1).any()
    except UnreadableScan as error:
        assert str(error).startswith("the region file")


def test_only_geometry_changes_the_digest():
    def digest(xml):
        return read_regions(xml.encode()).digest

    assert digest(CLEAN) == digest(CLEAN.replace("遺言", "will")) == digest(alto(block(BOX)))
    two = part(BOX), part(SMALL)
    assert digest(page_xml("".join(two))) == digest(page_xml("".join(two[::-1])))
    stamped = two[0] + part(SMALL, name="ImageRegion")
    others = page_xml("".join(two)), page_xml(stamped), page_xml(two[0], 2000, 1600), CLEAN
    assert len(set(map(digest, others))) == 4


def ink_on_scan(grey):
    ink = find_ink(grey)
    return ink.contours.points @ ink.to_scan[:, :2].T + ink.to_scan[:, 2]


@pytest.mark.parametrize("look", ["plain", "shaded", "negative", "bilevel", "grainy"])
def test_the_ink_is_the_marked_hand_with_no_strokes_along_the_edge(look):
    ours, other = scans.page(0), scans.page(1)
    grey = np.vstack([ours, other])
    if look == "shaded":
        grey = (grey * np.linspace(1, 0.5, grey.shape[1])).astype(np.uint8)
    if look == "grainy":
        grey = cv2.copyMakeBorder(grey, 0, 1000, 0, 500, cv2.BORDER_REPLICATE)
        noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 40, grey.shape), (0, 0), 0.8)
        grey = (200 + 0.4 * (grey - np.median(ours)) + noise).clip(0, 255).astype(np.uint8)
    grey = {"negative": ~grey, "bilevel": (grey > 150) * np.uint8(255)}.get(look, grey)
    grey.flags.writeable = False
    # A toothed edge winds about as writing does, and would not pass for ruling.
    teeth = " ".join(f"{x},{len(ours) - x % 60}" for x in range(990, 0, -30))
    body = f'<TextRegion><Coords points="10,10 990,10 {teeth}"/></TextRegion>'
    limited = limit(grey, read_regions(page_xml(body, *grey.shape[::-1]).encode()), 1)
    found, alone = ink_on_scan(limited), ink_on_scan(grey[: len(ours), :1000])
    assert [*found.min(0), *found.max(0)] == pytest.approx([*alone.min(0), *alone.max(0)], abs=3)
    # Grain moves the script size, and so the number of points, but not the outlines' length.
    steps = [np.median(np.hypot(*np.diff(points, axis=0).T)) for points in (found, alone)]
    assert len(found) * steps[0] == pytest.approx(len(alone) * steps[1], rel=0.05)


@pytest.mark.parametrize("hand", range(3))
@pytest.mark.parametrize("baseline_only", [False, True])
def test_a_tight_line_keeps_its_ascenders_and_descenders(hand, baseline_only):
    line = scans.page(hand, lines=1)
    grey = cv2.copyMakeBorder(
        line, 0, 2400, 0, 800, cv2.BORDER_CONSTANT, value=int(np.median(line))
    )
    dark = grey < 140
    body = np.flatnonzero(dark.sum(1) > dark.sum(1).max() / 2)
    tight = part((20, body[0], 980, body[-1]), name="TextLine")
    bare = f'<TextLine><Baseline points="20,{body[-1]} 980,{body[-1]}"/></TextLine>'
    xml = page_xml(bare if baseline_only else tight, *grey.shape[::-1])
    assert dark[: body[0] - 10].any()
    assert (limit(grey, read_regions(xml.encode()), 1)[dark] < 150).all()
