"""The largest image that a IIIF image service gives (Image API 1 to 3)."""

import math
import re
from contextlib import suppress
from typing import BinaryIO

from . import web
from .errors import UnreadableScan
from .iiif_json import Node, fetch_node, id_of, nodes, number_of, text_of

MAX_BYTES = 1_000_000_000

ROTATION = re.compile("!?(?:0|90|180|270)")
"""Those that set a sideways or mirrored scan right. Few servers turn by other angles."""

_IMAGE_REQUEST = re.compile(r"(.+)/full/(?:full|max|\d+,\d*)/(!?\d+)/(?:default|native)\.\w+")


def download(url: str, into: BinaryIO) -> None:
    """Replace the file's content with the image, and rewind it.

    Raises `OSError` for a cause that may pass and `UnreadableScan` for one that will not.
    """
    try:
        web.fetch(url, into, MAX_BYTES)
    except web.Refused:
        # Most manifests leave a service's limits to its info.json.
        for smaller in _other_sizes(url):
            with suppress(web.Refused):
                web.fetch(smaller, into, MAX_BYTES)
                return
        raise


def image_url(image: Node, canvas: Node, rotation: str) -> str:
    """From its image service, or else as it stands. Empty if it has neither."""
    for service in nodes(image, "service"):
        if id_of(service) and _api_version(service):
            # A canvas has the size of the image after it is turned.
            size = (_size_of(canvas) if rotation == "0" else {}) | _size_of(image)
            return _largest(id_of(service), size | service, rotation)[0]
    return id_of(image)


def _size_of(node: Node) -> Node:
    return {name: node[name] for name in ("width", "height") if number_of(node, name)}


def _api_version(service: Node) -> int:
    """0 for a service of another kind, such as a login."""
    signs = " ".join(text_of(service, name) for name in ("type", "@type", "@context", "profile"))
    if found := re.search(r"(?:ImageService|iiif.io/api/image/)([123])", signs):
        return int(found[1])
    return 1 if "iiif/image-api" in signs else 3 if re.search(r"\blevel[012]$", signs) else 0


def _largest(address: str, service: Node, rotation: str) -> list[str]:
    """The requests that may give the largest image allowed, the likeliest first."""
    version = _api_version(service) or 2
    facts = {name: v for part in [*nodes(service, "profile"), service] for name, v in part.items()}
    width, height = number_of(facts, "width"), number_of(facts, "height")
    widest = number_of(facts, "maxWidth") or math.inf
    highest = number_of(facts, "maxHeight") or widest
    area = number_of(facts, "maxArea") or math.inf

    def allowed(across: int, down: int) -> bool:
        return 0 < across <= widest and 0 < down <= highest and across * down <= area

    offered = [
        (number_of(size, "width"), number_of(size, "height")) for size in nodes(facts, "sizes")
    ]
    sizes = sorted((size for size in offered if allowed(*size)), reverse=True)[:1]
    is_limited = not allowed(width, height) and min(widest, highest, area) < math.inf
    scales_freely = "level0" not in text_of(service, "profile")
    if is_limited and scales_freely and width and height:
        tallest = min(highest, math.sqrt(area * height / width))
        # Servers round the height either way.
        across = int(min(widest, int(min(tallest, height)) * width // height))
        sizes.insert(0, (across, round(across * height / width)))
    names = [f"{across},{down if version == 3 else ''}" for across, down in sizes]
    # Only version 3 must know "max", and files on a plain web server may lack it even so.
    if version == 3:
        names = ["max", *names]
    else:
        names = [*names, "max"] if is_limited else ["full", *names, "max"]
    address = address.removesuffix("/info.json").rstrip("/")
    quality = "native" if version == 1 else "default"
    return [f"{address}/full/{name}/{rotation}/{quality}.jpg" for name in dict.fromkeys(names)]


def _other_sizes(url: str) -> list[str]:
    if request := _IMAGE_REQUEST.fullmatch(url):
        with suppress(UnreadableScan):
            service, _ = fetch_node(f"{request[1]}/info.json")
            return [other for other in _largest(request[1], service, request[2]) if other != url]
    return []
