"""The pages that IIIF manifests and collections list (Presentation API 2 and 3), and their images.

Published manifests stray from the specifications, and mix the two versions. So each property is
read under any of its names, as one value or a list.
"""

import html
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from .errors import SamehandError, Unavailable, UnreadableScan

MAX_JSON_BYTES = 100_000_000
"""A manifest of 10,000 canvases takes about 15 million."""

MAX_IMAGE_BYTES = 1_000_000_000
MAX_DEPTH = 32
MAX_MEMBERS = 200_000
"""Manifests, collections and pages of collections below one address."""

MAX_CANVASES = 2_000_000

_MOST_SILENCES = 5
_LONGEST_LABEL = 1000
_JSON = "application/ld+json, application/json;q=0.9, */*;q=0.1"
_COLLECTIONS = ("collection", "collectionpage", "orderedcollection", "orderedcollectionpage")
_MEMBERS = ("members", "collections", "manifests", "items", "orderedItems")
_IMAGE_REQUEST = re.compile(r"(.+)/full/(?:full|max|\d+,\d*)/0/(?:default|native)\.\w+")

type _Node = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Canvas:
    image: str
    """The URL of the largest image that is on offer."""
    manifest: str
    position: int
    """From 1, counting the canvases that could not be used."""
    label: str
    link: str


def list_canvases(url: str) -> tuple[list[Canvas], dict[str, str]]:
    """The canvases in their order, and by URL the cause for each member that could not be used."""
    from .web import without_credentials

    walk = _Walk()
    try:
        walk.run(url.strip())
    except (OSError, UnreadableScan) as error:
        kind = Unavailable if isinstance(error, OSError) else SamehandError
        raise kind(f"{without_credentials(url)}: {error}") from None
    return walk.canvases, {without_credentials(at): cause for at, cause in walk.causes.items()}


def download(image_url: str, into: BinaryIO) -> None:
    """Replace the file's content with the image, and rewind it.

    Raises `OSError` for a cause that may pass and `UnreadableScan` for one that will not.
    """
    from .web import Refused, fetch

    try:
        fetch(image_url, into, MAX_IMAGE_BYTES)
    except Refused:
        # Most manifests leave a service's limits to its info.json.
        for smaller in _other_sizes(image_url):
            with suppress(Refused):
                fetch(smaller, into, MAX_IMAGE_BYTES)
                return
        raise


