"""Pages of made-up handwriting, for the demo, the tests and the shipped grapheme codebook."""

from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase

import cv2
import numpy as np
from numpy.random import Generator

from .alphabet import WORDS, Allograph, allographs
from .arrays import Floats, Grey

_MARGIN = 60
_LINE_PITCH = 90
_OVERSAMPLING = 2


@dataclass(frozen=True)
class _Habits:
    """What lasts from page to page. Lengths are in x-heights, except where they say pixels."""

    letters: dict[str, Allograph]
    joins_after: dict[str, float]
    x_height_pixels: float
    slant: float
    tension: float
    letter_gap: float
    word_gap: float
    unsteadiness: float
    pen_pixels: float
    nib_angle: float


def draw_page(hand: int, page: int = 0, *, lines: int = 8, width: int = 1400) -> Grey:
    """English words in cursive at about 300 dpi. The same arguments give the same pixels.

    `hand` chooses the writer's habits, and `page` the text, the paper and the slips of the pen.
    """
    habits = _habits(hand)
    random = np.random.default_rng([hand, page, 1])
    strokes = []
    for line in range(lines):
        baseline = _MARGIN + (line + 0.6) * _LINE_PITCH
        strokes += _write_line(habits, baseline, width, random)
    return _print(strokes, habits, (2 * _MARGIN + lines * _LINE_PITCH, width), random)


@lru_cache(maxsize=64)
def _habits(hand: int) -> _Habits:
    random = np.random.default_rng(hand)
    breadth = random.uniform(0.8, 1.35)
    ascender, descender = random.uniform(0.65, 1.25, 2)
    lift = random.uniform(-0.1, 0.2)
    joining = random.uniform(0.35, 1.2)

    def personal(form: Allograph) -> Allograph:
        # A smooth warp keeps corners, crossings and retraced strokes together.
        waves, phases = random.normal(0, 2.2, (2, 2)), random.uniform(0, 2 * np.pi, 2)

        def warp(points: Floats) -> Floats:
            x, y = (points + 0.1 * np.sin(points @ waves + phases)).T
            y = y + (ascender - 1) * np.maximum(y - 1, 0) + (descender - 1) * np.minimum(y, 0)
            return np.column_stack([x * breadth, y + lift * (x - 0.4)]).astype(np.float32)

        return Allograph(warp(form.lead_in), warp(form.body), tuple(map(warp, form.marks)))

    forms = {letter: allographs(letter) for letter in ascii_lowercase}
    return _Habits(
        letters={letter: personal(of[random.integers(len(of))]) for letter, of in forms.items()},
        joins_after={letter: joining + random.uniform(-0.3, 0.3) for letter in forms},
        x_height_pixels=random.uniform(20, 27),
        slant=random.uniform(-0.25, 0.7),
        tension=random.uniform(0.3, 0.65),
        letter_gap=random.uniform(0.12, 0.36),
        word_gap=random.uniform(0.9, 1.7),
        unsteadiness=random.uniform(0.8, 1.3),
        pen_pixels=random.uniform(2.8, 4.4),
        nib_angle=random.uniform(-1.0, 0.5),
    )


def _write_line(habits: _Habits, baseline: float, width: int, random: Generator) -> list[Floats]:
    """The strokes, in the page's pixels, of as many words as fit between the margins."""
    strokes: list[Floats] = []
    left = _MARGIN + random.uniform(0, 15)
    slope = random.normal(0, 0.004)
    # A word that is too long gives way to another, so that narrow pages get writing too.
    misfits = 0
    while misfits < (2 if strokes else 50):
        word, length = _write_word(WORDS[random.integers(len(WORDS))], habits, random)
        size = habits.x_height_pixels * random.normal(1, 0.035)
        if left + length * size > width - _MARGIN:
            misfits += 1
            continue
        slant, tilt = random.normal((habits.slant, slope), (0.04, 0.012))
        to_page = size * np.array([[1, tilt], [slant, -1]])
        origin = np.array([left, baseline + slope * (left - width / 2) + random.normal(0, 1.2)])
        strokes += [stroke @ to_page + origin for stroke in word]
        left += (length + habits.word_gap * random.uniform(0.8, 1.25)) * size
    return strokes


