"""`samehand demo`: small made-up collections, to search and to browse."""

import csv
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .archive import Archive
from .cluster.crew import Crew
from .cluster.ingestion import Ingestion
from .index.store import Store
from .ingest.fetching import Spool
from .ingest.sources import list_scans
from .ingest.synthetic import draw_page
from .printing import hit_lines, ingested
from .progress_bar import ProgressBar

_HANDS, _NAMED_HANDS, _LETTERS = 14, 12, 3
_LEDGER = 2, 2, 2, 15, 15, 15, 5, 5, 5
_PAPERS = "#f6eedb", "#f1e6cd", "#f4f1e8", "#ece4d2", "#e9ece9"
_INKS = "#33210f", "#141c3a", "#1c1a18", "#46280e"


def search_made_up_pages() -> None:
    with _scratch() as folder:
        (scans := folder / "scans").mkdir()
        for hand, page in product(range(1, 9), range(1, _LETTERS + 1)):
            Image.fromarray(draw_page(hand, page)).save(scans / f"hand-{hand}-page-{page}.png")
        Image.fromarray(draw_page(3, 0)).save(unknown := folder / "unknown.png")
        with ProgressBar() as progress:
            ingested((archive := Archive(folder / "demo.hands")).ingest(scans, progress=progress))
        print("\nSearching with a new page in hand 3.")
        print(*hit_lines(archive.search(unknown, top=6), None, scans), sep="\n")


def serve_made_up_pages(port: int) -> None:
    from .service.server import serve

    def ready(url: str) -> None:
        print(f"To try a scan that is not in it, drop {unknown} on the page. Ctrl-C ends it.")
        sys.stdout.flush()
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with _scratch() as folder:
        archive, unknown = _make(folder)
        serve(archive.location, "127.0.0.1", port, [], refit=True, ready=ready)


@contextmanager
def _scratch() -> Iterator[Path]:
    print("Drawing and ingesting pages in synthetic hands.", file=sys.stderr)
    print("No person wrote them, so they show how samehand works, not how well.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="samehand-demo-") as scratch:
        yield Path(scratch)


def _make(folder: Path) -> tuple[Archive, Path]:
    """An archive with something for each view of the web page, and a scan that is not in it."""
    scans, rows = folder / "scans", [("path", "writer", "year")]
    for hand in range(1, _HANDS + 1):
        for letter in range(_LETTERS):
            path = Path(
                f"box-{letter + 1}", f"letter-{1 + (5 * hand + 3 * letter) % _HANDS:02}.jpg"
            )
            (scans / path.parent).mkdir(parents=True, exist_ok=True)
            _sheet(hand, letter).save(scans / path, quality=90)
            # Each known writer has a page that is still to be named.
            writer = f"Scribe {chr(64 + hand)}" if hand <= _NAMED_HANDS and letter else ""
            rows.append((str(path), writer, str(1900 + hand + 3 * letter)))
    first, *rest = (_sheet(hand, 10 + leaf) for leaf, hand in enumerate(_LEDGER))
    first.save(scans / "ledger.tif", save_all=True, append_images=rest)
    Image.new("RGB", first.size, _PAPERS[0]).save(scans / "flyleaf.jpg")
    (scans / "torn.jpg").write_bytes((scans / rows[1][0]).read_bytes()[:20_000])
    with (sheet := scans / "catalogue.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    _sheet(3, 99).save(unknown := folder / "unknown.jpg", quality=90)
    (store := Store(folder / "demo.hands")).create()
    # So few pages are read in less time than Ray takes to start.
    with closing(Crew(may_start_ray=False)) as crew:
        Ingestion(store, crew, Spool(folder)).take(list_scans([scans]).files)
    (archive := Archive(folder / "demo.hands")).ingest(metadata=sheet)
    return archive, unknown


def _sheet(hand: int, page: int) -> Image.Image:
    random = np.random.default_rng([hand, page])
    grey = Image.fromarray(draw_page(hand, page, lines=9, width=1100))
    return ImageOps.colorize(grey, random.choice(_INKS), random.choice(_PAPERS), whitepoint=245)