@dataclass
class _Walk:
    canvases: list[Canvas] = field(default_factory=list)
    causes: dict[str, str] = field(default_factory=dict)
    _pending: list[tuple[str, _Node, int]] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)
    _silences: Counter[str] = field(default_factory=Counter)

    def run(self, root: str) -> None:
        self._visit(root, {}, 0)
        visits = 0
        while self._pending:
            if (visits := visits + 1) + len(self._pending) - 1 > MAX_MEMBERS:
                raise _too_many(MAX_MEMBERS, "members")
            url, embedded, depth = self._pending.pop()
            try:
                self._visit(url, embedded, depth)
            except (OSError, UnreadableScan) as error:
                self.causes[url] = str(error)
            if len(self.canvases) + len(self.causes) > MAX_CANVASES:
                break
        if len(self.canvases) + len(self.causes) > MAX_CANVASES:
            raise _too_many(MAX_CANVASES, "canvases")

    def _visit(self, url: str, embedded: _Node, depth: int) -> None:
        if url in self._seen and not embedded:
            return
        if depth > MAX_DEPTH:
            raise UnreadableScan(
                f"it lies more than {MAX_DEPTH} collections deep. Ingest it by its own address."
            )
        self._seen.add(url)
        node, base = (embedded, url) if embedded else self._fetch(url)
        if base != url and base in self._seen:
            return
        self._seen.add(base)
        if _kind(node) == "manifest":
            self._add_manifest(node, url, base)
        elif _kind(node) in _COLLECTIONS:
            self._add_collection(node, base, depth)
        else:
            raise _not_iiif()

    def _fetch(self, url: str) -> tuple[_Node, str]:
        """A server that has gone silent must not cost a timeout for each of its members."""
        from .web import NoAnswer

        server = "/".join(url.split("/")[:3])
        silences = self._silences.pop(server, 0)
        try:
            if silences >= _MOST_SILENCES:
                raise NoAnswer("the server has stopped answering. Try again later.")
            return _fetch_json(url)
        except NoAnswer:
            self._silences[server] = silences + 1
            raise

    def _add_collection(self, collection: _Node, base: str, depth: int) -> None:
        from .web import resolve

        members = [(member, depth + 1) for member in _nodes(collection, *_MEMBERS)]
        pages = [(page, depth) for page in _nodes(collection, "first", "next")]
        for member, level in reversed(members + pages):
            is_embedded = _kind(member) in _COLLECTIONS and _nodes(member, *_MEMBERS)
            if is_embedded or _id(member):
                url = resolve(base, _id(member))
                self._pending.append((url, member if is_embedded else {}, level))
            else:
                self.causes[base] = "a member has no address. Tell the collection's keepers."

    def _add_manifest(self, manifest: _Node, url: str, base: str) -> None:
        from .web import resolve, without_credentials

        # Further sequences are other orders of the same canvases.
        sequence = next(iter(_nodes(manifest, "sequences")), manifest)
        canvases = _nodes(sequence, "canvases", "items")
        if not canvases:
            raise UnreadableScan("the manifest lists no canvases. Check that it has page images.")
        name = without_credentials(url)
        for position, canvas in enumerate(canvases, 1):
            link = resolve(base, _id(canvas) or f"#canvas-{position}")
            image = _image_of(canvas)
            if image and re.match(r"(?i)https?://[^/@]+/", image := resolve(base, image)):
                label = _plain_text(canvas.get("label"))
                self.canvases.append(
                    Canvas(image, name, position, label, without_credentials(link))
                )
            else:
                self.causes[link] = (
                    f"canvas {position} of {name} has no image at a public http or https address. "
                    "If it should have one, tell the manifest's keepers."
                )


def _too_many(limit: int, things: str) -> UnreadableScan:
    return UnreadableScan(f"it has more than {limit:,} {things}. Ingest its parts one by one.")


def _not_iiif() -> UnreadableScan:
    return UnreadableScan(
        "it is not a IIIF manifest or collection, or is a damaged one. "
        "Use the address behind the IIIF logo on the item's web page."
    )


def _fetch_json(url: str) -> tuple[_Node, str]:
    from .web import fetch

    content = io.BytesIO()
    url = fetch(url, content, MAX_JSON_BYTES, _JSON)
    try:
        node = json.loads(content.getvalue(), strict=False)
    except ValueError, RecursionError:
        node = None
    if not isinstance(node, dict):
        raise _not_iiif()
    return node, url


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _nodes(node: _Node, *names: str) -> list[_Node]:
    """A node may be given by its id alone."""
    values = (value for name in names for value in _listed(node.get(name)))
    return [value if isinstance(value, dict) else {"id": value} for value in values]


def _text(node: _Node, *names: str) -> str:
    values = (value for name in names for value in _listed(node.get(name)))
    return _storable(next((value for value in values if isinstance(value, str)), ""))


def _storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _id(node: _Node) -> str:
    return _text(node, "id", "@id").strip()


def _kind(node: _Node) -> str:
    return _text(node, "type", "@type").rpartition(":")[2].lower()


def _number(node: _Node, name: str) -> int:
    """0 where none is stated."""
    try:
        return min(max(int(node.get(name, 0)), 0), 2**53)
    except TypeError, ValueError, OverflowError:
        return 0


