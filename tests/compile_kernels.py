"""Run before the tests, so that none of them waits for the compiler or sees its notice."""

import tempfile
from pathlib import Path

import samehand
import scans

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        files = scans.save_hands(Path(folder, "scans"), [0], 2)
        (archive := samehand.open(Path(folder, "archive"))).ingest(files)
        for metric in ("fitted", "chi2"):
            archive.search(files[0], metric=metric)
