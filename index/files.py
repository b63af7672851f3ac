"""The files of an archive: written to survive a power cut, and named when they have not."""

import os
import uuid
from pathlib import Path

from ..ingest.errors import SamehandError


def damaged(path: Path, cause: Exception) -> SamehandError:
    return SamehandError(
        f"{path}: this part of the archive cannot be read ({cause}). Restore it from a backup."
    )


def write_durably(path: Path, content: bytes | memoryview) -> None:
    """The file appears whole or not at all, and is on the disk before a log can name it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
