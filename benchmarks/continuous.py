"""The figures of continuous ingestion in docs/speed.md. It needs Linux.

    python benchmarks/continuous.py arrival --pages N    from a file's last byte to its first hit
    python benchmarks/continuous.py growth --pages N     N generated pages, and ten times as many
    python benchmarks/continuous.py size FOLDER          the archive's bytes for each page
    python benchmarks/continuous.py book                 one TIFF of 50 pages, and one of 500

`arrival` also times other commands. Its archive has real records for N files, but beyond the first
64 these are made up, as population.py explains.
"""

import argparse
import io
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from faults import descendants
from PIL import Image
from population import fill, population_of
from serving import COMMAND

import samehand
from samehand.index.catalogue import SCHEMA
from samehand.index.journal import Journal
from samehand.index.store import Store
from samehand.ingest.sources import local_file
from samehand.ingest.synthetic import draw_page

RANDOM = np.random.default_rng(0)


def drawn(hand):
    return Image.fromarray(draw_page(hand))


def png(picture):
    picture.save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def write_scans(folder, pages):
    """Drawing is slow, so 200 pictures recur. Bytes after their ends make each file distinct."""
    folder.mkdir()
    pictures = [png(drawn(hand)) for hand in range(min(pages, 200))]
    for n in range(pages):
        (folder / f"{n}.png").write_bytes(pictures[n % len(pictures)] + b"%d" % n)


def placeholder(scans, name):
    """If it were ever read, this file would fail."""
    (file := scans / f"{name}.png").parent.mkdir(exist_ok=True)
    file.write_text(name)
    return local_file(str(file))


def arrival(scratch, options):
    """A page is searchable from its commit, after which a search must find it."""
    scans, archive = scratch / "scans", samehand.open(scratch / "archive")
    write_scans(scans, 64)
    archive.ingest(scans)
    population = population_of(archive, {page.id: {} for page in archive.pages()})
    fill(archive, population, options.pages, partial(placeholder, scans))
    # The rows that were made up must not be fitted on.
    ingest = [*COMMAND, "ingest", archive.location, scans, "--no-refit"]
    subprocess.run(ingest, check=True, stdout=subprocess.DEVNULL)
    commands = {
        "rescan": ingest,
        "status": [*COMMAND, "status", archive.location],
        "search": [*COMMAND, "search", archive.location, scans / "0.png"],
    }
    commands = {name: measured(command) for name, command in commands.items()}
    archive.search(scans / "0.png")
    searchable, answered = [], []
    (commits := Journal(Store(archive.location).sources, SCHEMA)).news()
    with subprocess.Popen([*ingest, "--watch"], stdout=subprocess.PIPE, text=True) as watch:
        try:
            next(line for line in watch.stdout if line.startswith("Watching"))
            for n in range(options.arrivals):
                content, scan = png(drawn(1000 + n)), scans / f"new-{n}.png"
                time.sleep(RANDOM.uniform(0.2, 1))
                scan.write_bytes(content)
                written = time.monotonic()
                # Compaction commits too, but brings no news.
                while not len(commits.news()):
                    time.sleep(0.01)
                searchable.append(time.monotonic() - written)
                assert archive.search(scan)[0].is_query
                answered.append(time.monotonic() - written)
        finally:
            watch.terminate()
    return {
        "pages": archive.status().indexed,
        "commands_seconds_and_mb": commands,
        "search_in_python_s": round(float(np.median(np.subtract(answered, searchable))), 3),
        "searchable_p50_p95_s": np.percentile(searchable, [50, 95]).round(2).tolist(),
        "answered_p50_p95_s": np.percentile(answered, [50, 95]).round(2).tolist(),
    }


def growth(scratch, options):
    figures = {}
    for pages in (options.pages, 10 * options.pages):
        write_scans(scans := scratch / str(pages), pages)
        figures[pages] = measured([*COMMAND, "ingest", f"{scans}.hands", scans])
        assert samehand.open(f"{scans}.hands").status().indexed == pages
    return _compared(figures)


def book(scratch, _):
    figures, pictures = {}, [drawn(hand) for hand in range(50)]
    for pages in (50, 500):
        first, *rest = pictures * (pages // 50)
        first.save(scan := scratch / f"{pages}.tif", save_all=True, append_images=rest)
        figures[pages] = measured([*COMMAND, "ingest", f"{scan}.hands", scan])
    return _compared(figures) | {"file_mb": scan.stat().st_size // 10**6}


def size(scratch, options):
    pages = samehand.open(scratch).ingest(options.folder).indexed
    parts = {
        part.name: sum(file.stat().st_size for file in (part, *part.rglob("*"))) / pages / 1000
        for part in scratch.iterdir()
    }
    parts = {name: round(kilobytes, 1) for name, kilobytes in parts.items()}
    return {"pages": pages, "kb_per_page": round(sum(parts.values()), 1), "parts": parts}


def measured(command):
    """Seconds, and the peak in megabytes of all its processes together (proportional sets)."""
    start, peak = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(map(_kilobytes, [process.pid, *descendants(process.pid)])))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode == os.EX_OK
    return round(time.monotonic() - start, 1), peak // 1000


def _kilobytes(pid):
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 0


def _compared(figures):
    small, large = figures.values()
    time_ratio, memory_ratio = np.divide(large, small).round(2).tolist()
    return {"seconds_and_mb": figures, "time_ratio": time_ratio, "memory_ratio": memory_ratio}


def main():
    parts = {part.__name__: part for part in (arrival, growth, size, book)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--arrivals", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(parts[options.part](Path(scratch), options)))


if __name__ == "__main__":
    main()
