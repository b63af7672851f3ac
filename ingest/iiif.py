"""The pages that IIIF manifests and collections list (Presentation API 2 and 3)."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .errors import SamehandError, Unavailable, UnreadableScan
from .iiif_images import ROTATION, image_url
from .iiif_json import (
    NOT_IIIF,
    Node,
    TooMany,
    fetch_node,
    id_of,
    kind_of,
    listed,
    nodes,
    storable,
    text_of,
)
from .urls import resolve, without_credentials
from .web import NoAnswer

MAX_DEPTH = 32
MAX_MEMBERS = 200_000
"""Manifests, collections and pages of collections below one address."""

MAX_CANVASES = 2_000_000
MAX_CHARACTERS = 2_000_000_000
"""In all addresses. A few bytes of a relative one stand for the whole of its base."""

_MOST_SILENCES = 5
_LONGEST_LABEL = 1000
_COLLECTIONS = ("collection", "collectionpage", "orderedcollection", "orderedcollectionpage")
_MEMBERS = ("members", "collections", "manifests", "items", "orderedItems")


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
    walk = _Walk()
    try:
        walk.run(url.strip())
    except (OSError, UnreadableScan) as error:
        kind = Unavailable if isinstance(error, OSError) else SamehandError
        raise kind(f"{without_credentials(url)}: {error}") from None
    return walk.canvases, {without_credentials(at): cause for at, cause in walk.causes.items()}


@dataclass
class _Walk:
    canvases: list[Canvas] = field(default_factory=list)
    causes: dict[str, str] = field(default_factory=dict)
    _pending: list[tuple[str, Node, int]] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)
    _silences: Counter[str] = field(default_factory=Counter)
    _members: int = 0
    _characters: int = 0

    def run(self, root: str) -> None:
        self._visit(root, {}, 0)
        while self._pending:
            url, embedded, depth = self._pending.pop()
            try:
                self._visit(url, embedded, depth)
            except TooMany:
                raise
            except (OSError, UnreadableScan) as error:
                self.causes[url] = str(error)

    def _visit(self, url: str, embedded: Node, depth: int) -> None:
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
        if kind_of(node) == "manifest":
            self._add_manifest(node, url, base)
        elif kind_of(node) in _COLLECTIONS:
            self._add_collection(node, base, depth)
        else:
            raise UnreadableScan(NOT_IIIF)

    def _fetch(self, url: str) -> tuple[Node, str]:
        """A server that has gone silent must not cost a timeout for each of its members."""
        server = "/".join(url.split("/")[:3])
        silences = self._silences.pop(server, 0)
        try:
            if silences >= _MOST_SILENCES:
                raise NoAnswer("the server has stopped answering. Try again later.")
            return fetch_node(url)
        except NoAnswer:
            self._silences[server] = silences + 1
            raise

    def _add_collection(self, collection: Node, base: str, depth: int) -> None:
        members = [(member, depth + 1) for member in nodes(collection, *_MEMBERS)]
        pages = [(page, depth) for page in nodes(collection, "first", "next")]
        self._members += len(members) + len(pages)
        if self._members > MAX_MEMBERS:
            raise TooMany(MAX_MEMBERS, "members")
        for member, level in reversed(members + pages):
            is_embedded = kind_of(member) in _COLLECTIONS and nodes(member, *_MEMBERS)
            if is_embedded or id_of(member):
                url = self._resolve(base, id_of(member))
                self._pending.append((url, member if is_embedded else {}, level))
            else:
                self.causes[base] = "a member has no address. Tell the collection's keepers."

    def _add_manifest(self, manifest: Node, url: str, base: str) -> None:
        # Further sequences are other orders of the same canvases.
        sequence = next(iter(nodes(manifest, "sequences")), manifest)
        canvases = nodes(sequence, "canvases", "items")
        if not canvases:
            raise UnreadableScan("the manifest lists no canvases. Check that it has page images.")
        if len(self.canvases) + len(self.causes) + len(canvases) > MAX_CANVASES:
            raise TooMany(MAX_CANVASES, "canvases")
        name = without_credentials(url)
        for position, canvas in enumerate(canvases, 1):
            link = self._resolve(base, id_of(canvas) or f"#canvas-{position}")
            image = _image_of(canvas)
            if image and re.match(r"https?://[^/@]+/", image := self._resolve(base, image)):
                label = _plain_text(canvas.get("label"))
                self.canvases.append(
                    Canvas(image, name, position, label, without_credentials(link))
                )
            else:
                self.causes[link] = (
                    f"canvas {position} of {name} has no image at a public http or https address. "
                    "If it should have one, tell the manifest's keepers."
                )

    def _resolve(self, base: str, reference: str) -> str:
        self._characters += len(base) + len(reference)
        if self._characters > MAX_CHARACTERS:
            raise TooMany(MAX_CHARACTERS, "characters of addresses")
        return resolve(base, reference)


def _plain_text(label: Any) -> str:
    """Of several languages, the first."""
    if isinstance(label, dict) and "@value" not in label:
        label = next(filter(None, label.values()), None)
    parts = [part if isinstance(part, dict) else {"@value": part} for part in listed(label)]
    values = [p.get("@value") for p in parts if p.get("@language") == parts[0].get("@language")]
    text = "; ".join(str(v) for v in values if isinstance(v, str | int | float))
    text = text[:_LONGEST_LABEL].strip()
    # Angle brackets within a label are an editor's, as in "f. 1<r>".
    if text.startswith("<") and text.endswith(">") and "</" in text:
        text = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"<br\b|</p>", r" \g<0>", text)))
    return storable(" ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()))


def _image_of(canvas: Node) -> str:
    paintings = nodes(canvas, "images")
    paintings += [painting for page in nodes(canvas, "items") for painting in nodes(page, "items")]
    # An image on a part of the canvas is a detail or a cutting, laid over the page.
    paintings.sort(key=lambda painting: "xywh=" in text_of(painting, "on", "target"))
    bodies = [body for painting in paintings for body in nodes(painting, "resource", "body")]
    urls = (image_url(image, canvas, rotation) for image, rotation in _images(bodies))
    return next(filter(None, urls), "")


def _images(bodies: list[Node]) -> Iterator[tuple[Node, str]]:
    """In order of preference, from within choices and selections, each with its rotation."""
    pending = [(body, "0") for body in reversed(bodies)]
    while pending:
        body, rotation = pending.pop()
        if inner := nodes(body, "default", "item", "items", "full", "source"):
            asked = (str(selector.get("rotation")) for selector in nodes(body, "selector"))
            rotation = next(filter(ROTATION.fullmatch, asked), rotation)
            pending += ((part, rotation) for part in reversed(inner))
        elif kind_of(body) in ("image", "") and id_of(body) != "rdf:nil":
            yield body, rotation
