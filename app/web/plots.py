"""Slant and curvature of two pages, as SVG that the style sheet colours. It has no user's text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..ingest.arrays import Floats
from ..ingest.contours import Contours
from ..ingest.texture import DIRECTIONS, ORIENTATIONS, direction, hinge, leg_directions

_STEP = 360 // DIRECTIONS
_WIDTH, _HEIGHT = 340, 190


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    svg: str


def plots_of(pages: Sequence[Contours]) -> tuple[Plot, Plot]:
    slants, bends = zip(*map(slant_and_curvature, pages), strict=True)
    runs = "How much of the strokes runs in each direction. Upright is 90°."
    turns = "How much of the outline bends by each angle. Straight is 0°."
    return Plot("Slant", runs, _rose(slants)), Plot("Curvature", turns, _bends(bends))


def slant_and_curvature(contours: Contours) -> tuple[Floats, Floats]:
    """The PDFs of direction (f1), and of how far the two legs of a hinge (f2) are from straight."""
    legs = leg_directions(contours)
    one, other = np.triu_indices(DIRECTIONS)
    bends = np.bincount(np.abs(other - one - ORIENTATIONS), hinge(legs, contours))
    return direction(legs), bends.astype(np.float32)


def _rose(pdfs: Sequence[Floats]) -> str:
    """A half rose, in which the area towards a direction is its share of the strokes."""
    x, y, radius = _WIDTH / 2, _HEIGHT - 24, 136
    degrees = np.arange(0, 181, _STEP)
    rays = np.column_stack([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])
    most = max(float(np.max(pdfs)), 1e-9)
    parts = [f'<path class="grid" d="M{x - radius},{y}a{radius},{radius} 0 0 1 {2 * radius},0"/>']
    for angle, ray in zip(degrees[::2], rays[::2], strict=True):
        parts += [_line("grid", [(x, y), (x, y) + radius * ray])]
        across, down = (radius + 16) * ray
        parts += [_text(x + across, y + down + 4, f"{angle}°")]
    for page, pdf in zip("ab", pdfs, strict=True):
        lengths = radius * np.sqrt(np.append(pdf, pdf[0])[:, None] / most)
        parts += [_line(page, (x, y) + lengths * rays)]
    return _svg("The share of the strokes in each direction, on both pages", parts)


def _bends(pdfs: Sequence[Floats]) -> str:
    left, right, top, bottom = 40, _WIDTH - 20, 14, _HEIGHT - 24
    xs, most = np.linspace(left, right, ORIENTATIONS + 1), max(np.ceil(np.max(pdfs) * 10), 1) / 10
    parts = [_text(x, bottom + 18, f"{_STEP * n}°") for n, x in enumerate(xs) if n % 3 == 0]
    for share in np.linspace(0, most, 3):
        y = bottom - (bottom - top) * share / most
        parts += [_line("grid", [(left, y), (right, y)]), _text(left - 22, y + 4, f"{share:.0%}")]
    for page, pdf in zip("ab", pdfs, strict=True):
        parts += [_line(f"{page} open", zip(xs, bottom - (bottom - top) * pdf / most, strict=True))]
    return _svg("The share of the outline that bends by each angle, on both pages", parts)


def _line(kind: str, points: Iterable[Iterable[float]]) -> str:
    listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline class="{kind}" points="{listed}"/>'


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}">{text}</text>'


def _svg(label: str, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="plot" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'role="img" aria-label="{label}">{"".join(parts)}</svg>'
    )
