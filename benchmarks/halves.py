"""Cut each page of a set in two, for sets that have only one page by each writer."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter1d

from samehand.ingest.ink import find_ink


def labels_of(folder):
    with (folder / "labels.csv").open(encoding="utf-8") as labels:
        return {folder / row["path"]: row["writer"] for row in csv.DictReader(labels)}


def middle_gap(grey):
    """The emptiest row among those with 40% to 60% of the writing above them."""
    ink = find_ink(grey)
    rows = (ink.contours.points @ ink.to_scan[1, :2] + ink.to_scan[1, 2]).clip(0).astype(int)
    first, last = np.quantile(rows, [0.4, 0.6]).astype(int)
    return first + uniform_filter1d(np.bincount(rows).astype(float), 5)[first : last + 1].argmin()


def halves_of(page):
    grey = np.asarray(Image.open(page).convert("L"))
    return map(Image.fromarray, np.split(grey, [middle_gap(grey)]))


def cut_set(folder, out):
    """The writer of each "top" and "bottom" half. They are written under names that say nothing."""
    pages, out = labels_of(Path(folder)), Path(out)
    out.mkdir(parents=True, exist_ok=True)
    names = iter(np.random.default_rng(0).permutation(2 * len(pages)))
    halves = {"top": {}, "bottom": {}}
    for page, writer in pages.items():
        for writers, half in zip(halves.values(), halves_of(page), strict=True):
            file = out / f"{next(names):05}.png"
            half.save(file, compress_level=1)
            writers[file] = writer
    return halves
