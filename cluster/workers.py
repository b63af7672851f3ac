"""What runs jobs, wherever they run, and the loop that keeps it busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

Job = Callable[[], Any]

# A worker has one core. More threads would only compete with the other workers.
WORKER_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


@dataclass(frozen=True)
class Crash:
    """In place of a job's result: its process died. A new one has taken its place."""


class Workers(Protocol):
    """Processes that run one job each at a time, so that a crash points to its cause."""

    size: int

    def submit(self, job: Job) -> None:
        """Start a job. Fewer than `size` must be running."""

    def collect(self) -> tuple[Job, Any]:
        """Wait for a job's result, or `Crash`. What the job raised is raised here."""

    def close(self) -> None: ...


def run(workers: Workers, jobs: Iterable[Job], urgent: deque[Job]) -> Iterator[tuple[Job, Any]]:
    """Results as they come. `jobs` is drawn only as workers fall idle, which bounds memory.

    The caller may add to `urgent` between results, and those jobs go first.
    """
    remaining = iter(jobs)
    running = 0

    def fill() -> None:
        nonlocal running
        while running < workers.size:
            job = urgent.popleft() if urgent else next(remaining, None)
            if job is None:
                return
            workers.submit(job)
            running += 1

    fill()
    while running:
        finished = workers.collect()
        running -= 1
        # The worker goes on while the caller commits.
        fill()
        yield finished
        fill()
