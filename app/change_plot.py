"""A picture of where the hand changes along a document."""

from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .plots import save_picture
from .printing import count
from .query.verdicts import Changes

_SAME, _CHANGE = "#1f5f8b", "#c2571a"
_MOST_NUMBERED = 40


def save_plot(found: Changes, out: Path) -> None:
    figure = Figure(figsize=(10, 3.8), dpi=130, layout="constrained")
    axes, strip = figure.subplots(2, sharex=True, height_ratios=[6, 1])
    judged = [(at, it) for at, it in enumerate(found.pages, 1) if it.likeness is not None]
    gaps, heights = [at - 0.5 for at, _ in judged], [it.likeness or 0 for _, it in judged]
    colours = [_CHANGE if it.change else _SAME for _, it in judged]
    axes.vlines(gaps, found.threshold, heights, colours, linewidth=1)
    axes.scatter(gaps, heights, 18, colours, zorder=3)
    axes.axhline(found.threshold, color="#555", linewidth=0.8, linestyle="--")
    totals = f"{count(len(found.changes), 'change')} of hand in {count(len(found.pages), 'page')}"
    axes.set_title(f"{totals}. The hand changes where a dot is below the line.", loc="left")
    axes.set_ylabel("Likeness across the gap")
    shades, begun = (
        colormaps["Set3"],
        {next((at for at, it in enumerate(found.pages, 1) if it.hand), 0)},
    )
    for at, it in enumerate(found.pages, 1):
        if it.hand:
            strip.axvspan(at - 0.5, at + 0.5, color=shades((it.hand - 1) % shades.N), linewidth=0)
            if (it.change or at in begun) and len(found.changes) < _MOST_NUMBERED:
                strip.text(at, 0.5, str(it.hand), ha="center", va="center", fontsize=9)
    strip.set(xlim=(0.5, len(found.pages) + 0.5), xlabel="Page", ylabel="Hand", yticks=[])
    strip.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for part in (axes, strip):
        part.spines[:].set_visible(False)
        part.tick_params(length=0)
    save_picture(figure, out)
