"""The time that each question about hands takes, as a command and over HTTP. It needs Linux.

    python benchmarks/hands_speed.py ARCHIVE [--no-group] [--json]

The archive needs known writers, and its first scans within reach. `search.py --keep` makes one of
any size. One page is labelled anew, and then as it was. Times are in seconds, on the clock and of
the processor.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from serving import COMMAND, served

import samehand


def command(*words):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    words = [*COMMAND, *map(str, words)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    clock, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"clock": round(clock, 2), "processor": round(used, 2)}


def commands(archive, pages, folder, scratch, group):
    a, b = pages[0], pages[1].source
    (sheet := scratch / "labels.csv").write_text(f'path,writer\n"{a.source}",timed\n', "utf-8")
    yield "label", command("label", archive, sheet)
    earlier = ["--writer", a.value("writer")] if a.value("writer") else ["--clear"]
    yield "label one page", command("label", archive, a.id, *earlier)
    yield "identify", command("identify", archive, a.source)
    yield "compare", command("compare", a.source, b, "--archive", archive)
    yield "changes", command("changes", archive, folder)
    if group:
        yield "group", command("group", archive, "--out", scratch / "groups.csv")
        yield "group, peak MB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10


def requests(archive, pages, folder):
    a, b = pages[0].id, pages[1].id
    relabel = {"writer": pages[0].value("writer") or None, "ids": [a]}
    with served(archive) as server:

        def timed(method, address, **content):
            start = time.perf_counter()
            server.client.request(method, address, **content).raise_for_status()
            return round(time.perf_counter() - start, 3)

        for address in (
            f"/identify?id={a}",
            f"/compare?a={a}&b={b}",
            f"/search?id={a}&strength=true",
            "/groups",
            "/writers",
            "/documents",
        ):
            yield address.partition("?")[0], [timed("GET", address) for _ in range(2)]
        yield "/changes", [timed("GET", "/changes", params={"document": folder}) for _ in range(2)]
        labels = relabel | {"writer": "timed"}, relabel
        yield "/labels", [timed("PUT", "/labels", json=content) for content in labels]
        yield "/groups after labelling", timed("GET", "/groups")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", metavar="ARCHIVE")
    parser.add_argument("--no-group", dest="group", action="store_false")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    pages = [page for page in samehand.open(options.archive).pages() if Path(page.source).exists()]
    folders = [str(Path(page.source).parent) for page in pages]
    folder = min(set(folders), key=lambda name: (abs(folders.count(name) - 100), name))
    with tempfile.TemporaryDirectory() as scratch:
        figures = {"pages in the document": folders.count(folder)}
        figures |= commands(options.archive, pages, folder, Path(scratch), options.group)
    figures |= requests(options.archive, pages, folder)
    lines = (f"{name}: {value}" for name, value in figures.items())
    print(json.dumps(figures, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
