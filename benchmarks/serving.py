"""Starting the service on loopback, and timing and weighing it."""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import httpx
from faults import descendants

from samehand.index.removal import remove_by_id
from samehand.index.store import Store

COMMAND = [sys.executable, "-m", "samehand"]


def timed(call, *arguments, **options):
    """Milliseconds, and the result."""
    start = time.perf_counter()
    result = call(*arguments, **options)
    return 1000 * (time.perf_counter() - start), result


def worked(call, *arguments, **options):
    """Milliseconds of the processor, and the result."""
    start = time.process_time()
    result = call(*arguments, **options)
    return 1000 * (time.process_time() - start), result


def report(figures, as_json):
    figures = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
    lines = (f"{name}: {value}" for name, value in figures.items())
    print(json.dumps(figures, indent=2) if as_json else "\n".join(lines))


@dataclass
class Server:
    process: subprocess.Popen
    client: httpx.Client
    ready_ms: float = 0

    def ask(self, method, path, **options):
        return self.client.request(method, path, **options).raise_for_status()

    def seconds_to_see_removal(self, archive, pages):
        """From this process's commit until a search shows it, at worst."""
        waits = []
        for page in pages:
            remove_by_id(Store(archive), page)
            start = time.perf_counter()
            while self.client.get("/search", params={"id": page}).status_code != 404:
                time.sleep(0.005)
            waits.append(time.perf_counter() - start)
        return round(max(waits), 2)

    def time(self, method, path, **options):
        """Milliseconds, through a plainer client: httpx itself takes one or two."""
        request = self.client.build_request(method, path, **options)
        sent = method, request.url.raw_path.decode(), request.read(), dict(request.headers)
        with closing(HTTPConnection(request.url.host, request.url.port)) as connection:
            connection.request("GET", "/health")
            connection.getresponse().read()
            start = time.perf_counter()
            connection.request(*sent)
            (answer := connection.getresponse()).read()
            assert answer.status == 200
            return 1000 * (time.perf_counter() - start)


@contextmanager
def served(archive, *options):
    """It counts as ready once it has answered a search."""
    start, command = time.perf_counter(), [*COMMAND, "serve", archive, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                server = Server(process, client)
                (page,) = server.ask("GET", "/pages", params={"limit": 1}).json()["pages"]
                server.ask("GET", "/search", params={"id": page["id"]})
                server.ready_ms = 1000 * (time.perf_counter() - start)
                yield server
        finally:
            process.terminate()


def megabytes(pid, kind):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(kind)) / 1024


def memory(pid):
    return {
        "service_own_mb": megabytes(pid, "RssAnon"),
        "service_mapped_mb": megabytes(pid, "RssFile"),
        "service_children_mb": sum(megabytes(c, "RssAnon") for c in descendants(pid) if c != pid),
    }
