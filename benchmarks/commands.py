"""Time and peak memory of the everyday commands: as commands, in Python and over HTTP.

    python benchmarks/commands.py FOLDER [--only NAME ...] [--through WAY ...] [--json]

FOLDER is one that `search.py --keep` made. Its last five pages are removed, and `refit` works on a
copy. Quick commands are timed twice where the process lives on. Slow ones get one worker. Memory is
one process's, with the files that it has mapped. It needs Linux.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from faults import descendants
from serving import COMMAND, megabytes, report, served

import samehand
from samehand.index.lookups import current_directory
from samehand.index.store import Store

QUICK = ["status", "label", "identify", "remove"]
SLOW = ["group", "check", "refit"]
NEW_NAMES = (f"timed {number}" for number in itertools.count())


def clocks_of(pids):
    for pid in pids:
        with suppress(OSError):
            # This is the number of the clock that clock_getcpuclockid(3) gives.
            yield pid, time.clock_gettime(~pid << 3 | 2)


def measured(pid, call):
    """With all that the process starts. Nobody waits for Ray's workers, so they are sampled."""
    clocks, done = {}, threading.Event()

    def sample():
        clocks.update(clocks_of([pid, *descendants(pid)]))

    def keep_sampling():
        while not done.wait(0.25):
            sample()

    Path(f"/proc/{pid}/clear_refs").write_text("5")
    sample()
    start, before = time.perf_counter(), sum(clocks.values())
    threading.Thread(target=keep_sampling, daemon=True).start()
    call()
    done.set()
    sample()
    spent = sum(dict(clocks).values()) - before
    return {"seconds": time.perf_counter() - start, "processor_seconds": spent}


def run(*words):
    with subprocess.Popen([*COMMAND, *map(str, words)], stdout=subprocess.DEVNULL) as process:
        # A process that has ended keeps its clock until it is waited for.
        found = measured(
            process.pid, partial(os.waitid, os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        )
        _, status, used = os.wait4(process.pid, 0)
    assert not status, words
    return [found | {"peak_mb": used.ru_maxrss / 1024}]


def watched(pid, name, call):
    return [
        measured(pid, call) | {"peak_mb": megabytes(pid, "VmHWM")}
        for _ in range(2 if name in QUICK else 1)
    ]


@contextmanager
def copied(location):
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(location, Path(scratch, "archive"))


def command(location, names, page, spare):
    with tempfile.TemporaryDirectory() as scratch:
        more = {
            "label": [page["source"], "--writer", next(NEW_NAMES)],
            "identify": ["--id", page["id"]],
            "remove": [next(spare)],
            "group": ["--workers", 1, "--out", Path(scratch, "groups.csv")],
        }
        for name in names:
            if name == "refit":
                with copied(location) as copy:
                    yield name, run(name, copy, "--workers", 1)
            else:
                yield name, run(name, location, *more.get(name, ()))


def python(location, names, page, spare):
    archive, measure = samehand.open(location), partial(watched, os.getpid())
    calls = {
        "status": archive.status,
        "label": lambda: archive.label(page["source"], writer=next(NEW_NAMES)),
        "identify": lambda: archive.identify(ids=page["id"]),
        "remove": lambda: archive.remove(next(spare)),
        "group": lambda: archive.group(workers=1),
        "check": archive.check,
    }
    for name in names:
        if name == "refit":
            with copied(location) as copy:
                yield name, measure(name, partial(samehand.open(copy).refit, workers=1))
        else:
            yield name, measure(name, calls[name])


def http(location, names, page, spare):
    def group():
        while not server.ask("GET", "/groups").json()["current"]:
            time.sleep(0.2)

    def label():
        server.ask("PUT", "/labels", json={"writer": next(NEW_NAMES), "ids": [page["id"]]})

    calls = {
        "status": lambda: server.ask("GET", "/status"),
        "label": label,
        "identify": lambda: server.ask("GET", "/identify", params={"id": page["id"]}),
        "remove": lambda: server.ask("DELETE", f"/pages/{next(spare)}"),
        "group": group,
    }
    with served(location) as server:
        for name in filter(calls.get, names):
            yield name, watched(server.process.pid, name, calls[name])


WAYS = {way.__name__: way for way in (command, python, http)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=QUICK + SLOW, default=QUICK)
    parser.add_argument("--through", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    location = str(options.folder / "archive")
    directory = current_directory(Store(location))
    rows = directory.live.rows[[0, -1, -2, -3, -4, -5]].tolist()
    page, *others = map(directory.entries(rows).get, rows)
    spare, found = (entry["id"] for entry in others), {"pages": directory.live.count}
    names = [name for name in QUICK + SLOW if name in options.only]
    try:
        for way in options.through:
            for name, times in WAYS[way](location, names, page, spare):
                found[f"{name}, {way}"] = times
    finally:
        samehand.open(location).label(page["id"], writer=page["metadata"]["writer"])
    report(found, options.json)


if __name__ == "__main__":
    main()
