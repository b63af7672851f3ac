"""Lines of text, parted by piece-wise separating lines, and the words in them.

Chanda, Franke and Pal take both from Tripathy and Pal (2004). A vertical stripe is too narrow for
a line to wander in it, so level pieces part the lines there, and are joined from stripe to stripe.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .arrays import Flags, Floats, Integers, Mask

# In heights of the text.
_STRIPE = 5
_BLUR = 0.3
_NEAREST_LINES = 0.9, 2.0
_FAINTEST_LINE = 0.03
_WORD_GAPS = 0.25, 1.5


@dataclass(frozen=True)
class Lines:
    stripe: int
    """The width of a stripe."""
    of_rows: Integers
    """For each row of each stripe, its line. They are numbered from the top."""
    middles: Floats
    """For each line, its row in each stripe."""

    def at(self, rows: Integers, columns: Integers) -> Integers:
        return self.of_rows[rows, columns // self.stripe]


def find_lines(mask: Mask, height: float) -> Lines:
    """`height` is that of the text."""
    stripe = round(_STRIPE * height)
    edges = np.arange(0, mask.shape[1], stripe)
    profiles = np.stack([mask[:, at : at + stripe].sum(1, np.float32) for at in edges], axis=1)
    smooth = gaussian_filter1d(profiles, _BLUR * height, axis=0, mode="constant")
    crests = _crests(smooth, round(_NEAREST_LINES[0] * height), _FAINTEST_LINE * stripe)
    # Dots and ascenders make crests of their own, which the usual pitch of the lines rules out.
    pitches = np.concatenate([np.diff(rows) for rows in crests])
    pitch = np.median(pitches) if len(pitches) else 0
    reach = round(np.clip(0.55 * pitch, *np.multiply(_NEAREST_LINES, height)))
    middles, seen = _joined(_crests(smooth, reach, _FAINTEST_LINE * stripe), reach)
    of_rows = np.empty(profiles.shape, np.int32)
    for at in range(len(edges)):
        lines = _crossing(middles[:, at], seen[:, at], reach)
        cost = profiles[:, at] + smooth[:, at]
        rows = middles[lines, at].clip(0, len(mask) - 1).astype(int)
        pieces = [upper + _clearest(cost[upper : lower + 1]) for upper, lower in pairwise(rows)]
        of_rows[:, at] = np.repeat(lines, np.diff([0, *pieces, len(mask)]))
    return Lines(stripe, of_rows, middles)


def _clearest(cost: Floats) -> int:
    """Of the rows with least ink on and near them, the middle one."""
    rows = np.flatnonzero(cost == cost.min())
    return int(rows[len(rows) // 2])


def _crests(profiles: Floats, reach: int, faintest: float) -> list[Integers]:
    """For each stripe, the rows with more ink than any within reach. There is at least one."""
    crests = profiles == maximum_filter1d(profiles, 2 * reach + 1, axis=0)
    crests &= (profiles > np.roll(profiles, 1, axis=0)) & (profiles >= faintest)
    crests.flat[profiles.argmax()] = True
    return [np.flatnonzero(stripe) for stripe in crests.T]


def _joined(crests: list[Integers], reach: int) -> tuple[Floats, Flags]:
    """Each line's row in each stripe, and where it was seen. Elsewhere it follows the others."""
    lines: list[dict[int, float]] = []
    stripes, drift = np.arange(len(crests)), np.zeros(len(crests))
    for stripe, rows in enumerate(crests):
        gaps = rows[:, None] - drift[stripe] - np.array([line[max(line)] for line in lines])
        nearest = np.abs(gaps).argmin(1) if gaps.size else np.empty(0, int)
        joined = {
            crest: line
            for crest, line in enumerate(nearest.tolist())
            if abs(gaps[crest, line]) <= reach and np.abs(gaps[:, line]).argmin() == crest
        }
        drift[stripe:] += np.median([gaps[pair] for pair in joined.items()] or [0])
        for crest, row in enumerate(rows - drift[stripe]):
            if crest in joined:
                lines[joined[crest]][stripe] = row
            else:
                lines.append({stripe: row})
    middles = drift + [np.interp(stripes, list(line), list(line.values())) for line in lines]
    seen = np.array([np.isin(stripes, list(line)) for line in lines])
    # A line that runs beside a longer one is a stray piece of it.
    kept: list[int] = []
    for line in np.argsort(-seen.sum(1), kind="stable"):
        apart = np.abs(middles[kept] - middles[line])[:, seen[line]].mean(1)
        if apart.min(initial=np.inf) > reach:
            kept.append(int(line))
    kept.sort(key=lambda line: middles[line].mean())
    return middles[kept].astype(np.float32), seen[kept]


def _crossing(middles: Floats, seen: Flags, reach: int) -> Integers:
    """The lines in a stripe, from the top: those seen there, and others where there is room."""
    lines = list(np.flatnonzero(seen))
    for line in np.flatnonzero(~seen):
        if np.abs(middles[lines] - middles[line]).min(initial=np.inf) > reach:
            lines.append(line)
    return np.array(lines)[np.argsort(middles[lines])]


def find_words(lines: Integers, lefts: Integers, rights: Integers, height: float) -> Integers:
    """The word of each mark, given its line and its columns. They are numbered line by line.

    The empty stretches of a line's vertical histogram are gaps between characters or between
    words. Otsu's rule finds the width that best parts the two kinds on this page.
    """
    order = np.lexsort((lefts, lines))
    widest = round(_WORD_GAPS[1] * height)
    shift = lines[order].astype(np.int64) * (int(rights.max()) + widest + 1)
    gaps = (lefts[order] + shift)[1:] - np.maximum.accumulate(rights[order] + shift)[:-1]
    within = gaps[(gaps > 0) & (np.diff(lines[order]) == 0)].clip(max=widest)
    least = max(_otsu(within), _WORD_GAPS[0] * height)
    words = np.empty(len(order), np.int32)
    words[order] = np.append(0, np.cumsum(gaps > least))
    return words


def _otsu(widths: Integers) -> float:
    """The middle of the interval that parts them. 0 if they are all alike."""
    values, counts = np.unique(widths, return_counts=True)
    if len(values) < 2:
        return 0
    below, sums = counts.cumsum()[:-1], (counts * (values - widths.mean())).cumsum()[:-1]
    best = np.argmax(sums**2 / (below * (len(widths) - below)))
    return float(values[best : best + 2].mean())
