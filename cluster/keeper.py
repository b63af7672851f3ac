"""Bringing every replica up to date with the archive, again and again, in a thread of its own."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import starmap

import numpy as np
import ray

from ..index.directory import Directory
from ..index.forms import Arrays
from ..index.label import Label
from ..index.saved import News
from ..ingest.errors import SamehandError, StorageFault
from .holder import Delivery, Holdings
from .replicas import Replica, share_name
from .seating import Seating
from .stripes import Stripes

_PING_SECONDS = 1.0
_SECONDS_FOR_ARRIVALS = 2.0
# Their ids take 40 MB. Each delivery makes a replica look through the shards.
_ROWS_AT_ONCE = 500_000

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
        end = min(filed.rows, int(stripes.rows_of(partition, np.array(rows + _ROWS_AT_ONCE))))
        for start, stop in stripes.ranges(partition, rows, end):
            shift = start - stripes.count(partition, start)
            readings |= {id_: row - shift for id_, row in directory.readings(start, stop).items()}
        own = stripes.split(directory.gone_since(gone)).get(partition, np.arange(0))
        news = News(readings, own[own < rows], stripes.count(partition, end), filed.gone)
        return Delivery(share, rows, news, None if rows else (self.label, self.learnt))


class Keeper:
    def __init__(self, seating: Seating, published: Callable[[], Collection[str]]) -> None:
        """`published` names the indexes in service, whose files are worth opening."""
        self._seating, self.partitions, self._published = seating, seating.partitions, published
        self._complaints: dict[int, str] = {}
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

    def fill(self, goal: Goal, directory: Directory) -> None:
        """Wait for every replica that can get these pages, since a node may be lost at any time."""

        def filled(partition: int, replicas: Sequence[Replica]) -> bool:
            lacking = [r for r in replicas if not goal.is_met(partition, r.holdings, directory)]
            faults = [fault for replica in lacking if (fault := _own_fault(replica.error))]
            if faults and len(faults) == len(replicas):
                raise faults[0]
            return len(lacking) < len(replicas) and all(replica.error for replica in lacking)

        with self._changed:
            self._changed.wait_for(lambda: all(starmap(filled, enumerate(self.partitions))))

    def catches_up(self, goal: Goal, directory: Directory) -> bool:
        """Whether each partition soon has a replica with these pages."""

        def has_them(partition: int, replicas: Sequence[Replica]) -> bool:
            return any(goal.is_met(partition, r.holdings, directory) for r in replicas)

        def all_have_them() -> bool:
            return all(starmap(has_them, enumerate(self.partitions)))

        # While a partition is lost or is filled again, writes must not each wait for it.
        hopeful = self.fewest_replicas(goal, goal.label.built_for) > 0
        with self._changed:
            return self._changed.wait_for(all_have_them, _SECONDS_FOR_ARRIVALS * hopeful)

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
        looked_at = time.monotonic()
        while not self._ending:
            self._due.clear()
            try:
                if time.monotonic() > looked_at + _PING_SECONDS:
                    self._seating.look_around()
                    looked_at = time.monotonic()
                self._visit_all()
            except (OSError, SamehandError, ray.exceptions.RayError) as error:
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
        if (fault := _own_fault(error)) and str(fault) != self._complaints.get(partition):
            self._complaints[partition] = str(fault)
            _log.warning("%s cannot keep partition %d: %s", replica.node, partition + 1, fault)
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
