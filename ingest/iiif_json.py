"""The JSON documents of IIIF.

Published ones stray from the specifications, and mix their versions. So each property is read under
any of its names, as one value or a list.
"""

import io
import json
from typing import Any

from . import web
from .errors import UnreadableScan

MAX_BYTES = 100_000_000
"""A manifest of 10,000 canvases takes about 15 million."""

MAX_LIST = 2_000_000

NOT_IIIF = (
    "it is not a IIIF manifest or collection, or is a damaged one. "
    "Use the address behind the IIIF logo on the item's web page."
)

_ACCEPT = "application/ld+json, application/json;q=0.9, */*;q=0.1"

type Node = dict[str, Any]


class TooMany(UnreadableScan):
    """Its arguments are the limit and what it counts."""

    def __str__(self) -> str:
        return "it has more than {:,} {}. Ingest its parts one by one.".format(*self.args)


def fetch_node(url: str) -> tuple[Node, str]:
    """With the URL where redirects ended."""
    content = io.BytesIO()
    url = web.fetch(url, content, MAX_BYTES, _ACCEPT)
    try:
        node = json.loads(content.getvalue(), strict=False)
    except ValueError, RecursionError:
        node = None
    if not isinstance(node, dict):
        raise UnreadableScan(NOT_IIIF)
    return node, url


def listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [] if value is None else [value]
    if len(value) > MAX_LIST:
        raise TooMany(MAX_LIST, "entries in one list")
    return value


def nodes(node: Node, *names: str) -> list[Node]:
    """A node may be given by its id alone."""
    values = (value for name in names for value in listed(node.get(name)))
    return [value if isinstance(value, dict) else {"id": value} for value in values]


def text_of(node: Node, *names: str) -> str:
    values = (value for name in names for value in listed(node.get(name)))
    return storable(next((value for value in values if isinstance(value, str)), ""))


def storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def id_of(node: Node) -> str:
    return text_of(node, "id", "@id").strip()


def kind_of(node: Node) -> str:
    return text_of(node, "type", "@type").rpartition(":")[2].lower()


def number_of(node: Node, name: str) -> int:
    """0 where none is stated."""
    try:
        return min(max(int(node.get(name, 0)), 0), 2**53)
    except TypeError, ValueError, OverflowError:
        return 0
