"""Sixteen clients of the service, on loopback, during ingestion, compaction and a refit.

    python benchmarks/load.py [--pages N] [--seconds S]

The archive starts with N generated pages, all ingested. Each phase lasts S seconds at least.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from continuous import drawn, png, write_scans
from serving import COMMAND, served, timed

import samehand

CLIENTS = 16
SHARES = {"id": 70, "chi2": 10, "record": 8, "image": 8, "picture": 2, "upload": 2}


class Load:
    def __init__(self, address, ids):
        self.phase, self.over, self.seen = "start", threading.Event(), defaultdict(list)
        self._address, self._ids, self._numbers = address, ids, itertools.count()
        self._scans = [png(drawn(5000 + hand)) for hand in range(20)]

    def client(self, seed):
        chance = random.Random(seed)
        with httpx.Client(base_url=self._address, timeout=300, trust_env=False) as client:
            while not self.over.is_set():
                phase, (kind,) = self.phase, chance.choices(list(SHARES), list(SHARES.values()))
                spent, fault = timed(self._ask, client, kind, chance)
                self.seen[phase].append((kind, spent, fault))

    def _ask(self, client, kind, chance):
        page = chance.choice(self._ids)
        files = {"image": chance.choice(self._scans) + b"%d" % next(self._numbers)}
        method, path = {
            "id": ("GET", f"/search?id={page}"),
            "chi2": ("GET", f"/search?id={page}&metric=chi2"),
            "record": ("GET", f"/pages/{page}"),
            "picture": ("GET", f"/pages/{page}/image?size=400"),
            "image": ("POST", "/search"),
            "upload": ("POST", "/pages"),
        }[kind]
        try:
            answer = client.request(method, path, files=files if method == "POST" else None)
        except httpx.HTTPError as error:
            return repr(error)
        if answer.is_error or (path.startswith("/search") and len(answer.json()["hits"]) != 10):
            return f"{kind}: {answer.status_code} {answer.text[:200]}"
        return None

    def figures(self, phase, seconds):
        seen = self.seen[phase]
        return {
            "seconds": round(seconds, 1),
            "requests_a_second": round(len(seen) / seconds, 1),
            "failed": [fault for *_, fault in seen if fault],
            "p99_ms": {
                kind: round(np.percentile(times, 99))
                for kind in ("id", "image", "upload")
                if (times := [spent for asked, spent, _ in seen if asked == kind])
            },
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archive, scans, later = (
            samehand.open(f"{scratch}/a"),
            Path(scratch, "s"),
            Path(scratch, "t"),
        )
        write_scans(scans, options.pages + 200)
        later.mkdir()
        for n in range(options.pages, options.pages + 200):
            (scans / f"{n}.png").rename(later / f"{n}.png")
        archive.ingest(scans)
        ids, seconds = [page.id for page in archive.pages()], {}
        commands = {"quiet": [], "ingest": [later], "compact": [], "refit": []}
        with served(archive.location) as server, ThreadPoolExecutor(CLIENTS) as threads:
            load = Load(server.client.base_url, ids[20:])
            clients = threads.map(load.client, range(CLIENTS))
            try:
                for load.phase, arguments in commands.items():
                    start = time.perf_counter()
                    if load.phase != "quiet":
                        command = [*COMMAND, load.phase, archive.location, *arguments]
                        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                    time.sleep(max(0, start + options.seconds - time.perf_counter()))
                    seconds[load.phase] = time.perf_counter() - start
                load.phase = "end"
                seen_within = server.seconds_to_see_removal(archive.location, ids[:20])
            finally:
                load.over.set()
            list(clients)
    figures = {phase: load.figures(phase, spent) for phase, spent in seconds.items()}
    failed = sum(bool(fault) for seen in load.seen.values() for *_, fault in seen)
    totals = {"requests": sum(map(len, load.seen.values())), "failed_requests": failed}
    print(json.dumps(figures | totals | {"commit_seen_within_s": seen_within}, indent=2))
    return bool(failed)


if __name__ == "__main__":
    raise SystemExit(main())
