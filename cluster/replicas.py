"""The replicas of partitions, and asking whichever of them answers."""

import math
import queue
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ..ingest.errors import NotReady
from .holder import Holdings
from .nodes import Node

_SECONDS_TO_ASK_ANOTHER, _SECONDS_TO_GIVE_UP = 1.0, 20.0


@dataclass(eq=False)
class Replica:
    actor: Any
    node: Node
    holdings: Holdings = field(default_factory=dict)
    answering: bool = True
    """If not, the others are asked first."""
    busy: bool = False
    """With a call that may change it."""
    heard_at: float = -math.inf
    error: BaseException | None = None


def share_name(index: str, partition: int, partitions: int) -> str:
    return f"{index}-{partition}of{partitions}"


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
            sent = replica.actor.answer.remote(call.share, call.rows, question, call.own)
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
