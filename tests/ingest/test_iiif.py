import copy
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import scans
from iiif_server import IiifServer
from samehand.ingest import iiif, iiif_images, iiif_json
from samehand.ingest.errors import SamehandError, UnreadableScan

PAGES = [(0, 0), (0, 1)]
versions = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def server():
    with IiifServer() as server:
        yield server


def picture(canvas):
    file = io.BytesIO()
    iiif_images.download(canvas.image, file)
    return Image.open(file)


def manifests(server, count):
    return [server.manifest(f"m{n}", PAGES[:1], version=2 + n % 2) for n in range(count)]


def listed(url):
    canvases, causes = iiif.list_canvases(url)
    return [canvas.manifest for canvas in canvases], causes


@versions
def test_a_manifest_gives_its_pages_for_one_request(server, version):
    url = server.manifest("letters", PAGES, version)
    canvases, causes = iiif.list_canvases(url)
    assert (server.requests, causes) == (["/letters/manifest"], {})
    assert [(c.manifest, c.position, c.label, c.link) for c in canvases] == [
        (url, n, f"f. {n}", server.url(f"/letters/canvas/{n}")) for n in (1, 2)
    ]
    for canvas, page in zip(canvases, PAGES, strict=True):
        assert np.abs(np.asarray(picture(canvas), int) - scans.page(*page)).mean() < 3


