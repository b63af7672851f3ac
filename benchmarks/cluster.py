"""Ingest and serve on separate Ray nodes, with the archive on S3, while nodes fail.

It makes a network of its own with no route out, and needs unshare, nsenter, ip, strace and minio.
The exit code is 1 if a page is lost or doubled, a hit differs or a query fails.
"""

import argparse
import io
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np
from continuous import png
from PIL import Image

import samehand
from minio_server import minio
from network import BRIDGE, SAMEHAND, Machine, isolate, outside_addresses, wait_until
from samehand.index.catalogue import Catalogue
from samehand.index.shards import ids_in
from samehand.index.store import Store
from samehand.ingest.pages import digest_of
from samehand.ingest.places import Place
from samehand.ingest.synthetic import draw_page

ARCHIVE = "s3://bucket/archive"
_HANDS = 12
_CUT_SECONDS, _SETTLING_SECONDS = 15, 12


class Cluster:
    """The head offers a core only if it has but one other node."""

    def __init__(self, folder, workers):
        self.folder, self._head_cores = folder, int(workers == 1)
        self.desk = Machine(9, folder)
        """It is no node."""
        self.start_head()
        self.workers = [self.join(number) for number in range(2, 2 + workers)]
        wait_until(lambda: all(node.starts() for node in (self.head, *self.workers)))

    def start_head(self):
        self.head = Machine(1, self.folder)
        self.address = f"{self.head.address}:6379"
        self.head.run_node("--host", self.head.address, "--cores", self._head_cores)

    def join(self, number):
        (machine := Machine(number, self.folder)).run_node("--join", self.address, "--cores", 1)
        return machine

    def revive(self, worker):
        place, starts = self.workers.index(worker), worker.starts()
        self.workers[place] = self.join(2 + place)
        wait_until(lambda: worker.starts() > starts)

    def start(self, *arguments, machine=None, environment=()):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [*SAMEHAND, *arguments, "--address", self.address]
        command = (machine or self.head).start(words, environment, **pipes)
        command.said = []
        threading.Thread(target=command.said.extend, args=[command.stderr], daemon=True).start()
        return command

    @contextmanager
    def serving(self, archive, *options):
        token = os.environ["SAMEHAND_TOKEN"]
        command = self.start("serve", archive, "--host", self.head.address, "--port", 0, *options)
        if not (line := command.stdout.readline()):
            finish(command)
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=line.split()[-1], headers=headers, timeout=60) as client:
            try:
                yield client
            finally:
                self.head.terminate(command)
        finish(command)


@contextmanager
def private_cluster(workers):
    folder = isolate()
    (folder / "data" / "bucket").mkdir(parents=True)
    with minio(folder, BRIDGE) as (_, settings):
        tokens = {name: secrets.token_hex() for name in ("RAY_AUTH_TOKEN", "SAMEHAND_TOKEN")}
        os.environ.update(settings | tokens | {"XDG_CACHE_HOME": str(folder)})
        yield Cluster(folder, workers)


def finish(command):
    if command.wait(900):
        time.sleep(0.2)
        raise SystemExit("".join(command.said))


@cache
def drawn(number, lines):
    return png(Image.fromarray(draw_page(number % _HANDS, number, lines=lines, width=1000)))


def write_scans(folder, count, distinct, lines=4):
    """Returns the ids. Beyond the distinct pages, files differ only in bytes after their ends."""
    ids = set()
    for number in range(count):
        content = drawn(number % distinct, lines) + f"{folder} {number}".encode()
        (Place.of(folder) / f"{number}.png").write(content)
        ids.add(f"{digest_of(io.BytesIO(content))}-1")
    return ids


def account(archive, expected):
    """Pages that are missing from a table, and rows beyond one a page."""
    store = Store(archive)
    tables = [Counter(Catalogue(store).history()["id"].to_pylist())]
    tables.append(Counter(page.id for page in samehand.open(archive).pages()))
    for table in store.records:
        table.refresh()
        tables.append(Counter(page for shard in table.shards() for page in ids_in(shard)))
    return {
        "lost": len({page for ids in tables for page in expected - ids.keys()}),
        "duplicated": max(ids.total() - len(ids.keys() & expected) for ids in tables),
    }


