"""Feed the parsers mutated inputs, guided by coverage. It needs `pip install atheris`.

    python benchmarks/fuzz.py FOLDER [TARGET...] [--seconds 30] [--seed 1]

An input must give a result or a `SamehandError`, without a warning, within 20 s and 4 GB. Any other
is kept in FOLDER/TARGET/findings, and the exit code is 1. A later run goes on from the inputs in
FOLDER/TARGET/corpus. Nothing is fetched: IIIF addresses are answered from memory. Kernels are
compiled anew, with every index checked.
"""

import argparse
import io
import multiprocessing
import os
import random
import re
import resource
import struct
import sys
import traceback
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType

import atheris
import fuzz_seeds as seeds
import numpy as np
from PIL import Image

from samehand import SamehandError
from samehand.index import naming
from samehand.index.cache import Cache
from samehand.index.catalogue import record
from samehand.index.directory import Directory
from samehand.index.fitting import fit
from samehand.index.metadata import Metadata
from samehand.index.store import Store
from samehand.ingest import (
    decode,
    documents,
    finder,
    iiif,
    iiif_images,
    iiif_json,
    layout,
    markup,
    packing,
    pdf_jpegs,
    pixels,
    regions,
    sheets,
    survey,
    tiffs,
    web,
)
from samehand.ingest.contours import trace
from samehand.ingest.pages import Features, read_page
from samehand.ingest.sources import WEB
from samehand.query import boxes, filters, labels, spans, strips

SECONDS_AN_INPUT, MEGABYTES = 20, 4000
# At the product's own limit, all the time would go into blank sheets of 400 million pixels.
MAX_PIXELS = 4_000_000

_TOKEN = re.compile(rb'"[^"\n]*"|[-\w.:/]+')
_ODD = b"""0 1 -1 1e-40 1e-9 0.001 65536 999999999 4294967296 1e308 nan null true "" [] {} [[]] ..
    \0 \xff \xed\xa0\x80 "\\ud800" "http://[" "HTTP://A/b" "HTTPS://A/b"
    "//a:99999/" "//ann:hush@a/" ~ /""".split()


def scans(_):
    pixels.MAX_PIXELS = MAX_PIXELS
    pixels.WORTH_HALVING.update(dict.fromkeys(pixels.WORTH_HALVING, 100))

    def check(content):
        with decode.open_scan(io.BytesIO(with_png_checksums(content))) as scan:
            for number in range(1, min(scan.page_count, 3) + 1):
                grey = scan.page(number)
                assert grey.ndim == 2 and grey.size and grey.dtype == np.uint8
                assert scan.page(number, colour=True).shape[:2] == grey.shape
                read_page(enough := scan.halved_or_whole(number))
                assert enough.shape == grey.shape

    return check


def page(_):
    measure = measuring()

    def check(content):
        if found := read_page(seeds.picture(content)):
            measure(packing.unpack(packing.pack(found.ink.contours)))

    return check


def measuring():
    """All that kernels do with stored ink."""
    model = fit([read_page(seeds.writing()).ink.contours])

    def measure(contours):
        assert np.isfinite(Features.of(contours).pdfs).all()
        model.encode(contours)
        strips.draw_strip(contours)

    return measure


def with_png_checksums(content):
    mended, at = bytearray(content), 8
    while content.startswith(b"\x89PNG") and at + 12 <= len(content):
        end = at + 8 + int.from_bytes(content[at : at + 4])
        mended[end : end + 4] = struct.pack(">I", zlib.crc32(content[at + 4 : end]))
        at = end + 4
    return bytes(mended)


def sheet(folder):
    (folder / "Box").mkdir(exist_ok=True)
    for shade, name in enumerate(["a.png", "Box/b.png", "Box/c.png"]):
        Image.new("L", (8, 8), shade).save(folder / name)

    def check(content):
        (file := folder / "sheet.csv").write_bytes(content)
        with suppress(SamehandError):
            labels.read_labels(file, 100)
        naming.MetadataSheet(file)

    return check


def region_file(_):
    grey = np.tile(seeds.scrap(), (4, 5))[:160, :200].copy()

    def check(content):
        if found := markup.read_regions(content):
            for number in found.pages:
                assert regions.limit(grey, found, number).shape == grey.shape

    return check


def manifest(_):
    def check(content):
        def fetch(url, into, *_):
            web._checked(url)
            if "/full/" in url or len(asked) > 20:
                raise web.Refused("the server answered 404.")
            asked.append(url)
            into.write(content)
            return url

        asked, web.fetch = [], fetch
        with suppress(SamehandError):
            iiif_images.download(f"{seeds.SERVER}/i/full/max/0/default.jpg", io.BytesIO())
        canvases, causes = iiif.list_canvases(f"{seeds.SERVER}/manifest")
        for canvas in canvases:
            assert canvas.image.startswith(WEB)
            (canvas.image + canvas.manifest + canvas.label + canvas.link).encode()
        "".join([*causes, *causes.values()]).encode()

    return check


def conditions(folder):
    (store := Store(folder / "archive")).create()
    values = {"writer": "Anna", "date": "1914-09-02", "size": "1,5", "lot": "7"}
    place = {"source": "/a", "document": "/a", "position": 0, "label": "", "link": ""}
    page = {"id": "a-1", "reading": "a-1", "digest": "a", "page": 1, "pages": 1}
    record(store, [place | page | {"result": "indexed", "reason": "", "ink": 1, "passing": False}])
    Metadata(store).attach({"a-1": values})
    directory = Directory.current(store, Cache(store.folder))

    def check(content):
        parsed = map(filters.Condition.parse, os.fsdecode(content).split("\n"))
        assert filters.matching(directory, directory.live, parsed).pages.count <= 1

    return check


