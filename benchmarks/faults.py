"""Kill samehand at random moments, and see that nothing is lost or doubled. It needs Linux.

    python benchmarks/faults.py [--kills N] [--seed N] [--json]

Each round adds generated scans, starts a command, sends SIGKILL to its driver, to a worker or to
all its processes, and runs the same command again. A reader queries the archive all the while.
The exit code is 1 if anything was wrong.
"""

import argparse
import hashlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from PIL import Image

import samehand
from samehand.ingest.synthetic import draw_page

TABLES = ["ink", "pdfs", "vectors", "sources"]
# A commit takes milliseconds, so most kills wait for a sign of their phase in these folders.
SIGNS = {
    "commit": [f"{table}/_delta_log" for table in TABLES],
    "compaction": [*TABLES, *(f"{table}/_delta_log" for table in TABLES)],
    "refit": ["models", "vectors", "vectors/_delta_log"],
    "any moment": [],
}
PLAN = [
    ("commit", "driver"),
    ("any moment", "actor"),
    ("compaction", "driver"),
    ("refit", "everything"),
    ("commit", "everything"),
    ("any moment", "driver"),
    ("refit", "worker"),
    ("any moment", "everything"),
    ("refit", "driver"),
    ("commit", "actor"),
]
"""An archive lives through these, and then a new one is begun."""


class Trial:
    def __init__(self, folder, chance, faults):
        self.archive, self.scans, self._folder = folder / "archive", folder / "scans", folder
        self.scans.mkdir()
        self.hands, self.counted, self.answers, self.lingering = {}, 0, 0, Counter()
        self._chance, self._faults, self._orphans = chance, faults, []

    def round(self, phase, victim):
        """Whether the kill came before the command's end."""
        if phase == "compaction":
            self.add_scans(2)
            self.finish(["ingest", self.archive, self.scans])
        command = {"compaction": ["compact", self.archive], "refit": ["refit", self.archive]}.get(
            phase, ["ingest", self.archive, self.scans]
        )
        if command[0] == "ingest":
            # More than 16 pages start Ray.
            self.add_scans(18 if victim == "actor" else self._chance.choice([2, 4, 18]))
        process = self.start(command)
        self.wait_for(phase, process)
        killed = self.kill(process, victim)
        process.communicate()
        self.finish(command)
        self.verify()
        return killed

    def add_scans(self, pages):
        for _ in range(pages // 2):
            hand = self._chance.randrange(10**6)
            for number in range(2):
                scan = self.scans / f"{hand}-{number}.png"
                Image.fromarray(draw_page(hand, number, lines=4, width=900)).save(scan)
                self.hands[hashlib.sha256(scan.read_bytes()).hexdigest() + "-1"] = hand

    def start(self, command):
        return subprocess.Popen(
            [sys.executable, "-m", "samehand", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            # What a killed command leaves there goes with the trial.
            env=os.environ | dict.fromkeys(["TMPDIR", "RAY_TMPDIR"], str(self._folder)),
        )

    def finish(self, command):
        process = self.start(command)
        if (said := process.communicate()[1]) or process.returncode:
            self._faults.append(f"{command[0]} ended with {process.returncode}: {said}")

    def wait_for(self, phase, process):
        folders = [self.archive / name for name in SIGNS[phase]]
        changes, seen = self._chance.randint(1, 3) if folders else 0, _times(folders)
        while changes and process.poll() is None:
            time.sleep(0.0002)
            changes, seen = changes - ((now := _times(folders)) != seen), now
        with suppress(subprocess.TimeoutExpired):
            process.wait(self._chance.uniform(0, 0.003 if folders else 7))

    def kill(self, process, victim):
        while process.poll() is None:
            family = descendants(process.pid)
            chosen = {
                "driver": [process.pid],
                "everything": [process.pid, *family],
                "actor": [pid for pid in family if _named(pid, b"_Worker.run")][:1],
                "worker": [pid for pid in family if _named(pid, b"cluster.child")][:1],
            }[victim]
            for pid in chosen:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if chosen:
                self._orphans = family
                return True
            time.sleep(0.005)
        return False

    def verify(self):
        archive = samehand.open(self.archive)
        found = Counter(page.id for page in archive.pages() for _ in page.sources)
        if found != Counter(list(self.hands)) or archive.status().failed:
            self._faults.append(f"{len(self.hands)} scans gave {archive.status()}")
        if (report := archive.check()).damaged or report.rebuilt or report.lost:
            self._faults.append(str(report))
        # A Ray that is killed while it starts leaves idle processes, which wait for it a while.
        for pid in self._orphans:
            with suppress(OSError):
                if line := Path(f"/proc/{pid}/cmdline").read_bytes():
                    name = re.search(rb"ray::\w+|\w+\.py|samehand[.\w]+|$", line)[0]
                    self.lingering[name.decode()] += 1
                    os.kill(pid, signal.SIGKILL)

    def read_until(self, over):
        """Alternately with a handle that stays open, and with a new one."""
        kept = samehand.open(self.archive)
        for turn in count():
            if over.wait(0.3):
                return
            try:
                self.read(kept if turn % 2 else samehand.open(self.archive), turn % 3 == 0)
            except Exception as error:
                if self.counted or "no archive" not in str(error):
                    self._faults.append(f"the reader got {error!r}")

    def read(self, archive, chi2):
        if (indexed := archive.status().indexed) < self.counted:
            self._faults.append(f"status counted {self.counted} and then {indexed}")
        self.counted = indexed
        if not indexed:
            return
        query = min(self.scans.iterdir(), key=lambda scan: scan.stat().st_mtime_ns)
        hits = archive.search(query, top=10**6, metric="chi2" if chi2 else "fitted")
        if not indexed <= len({hit.id for hit in hits}) == len(hits) <= archive.status().indexed:
            self._faults.append(f"{len(hits)} hits came from {indexed} pages")
        self.answers += 1


def _times(folders):
    return [folder.stat().st_mtime_ns if folder.exists() else 0 for folder in folders]


def descendants(pid):
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (task / "children").read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def _named(pid, part):
    with suppress(OSError):
        return part in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    chance, kills, faults, answers = random.Random(options.seed), Counter(), [], 0
    lingering = Counter()
    while kills.total() < options.kills and not faults:
        # Ray's sockets need a short path.
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            trial, over = Trial(Path(folder), chance, faults), threading.Event()
            (reader := threading.Thread(target=trial.read_until, args=[over], daemon=True)).start()
            for phase, victim in PLAN:
                if kills.total() < options.kills and not faults:
                    kills[f"{victim}, {phase}"] += trial.round(phase, victim)
            over.set()
            reader.join()
            answers += trial.answers
            lingering += trial.lingering
    figures = {"kills": kills.total(), "by kind": kills, "answers": answers, "faults": faults}
    figures["processes that outlived the rerun"] = lingering
    print(json.dumps(figures, indent=None if options.json else 2))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