def _write_word(word: str, habits: _Habits, random: Generator) -> tuple[list[Floats], float]:
    """A word's strokes and its length, upright and in x-heights."""
    runs: list[list[Floats]] = []
    marks: list[Floats] = []
    slips = habits.unsteadiness * random.normal(0, (0.06, 0.06, 0.04, 0.035), (len(word), 4))
    left, joined = 0.0, False
    for letter, slip in zip(word, slips, strict=True):
        form = habits.letters[letter]
        scale, origin = 1 + slip[:2], slip[2:] + np.array([left, 0])
        body = form.body * scale + origin
        if joined:
            runs[-1] += [form.lead_in * scale + origin, body]
        else:
            runs.append([body])
        marks += [mark * scale + origin + slip[:2] for mark in form.marks]
        left = body[:, 0].max() + habits.letter_gap
        # No one joins from the foot of a descender or the top of an ascender.
        joined = -0.3 < body[-1, 1] < 1.2 and random.random() < habits.joins_after[letter]
    return [np.concatenate(run) for run in runs] + marks, left


def _curves(strokes: list[Floats], tension: float, random: Generator) -> list[Floats]:
    """Cardinal splines through the strokes' points, each point missed by a little."""
    t = np.linspace(0, 1, 4, endpoint=False)[:, None]
    leaving, arriving = tension * t * (1 - t) ** 2, tension * t**2 * (t - 1)
    reached = t**2 * (3 - 2 * t)
    weights = np.hstack([-leaving, 1 - reached - arriving, reached + leaving, arriving])
    # Repeating the ends lets one product interpolate every stroke of the page.
    padded = [np.concatenate([stroke[:1], stroke, stroke[-1:], stroke[-1:]]) for stroke in strokes]
    points = np.concatenate(padded)
    points += random.normal(0, 0.35, points.shape)
    spans = np.lib.stride_tricks.sliding_window_view(points, 4, axis=0)
    curves: Floats = (weights @ spans.transpose(0, 2, 1)).astype(np.float32)
    starts = np.cumsum([0] + [len(stroke) for stroke in padded[:-1]])
    return [
        curves[start : start + len(stroke)].reshape(-1, 2)[: 1 - len(t)]
        for start, stroke in zip(starts, strokes, strict=True)
    ]


def _print(
    strokes: list[Floats], habits: _Habits, shape: tuple[int, int], random: Generator
) -> Grey:
    """Run the pen along the strokes, and scan the sheet."""
    height, width = shape
    cover = np.zeros((height * _OVERSAMPLING, width * _OVERSAMPLING), np.uint8)
    if strokes:
        curves = _curves(strokes, habits.tension, random)
        paths = [np.rint(curve * _OVERSAMPLING).astype(np.int32) for curve in curves]
        cv2.polylines(cover, paths, False, 255)
    inked = cv2.dilate(cover, _nib(habits))
    scanned = cv2.GaussianBlur(cv2.resize(inked, (width, height)), (3, 3), 0.6)
    paper, ink = random.uniform(228, 246), random.uniform(25, 70)
    grain = random.integers(0, 6, shape, np.uint8)
    return np.asarray(cv2.addWeighted(scanned, (ink - paper) / 255, grain, 1, paper), np.uint8)


def _nib(habits: _Habits) -> Grey:
    """The pen's footprint: oval, so that a stroke's weight depends on its direction."""
    y, x = np.mgrid[-6:7, -6:7] / (habits.pen_pixels * _OVERSAMPLING / 2)
    cos, sin = np.cos(habits.nib_angle), np.sin(habits.nib_angle)
    return np.asarray(np.hypot((x * cos + y * sin) / 1.15, (y * cos - x * sin) / 0.8) < 1, np.uint8)
