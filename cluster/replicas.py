"""Placing the replicas of partitions on different nodes, and asking whichever of them answers."""

import math
import queue
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util.placement_group import placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy
from scipy.optimize import linear_sum_assignment

from ..ingest.errors import NotReady, SamehandError
from ..ingest.places import Place
from .holder import Holder, Holdings
from .node import ROLE
from .nodes import Node, live_nodes
from .release import release

# Holders reserve memory and no core, so that they are spread evenly and shut out no ingestion.
_RESERVED_BYTES = 256 * 2**20
_THREADS = 8
_START_SECONDS = 600
_SECONDS_TO_ASK_ANOTHER, _SECONDS_TO_GIVE_UP = 1.0, 20.0


@dataclass(eq=False)
class Replica:
    actor: Any
    holdings: Holdings = field(default_factory=dict)
    answering: bool = True
    """If not, the others are asked first."""
    busy: bool = False
    """With a call that may change it."""
    heard_at: float = -math.inf
    error: BaseException | None = None


def place(
    archive: Place, nodes: Sequence[Node], partitions: int, copies: int
) -> list[list[Replica]]:
    """Ray keeps each partition's replicas apart, and starts a lost one again where it can."""
    selector = {ROLE: "!in(idle,guest)"}
    if others := [node.id for node in live_nodes() if node not in nodes]:
        selector["ray.io/node-id"] = f"!in({','.join(others)})"
    holder: Any = ray.remote(num_cpus=0, memory=_RESERVED_BYTES, max_restarts=-1)(Holder)
    groups, own = [], release()
    for _ in range(partitions):
        bundles = [{"memory": float(_RESERVED_BYTES)}] * copies
        group = placement_group(bundles, "STRICT_SPREAD", bundle_label_selector=[selector] * copies)
        if not group.wait(_SECONDS_TO_GIVE_UP):
            raise SamehandError(
                f"the cluster has no memory left for {partitions} partitions of {copies} replicas, "
                f"at {_RESERVED_BYTES // 2**20} MB each. Choose fewer, or add nodes."
            )
        seats = (PlacementGroupSchedulingStrategy(group, seat) for seat in range(copies))
        seated = (holder.options(scheduling_strategy=s, max_concurrency=_THREADS) for s in seats)
        groups.append([Replica(actor.remote(archive, own)) for actor in seated])
    return _by_files_at_hand(groups)


def share_name(index: str, partition: int, partitions: int) -> str:
    return f"{index}-{partition}of{partitions}"


def _by_files_at_hand(groups: list[list[Replica]]) -> list[list[Replica]]:
    """After a restart, partitions go where their files are."""
    calls = [[replica.actor.on_disk.remote().future() for replica in group] for group in groups]
    wait([call for some in calls for call in some], _START_SECONDS)
    names = [
        [name for call in some if call.done() and not call.exception() for name in call.result()]
        for some in calls
    ]
    endings = [share_name("", partition, len(groups)) for partition in range(len(groups))]
    at_hand = [[sum(n.endswith(ending) for n in some) for some in names] for ending in endings]
    return [groups[chosen] for chosen in linear_sum_assignment(at_hand, maximize=True)[1]]


@dataclass(frozen=True)
class Call:
    """For one partition."""

    replicas: Sequence[Replica]
    share: str
    rows: int
    """So many it must have."""
    own: bytes


def ask(calls: Mapping[int, Call], question: bytes) -> dict[int, bytes]:
    """An answer from every one of the partitions, or an error. None is ever left out."""
    untried = {partition: _able(call) for partition, call in calls.items()}
    running: dict[int, list[Replica]] = {partition: [] for partition in calls}
    ended: queue.SimpleQueue[tuple[int, Replica, Future[bytes]]] = queue.SimpleQueue()
    answers: dict[int, bytes] = {}
    deadline = time.monotonic() + _SECONDS_TO_GIVE_UP

    def ask_another(partition: int) -> None:
        if untried[partition]:
            call, replica = calls[partition], untried[partition].pop()
            running[partition].append(replica)
            sent = replica.actor.answer.remote(call.share, question, call.own)
            sent.future().add_done_callback(lambda done: ended.put((partition, replica, done)))
        elif not running[partition] or time.monotonic() > deadline:
            raise NotReady(
                f"partition {partition + 1} of the index is out of reach, so the answer would be "
                "incomplete. Try again shortly."
            )

    for partition in calls:
        ask_another(partition)
    while len(answers) < len(calls):
        try:
            partition, replica, done = ended.get(timeout=_SECONDS_TO_ASK_ANOTHER)
        except queue.Empty:
            for partition in calls.keys() - answers.keys():
                for replica in running[partition]:
                    replica.answering = False
                ask_another(partition)
            continue
        running[partition].remove(replica)
        if not done.exception():
            answers[partition] = done.result()
        elif partition not in answers:
            replica.answering = False
            ask_another(partition)
    return answers


def _able(call: Call) -> list[Replica]:
    """The one to ask first comes last."""
    able = [r for r in call.replicas if r.holdings.get(call.share, (0, 0))[0] >= call.rows]
    return sorted(able, key=lambda replica: (replica.answering, random.random()))
