"""How far ingestions have got. Each keeps a note in the archive, for other machines to read too."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..ingest.places import Place

FOLDER = "progress"

_PAUSE_SECONDS = 1.0
# A note that is older was left by a killed process. Clocks may differ by some seconds.
_STALE_SECONDS, _FORGOTTEN_SECONDS = 30, 24 * 3600

type Progress = Callable[[int, int], None]
"""It is told how much is done, and how much is expected, which may grow."""


@dataclass(frozen=True)
class UnderWay:
    machine: str
    done: int
    expected: int
    """It grows as files turn out to have several pages."""
    seconds: float


@contextmanager
def announced(archive: Place, progress: Progress) -> Iterator[Progress]:
    """`progress`, which now also keeps a note while pages are outstanding."""
    note, ended = archive / FOLDER / f"{uuid.uuid4().hex}.json", threading.Event()
    latest = 0, 0, time.monotonic()

    def noting(done: int, expected: int) -> None:
        nonlocal latest
        latest = done, expected, latest[2] if done else time.monotonic()
        progress(done, expected)

    def keep_note() -> None:
        written = False
        while not ended.wait(_PAUSE_SECONDS):
            done, expected, begun = latest
            # The ingestion itself reports a failing disk.
            with suppress(OSError):
                if done < expected:
                    now = UnderWay(socket.gethostname(), done, expected, time.monotonic() - begun)
                    note.write(json.dumps(vars(now)).encode())
                    written = True
                elif written:
                    written = False
                    note.delete()
        with suppress(OSError):
            if written:
                note.delete()
                _delete_forgotten(archive)

    (keeper := threading.Thread(target=keep_note, daemon=True)).start()
    try:
        yield noting
    finally:
        ended.set()
        keeper.join()


def under_way(archive: Place) -> list[UnderWay]:
    found = []
    for note, age in _notes(archive):
        # It may be deleted at any moment.
        with suppress(OSError, ValueError, TypeError):
            if age < _STALE_SECONDS:
                found.append(UnderWay(**json.loads(note.read())))
    return found


def _delete_forgotten(archive: Place) -> None:
    for note, age in _notes(archive):
        if age > _FORGOTTEN_SECONDS:
            note.delete()


def _notes(archive: Place) -> list[tuple[Place, float]]:
    """With their ages in seconds."""
    return [
        (archive / FOLDER / info.base_name, time.time() - info.mtime_ns / 1e9)
        for info in sorted((archive / FOLDER).entries(), key=lambda info: info.base_name)
        if info.is_file and info.base_name.endswith(".json")
    ]