def box(_):
    grey = seeds.scrap()
    contours, to_scan = trace((grey < 128).astype(np.uint8)), np.eye(2, 3, dtype=np.float32)

    def check(content):
        region = boxes.Box.of(os.fsdecode(content))
        assert region.of_scan(grey).size
        assert len(region.of_ink(contours, to_scan, *grey.shape).points)

    return check


def ink(_):
    measure = measuring()

    def check(content):
        try:
            contours = packing.unpack(zlib.compress(content, 0))
        except ValueError as error:
            assert "damaged" in str(error)
            return
        # Kernels check no bounds, so whatever is accepted must be safe for them.
        if len(contours.points):
            measure(contours)

    return check


# For each: what makes its check, its seeds, and the modules whose branches guide the mutations.
TARGETS = {
    "jpeg": (scans, seeds.jpegs, [pixels, "PIL.JpegImagePlugin"]),
    "jpeg2000": (scans, seeds.jpeg2000s, [pixels, "PIL.Jpeg2KImagePlugin"]),
    "png": (scans, seeds.pngs, [pixels, "PIL.PngImagePlugin"]),
    "webp-bmp": (scans, seeds.webps_and_bmps, [pixels, "PIL.BmpImagePlugin"]),
    "tiff": (scans, seeds.tiffs, [tiffs, pixels, "PIL.TiffImagePlugin"]),
    "pdf": (scans, seeds.pdfs, [decode, documents, pdf_jpegs]),
    "csv": (sheet, seeds.sheets, [sheets, finder, labels, naming]),
    "xml": (region_file, seeds.region_files, [markup, regions]),
    "iiif": (manifest, seeds.manifests, [iiif, iiif_images, iiif_json]),
    "where": (conditions, seeds.conditions, [filters, spans]),
    "box": (box, seeds.boxes, [boxes]),
    "page": (page, seeds.recipes, [survey, layout]),
    "ink": (ink, seeds.inks, [packing]),
}


def mutate(content, longest, seed):
    """Half the time a whole word, number or string is changed, so that the syntax survives."""
    chance, tokens = random.Random(seed), list(_TOKEN.finditer(content))
    if not tokens or chance.random() < 0.5:
        return atheris.Mutate(content, longest)
    old = chance.choice(tokens)
    new = chance.choice([chance.choice(_ODD), chance.choice(tokens)[0]])
    return (content[: old.start()] + new + content[old.end() :])[:longest]


def instrument(module):
    module = sys.modules.get(module, module)
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    for owner in (module, *classes):
        for value in list(vars(owner).values()):
            function = getattr(value, "__func__", value)
            if isinstance(function, FunctionType) and function.__module__ == module.__name__:
                atheris.instrument_func(function)


def forbid_network(event, _):
    if event.startswith("socket."):
        raise RuntimeError("the fuzzer may not use the network")


def fuzz(target, folder, seconds, seed):
    """It ends the process."""
    with (folder / "log").open("w") as log:
        os.dup2(log.fileno(), 2)
    make_check, make_seeds, modules = TARGETS[target]
    check = make_check(folder)
    read_page(seeds.writing())
    for number, content in enumerate(make_seeds()):
        (folder / "corpus" / f"seed-{number}").write_bytes(content)
        # Kernels compile here, outside the time limit.
        with suppress(SamehandError):
            check(content)
    for module in modules:
        instrument(module)
    sys.addaudithook(forbid_network)
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_DATA, (2 * MEGABYTES * 10**6,) * 2)

    def try_one(content):
        try:
            with suppress(SamehandError):
                check(content)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if not (finding := folder / "findings" / name).exists():
                finding.write_bytes(content)
                traceback.print_exc()

    options = {
        "seed": seed,
        "max_total_time": seconds,
        "timeout": SECONDS_AN_INPUT,
        "rss_limit_mb": MEGABYTES,
        "artifact_prefix": f"{folder}/findings/",
        "print_final_stats": 1,
    }
    arguments = [target, str(folder / "corpus"), *(f"-{k}={v}" for k, v in options.items())]
    atheris.Setup(arguments, try_one, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument("--seed", type=int, default=1)
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    options, is_clean = parser.parse_args(), True
    for target in options.targets or TARGETS:
        folder = options.folder.absolute() / target
        for part in ("corpus", "findings"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        arguments = target, folder, options.seconds, options.seed
        (
            process := multiprocessing.get_context("spawn").Process(target=fuzz, args=arguments)
        ).start()
        process.join()
        facts = dict(re.findall(r"stat::(\w+): +(\d+)", (folder / "log").read_text("latin-1")))
        findings = sorted(file.name for file in (folder / "findings").iterdir())
        findings += [f"exit code {process.exitcode}"] if process.exitcode else []
        print(
            f"{target:9}{int(facts.get('number_of_executed_units', 0)):9,} inputs"
            f"{facts.get('peak_rss_mb', '?'):>6} MB  {', '.join(findings) or 'no findings'}",
            flush=True,
        )
        is_clean &= not findings
    sys.exit(not is_clean)


if __name__ == "__main__":
    main()
