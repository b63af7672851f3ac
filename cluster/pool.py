"""Child processes that many threads share, for jobs that may crash or hang."""

import queue
import threading
from collections.abc import Callable
from typing import cast

from .child import Child
from .workers import Crash


class Pool:
    def __init__(self, size: int) -> None:
        self._children = [Child() for _ in range(size)]
        # The child that was used last has everything loaded.
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in self._children:
            self._idle.put(child)
        self._closed = False

    def call[Result](
        self, job: Callable[[], Result], seconds: float | None = None, last: bool = False
    ) -> Result | Crash:
        """It waits for a free child, which ends after its `last` job.

        A job that takes longer than `seconds` ends as a crash.
        """
        child = self._idle.get()
        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, child.kill)
        timer.daemon = True
        try:
            if self._closed:
                return Crash()
            child.submit(job)
            timer.start()
            return cast(Result | Crash, child.collect()[1])
        finally:
            timer.cancel()
            if last:
                child.close()
            self._idle.put(child)

    def close(self, grace: float = 0) -> None:
        """Jobs that are running have so many seconds to end, and then end as crashes."""
        self._closed = True
        for child in self._children:
            child.kill(grace)
