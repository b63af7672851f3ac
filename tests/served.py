"""The service as users start it, on a free loopback port."""

import os
import subprocess
from contextlib import contextmanager

import httpx

import scans


@contextmanager
def service(archive, *options, **environment):
    command = [*scans.COMMAND, "serve", str(archive), "--port", "0", *map(str, options)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
    assert process.returncode in (0, -9)


def image(path):
    return {"files": {"image": (path.name, path.read_bytes())}}