def _plain_text(label: Any) -> str:
    """Of several languages, the first."""
    if isinstance(label, dict) and "@value" not in label:
        label = next(filter(None, label.values()), None)
    parts = [part if isinstance(part, dict) else {"@value": part} for part in _listed(label)]
    values = [p.get("@value") for p in parts if p.get("@language") == parts[0].get("@language")]
    text = "; ".join(str(v) for v in values if isinstance(v, str | int | float))
    text = text[:_LONGEST_LABEL].strip()
    # Angle brackets within a label are an editor's, as in "f. 1<r>".
    if text.startswith("<") and text.endswith(">") and "</" in text:
        text = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"<br\b|</p>", r" \g<0>", text)))
    return _storable(" ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()))


def _image_of(canvas: _Node) -> str:
    paintings = _nodes(canvas, "images")
    paintings += [
        painting for page in _nodes(canvas, "items") for painting in _nodes(page, "items")
    ]
    # An image on a part of the canvas is a detail or a cutting, laid over the page.
    paintings.sort(key=lambda painting: "xywh=" in _text(painting, "on", "target"))
    bodies = [body for painting in paintings for body in _nodes(painting, "resource", "body")]
    for image in _images(bodies):
        for service in _nodes(image, "service"):
            if _id(service) and _api_version(service):
                return _largest(_id(service), {**_size_of(canvas), **_size_of(image), **service})[0]
        if _id(image):
            return _id(image)
    return ""


def _images(bodies: list[_Node]) -> Iterator[_Node]:
    """In order of preference, from within choices and selections."""
    pending = bodies[::-1]
    while pending:
        body = pending.pop()
        if inner := _nodes(body, "default", "item", "items", "full", "source"):
            pending += inner[::-1]
        elif _kind(body) in ("image", "") and _id(body) != "rdf:nil":
            yield body


def _size_of(node: _Node) -> _Node:
    return {name: node[name] for name in ("width", "height") if _number(node, name)}


def _api_version(service: _Node) -> int:
    """0 for a service of another kind, such as a login."""
    signs = " ".join(_text(service, name) for name in ("type", "@type", "@context", "profile"))
    if found := re.search(r"(?:ImageService|iiif.io/api/image/)([123])", signs):
        return int(found[1])
    return 1 if "iiif/image-api" in signs else 3 if re.search(r"\blevel[012]$", signs) else 0


def _largest(address: str, service: _Node) -> list[str]:
    """The requests that may give the largest image allowed, the likeliest first."""
    version = _api_version(service) or 2
    facts = {name: v for part in [*_nodes(service, "profile"), service] for name, v in part.items()}
    width, height = _number(facts, "width"), _number(facts, "height")
    widest = _number(facts, "maxWidth") or math.inf
    highest = _number(facts, "maxHeight") or widest
    area = _number(facts, "maxArea") or math.inf

    def allowed(across: int, down: int) -> bool:
        return 0 < across <= widest and 0 < down <= highest and across * down <= area

    offered = [(_number(size, "width"), _number(size, "height")) for size in _nodes(facts, "sizes")]
    sizes = sorted((size for size in offered if allowed(*size)), reverse=True)[:1]
    is_limited = not allowed(width, height) and min(widest, highest, area) < math.inf
    scales_freely = "level0" not in _text(service, "profile")
    if is_limited and scales_freely and width and height:
        tallest = min(highest, math.sqrt(area * height / width))
        # Servers round the height either way.
        across = int(min(widest, int(min(tallest, height)) * width // height))
        sizes.insert(0, (across, round(across * height / width)))
    names = [f"{across},{down if version == 3 else ''}" for across, down in sizes]
    if not is_limited:
        names.insert(0, "max" if version == 3 else "full")
    # Only version 3 is sure to know "max", and files on a plain web server may lack it even so.
    names.insert(0 if version == 3 and scales_freely else len(names), "max")
    address = address.removesuffix("/info.json").rstrip("/")
    quality = "native" if version == 1 else "default"
    return [f"{address}/full/{name}/0/{quality}.jpg" for name in dict.fromkeys(names)]


def _other_sizes(image_url: str) -> list[str]:
    if request := _IMAGE_REQUEST.fullmatch(image_url):
        with suppress(UnreadableScan):
            service, _ = _fetch_json(f"{request[1]}/info.json")
            return [url for url in _largest(request[1], service) if url != image_url]
    return []