def top_ten(client, page, metric="fitted"):
    answer = client.get("/search", params={"id": page, "metric": metric}).raise_for_status()
    return [(hit["id"], hit["distance"]) for hit in answer.json()["hits"]]


def replicas(client):
    return float(client.get("/metrics").text.partition("\nsamehand_replicas ")[2].split()[0])


def like_one_machine(cluster, options):
    """The same files go into one archive here, and into another from every node."""
    expected = write_scans("s3://bucket/scans", options.pages, options.pages)
    finish(cluster.start("ingest", ARCHIVE, "s3://bucket/scans", machine=cluster.desk))
    (alone := samehand.open(cluster.folder / "alone")).ingest("s3://bucket/scans")
    if options.nodes > 2:
        finish(cluster.start("refit", ARCHIVE))
        alone.refit()
    wanted = {
        (page, metric): [(hit.id, hit.distance) for hit in alone.search(ids=page, metric=metric)]
        for page in sorted(expected)[:50]
        for metric in ("fitted", "chi2")
    }
    figures = {
        "same_pages": samehand.open(ARCHIVE).pages() == alone.pages(),
        "same_model": samehand.open(ARCHIVE).status().model == alone.status().model,
    }
    with cluster.serving(ARCHIVE, "--partitions", options.nodes, "--replicas", 2) as client:
        figures["same_hits"] = all(top_ten(client, *asked) == wanted[asked] for asked in wanted)
        figures |= queries_through_a_kill(cluster, client, wanted, options)
    return figures, expected


def queries_through_a_kill(cluster, client, wanted, options):
    ending, seconds, failed = threading.Event(), [], []

    def keep_asking(seed):
        random, questions = np.random.default_rng(seed), list(wanted)
        while not ending.is_set():
            asked, start = questions[random.integers(len(questions))], time.monotonic()
            try:
                if top_ten(client, *asked) != wanted[asked]:
                    failed.append("other hits")
            except httpx.HTTPError as error:
                failed.append(str(error))
            seconds.append(time.monotonic() - start)
            ending.wait(0.02)

    figures = {}
    with ThreadPoolExecutor() as threads:
        clients = threads.map(keep_asking, range(3))
        try:
            wait_until(lambda: len(seconds) > 20)
            cluster.workers[0].kill()
            killed = time.monotonic()
            wait_until(lambda: replicas(client) < 2, 60)
            if options.nodes > 2:
                wait_until(lambda: replicas(client) == 2)
                figures["replicas_restored_s"] = time.monotonic() - killed
            count = len(seconds)
            wait_until(lambda: len(seconds) > count + 20)
        finally:
            ending.set()
        list(clients)
    if options.nodes > 2:
        for worker in cluster.workers:
            worker.kill()
        answer = client.get("/search", params={"id": next(iter(wanted))[0]})
        figures["without_a_partition"] = f"{answer.status_code} {answer.json().get('detail')}"
    for worker in list(cluster.workers):
        cluster.revive(worker)
    if options.nodes > 2:
        wait_until(lambda: replicas(client) == 2)
        figures["same_hits_on_new_nodes"] = all(top_ten(client, *q) == wanted[q] for q in wanted)
    return figures | {
        "queries": len(seconds),
        "failed_queries": len(failed),
        "slowest_query_s": max(seconds),
    }


