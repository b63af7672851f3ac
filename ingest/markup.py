"""What a PAGE XML or ALTO file marks as writing, and as something else.

Elements are known by their local names, which have stayed while the namespaces changed.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arrays import Floats
from .errors import UnreadableScan

MAX_BYTES = 100_000_000
"""A page with every glyph outlined takes about 3 million. One byte more is enough to be refused."""

MAX_POINTS = 1_000_000
"""In the outlines of one page."""

MAX_OUTLINES = 20_000
"""On one page."""

_HEAD = 2**16
_SAFELY = {"resolve_entities": False, "load_dtd": False, "no_network": True}

# Names that PAGE, Transkribus and SegmOnto give to what no pen wrote.
_NOT_WRITING = re.compile(
    r"(?i)(stamp|seal|print|printed|typewritten|typescript|graphic|illustration|decoration|image"
    r"|logo|barcode|digiti[sz]ationartefact)(zone|line|[-_ ]?(text|region))?([:#].*)?"
)
_PICTURES = frozenset(
    {"GraphicRegion", "ImageRegion", "LineDrawingRegion", "ChartRegion", "MapRegion"}
    | {"Illustration", "GraphicalElement"}
)
_TEXTS = frozenset({"TextRegion", "TableCell", "TextBlock"})
_HANDWRITTEN = ("handwrit", "signature", "manuscript")

type _Element = Any


@dataclass
class MarkedPage:
    size: tuple[float, float] | None
    """Width and height in the outlines' unit. Without them, the unit is the scan's pixel."""
    blocks: list[Floats] = field(default_factory=list)
    lines: list[Floats] = field(default_factory=list)
    """A line that has only a baseline is an outline with no area."""
    excluded: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Regions:
    pages: dict[int, MarkedPage]
    """By number from 1, those on which text is marked."""
    digest: str
    """Of the geometry alone, so that correcting a transcription leaves it as it was."""


def read_regions(content: bytes) -> Regions | None:
    """None for anything but PAGE or ALTO, and for a file that marks no text."""
    from lxml import etree

    content = content.lstrip()
    try:
        root = etree.fromstring(content[:_HEAD], etree.XMLParser(recover=True, **_SAFELY))
    except etree.XMLSyntaxError:
        return None
    if root is None or _name(root).lower() not in ("pcgts", "alto"):
        return None
    if len(content) > MAX_BYTES:
        raise _damaged(f"it is larger than {MAX_BYTES // 10**6} MB")
    if (doctype := root.getroottree().docinfo.internalDTD) and doctype.entities():
        raise _damaged("it declares XML entities, which are not read")
    try:
        wanted = "{*}Page", "{*}Tags", "{*}MeasurementUnit"
        pages = _pages(etree.iterparse(io.BytesIO(content), tag=wanted, **_SAFELY))
    except etree.XMLSyntaxError as error:
        raise _damaged(f"its XML is damaged or cut short ({error.msg})") from None
    return Regions(pages, _digest(pages)) if pages else None


def _damaged(cause: str) -> UnreadableScan:
    return UnreadableScan(
        f"the region file cannot be used: {cause}. Export it again, or remove it."
    )


def _pages(elements: Iterator[tuple[str, _Element]]) -> dict[int, MarkedPage]:
    unit, tags, pages, numbers = "pixel", {}, [], []
    for _, element in elements:
        if _name(element) == "MeasurementUnit":
            unit = (element.text or unit).strip().lower()
        elif _name(element) == "Tags":
            tags = {
                tag.get("ID"): _marks_writing(tag.get("LABEL", ""))
                for tag in element.iterchildren("{*}*")
            }
        else:
            pages.append(_PageReader(tags).read(element, unit))
            numbers.append(element.get("PHYSICAL_IMG_NR", ""))
            element.clear()
    return {number: page for number, page in zip(_places(numbers), pages, strict=True) if page}


def _places(numbers: list[str]) -> list[int]:
    """A lone page bears its number in the book. Several may skip blanks, or count from 0."""
    places = [int(number) for number in numbers if re.fullmatch(r"[0-9]{1,9}", number)]
    if len(numbers) < 2 or len(set(places)) < len(numbers):
        return list(range(1, len(numbers) + 1))
    first = min(*places, 1)
    return [place - first + 1 for place in places]


class _PageReader:
    def __init__(self, tags: dict[str, bool | None]) -> None:
        self._tags = tags
        self._page = MarkedPage(None)
        self._has_text = False
        self._outlines = self._points = 0

    def read(self, element: _Element, unit: str) -> MarkedPage | None:
        page = self._page
        self._walk(element, self._is_writing(element, True))
        if not self._has_text:
            return None
        for names in ("imageWidth", "imageHeight"), ("WIDTH", "HEIGHT"):
            size = _numbers(element, " ".join(element.get(name, "") for name in names))
            if len(size) == 2 and size.min() > 0:
                page.size = float(size[0]), float(size[1])
        if page.size is None and unit != "pixel":
            raise _damaged("its unit is not the pixel, and it does not give the page's size")
        # A picture that holds a whole block of writing is its frame, or the paper itself.
        blocks = np.array([_bounds(block) for block in page.blocks]).reshape(-1, 4).T.copy()
        page.excluded = [
            o for o in page.excluded if not (blocks >= _bounds(o)[:, None]).all(0).any()
        ]
        if not page.blocks + page.lines + page.excluded:
            return None
        return page

    def _walk(self, parent: _Element, inherited: bool) -> set[bool]:
        """Collects the outlines below an element, and tells of its text whether it is writing."""
        kinds: set[bool] = set()
        for element in parent.iterchildren("{*}*"):
            name = _name(element)
            is_writing = self._is_writing(element, inherited and name not in _PICTURES)
            within = set() if name == "TextLine" else self._walk(element, is_writing)
            kinds |= within
            is_text = name == "TextLine" or name in _TEXTS or (is_writing and name in _PICTURES)
            if not (is_text or name in _PICTURES or (name == "ComposedBlock" and not is_writing)):
                continue
            outline = self._outline(element)
            if outline is None:
                continue
            if is_text:
                self._has_text = True
                kinds.add(is_writing)
            # Where print and writing share a block, as on a form, its lines alone count.
            if (not is_writing) in within:
                continue
            if not is_writing:
                self._page.excluded.append(outline)
            else:
                (self._page.lines if name == "TextLine" else self._page.blocks).append(outline)
        return kinds

    def _is_writing(self, element: _Element, inherited: bool) -> bool:
        names = [element.get(name, "") for name in ("production", "type", "TYPE")]
        names += re.findall(r"structure\s*\{\s*type:([^;}]*)", element.get("custom", ""))
        signs = [
            *map(_marks_writing, names),
            *map(self._tags.get, element.get("TAGREFS", "").split()),
        ]
        return next((sign for sign in signs if sign is not None), inherited)

    def _outline(self, element: _Element) -> Floats | None:
        outline = _outline(element)
        if outline is not None:
            self._outlines += 1
            self._points += len(outline)
        if self._outlines > MAX_OUTLINES or self._points > MAX_POINTS:
            raise _damaged(
                f"a page has more than {MAX_OUTLINES:,} outlines or {MAX_POINTS:,} points"
            )
        return outline


def _marks_writing(name: str) -> bool | None:
    """None if a type or tag of this name tells nothing."""
    if name.lower().startswith(_HANDWRITTEN):
        return True
    return False if _NOT_WRITING.fullmatch(name.strip()) else None


def _outline(element: _Element) -> Floats | None:
    """Its polygon, or else its box, or else its baseline there and back."""
    polygon = _points(element.find("{*}Coords"), "points")
    if not len(polygon):
        polygon = _points(element.find("{*}Shape/{*}Polygon"), "POINTS")
    if len(polygon) == 2:
        polygon = _box(*polygon.ravel())
    if len(polygon) and np.ptp(polygon, axis=0).all():
        return polygon
    box = [element.get(name, "") for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
    if all(box):
        numbers = _numbers(element, " ".join(box))
        if len(numbers) == 4 and numbers[2:].all():
            return _box(*numbers[:2], *numbers[:2] + numbers[2:])
    baseline = _points(element.find("{*}Baseline"), "points")
    # Before ALTO 4.2 a baseline was one number, its height.
    if len(element.get("BASELINE", "").split()) > 1:
        baseline = _points(element, "BASELINE")
    return np.vstack([baseline, baseline[::-1]]) if len(baseline) > 1 else None


def _bounds(outline: Floats) -> Floats:
    """Signed so that all four are greater for an outline that lies within another's box."""
    return np.concatenate([outline.min(0), -outline.max(0)])


