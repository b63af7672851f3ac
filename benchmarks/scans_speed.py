"""Searching with, and ingesting, one scan of each unusual kind. The scans are generated.

python benchmarks/scans_speed.py [--only NAME ...] [--json]
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from serving import COMMAND, served, timed

import samehand
from samehand.ingest.synthetic import draw_page

RANDOM = np.random.default_rng(0)


def sheet(zoom=1.3):
    """About A4 at 300 dpi."""
    page = draw_page(3, lines=26, width=1900)
    return cv2.resize(page, None, fx=zoom, fy=zoom)


def microfilm():
    negative = cv2.add(~sheet(), RANDOM.normal(0, 12, sheet().shape), dtype=cv2.CV_8U)
    negative[RANDOM.random(negative.shape) < 0.02] = 255
    return negative


def halftone():
    """The lower two thirds are a screened picture."""
    page = sheet()
    y, x = np.mgrid[len(page) // 3 : len(page), : page.shape[1]]
    tone = cv2.resize(RANDOM.uniform(-0.9, 0.9, (30, 30)), x.shape[::-1])
    page[len(page) // 3 :] = np.where(np.sin(x * 0.55) * np.sin(y * 0.55) > tone, 30, 230)
    return page


SCANS = {
    "one line.png": lambda: draw_page(3, lines=1),
    "page.jpg": sheet,
    "page.pdf": sheet,
    "page.jp2": sheet,
    "600 dpi.jpg": lambda: sheet(2.6),
    "600 dpi.jp2": lambda: sheet(2.6),
    "100 megapixels of writing.jpg": lambda: np.tile(sheet(), (4, 4))[:10_000, :10_000],
    "microfilm.jpg": microfilm,
    "halftone.png": halftone,
}


def least(call, rounds=3):
    return round(min(timed(call)[0] for _ in range(rounds)))


def measure(file, archive, server):
    def command(*words):
        subprocess.run([*COMMAND, *words, file], check=True, capture_output=True)

    def ingest():
        with tempfile.TemporaryDirectory() as folder:
            command("ingest", folder)

    figures = {"python_ms": least(lambda: archive.search(file))}
    image = {"image": file.read_bytes()}
    figures["http_ms"] = least(lambda: server.ask("POST", "/search", files=image))
    figures["command_ms"] = least(lambda: command("search", archive.location), 2)
    figures["ingest_command_ms"] = least(ingest, 1)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCANS, default=SCANS)
    parser.add_argument("--json", action="store_true")
    options, figures = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        known = [Path(scratch, f"{hand}.png") for hand in range(12)]
        for hand, file in enumerate(known):
            Image.fromarray(draw_page(hand, 1)).save(file)
        (archive := samehand.open(Path(scratch, "archive"))).ingest(known)
        with served(archive.location) as server:
            for name in options.only:
                picture = Image.fromarray(SCANS[name]())
                picture.save(file := Path(scratch, name), quality_layers=[10], resolution=300)
                figures[name] = {
                    "megapixels": round(picture.width * picture.height / 1e6, 1),
                    "right_hand": archive.search(file)[0].source == str(known[3]),
                } | measure(file, archive, server)
                if not options.json:
                    print(f"{name}: {figures[name]}")
    if options.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
