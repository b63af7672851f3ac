"""One worker in a child process, for jobs too few to be worth starting Ray.

`multiprocessing` would import the user's script again in the child, so this talks over pipes.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any, cast

from ..ingest.errors import SamehandError
from .workers import WORKER_ENVIRONMENT, Crash, Job


class Child:
    size = 1

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._job: Job | None = None
        self._environment: dict[str, str] = {}

    def submit(self, job: Job) -> None:
        if not (self._process and self.is_alive()):
            self.close()
            self._environment = _environment()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                # Ctrl-C is for the parent, which then ends the child.
                start_new_session=True,
            )
        self._job = job
        # If the child has just died, `collect` finds that out.
        with suppress(BrokenPipeError):
            _send(job, cast(IO[bytes], self._process.stdin))

    def collect(self) -> tuple[Job, Any]:
        job = self._job
        assert self._process and self._process.stdout and job
        try:
            result = pickle.load(self._process.stdout)
        except EOFError, pickle.UnpicklingError:
            self.close()
            return job, Crash()
        self._job = None
        if isinstance(result, Exception):
            raise result
        return job, result

    def is_as_new(self) -> bool:
        """Whether it is idle, and was started as a new one would be."""
        return not self._job and self.is_alive() and self._environment == _environment()

    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def kill(self, grace: float = 0) -> None:
        """From any thread. A job that is still running after so many seconds ends as a crash."""
        if process := self._process:
            if grace:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
            process.kill()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


def _environment() -> dict[str, str]:
    return os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    # A job that has started Ray takes this as its cue to end it.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(10)
    os._exit(1)


def _serve() -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    logging.basicConfig(format="samehand: %(message)s")
    results = os.fdopen(os.dup(1), "wb")
    # Whatever a library prints must not mix with the results.
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            result = pickle.load(sys.stdin.buffer)()
        except Exception as error:
            result = error
        with suppress(BrokenPipeError):
            try:
                _send(result, results)
            except pickle.PicklingError:
                _send(SamehandError(f"a fault stopped the work: {result!r}."), results)


if __name__ == "__main__":
    _serve()
