"""Run before the tests, so that none of them waits for the compiler or sees its notice."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import rows
import samehand
import scans


def from_scans(folder):
    files = scans.save_hands(folder / "scans", [0, 1], 2)
    (archive := samehand.open(folder / "archive")).ingest(files)
    for metric in ("fitted", "chi2"):
        archive.search(files[0], metric=metric)
    for file in files[1:3]:
        archive.label(file, writer=file.stem)
    for method in ("nearest", "curvature-svm"):
        archive.identify(files[0], method=method)
    archive.group(workers=1)


def from_rows(folder):
    """The kernels of searching need no scan, so the other core can see to them."""
    rows.add(folder / "rows", rows.hands(np.random.default_rng(0), 100, 3))
    for metric in ("fitted", "chi2"):
        samehand.open(folder / "rows").search(ids="0-1", metric=metric)
    samehand.inspect(scans.save(folder / "page.png", 0), folder / "inspected.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as beside:
        other = beside.submit(from_rows, Path(folder))
        from_scans(Path(folder))
        other.result()
