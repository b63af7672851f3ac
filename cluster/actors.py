"""Workers as Ray actors on this machine."""

import os
from contextlib import ExitStack
from typing import Any

from .embedded import embedded_ray
from .workers import WORKER_ENVIRONMENT, Crash, Job


class Worker:
    def __init__(self) -> None:
        os.environ.update(WORKER_ENVIRONMENT)

    def run(self, job: Job) -> Any:
        try:
            return job()
        except Exception as error:
            # Raised, it would reach the user wrapped in Ray's traceback.
            return error


class Actors:
    def __init__(self, size: int) -> None:
        self.size = size
        self._running: dict[Any, tuple[Any, Job]] = {}
        with ExitStack() as stack:
            stack.enter_context(embedded_ray(size))
            self._idle = [self._hire() for _ in range(size)]
            self._ray = stack.pop_all()

    def submit(self, job: Job) -> None:
        actor = self._idle.pop()
        self._running[actor.run.remote(job)] = actor, job

    def collect(self) -> tuple[Job, Any]:
        import ray

        (call,), _ = ray.wait(list(self._running))
        actor, job = self._running.pop(call)
        try:
            result = ray.get(call)
        except ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError:
            actor, result = self._hire(), Crash()
        self._idle.append(actor)
        if isinstance(result, Exception):
            raise result
        return job, result

    def close(self) -> None:
        # Ray ends an actor once nothing refers to it.
        self._idle.clear()
        self._running.clear()
        self._ray.close()

    def _hire(self) -> Any:
        import ray

        return ray.remote(Worker).options(num_cpus=1).remote()
