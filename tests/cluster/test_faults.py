import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import samehand
import scans
from scans import counts

FAULTS = Path(__file__).parents[2] / "benchmarks" / "faults.py"

_ON_A_SMALL_DISK = """
set -e
mount -t tmpfs -o size=$ROOM tmpfs disk
cp -r archive disk/
"$@" ingest disk/archive scans 2>full.txt || echo "exit $?" >>full.txt
cp -r disk/archive when-full
mount -o remount,size=64m disk
"$@" ingest disk/archive scans
cp -r disk/archive afterwards
"""


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs /proc")
def test_kills_lose_nothing_and_double_nothing():
    done = subprocess.run([sys.executable, FAULTS, "--kills", "4", "--json"], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert (figures["kills"], figures["faults"]) == (4, []) and figures["answers"] > 0


@pytest.mark.parametrize("spare", [20_000, 500_000], ids=["in a shard", "in the refit"])
def test_a_full_disk_is_named_and_loses_nothing(archive, tmp_path, monkeypatch, spare):
    alone = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("needs mount namespaces")
    scans.save_hands(tmp_path / "scans", [20, 21], 3)
    (tmp_path / "disk").mkdir()
    files = (path for path in Path(archive.location).rglob("*") if path.is_file())
    monkeypatch.setenv("ROOM", str(sum(-(-f.stat().st_size // 4096) * 4096 for f in files) + spare))
    script = ["sh", "-c", _ON_A_SMALL_DISK, "sh", *scans.COMMAND]
    subprocess.run([*alone, *script], cwd=tmp_path, check=True, timeout=300)
    message, code = (tmp_path / "full.txt").read_text().splitlines()
    assert "No space left" in message and code == "exit 2"
    assert scans.hit_lists(samehand.open(tmp_path / "when-full")) == scans.hit_lists(archive)
    assert len(scans.hit_lists(samehand.open(tmp_path / "afterwards"))) == 30


def test_two_ingestions_at_once_give_each_page_once(tmp_path):
    scans.save_hands(tmp_path / "shared", range(3), 2)
    own = [scans.save(tmp_path / f"{hand}-0.png", hand) for hand in (20, 21)]
    command = ["ingest", tmp_path / "archive", tmp_path / "shared"]
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda scan: scans.run(*command, scan), own))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    archive = samehand.open(tmp_path / "archive")
    assert counts(archive) == (8, 0, 0)
    for metric in ("fitted", "chi2"):
        assert {len(hits) for hits in scans.hit_lists(archive, metric=metric).values()} == {7}
    archive.compact()
    assert len(scans.stored_ids(archive, "ink")) == 8 and archive.check().rebuilt == 0
