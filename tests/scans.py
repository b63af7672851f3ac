"""Generated scans, and the command line as users run it."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
from PIL import Image

from samehand.ingest.synthetic import draw_page

COMMAND = [sys.executable, "-m", "samehand"]


@cache
def page(hand, number=0, lines=4):
    return draw_page(hand, number, lines=lines, width=1000)


def save(path, hand, number=0, lines=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(page(hand, number, lines)).save(path, compress_level=1)
    return path


def save_hands(folder, hands, pages):
    return [save(folder / f"{hand}-{n}.png", hand, n) for hand in hands for n in range(pages)]


def hand_of(hit):
    return int(Path(hit.source).name.partition("-")[0])


def run(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def hit_lists(archive, **options):
    """Every ranking in an archive, by page id."""
    return {
        hits.query[0].id: [(hit.id, hit.distance) for hit in hits]
        for hits in archive.neighbours(top=100, **options)
    }


def save_sideways(path, hand):
    """Stands for a script that is unlike the others."""
    Image.fromarray(draw_page(hand, lines=8, width=500).T).save(path, compress_level=1)
    return path


def counts(archive):
    status = archive.status()
    return status.indexed, status.skipped, status.failed


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored_ids(archive, table):
    """The ids in every Parquet file of a table, committed or not."""
    files = Path(archive.location, table).glob("**/[0-9a-f]*.parquet")
    shards = (pq.ParquetFile(file) for file in files if "_delta_log" not in file.parts)
    return [page for shard in shards for page in shard.read(["id"])["id"].to_pylist()]