def ingestion_through_faults(cluster, options):
    """Work has resumed once the lost node's jobs are handed on and a commit has followed."""
    expected = write_scans("s3://bucket/more", options.fault_pages, 8, options.fault_lines)
    sources, figures = Store(ARCHIVE).sources, {}
    command = cluster.start("ingest", ARCHIVE, "s3://bucket/more", "--no-refit")

    def next_commit():
        version = sources.refresh()
        wait_until(lambda: sources.refresh() > version or command.poll() is not None)
        if sources.refresh() == version:
            finish(command)
            raise SystemExit("the ingestion ended before the faults did. Give more --fault-pages.")

    def resumed(machine, fault):
        next_commit()
        fault()
        start = time.monotonic()
        wait_until(lambda: any(f"{machine.address} is lost" in line for line in command.said), 90)
        next_commit()
        return time.monotonic() - start

    killed, *others = cluster.workers
    figures["resumed_after_kill_s"] = resumed(killed, killed.kill)
    if others:
        cut, *rest = others
        start, starts = time.monotonic(), cut.starts()
        figures["resumed_after_cut_s"] = resumed(cut, lambda: cut.connect(False))
        time.sleep(max(start + _CUT_SECONDS - time.monotonic(), 0))
        cut.connect(True)
        start = time.monotonic()
        wait_until(lambda: cut.starts() > starts)
        figures["rejoined_s"] = time.monotonic() - start
        # Only the node that has come back can now finish the work.
        for machine in rest:
            figures["resumed_on_joined_node_s"] = resumed(machine, machine.kill)
    finish(command)
    for machine in [killed, *others[1:]] if others else []:
        cluster.revive(machine)
    return figures, expected


def speed_up(cluster, options):
    """From a shared folder, since an S3 server would take its share of the cores."""
    archive, rates = cluster.folder / "timed", {1: [], 2: []}
    write_scans(cluster.folder / "first", 12, 12)
    samehand.open(archive).ingest(cluster.folder / "first")
    for turn, workers in enumerate((1, 2, 2, 1)):
        write_scans(scans := cluster.folder / f"timed-{turn}", 640 * workers, 8, lines=12)
        before = Store(archive).sources.refresh()
        finish(cluster.start("ingest", archive, scans, "--no-refit", "--workers", workers))
        sequences = Catalogue(Store(archive)).history()["sequence"].to_numpy()
        versions, pages = np.unique(sequences[sequences > before], return_counts=True)
        log = archive / "sources" / "_delta_log"
        times = np.array([(log / f"{version:020}.json").stat().st_mtime for version in versions])
        rates[workers].append(np.polyfit(times - times[0], pages.cumsum(), 1)[0])
    one, two = map(np.mean, rates.values())
    return {"one_worker_pages_per_s": one, "two_workers_pages_per_s": two, "speed_up": two / one}


def fan_out(cluster, options):
    """The partitions are tiny, so that the time is that of asking them."""
    archive, figures = cluster.folder / "fanned", {}
    pages = sorted(write_scans(cluster.folder / "fan", 128, 128))[:40]
    samehand.open(archive).ingest(cluster.folder / "fan")
    for partitions in (1, 4, 16, 64):
        with cluster.serving(archive, "--partitions", partitions, "--replicas", 1) as client:
            # The service goes on warming up for a while.
            time.sleep(_SETTLING_SECONDS)
            for metric in ("chi2", "fitted"):
                for page in pages[:4]:
                    top_ten(client, page, metric)
                start, used = time.monotonic(), processor_seconds(client)
                for page in pages:
                    top_ten(client, page, metric)
                figures[f"{partitions} {metric}"] = {
                    "query_ms": 1000 * (time.monotonic() - start) / len(pages),
                    "service_cpu_ms": 1000 * (processor_seconds(client) - used) / len(pages),
                }
    return {"fan_out": figures}


def processor_seconds(client):
    return float(
        client.get("/metrics").text.partition("\nprocess_cpu_seconds_total ")[2].split()[0]
    )


