"""What Matplotlib's figures share: their style, and being saved as pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .ingest.inspection import save_inspection

# Told apart by those who are colour-blind.
COLOURS = "#1f5f8b", "#c2571a", "#2b2b2b"
_RULES = "#e2dfd8"


def save_picture(figure: Figure, out: Path) -> None:
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    save_inspection(np.frombuffer(pixels, np.uint8).reshape(*size[::-1], 4)[..., :3], out)


def styled(axes: Axes, across: str, up: str) -> Axes:
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(color=_RULES)
    return axes
