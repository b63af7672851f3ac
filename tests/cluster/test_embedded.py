import ipaddress
import os
import re
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

import samehand
import scans
from scans import wait_until

ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
# strace stops a thread at every call until it has made a traced one. Each begins with the last.
CALLS = "trace=connect,bind,sendto,sendmsg,sendmmsg,set_robust_list"
TRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", CALLS, "-o"]

needs_proc = pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs /proc")


def addresses_tried(command, log):
    """Run a command in a network with no route out, and list the (address, port) that it names."""
    start = [*ALONE, "sh", "-c", 'ip link set lo up && "$@"', "sh", *TRACE, log]
    if not shutil.which("unshare") or subprocess.run([*start, "true"]).returncode:
        pytest.skip("needs network namespaces, ip and strace")
    subprocess.run([*start, *command], check=True, timeout=300)
    pattern = r'port=htons\((\d+)\)[^"}]*"([^"]+)"'
    return {(address, int(port)) for port, address in re.findall(pattern, log.read_text())}


def is_loopback(address):
    return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def test_ingest_and_search_try_nothing_but_loopback(shelf, tmp_path):
    archive, log = tmp_path / "archive", tmp_path / "log"
    tried = addresses_tried([*scans.COMMAND, "ingest", archive, shelf / "scans"], log)
    assert tried, "Ray's own connections should show"
    # Port 53 would be a name server's, which passes questions on.
    assert all(is_loopback(address) and port != 53 for address, port in tried), tried
    search = [*scans.COMMAND, "search", archive, shelf / "scans" / "0-0.png"]
    assert addresses_tried(search, log) == set()


def marked(mark):
    """The command lines of the processes that inherited a mark. Ray overwrites some of them."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if Path(process / "cwd").readlink().name == mark:
                found[int(process.name)] = (process / "cmdline").read_bytes()
        except OSError:
            continue
    return found


@needs_proc
@pytest.mark.parametrize(
    ("stop", "moment"),
    [
        (signal.SIGINT, b"gcs_server"),
        (signal.SIGINT, b"Worker.run"),
        (signal.SIGTERM, b"Worker.run"),
    ],
)
def test_ray_is_gone_when_the_command_is_stopped(shelf, tmp_path, stop, moment):
    (folder := tmp_path / uuid.uuid4().hex).mkdir()
    command = subprocess.Popen(
        [*scans.COMMAND, "ingest", tmp_path / "archive", shelf / "scans"],
        cwd=folder,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: any(moment in line for line in marked(folder.name).values()))
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
    _, said = command.communicate(timeout=120)
    assert (command.returncode, said.decode().strip()) == (130, "samehand: interrupted.")
    assert marked(folder.name) == {}
    assert samehand.open(tmp_path / "archive").status().failed == 0
