"""Files that commands write. None replaces a file of another kind, so a slip destroys nothing."""

import os
from collections.abc import Callable
from pathlib import Path

from .arguments import PathLike
from .ingest.errors import SamehandError

_REPORT_MARK = b'<meta name="generator" content="samehand report">'


def checked_output(name: PathLike, kind: str, begins_as_one: Callable[[bytes], bool]) -> Path:
    """To be called before the work, which a bad name would waste."""
    path = Path(name).expanduser().resolve()
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise SamehandError(f"{name}: its folder does not exist or cannot be written to.")
    if path.exists() and not (path.is_file() and _is_replaceable(path, begins_as_one)):
        raise SamehandError(f"{name} exists, and is no {kind}. Choose another name.")
    return path


def checked_report(name: PathLike) -> Path:
    return checked_output(name, "report", lambda start: _REPORT_MARK in start)


def _is_replaceable(path: Path, begins_as_one: Callable[[bytes], bool]) -> bool:
    with path.open("rb") as file:
        start = file.read(256)
    return not start or begins_as_one(start)