def _box(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)


def _points(element: _Element, attribute: str) -> Floats:
    if element is None:
        return np.empty((0, 2), np.float32)
    text = element.get(attribute) or " ".join(
        f"{point.get('x')} {point.get('y')}" for point in element.iterchildren("{*}Point")
    )
    numbers = _numbers(element, re.sub(r"[,;()]", " ", text))
    if len(numbers) % 2:
        raise _damaged(f"a point on line {element.sourceline} lacks a coordinate")
    return numbers.reshape(-1, 2)


def _numbers(element: _Element, text: str) -> Floats:
    try:
        numbers = np.array(text.replace(",", ".").split(), np.float64)
    except ValueError:
        numbers = np.array([np.nan])
    if not (np.abs(numbers) < 1e9).all():
        raise _damaged(f"a coordinate on line {element.sourceline} is not a usable number")
    return numbers.astype(np.float32)


def _name(element: _Element) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _digest(pages: dict[int, MarkedPage]) -> str:
    """Sorted, since the reading order changes nothing either."""
    digest = hashlib.sha256()
    for number, page in sorted(pages.items()):
        for outlines in page.blocks, page.lines, page.excluded:
            parts = sorted(outline.astype("<f4").tobytes() for outline in outlines)
            digest.update(repr((number, page.size, [len(part) for part in parts])).encode())
            digest.update(b"".join(parts))
    return digest.hexdigest()
