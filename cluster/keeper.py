"""Bringing every replica up to date with the archive, again and again, in a thread of its own."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np
import ray

from ..index.directory import Directory
from ..index.forms import Arrays
from ..index.label import Label
from ..index.saved import News
from ..ingest.errors import SamehandError, StorageFault
from .holder import Delivery, Holdings
from .replicas import Replica, share_name
from .stripes import Stripes

_PING_SECONDS = 1.0
_SECONDS_FOR_ARRIVALS = 2.0

_log = logging.getLogger("samehand")


@dataclass(eq=False)
class Goal:
    """What the partitions should hold of one index. They keep it while anything refers to this."""

    label: Label
    learnt: Arrays
    stripes: Stripes
    directory: Directory

    def share(self, partition: int) -> str:
        return share_name(self.label.name, partition, self.stripes.partitions)

    def is_met(self, partition: int, holdings: Holdings, directory: Directory) -> bool:
        rows, gone = holdings.get(self.share(partition), (0, 0))
        wanted = self.stripes.count(partition, directory.filed.rows)
        return not wanted or (rows >= wanted and gone >= directory.filed.gone)

    def delivery(self, partition: int, holdings: Holdings) -> Delivery:
        directory, stripes, share = self.directory, self.stripes, self.share(partition)
        (rows, gone), filed = holdings.get(share, (0, directory.filed.gone)), directory.filed
        readings: dict[str, int] = {}
        for start, stop in stripes.ranges(partition, rows, filed.rows):
            shift = start - stripes.count(partition, start)
            readings |= {id_: row - shift for id_, row in directory.readings(start, stop).items()}
        erased = directory.gone_since(gone)
        own = stripes.places_of(erased[stripes.split(erased).get(partition, np.arange(0))])
        news = News(readings, own, stripes.count(partition, filed.rows), filed.gone)
        return Delivery(share, rows, news, None if rows else (self.label, self.learnt))


class Keeper:
    def __init__(
        self, partitions: Sequence[Sequence[Replica]], published: Callable[[], Collection[str]]
    ) -> None:
        """`published` names the indexes in service, whose files are worth opening."""
        self.partitions, self._published = partitions, published
        self._goals: weakref.WeakValueDictionary[str, Goal] = weakref.WeakValueDictionary()
        self._changed, self._due = threading.Condition(), threading.Event()
        self._ending = False
        self._thread = threading.Thread(target=self._keep_up, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ending = True
        self._due.set()
        self._thread.join()

    def aim(self, label: Label, learnt: Arrays, directory: Directory) -> Goal:
        stripes = Stripes.for_pages(label.built_for, len(self.partitions))
        with self._changed:
            goal = self._goals.setdefault(label.name, Goal(label, learnt, stripes, directory))
            now, before = directory.filed, goal.directory.filed
            if (now.rows, now.gone) > (before.rows, before.gone):
                goal.directory = directory
        self._due.set()
        return goal

    def wait(self, goal: Goal, directory: Directory, patient: bool) -> bool:
        """Until each partition has a replica with these pages. If `patient`, all that can get them.

        A node may be lost at any moment, so it is no use to start with fewer.
        """

        def reached(partition: int, replicas: Sequence[Replica]) -> bool:
            met = [goal.is_met(partition, replica.holdings, directory) for replica in replicas]
            if not patient:
                return any(met)
            faults = [_own_fault(replica.error) for replica in replicas]
            if not any(met) and all(faults):
                raise faults[0]  # type: ignore[misc]
            return any(met) and all(m or r.error for m, r in zip(met, replicas, strict=True))

        with self._changed:
            return self._changed.wait_for(
                lambda: all(map(reached, range(len(self.partitions)), self.partitions)),
                None if patient else _SECONDS_FOR_ARRIVALS,
            )

    def fewest_replicas(self, goal: Goal, rows: int) -> int:
        return min(
            sum(
                not replica.error
                and replica.holdings.get(goal.share(partition), (0, 0))[0]
                >= goal.stripes.count(partition, rows)
                for replica in replicas
            )
            for partition, replicas in enumerate(self.partitions)
        )

    def _keep_up(self) -> None:
        while not self._ending:
            self._due.clear()
            try:
                self._visit_all()
            except (OSError, SamehandError) as error:
                _log.warning("the partitions cannot be brought up to date: %s", error)
                time.sleep(_PING_SECONDS)
            self._due.wait(_PING_SECONDS / 4)

    def _visit_all(self) -> None:
        with self._changed:
            goals = list(self._goals.values())
        names = {*self._published(), *(goal.label.name for goal in goals)}
        for partition, replicas in enumerate(self.partitions):
            for replica in (replica for replica in replicas if not replica.busy):
                # The latest index first: one of a retired model can no longer be filled.
                unmet = (
                    g for g in goals[::-1] if not g.is_met(partition, replica.holdings, g.directory)
                )
                goal = next(unmet, None) if replica.heard_at > 0 and not replica.error else None
                if goal or time.monotonic() > replica.heard_at + _PING_SECONDS:
                    shares = {share_name(name, partition, len(self.partitions)) for name in names}
                    delivery = goal and goal.delivery(partition, replica.holdings)
                    replica.busy = True
                    call = replica.actor.keep.remote(shares, delivery).future()
                    call.add_done_callback(partial(self._heard, partition, replica))

    def _heard(self, partition: int, replica: Replica, call: Future[Holdings]) -> None:
        error = call.exception()
        if error and replica.answering and not self._ending:
            cause = _own_fault(error) or "its node is lost, or its process has died."
            _log.warning("a replica of partition %d fails: %s", partition + 1, cause)
        with self._changed:
            if not _own_fault(error):
                replica.holdings = {} if error else call.result()
            replica.error, replica.answering = error, not error
            replica.heard_at, replica.busy = time.monotonic(), False
            self._changed.notify_all()
        self._due.set()


def _own_fault(error: BaseException | None) -> SamehandError | None:
    """What the replica itself has raised, as against its loss."""
    if not isinstance(error, ray.exceptions.RayTaskError):
        return None
    cause = error.cause
    return cause if isinstance(cause, SamehandError) else StorageFault(f"a node reports: {cause}")
