"""An evaluation's plots, as SVG, the plot of wrong votes, and saving any figure as a picture."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from .evaluation_tables import curve_name
from .ingest.inspection import save_inspection
from .query.evaluation import Curve, Retrieval, Verification

# Told apart by those who are colour-blind, and by their markers in print.
_COLOURS = "#1f5f8b", "#c2571a", "#2b2b2b"
_MARKERS = "os^"
_RULES = "#e2dfd8"


def roc(pairs: Verification) -> bytes:
    axes = _axes("Other writers' pairs accepted (%)", "Same-writer pairs accepted (%)")
    # A logarithmic axis has no zero, so it starts at half a pair.
    least = min(50 / pairs.other_writer_pairs, 1)
    accepts = [max(point.false_accepts, least) for point in pairs.roc]
    axes.plot(accepts, [100 - point.false_rejects for point in pairs.roc], color=_COLOURS[0])
    left = max(least, 0.001)
    eer = max(pairs.eer, left), 100 - pairs.eer
    axes.plot(*eer, "o", color=_COLOURS[1], clip_on=False)
    axes.annotate(
        f"EER {pairs.eer:.2f}%", eer, (6, -14), textcoords="offset points", color=_COLOURS[1]
    )
    axes.set(xscale="log", xlim=(left, 100))
    _plain_ticks(axes)
    shown = (100 - p.false_rejects for p, x in zip(pairs.roc, accepts, strict=True) if x >= left)
    return _svg(axes, min(shown))


def found_within(retrieval: Retrieval, pages: int) -> bytes:
    axes = _axes("Hits looked at", "Queries with a right hit (%)")
    found = retrieval.found_within[: pages - 1]
    axes.plot(range(1, len(found) + 1), found, "o-", color=_COLOURS[0], markersize=4)
    axes.set_xticks(range(1, len(found) + 1) if len(found) < 10 else [1, 5, 10, 15, 20])
    return _svg(axes, found[0])


def curves(lines: Sequence[Curve], sizes: str, logarithmic: bool) -> bytes:
    axes = _axes(sizes, "Top-1 (%)")
    for line, colour, marker in zip(lines, _COLOURS, _MARKERS, strict=True):
        axes.plot(line.sizes, line.top1, color=colour, marker=marker, label=curve_name(line))
    axes.legend(frameon=False, ncols=3, loc=(-0.1, 1.02), fontsize=9, columnspacing=1)
    if logarithmic:
        axes.set_xscale("log")
    axes.set_xticks(lines[0].sizes)
    _plain_ticks(axes)
    return _svg(axes, min(min(line.top1) for line in lines))


def confidences(axes: Axes, wrong: Sequence[float], right: Sequence[float]) -> None:
    """Figure 6 of Chanda, Franke and Pal, with the other votes beside it."""
    _styled(axes, "Confidence", "Share of those votes (%)")
    kinds = (wrong, "wrong", -0.04, _COLOURS[1]), (right, "right", 0, _COLOURS[0])
    for votes, kind, shift, colour in kinds:
        counts, edges = np.histogram(votes, 10, (0, 1))
        shares, label = 100 * counts / max(len(votes), 1), f"{len(votes):,} {kind}"
        axes.bar(edges[:-1] + 0.05 + shift, shares, 0.04, align="edge", color=colour, label=label)
    axes.set(xlim=(0, 1), xticks=edges)
    axes.legend(frameon=False)


def save_picture(figure: Figure, out: Path) -> None:
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    save_inspection(np.frombuffer(pixels, np.uint8).reshape(*size[::-1], 4)[..., :3], out)


def _axes(across: str, up: str) -> Axes:
    return _styled(Figure(figsize=(5.2, 3.3), layout="constrained").subplots(), across, up)


def _styled(axes: Axes, across: str, up: str) -> Axes:
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(color=_RULES)
    return axes


def _plain_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _svg(axes: Axes, lowest: float) -> bytes:
    # A narrower range would make a cliff of one query.
    span = max(100 - lowest, 5)
    axes.set_ylim(max(100 - 1.1 * span, -3), 100 + 0.04 * span)
    axes.yaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    picture = io.BytesIO()
    # With no date and no random names in it, the same scores give the same file.
    with rc_context({"svg.hashsalt": "samehand"}):
        figure = axes.get_figure(root=True)
        assert figure
        figure.savefig(picture, format="svg", metadata={"Date": None}, transparent=True)
    return picture.getvalue()
