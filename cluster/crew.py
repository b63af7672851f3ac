"""The workers of one command: a child while the job is small, Ray once it is not, or a cluster."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from ..ingest.errors import SamehandError
from . import spare
from .actors import Actors
from .child import Child
from .needs import Needs
from .workers import Crash, Job, Workers, run

TRIES = 3
"""How often a job is started before its crashes are taken to be its own fault."""


class Crew:
    def __init__(self, size: int | None = None, may_start_ray: bool = True) -> None:
        if size is not None and size < 1:
            raise SamehandError(f"the number of workers must be 1 or more, not {size}.")
        self._size, self._may_start_ray = size, may_start_ray
        self.workers: Workers = spare.take()

    @property
    def is_on_ray(self) -> bool:
        return not isinstance(self.workers, Child)

    def enlarge(self) -> None:
        """Start Ray. No job may be running."""
        if self._may_start_ray and not self.is_on_ray:
            from ..ingest.compiling import announce_first_run

            self.workers.close()
            # What Ray's workers print is not shown.
            announce_first_run()
            self.workers = Actors(self._size or cores())

    def spread(self, address: str, needs: Needs) -> None:
        """Work on the cluster with this head from now on."""
        from .fleet import Fleet

        self.workers.close()
        self.workers = Fleet(address, needs, self._size)

    def map(self, jobs: Iterable[Job]) -> Iterator[Any]:
        crashed: list[Job] = []

        def again(job: Job, result: object) -> list[Job]:
            if not isinstance(result, Crash):
                return []
            crashed.append(job)
            if crashed.count(job) == TRIES:
                raise SamehandError(
                    f"a worker died {TRIES} times in one job, most likely for want of memory. "
                    "Nothing is lost: run the command again with fewer workers."
                )
            return [job]

        results = (result for _, result in run(self.workers, jobs, again))
        return (result for result in results if not isinstance(result, Crash))

    def close(self) -> None:
        if isinstance(self.workers, Child):
            spare.leave(self.workers)
            self.workers = Child()
        else:
            self.workers.close()


def cores() -> int:
    return os.process_cpu_count() or 1
