"""Workers as actors on every node of a cluster, while nodes come and go.

When a job ends badly, its node is tried again. Only if that is sound is the job to blame.
"""

import logging
import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray

from ..ingest.errors import SamehandError
from ..ingest.sources import SourceFile
from .actors import Worker
from .connection import connected
from .jobs import out_of_reach
from .needs import Needs
from .nodes import Node, Trial
from .roster import Roster
from .workers import Crash, Job

# A watch keeps its workers, and must leave room for a refit or a bulk ingestion beside it.
_RESERVED_CORES = 0.5
_LOOK_SECONDS = 1.0
_START_SECONDS, _SECONDS_TO_WARN = 15.0, 60.0
_PATIENCE_SECONDS = 600.0

_log = logging.getLogger("samehand")


@dataclass(eq=False)
class _Hired:
    actor: Any
    node: Node


class Fleet:
    """Ray's callbacks only queue events. All else happens in the caller's thread."""

    def __init__(self, address: str, needs: Needs, most: int | None) -> None:
        self._needs, self._most = needs, most
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._hired: set[_Hired] = set()
        self._started: set[_Hired] = set()
        self._idle: list[_Hired] = []
        self._waiting: deque[Job] = deque()
        self._finished: deque[tuple[Job, Any]] = deque()
        self._looked_at = self._staffed_at = time.monotonic()
        self._warned = False
        with ExitStack() as stack:
            stack.enter_context(connected(address))
            self._roster = Roster(needs)
            self._actor_class: Any = ray.remote(num_cpus=_RESERVED_CORES)(Worker)
            self._hire()
            # Jobs are sized for the workers that there are.
            deadline = time.monotonic() + _START_SECONDS
            while self._started < self._hired and time.monotonic() < deadline:
                self._step()
            self._connection = stack.pop_all()

    @property
    def size(self) -> int:
        return max(len(self._started), 1)

    def submit(self, job: Job) -> None:
        self._waiting.append(job)
        self._hand_out()

    def collect(self) -> tuple[Job, Any] | None:
        size = self.size
        while not self._finished:
            self._step()
            if self.size > size:
                return None
        job, result = self._finished.popleft()
        if isinstance(result, Exception):
            raise result
        return job, result

    def close(self) -> None:
        for hired in list(self._hired):
            self._dismiss(hired)
        self._connection.close()

    def _step(self) -> None:
        if time.monotonic() >= self._looked_at + _LOOK_SECONDS:
            self._look_around()
        try:
            event = self._events.get(timeout=_LOOK_SECONDS)
        except queue.Empty:
            return
        event()
        self._hand_out()

    def _after(self, future: Future[Any], then: Callable[[Future[Any]], None]) -> None:
        future.add_done_callback(lambda done: self._events.put(partial(then, done)))

    def _hand_out(self) -> None:
        # The worker that finished last has just fetched the files that are read next.
        while self._waiting and self._idle:
            job, hired = self._waiting.popleft(), self._idle.pop()
            self._after(hired.actor.run.remote(job).future(), partial(self._ended, job, hired))

    def _ended(self, job: Job, hired: _Hired, call: Future[Any]) -> None:
        result = Crash() if call.exception() else call.result()
        if hired not in self._hired and isinstance(result, Crash):
            self._waiting.append(job)
        elif isinstance(result, Crash):
            self._dismiss(hired)
            self._try(hired.node, partial(self._blame, job, hired, result))
        elif (files := out_of_reach(job, result)) or isinstance(result, Exception):
            self._try(hired.node, partial(self._blame, job, hired, result), *files)
        else:
            self._deliver(job, hired, result)

    def _blame(self, job: Job, hired: _Hired, result: object, faults: list[str] | None) -> None:
        # With no other node to try, the outcome stands, as it would on one machine.
        if faults == [] or (faults and not self._roster.fit - {hired.node}):
            self._deliver(job, hired, result)
            self._hire()
        else:
            self._waiting.append(job)
            self._judged(hired.node, faults)

    def _deliver(self, job: Job, hired: _Hired, result: object) -> None:
        self._finished.append((job, result))
        if hired in self._hired:
            self._idle.append(hired)

    def _look_around(self) -> None:
        self._looked_at = now = time.monotonic()
        if self._started:
            self._staffed_at, self._warned = now, False
        self._roster.look_around()
        self._hire()
        if now > self._staffed_at + _PATIENCE_SECONDS:
            raise SamehandError(
                f"no node has had a core for this command in {_PATIENCE_SECONDS / 60:.0f} minutes. "
                "What was committed is kept: add a node, and run the command again."
            )
        if now > self._staffed_at + _SECONDS_TO_WARN and not self._warned:
            self._warned = True
            _log.warning("no node has a core for this command. It waits for one.")

    def _try(
        self, node: Node, then: Callable[[list[str] | None], None], *files: SourceFile
    ) -> None:
        trial = Trial(node, self._needs, *files)
        self._after(trial.future, lambda _: then(trial.faults()))

    def _judged(self, node: Node, faults: list[str] | None) -> None:
        self._roster.judge(node, faults)
        self._hire()

    def _hire(self) -> None:
        """One worker a core of each fit node. Under a limit, the emptiest nodes come first."""
        for hired in [hired for hired in self._hired if hired.node not in self._roster.fit]:
            self._dismiss(hired)
        staff = Counter(hired.node for hired in self._hired)
        places = [(n, node) for node in self._roster.fit for n in range(staff[node], node.cores)]
        room = None if self._most is None else self._most - len(self._hired)
        for _, node in sorted(places, key=lambda place: place[0])[:room]:
            actor = self._actor_class.options(scheduling_strategy=node.placement).remote()
            self._hired.add(hired := _Hired(actor, node))
            self._after(actor.run.remote(tuple).future(), partial(self._began, hired))

    def _began(self, hired: _Hired, call: Future[Any]) -> None:
        if hired not in self._hired:
            return
        if call.exception():
            self._dismiss(hired)
            self._try(hired.node, partial(self._judged, hired.node))
        else:
            self._started.add(hired)
            self._idle.append(hired)

    def _dismiss(self, hired: _Hired) -> None:
        self._hired.discard(hired)
        self._started.discard(hired)
        if hired in self._idle:
            self._idle.remove(hired)
        ray.kill(hired.actor)
