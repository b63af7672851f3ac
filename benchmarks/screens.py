"""How soon each view of the web page has its first screen, pictures included. It needs Linux.

    python benchmarks/screens.py ARCHIVE [--scans TEXT] [--trials N]

search.py --keep makes a large ARCHIVE, whose made-up rows show stored ink. The pages with TEXT in
their names or metadata should have scans. If the archive has no document of several pages, the
first hundred of those are made one. Its pages are sorted into groups beforehand.

Each trial starts the service anew, and opens each view in a new browser profile, with other pages.
"""

import argparse
import csv
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

from faults import descendants
from serving import served

import samehand
from chromium import SETTLED, chromium

SCREEN = {"width": 1440, "height": 900}
_DOCUMENT_PAGES = 100


def pages_with(server, text):
    pages, before = [], 2**53
    while before is not None and len(pages) < _DOCUMENT_PAGES:
        found = server.ask("GET", "/view/pages", params={"contains": text, "before": before}).json()
        pages, before = pages + found["pages"], found["next"]
    return pages[:_DOCUMENT_PAGES]


def prepare(archive, text):
    with served(archive) as server, tempfile.TemporaryDirectory() as scratch:
        pages = pages_with(server, text)
        if not server.ask("GET", "/documents").json()["total"]:
            with (sheet := Path(scratch, "document.csv")).open("w", newline="") as file:
                rows = [(page["source"], "volume") for page in pages]
                csv.writer(file).writerows([("path", "document"), *rows])
            samehand.open(archive).ingest(metadata=sheet, refit=False)
            time.sleep(1)
        while not server.ask("GET", "/groups").json()["current"]:
            time.sleep(1)
        document = server.ask("GET", "/documents").json()["documents"][0]["name"]
        return pages, pages_with(server, ""), document


def views(pages, others, document, text):
    def page():
        return next(pages)["id"]

    return {
        "Search: the start": ("search", {}),
        "Search: pages found by name": ("search", {"find": text}),
        "Search: a page with a scan": ("search", {"id": page()}),
        "Search: one of the latest rows": ("search", {"id": next(others)["id"]}),
        "Search: a region, one hit a writer": (
            "search",
            {"id": page(), "region": "0,0,1500,1000", "group": "writer"},
        ),
        "Compare": ("compare", {"a": page(), "b": page()}),
        "Hands: known writers": ("hands", {}),
        "Hands: one writer": ("hands", {"writer": next(pages)["metadata"]["writer"]}),
        "Hands: proposed groups": ("hands/groups", {}),
        "Hands: documents": ("hands/changes", {}),
        "Hands: changes along a document": ("hands/changes", {"document": document}),
        "Archive": ("archive", {}),
    }


def wait_until_idle(pid):
    def ticks():
        stats = (Path(f"/proc/{each}/stat").read_text() for each in {pid, *descendants(pid)})
        return sum(int(n) for stat in stats for n in stat.rpartition(")")[2].split()[11:13])

    before = -100
    while (now := ticks()) - before > 3:
        before = now
        time.sleep(0.25)


def first_screen(browser, server, view, parameters, scan=None):
    """Milliseconds from the address being opened, or from the scan being picked."""
    with closing(browser.new_context(viewport=SCREEN)) as profile:
        tab, start = profile.new_page(), 0
        wait_until_idle(server.process.pid)
        tab.goto(f"{server.client.base_url}/#/{view}?{urlencode(parameters)}", wait_until="commit")
        if scan:
            tab.wait_for_function(SETTLED)
            wait_until_idle(server.process.pid)
            start = tab.evaluate("performance.now()")
            tab.set_input_files("[type=file]", scan)
        milliseconds = tab.wait_for_function(SETTLED).json_value() - start
        assert not tab.locator("[role=alert], .toast, .strip > .quiet").count(), view
        return milliseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--scans", default="", metavar="TEXT")
    parser.add_argument("--trials", type=int, default=5)
    options = parser.parse_args()
    pages, others, document = prepare(options.archive, options.scans)
    pages, others, times = cycle(pages[::-3]), cycle(others[::-7]), defaultdict(list)
    with chromium() as browser:
        for _ in range(options.trials):
            with served(options.archive) as server:
                for name, view in views(pages, others, document, options.scans).items():
                    times[name].append(first_screen(browser, server, *view))
                picked = first_screen(browser, server, "search", {}, next(pages)["source"])
                times["Search: a picked file"].append(picked)
            print("A trial:", *(round(some[-1]) for some in times.values()), file=sys.stderr)
    print("| View | Median, ms | Slowest |\n|---|--:|--:|")
    for name, some in times.items():
        print(f"| {name} | {statistics.median(some):,.0f} | {max(some):,.0f} |")


if __name__ == "__main__":
    main()
