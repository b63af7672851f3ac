"""Which node holds each replica. A placement group could not keep out a node that joins unfit."""

import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

import ray

from ..ingest.places import Place
from . import holder
from .nodes import Node
from .replicas import Replica, share_name
from .roster import Roster

_THREADS = 8
_LISTING_SECONDS = 60


class Seating:
    def __init__(self, archive: Place, roster: Roster, partitions: int, copies: int) -> None:
        self._archive, self._roster = archive, roster
        self._swept_at, self._copies = time.monotonic(), copies
        listings = self._on_every_node(holder.shares_on_disk)
        wait(listings.values(), _LISTING_SECONDS)
        on_disk = {n: f.result() for n, f in listings.items() if f.done() and not f.exception()}
        self.partitions: list[list[Replica]] = [[] for _ in range(partitions)]
        for partition, replicas in enumerate(self.partitions):
            ending = share_name("", partition, partitions)
            warm = {n for n, names in on_disk.items() if any(s.endswith(ending) for s in names)}
            for _ in range(copies):
                replicas += filter(None, [self._seated(replicas, warm)])

    def look_around(self) -> None:
        """A replica leaves a node that is lost or unfit, as soon as there is another for it."""
        self._roster.look_around()
        for replicas in self.partitions:
            for seat, replica in enumerate(replicas):
                if replica.node in self._roster.fit:
                    if replica.error:
                        self._roster.doubt(replica.node)
                elif successor := self._seated(replicas):
                    replicas[seat] = successor
                    ray.kill(replica.actor)
        if time.monotonic() > self._swept_at + holder.UNUSED_SECONDS:
            self._swept_at = time.monotonic()
            self._on_every_node(holder.sweep)

    def _seated(self, beside: Collection[Replica], warm: Collection[Node] = ()) -> Replica | None:
        """On the emptiest node, or after a restart on a `warm` one, unless that has its share."""
        if not (free := self._roster.fit - {replica.node for replica in beside}):
            return None
        load = Counter(replica.node for replicas in self.partitions for replica in replicas)
        fair = len(self.partitions) * self._copies / len(self._roster.fit)
        node = min(free, key=lambda n: (load[n] >= fair, n not in warm, load[n], n.address))
        # It reserves no core, so that it shuts out no ingestion. Ray starts it again if it dies.
        options = {"num_cpus": 0, "max_restarts": -1, "max_concurrency": _THREADS}
        actor = _remote(holder.Holder).options(scheduling_strategy=node.placement, **options)
        return Replica(actor.remote(self._archive), node)

    def _on_every_node(self, task: Callable[[Place], object]) -> dict[Node, Future[Any]]:
        placed = {
            node: _remote(task).options(num_cpus=0, scheduling_strategy=node.placement)
            for node in self._roster.fit
        }
        return {node: task.remote(self._archive).future() for node, task in placed.items()}


@cache
def _remote(code: Any) -> Any:
    return ray.remote(code)