def refusals(cluster, options):
    """What a command says at its start, if a node lacks a folder or has another version."""
    write_scans(scans := cluster.folder / "unshared", 1, 1)
    cluster.workers[0].shell(f"mount -t tmpfs none {scans}")
    (other := cluster.folder / "other" / "samehand-0.0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: samehand\nVersion: 0.0.1\n")
    path = os.pathsep.join([str(other.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    said = {}
    cases = {
        "folder": {},
        "version": {"PYTHONPATH": path},
        "token": {"RAY_AUTH_TOKEN": "0" * 64},
        "no token": {"RAY_AUTH_TOKEN": ""},
    }
    for name, environment in cases.items():
        command = cluster.start(
            "ingest", cluster.folder / "refused", scans, environment=environment
        )
        said[name] = f"{command.wait(180)} {wait_until(partial(''.join, command.said)).strip()}"
    return {"refusals": said}


def head_restart(cluster, options):
    """A service must end, for its supervisor to start it on the new cluster."""
    write_scans(cluster.folder / "few", 4, 4)
    samehand.open(archive := cluster.folder / "small").ingest(cluster.folder / "few")
    command = cluster.start("serve", archive, "--port", 0, machine=cluster.desk)
    assert command.stdout.readline()
    starts, start = [node.starts() for node in cluster.workers], time.monotonic()
    cluster.head.kill()
    cluster.start_head()
    figures = {"exit_code": command.wait(180), "service_ended_s": time.monotonic() - start}
    wait_until(
        lambda: all(node.starts() > n for node, n in zip(cluster.workers, starts, strict=True))
    )
    return {"head_restart": figures | {"nodes_back_s": time.monotonic() - start}}


def share_alike(some, others):
    return np.mean([a == b for a, b in zip(some, others, strict=True)])


def large_archive(cluster, options):
    """A sketched index in partitions, beside the same on one machine and an exact scan."""
    if not options.kept:
        return {}
    alone = samehand.open(options.kept.absolute() / "archive")
    pages = [page.id for page in alone.pages()][:: alone.status().indexed // 200]
    figures, starts = {}, []

    def here(metric):
        return [[hit.id for hit in alone.search(ids=page, metric=metric)] for page in pages]

    wanted = {metric: here(metric) for metric in ("fitted", "chi2")}
    # With this limit, every row is compared. An index that was opened under it would stay so.
    with patch("samehand.index.nearest.FEW_ROWS", sys.maxsize):
        exact = {metric: here(metric) for metric in wanted}
    for _ in range(2):
        start = time.monotonic()
        with cluster.serving(alone.location, "--partitions", 3, "--replicas", 1) as client:
            starts.append(time.monotonic() - start)
            for metric in ("fitted", "chi2"):
                start = time.monotonic()
                found = [[hit for hit, _ in top_ten(client, page, metric)] for page in pages]
                figures[metric] = {
                    "query_ms": 1000 * (time.monotonic() - start) / len(pages),
                    "same_lists": share_alike(wanted[metric], found),
                    "one_machine_like_exact": share_alike(wanted[metric], exact[metric]),
                    "partitions_like_exact": share_alike(found, exact[metric]),
                }
    return {"large_archive": figures | {"first_start_s": starts[0], "restart_s": starts[1]}}


def faults(cluster, options):
    figures, first = like_one_machine(cluster, options)
    more, second = ingestion_through_faults(cluster, options)
    return {"pages": len(first | second)} | account(ARCHIVE, first | second) | figures | more


PARTS = {
    "refusals": refusals,
    "faults": faults,
    "speed-up": speed_up,
    "fan-out": fan_out,
    "large": large_archive,
    "head": head_restart,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, choices=(2, 3), default=3, help="that offer a core")
    parser.add_argument("--pages", type=int, default=300, help="to compare with one machine")
    parser.add_argument("--fault-pages", type=int, default=2400, help="to ingest through faults")
    parser.add_argument("--fault-lines", type=int, default=12, help="on each of those")
    parser.add_argument("--kept", type=Path, help="a folder that `search.py --keep` made")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with private_cluster(1 if options.nodes == 2 else 3) as cluster:
        figures = {}
        for part in options.only:
            figures |= (found := PARTS[part](cluster, options))
            print(f"{part}: {found}", file=sys.stderr)
    figures["outside_addresses"] = outside_addresses(cluster.folder)
    lines = "\n".join(f"{name}: {value}" for name, value in figures.items())
    print(json.dumps(figures, indent=2) if options.json else lines)
    wrong = [figures.get(n) for n in ("lost", "duplicated", "failed_queries", "outside_addresses")]
    sys.exit(any(wrong) or not all(figures.get(n, True) for n in ("same_pages", "same_hits")))


if __name__ == "__main__":
    main()
