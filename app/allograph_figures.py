"""Why a vote went as it did, in one picture: Figures 5 to 7 of Chanda, Franke and Pal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font

from . import plots
from .index.store import Store
from .ingest.allographs import allographs
from .ingest.arrays import Mask
from .ingest.errors import SamehandError
from .query.stored import ink_of
from .query.voting import Ballot, Classifier, Poll

_SHOWN = 10
_COMPARED = 2000
_LONGEST_NAME = 12


def save_figures(poll: Poll, classifier: Classifier, store: Store, out: Path) -> None:
    """The true writer is not known, so votes for the first choice count as right."""
    if not poll.candidates:
        raise SamehandError("there are no figures to draw: the page has no whole character.")
    first = poll.candidates[0]
    ranks = {it.writer: f"choice {rank}" for rank, it in enumerate(poll.candidates, 1)}
    names = {writer: _legible(writer, rank) for writer, rank in ranks.items()}
    title = (
        f"{first.votes:,} of {poll.allographs:,} allographs vote for {names[first.writer]}"
        f"{'' if poll.writer else ', in a tie'}. The other votes count as wrong here."
    )
    right = [ballot for ballot in poll.ballots if ballot.writer == first.writer]
    wrong = [ballot for ballot in poll.ballots if ballot.writer != first.writer]
    save_votes(right, wrong, names, title, classifier, store, out)


def save_votes(
    right: Sequence[Ballot],
    wrong: Sequence[Ballot],
    names: dict[str, str],
    title: str,
    classifier: Classifier,
    store: Store,
    out: Path,
) -> None:
    def surest(ballots: Sequence[Ballot]) -> list[Ballot]:
        return sorted(ballots, key=lambda ballot: -ballot.confidence)

    def captioned(ballots: Sequence[Ballot]) -> list[tuple[Mask, str]]:
        return [(it.shape, f"{it.confidence:.2f}\n{names[it.writer]}") for it in ballots[:_SHOWN]]

    misled = surest(wrong)[:_SHOWN]
    rows = {
        "Most telling: the surest right votes": captioned(surest(right)),
        "The commonest shapes among the right votes": captioned(_commonest(right, classifier)),
        "Least telling: the least sure votes": captioned(surest([*right, *wrong])[::-1]),
        "The surest wrong votes": captioned(misled),
        "Under each, the likest allograph by the writer that it voted for": [
            (shape, "") for shape in _look_alikes(misled, classifier, store)
        ],
    }
    figure = Figure(figsize=(10, 11), dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    *strips, plot = figure.subplots(len(rows) + 1, height_ratios=[1] * len(rows) + [1.8])
    for axes, (heading, shapes) in zip(strips, rows.items(), strict=True):
        _strip(axes, heading, shapes)
    plot.set_title("How sure the votes were", loc="left", fontsize=11)
    _confidences(plot, *([it.confidence for it in votes] for votes in (wrong, right)))
    plots.save_picture(figure, out)


def _commonest(ballots: Sequence[Ballot], classifier: Classifier) -> list[Ballot]:
    """Each stands for as many others as it can that no earlier one stands for."""
    ballots, chosen = ballots[:: 1 + len(ballots) // _COMPARED], []
    points = np.reshape([it.point for it in ballots], (-1, classifier.axes.shape[1]))
    gains = classifier.machines.kernel(points, points)
    for _ in ballots[:_SHOWN]:
        chosen.append(ballots[best := int(gains.sum(1).argmax())])
        gains = (gains - gains[best]).clip(0)
    return chosen


def _look_alikes(ballots: Sequence[Ballot], classifier: Classifier, store: Store) -> list[Mask]:
    places = [classifier.likest(ballot) for ballot in ballots]
    pages = {page: allographs(ink) for page, ink in ink_of(store, {page for page, _ in places})}
    return [pages[page][number].ink for page, number in places]


def _strip(axes: Axes, heading: str, shapes: Sequence[tuple[Mask, str]]) -> None:
    axes.set_title(heading, loc="left", fontsize=11)
    for place, (shape, caption) in enumerate(shapes):
        up, across = 0.38 * np.array(shape.shape) / max(shape.shape)
        box = place + 0.5 - across, place + 0.5 + across, -up, up
        axes.imshow(shape, "gray_r", vmin=0, vmax=1, extent=box, interpolation="bilinear")
        axes.text(place + 0.5, -0.45, caption, ha="center", va="top", size=8, parse_math=False)
    if not shapes:
        axes.text(0.5, 0, "none", ha="center")
    axes.set(xlim=(0, _SHOWN), ylim=(-0.8, 0.45))
    axes.set_axis_off()


def _legible(name: str, otherwise: str) -> str:
    """The font has few scripts, and none is joined up or written from the right."""
    drawn = get_font(findfont("DejaVu Sans")).get_charmap()
    if not all(
        ord(letter) in drawn and letter.isprintable() and letter < "\u0530" for letter in name
    ):
        return otherwise
    return name if len(name) <= _LONGEST_NAME else f"{name[:5]}…{name[-6:]}"


def _confidences(axes: Axes, wrong: Sequence[float], right: Sequence[float]) -> None:
    """Figure 6 of Chanda, Franke and Pal, with the other votes beside it."""
    plots.styled(axes, "Confidence", "Share of those votes (%)")
    kinds = (wrong, "wrong", -0.04, plots.COLOURS[1]), (right, "right", 0, plots.COLOURS[0])
    for votes, kind, shift, colour in kinds:
        counts, edges = np.histogram(votes, 10, (0, 1))
        shares, label = 100 * counts / max(len(votes), 1), f"{len(votes):,} {kind}"
        axes.bar(edges[:-1] + 0.05 + shift, shares, 0.04, align="edge", color=colour, label=label)
    axes.set(xlim=(0, 1), xticks=edges)
    axes.legend(frameon=False)
