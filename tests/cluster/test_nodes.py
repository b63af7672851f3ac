import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import scans
from samehand.cluster.child import Child
from samehand.cluster.workers import run
from samehand.ingest.errors import DamagedArchive, SamehandError

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "cluster.py"


@pytest.mark.long
def test_two_nodes_work_as_one_machine_and_outlast_a_power_cut():
    tools = all(map(shutil.which, ["minio", "ip", "strace", "unshare", "nsenter", "setpriv"]))
    if not os.environ.get("CI") and not (
        tools and subprocess.call(["unshare", "-rn", "true"]) == 0
    ):
        pytest.skip("needs network namespaces, ip, strace and minio")
    sizes = ["--nodes=2", "--pages=12", "--fault-pages=500", "--only", "refusals", "faults"]
    done = subprocess.run([sys.executable, BENCHMARK, *sizes, "--json"], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    figures = json.loads(done.stdout)
    assert (figures["pages"], figures["lost"], figures["duplicated"]) == (512, 0, 0)
    assert figures["same_pages"] and figures["same_hits"] and figures["outside_addresses"] == []
    assert figures["queries"] > 40 and figures["failed_queries"] == 0
    said = figures["refusals"]
    assert "Node 192.0.2.2: it cannot use" in said["folder"] and "192.0.2.1" not in said["folder"]
    assert said["version"].count("and this command is 0.0.1") == 2
    assert "same token" in said["token"] and "needs a token" in said["no token"]
    assert {text[0] for text in said.values()} == {"2"}


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("ray://head:10001", "not the address of a Ray head"),
        ("head", "not the address of a Ray head"),
        ("head:99999", "not the address of a Ray head"),
        ("127.0.0.1:{}", "no Ray head answers"),
    ],
)
def test_a_wrong_address_is_named(archive, address, cause):
    with socket.socket() as unanswered, pytest.raises(SamehandError, match=cause):
        unanswered.bind(("127.0.0.1", 0))
        archive.refit(address=address.format(unanswered.getsockname()[1]))


def test_a_node_does_not_start_without_a_token(tmp_path):
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = scans.run("node", "--host", "192.0.2.1", env=bare | {"HOME": str(tmp_path)})
    assert done.returncode == 2 and "needs a token" in done.stderr


class TwoChildren:
    size = 2

    def __init__(self):
        self.idle, self.busy = [Child(), Child()], []

    def submit(self, job):
        self.busy.append(self.idle.pop())
        self.busy[-1].submit(job)

    def collect(self):
        self.idle.append(self.busy.pop(0))
        return self.idle[-1].collect()

    def close(self):
        for child in self.idle + self.busy:
            child.close()


def test_work_that_starts_over_gets_no_result_of_the_first_try():
    missed = partial(exec, "import samehand.ingest.errors as e; raise e.DamagedArchive")
    with closing(TwoChildren()) as workers:
        with pytest.raises(DamagedArchive):
            list(run(workers, [missed, partial(str, "first")], lambda *_: ()))
        assert [result for _, result in run(workers, [partial(str, "second")], lambda *_: ())] == [
            "second"
        ]