@versions
@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("limit", ["maxWidth", "maxHeight", "maxArea", "sizes"])
def test_the_largest_allowed_size_is_fetched(server, version, stated, limit):
    height, width = scans.page(0).shape
    sizes = [{"width": width // n, "height": height // n} for n in (4, 2, 8)]
    value = {"maxWidth": width // 2, "maxHeight": height // 2, "maxArea": width * height // 4}
    limits, level = ({limit: value[limit]}, 1) if limit in value else ({"sizes": sizes}, 0)
    url = server.manifest("m", PAGES[:1], version, limits, level, stated)
    (canvas,), _ = iiif.list_canvases(url)
    assert picture(canvas).width == pytest.approx(width // 2, abs=2)
    if stated and level:
        assert len(server.requests) == 2


def test_a_missing_image_is_lasting_and_a_broken_server_is_not(server):
    first, second = iiif.list_canvases(server.manifest("m", PAGES))[0]
    server.fail("/images/m-1/full", 404)
    server.fail("/images/m-2/", 500)
    with pytest.raises(UnreadableScan, match=r"^the server answered 404"):
        picture(first)
    with pytest.raises(OSError, match=r"^the server answered 500"):
        picture(second)


@versions
def test_nested_paged_and_cyclic_collections_give_each_page_once_in_order(server, version):
    urls = manifests(server, 5)
    inner = server.collection("inner", [*urls[1:4], server.url("/all/collection")], version, 2)
    url = server.collection("all", [urls[0], inner, urls[1], urls[4]], version, per_page=1)
    server.documents["/all/collection?from=3"]["next"] = server.url("/all/collection?from=0")
    assert listed(url) == (urls, {})
    assert len(server.requests) == len(set(server.requests))


def test_embedded_collections_and_relative_or_redirected_members(server):
    urls = manifests(server, 2)
    server.fail("/old", 301, headers={"Location": urls[0]})
    inner = {"@type": "sc:Collection", "manifests": [{"@id": "m0/manifest"}, "/old"]}
    outer = {"@type": "sc:Collection", "collections": [inner], "manifests": urls[1]}
    assert listed(server.publish("/all", outer)) == (urls, {})


def test_a_bad_member_costs_no_other(server, tmp_path):
    urls = manifests(server, 5)
    server.fail("/m0/", 500)
    server.fail("/m1/", 200, body=b"<html>Please log in</html>")
    server.fail("/m2/", 200, body=b"[" * 100_000)
    server.documents["/m3/manifest"]["items"].insert(0, {"id": server.url("/lost-leaf")})
    members = [server.url("/gone"), tmp_path.as_uri(), "http://[", *urls]
    canvases, causes = iiif.list_canvases(server.collection("all", members))
    assert [(c.manifest, c.position) for c in canvases] == [(urls[3], 2), (urls[4], 1)]
    words = ["404", "http or https", "http or https", "500", "not a IIIF", "not a IIIF", "no image"]
    assert list(causes) == [*members[:6], server.url("/lost-leaf")]
    assert all(word in cause for word, cause in zip(words, causes.values(), strict=True))


def test_a_server_that_stops_answering_is_not_asked_for_every_member(server):
    good = manifests(server, 1)
    with IiifServer() as dead:
        dead.answer("/", lambda request: None)
        found, causes = listed(server.collection("all", [*manifests(dead, 30), *good]))
    assert (found, len(causes), len(set(dead.requests))) == (good, 30, 5)


def painted(server, body, label=None):
    canvas = {"label": label, "items": [{"items": [{"body": body}]}]}
    return iiif.list_canvases(server.publish("/m", {"type": "Manifest", "items": [canvas]}))


STATIC = {"id": "/a.jpg", "type": "Image"}
LOGIN = {"@id": "/login", "profile": "http://iiif.io/api/auth/1/login"}
FIRST_API = "http://library.stanford.edu/iiif/image-api/1.1/compliance.html#level2"


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (STATIC, "/a.jpg"),
        (STATIC | {"service": LOGIN}, "/a.jpg"),
        ({"type": "Choice", "items": [{"id": "/a.mp3", "type": "Sound"}, STATIC]}, "/a.jpg"),
        ({"@type": "oa:Choice", "item": [{"@id": "/x-ray.jpg"}], "default": STATIC}, "/a.jpg"),
        ({"type": "SpecificResource", "id": "/part", "source": STATIC}, "/a.jpg"),
        (
            STATIC | {"service": [LOGIN, {"@id": "/a%2Fb/", "@type": "ImageService2"}]},
            "/a%2Fb/full/full/0/default.jpg",
        ),
        (STATIC | {"service": {"@id": "/a", "profile": FIRST_API}}, "/a/full/full/0/native.jpg"),
        *(
            (
                {"source": STATIC | {"service": {"id": "/a", "type": "ImageService3"}}}
                | {"selector": {"type": "ImageApiSelector", "rotation": asked}},
                f"/a/full/max/{rotation}/default.jpg",
            )
            for asked, rotation in [("90", 90), (270, 270), ("!0", "!0"), ("1.5", 0), ("../x", 0)]
        ),
        ({"id": "/a.mp4", "type": "Video"}, None),
        ({"id": "file:///a.jpg", "type": "Image"}, None),
    ],
)
def test_images_as_manifests_give_them(server, body, path):
    canvases, causes = painted(server, body)
    assert [canvas.image for canvas in canvases] == ([server.url(path)] if path else [])
    assert bool(causes) != bool(path)


@pytest.mark.parametrize(
    ("label", "text"),
    [
        (None, ""),
        (12, "12"),
        ("f. 1<r>", "f. 1<r>"),
        ("<p>f. <b>1</b>r<br/>Tom &amp; Ann</p>", "f. 1r Tom & Ann"),
        (" two\nlines\x1b\ud800", "two lines ?"),
        ({"ar": ["ورقة", "ب"], "en": ["leaf"]}, "ورقة; ب"),
        ([{"@value": "Blatt", "@language": "de"}, {"@value": "leaf", "@language": "en"}], "Blatt"),
    ],
)
def test_labels_become_plain_text(server, label, text):
    assert painted(server, STATIC, label)[0][0].label == text


def test_an_address_that_is_no_manifest_is_named_without_its_credentials(server):
    url = server.manifest("m", PAGES)
    for address, cause in [
        (server.url("/images/m-1/info.json"), "not a IIIF manifest"),
        (url + "?page=1&access_token=hush", "404"),
        (url.replace("//", "//ann:hush@"), "password"),
        (url.replace("//", "//ann:hu/sh#hush@"), "valid http"),
    ]:
        with pytest.raises(SamehandError, match=f"^{server.url('/')}.*: .*{cause}") as raised:
            iiif.list_canvases(address)
        assert "hush" not in str(raised.value)


def test_a_key_is_sent_but_not_kept(server):
    url = server.manifest("m", PAGES[:1])
    keyed = server.publish("/m/manifest?api_key=hush", server.documents["/m/manifest"])
    found, causes = listed(server.collection("all", [keyed, url + "?wskey=hush"]))
    assert (found, list(causes)) == ([url + "?api_key=..."], [url + "?wskey=..."])


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_CANVASES"])
def test_counts_are_limited(server, monkeypatch, limit):
    urls = manifests(server, 4)
    monkeypatch.setattr(iiif, limit, 3)
    assert listed(server.collection("three", urls[:3])) == (urls[:3], {})
    with pytest.raises(SamehandError, match="more than 3"):
        iiif.list_canvases(server.collection("four", urls))


@pytest.mark.parametrize(
    ("module", "limit", "most"), [(iiif, "MAX_CHARACTERS", 500), (iiif_json, "MAX_LIST", 50)]
)
def test_a_short_document_cannot_stand_for_a_vast_one(server, monkeypatch, module, limit, most):
    monkeypatch.setattr(module, limit, most)
    member = server.publish("/m", {"type": "Manifest", "items": [0] * 51})
    with pytest.raises(SamehandError, match=f"/all/collection: it has more than {most}"):
        iiif.list_canvases(server.collection("all", [member]))


def test_an_address_in_capitals_is_not_taken_for_a_path(server):
    (canvas,), _ = painted(server, STATIC | {"id": "HTTPS://127.0.0.1/A.jpg"})
    assert canvas.image == "https://127.0.0.1/A.jpg"


def test_static_files_of_version_3_are_asked_for_at_their_largest(server):
    limits = {"maxWidth": 900, "sizes": [{"width": 90, "height": 60}]}
    url = server.manifest("m", PAGES[:1], 3, limits, level=0, stated=True)
    assert "/full/max/" in iiif.list_canvases(url)[0][0].image


def test_nesting_is_limited(server):
    url = deepest = manifests(server, 1)[0]
    for depth in range(iiif.MAX_DEPTH):
        url = server.collection(f"c{depth}", [url])
    assert listed(url) == ([deepest], {})
    assert "collections deep" in listed(server.collection("top", [url]))[1][deepest]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@versions
def test_any_damage_to_one_canvas_spares_the_next(server, version):
    url = server.manifest("m", PAGES, version, {"maxWidth": 500, "maxArea": 10**5}, stated=True)
    whole, second = server.documents["/m/manifest"], iiif.list_canvases(url)[0][1]
    odd = [
        None,
        -1,
        1,
        10**400,
        float("nan"),
        True,
        "",
        "http://[",
        [],
        [[]],
        [None],
        {},
        {"id": 1},
    ]

    @settings(max_examples=150)
    @given(st.data())
    def check(data):
        damaged = json.loads(json.dumps(whole))
        canvases = damaged["items"] if version == 3 else damaged["sequences"][0]["canvases"]
        spots = list(places(canvases[0]))
        parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        parent[key] = copy.copy(data.draw(st.sampled_from(odd)))
        canvases, causes = iiif.list_canvases(server.publish("/m/manifest", damaged))
        assert canvases[-1] == second
        assert len(canvases) + len(causes) == 2

    check()
