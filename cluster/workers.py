"""What runs jobs, wherever they run, and the loop that keeps it busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from ..ingest.errors import DamagedArchive

type Job = Callable[[], Any]

# A worker has one core. More threads would only compete with the other workers.
WORKER_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
) | {
    # Left to itself, glibc hands each page's pictures back, and a tenth of the time goes on faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


@dataclass(frozen=True)
class Crash:
    """In place of a job's result: its process died. A new one has taken its place."""


class Workers(Protocol):
    """Processes that run one job each at a time, so that a crash points to its cause."""

    @property
    def size(self) -> int: ...

    def submit(self, job: Job) -> None:
        """Start a job. Fewer than `size` must be running."""

    def collect(self) -> tuple[Job, Any] | None:
        """Wait for a job's result or `Crash`, or until `size` grows. A job's error is raised."""

    def close(self) -> None: ...


def run(
    workers: Workers, jobs: Iterable[Job], follow: Callable[[Job, Any], Iterable[Job]]
) -> Iterator[tuple[Job, Any]]:
    """Results as they come. `jobs` is drawn only as workers fall idle, which bounds memory.

    The jobs that `follow` from a result go first, and so to the worker that it came from.
    """
    remaining, urgent = iter(jobs), deque[Job]()
    running, finished = 0, None
    while True:
        while running < workers.size and (
            job := urgent.popleft() if urgent else next(remaining, None)
        ):
            workers.submit(job)
            running += 1
        # The workers go on while the caller commits.
        if finished:
            yield finished
        if not running:
            return
        if finished := _next_result(workers, running):
            running -= 1
            urgent += follow(*finished)


def _next_result(workers: Workers, running: int) -> tuple[Job, Any] | None:
    try:
        return workers.collect()
    except DamagedArchive:
        # The caller starts over, and must not take the other jobs' results for those of new ones.
        for _ in range(running - 1):
            with suppress(DamagedArchive):
                while not workers.collect():
                    pass
        raise
