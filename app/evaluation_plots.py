"""An evaluation's plots, as SVG."""

import io
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from .evaluation_tables import curve_name
from .plots import COLOURS, styled
from .query.evaluation import Curve, Retrieval, Verification

# In print, these tell the curves apart.
_MARKERS = "os^"


def roc(pairs: Verification) -> bytes:
    axes = _axes("Other writers' pairs accepted (%)", "Same-writer pairs accepted (%)")
    # A logarithmic axis has no zero, so it starts at half a pair.
    least = min(50 / pairs.other_writer_pairs, 1)
    accepts = [max(point.false_accepts, least) for point in pairs.roc]
    axes.plot(accepts, [100 - point.false_rejects for point in pairs.roc], color=COLOURS[0])
    left = max(least, 0.001)
    eer = max(pairs.eer, left), 100 - pairs.eer
    axes.plot(*eer, "o", color=COLOURS[1], clip_on=False)
    axes.annotate(
        f"EER {pairs.eer:.2f}%", eer, (6, -14), textcoords="offset points", color=COLOURS[1]
    )
    axes.set(xscale="log", xlim=(left, 100))
    _plain_ticks(axes)
    shown = (100 - p.false_rejects for p, x in zip(pairs.roc, accepts, strict=True) if x >= left)
    return _svg(axes, min(shown))


def found_within(retrieval: Retrieval, pages: int) -> bytes:
    axes = _axes("Hits looked at", "Queries with a right hit (%)")
    found = retrieval.found_within[: pages - 1]
    axes.plot(range(1, len(found) + 1), found, "o-", color=COLOURS[0], markersize=4)
    axes.set_xticks(range(1, len(found) + 1) if len(found) < 10 else [1, 5, 10, 15, 20])
    return _svg(axes, found[0])


def curves(lines: Sequence[Curve], sizes: str, logarithmic: bool) -> bytes:
    axes = _axes(sizes, "Top-1 (%)")
    for line, colour, marker in zip(lines, COLOURS, _MARKERS, strict=True):
        axes.plot(line.sizes, line.top1, color=colour, marker=marker, label=curve_name(line))
    axes.legend(frameon=False, ncols=3, loc=(-0.1, 1.02), fontsize=9, columnspacing=1)
    if logarithmic:
        axes.set_xscale("log")
    axes.set_xticks(lines[0].sizes)
    _plain_ticks(axes)
    return _svg(axes, min(min(line.top1) for line in lines))


def _axes(across: str, up: str) -> Axes:
    return styled(Figure(figsize=(5.2, 3.3), layout="constrained").subplots(), across, up)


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
