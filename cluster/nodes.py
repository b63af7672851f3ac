"""The nodes of a cluster, and finding out whether each can do a command's work."""

import importlib
import pickle
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..ingest.errors import SamehandError
from ..ingest.sources import SourceFile
from . import release
from .needs import Needs

_START_SECONDS = 120


@dataclass(frozen=True)
class Node:
    id: str
    address: str
    cores: int

    def __str__(self) -> str:
        return f"node {self.address}"

    @property
    def placement(self) -> NodeAffinitySchedulingStrategy:
        return NodeAffinitySchedulingStrategy(self.id, soft=False)


def live_nodes() -> list[Node]:
    return [
        Node(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"].get("CPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    ]


class Trial:
    """A look from one node at what the command needs, and perhaps at some more files."""

    def __init__(self, node: Node, needs: Needs, *files: SourceFile) -> None:
        self.node, self._needs = node, needs.of_one_node(*files)
        task = _trial_task().options(scheduling_strategy=node.placement)
        call = task.remote(release.__name__, _own_release(), pickle.dumps(self._needs))
        self.future: Future[Any] = call.future()

    def faults(self) -> list[str] | None:
        """Once it is done. None if the node is gone."""
        try:
            found = self.future.result()
        except ray.exceptions.RayTaskError as error:
            return [f"samehand fails there ({error.cause!r})"]
        except ray.exceptions.WorkerCrashedError:
            return ["samehand crashed or hung there"] if self.node in live_nodes() else None
        except ray.exceptions.RayError:
            return None
        return [found] if isinstance(found, str) else self._needs.judge(found)


def fit_nodes(needs: Needs) -> list[Node]:
    """The nodes that offer cores. If any of them cannot do the work, that is raised."""
    trials = [Trial(node, needs) for node in live_nodes() if node.cores]
    wait([trial.future for trial in trials], _START_SECONDS)
    found = {t.node: t.faults() if t.future.done() else ["it does not answer"] for t in trials}
    if unfit := [described(node, faults) for node, faults in found.items() if faults]:
        raise SamehandError(
            f"not every node can do the work. {' '.join(sorted(unfit))} Give each node the same "
            "samehand, the same mounts and the AWS_* settings, or stop the node."
        )
    return [node for node, faults in found.items() if faults is not None]


def described(node: Node, faults: Iterable[str]) -> str:
    return f"Node {node.address}: {'; '.join(faults)}."


_own_release = cache(release.release)


@cache
def _trial_task() -> Any:
    # A nested function travels as code, and so runs where samehand is missing or differs.
    def trial(module: str, wanted: str, needs: bytes) -> object:
        # A mount may hang for ever.
        signal.alarm(_START_SECONDS)
        try:
            found: Callable[[], str] = importlib.import_module(module).release
        except ImportError as error:
            return f"it lacks samehand {wanted} ({error})"
        if found() != wanted:
            return f"it has samehand {found()}, and this command is {wanted}"
        return pickle.loads(needs).look()

    # A new process each time sees what is installed now.
    return ray.remote(num_cpus=0, max_calls=1, max_retries=0)(trial)
