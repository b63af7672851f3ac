"""Machines made of Linux namespaces, on a bridge with no route out. All end with this process."""

import ipaddress
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NETWORK = ipaddress.ip_network("192.0.2.0/24")
BRIDGE = str(NETWORK[254])
SAMEHAND = [sys.executable, "-m", "samehand"]

_APART = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_FOLDER = "SAMEHAND_ISOLATED_IN"
# strace stops a thread at every call until it has made a traced one. Each begins with the second.
_CALLS = "trace=connect,set_robust_list"
_TRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", _CALLS, "-e", "signal=none", "-A"]


def isolate():
    """Run this program again, in a network of its own. There, it returns a scratch folder."""
    if _FOLDER not in os.environ:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        apart = ["setpriv", "--pdeathsig", "KILL", "unshare", "--map-root-user", *_APART]
        # Ray's sockets need short paths.
        with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
            sys.exit(subprocess.call([*apart, *sys.orig_argv], env=os.environ | {_FOLDER: folder}))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    # Without a hardware address of its own, a bridge changes it when a cable is pulled.
    _ip("link set lo up", "link add bridge address 02:00:00:00:00:fe type bridge")
    _ip("link set bridge up")
    _ip(f"address add {BRIDGE}/24 dev bridge")
    return Path(os.environ[_FOLDER])


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.05)
    return found


class Machine:
    """It has its own network, processes, mounts and home folder. Its connections are traced."""

    def __init__(self, number, folder):
        self.address, self.home = str(NETWORK[number]), folder / f"{number}"
        self._scratch = folder / "own"
        self.home.mkdir(exist_ok=True)
        self._holder = subprocess.Popen(
            ["unshare", *_APART, "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE
        )
        self._holder.stdout.readline()
        self._first = _child_of(self._holder.pid)
        self._cable = f"cable{self._first}"
        hardware = f"address 02:00:00:00:00:{number:02x}"
        _ip(f"link add {self._cable} type veth peer name eth0 {hardware} netns {self._first}")
        _ip(f"link set {self._cable} master bridge up")
        steps = ["link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up"]
        self.shell(" && ".join(f"ip {step}" for step in steps))
        # Ray uses the head's path for its sockets on every node.
        self._scratch.mkdir(exist_ok=True)
        self.shell(f"mount --bind {self.home} {self._scratch}")

    def start(self, command, environment=(), **options):
        own = {"HOME": self.home, "SAMEHAND_CACHE": self.home, "RAY_TMPDIR": self._scratch}
        entering = ["nsenter", "-t", self._first, "-n", "-p", "-m", f"--wdns={self.home}"]
        return subprocess.Popen(
            [*entering, *_TRACE, "-o", self.home / "trace", *map(str, command)],
            env=os.environ | own | dict(environment),
            text=True,
            **options,
        )

    def terminate(self, command):
        """Beneath nsenter and strace."""
        if command.poll() is None:
            os.kill(int(_child_of(_child_of(command.pid))), signal.SIGTERM)

    def shell(self, script):
        assert self.start(["sh", "-c", script]).wait() == 0

    def run_node(self, *options, environment=()):
        """As a supervisor would, it starts the node again whenever that ends."""
        again = ["sh", "-c", 'while :; do "$@"; sleep 1; done', "sh"]
        with (self.home / "node.log").open("a") as log:
            self.start([*again, *SAMEHAND, "node", *options], environment, stdout=log, stderr=log)

    def starts(self):
        return (self.home / "node.log").read_text().count("is running.")

    def connect(self, connected):
        """Packets vanish on the way, and the machine itself notices nothing."""
        _ip(f"link set {self._cable} {'master bridge' if connected else 'nomaster'}")

    def kill(self):
        """As in a power cut, it says no goodbye."""
        if self._holder.poll() is None:
            self.connect(False)
            self._holder.kill()
            self._holder.wait()


def outside_addresses(folder):
    """Those beyond this network that a machine tried, a name server's among them."""
    traces = "".join(trace.read_text() for trace in folder.glob("*/trace"))
    tried = set(re.findall(r'port=htons\((\d+)\)[^"}]*"([^"]+)"', traces))
    assert tried, "the nodes' own connections should show"

    def is_inside(text):
        address = ipaddress.ip_address(text.removeprefix("::ffff:"))
        return address.is_loopback or address in NETWORK

    return sorted(f"{host}:{port}" for port, host in tried if port == "53" or not is_inside(host))


def _child_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]


def _ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)
