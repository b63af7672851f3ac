"""Finding the scans among the files and folders that the user names."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field

from .decode import SUFFIXES
from .errors import SamehandError

# File servers and desktops keep thumbnails and deleted files in these, and in hidden folders.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"})


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file as it was when listed. While size and time stay the same, it is not read again."""

    path: str
    size: int
    modified: int

    @property
    def name(self) -> str:
        return source_name(self.path)


@dataclass
class Listing:
    files: list[SourceFile] = field(default_factory=list)
    passed_over: int = 0
    unreadable_folders: dict[str, str] = field(default_factory=dict)


def source_name(path: str | os.PathLike[str]) -> str:
    """The absolute path as text. Bytes of a name that are not UTF-8 appear as escapes."""
    return os.fsencode(_absolute(path)).decode(errors="backslashreplace")


def list_scans(sources: Iterable[str | os.PathLike[str]]) -> Listing:
    """Every file with an image's extension, once. Links are followed, but not round a loop."""
    listing = Listing()
    pending = [_absolute(source) for source in sources]
    for path in pending:
        if not os.path.lexists(path):
            raise SamehandError(f"{path}: there is no such file or folder. Check the path.")
    pending.reverse()
    seen: set[str] = set()
    while pending:
        path = pending.pop()
        try:
            facts = os.stat(path)  # noqa: PTH116  # pathlib would double the time of a rescan.
        except OSError:
            facts = None
        is_folder = facts is not None and stat.S_ISDIR(facts.st_mode)
        identity = os.path.realpath(path) if is_folder else path
        if identity in seen:
            continue
        seen.add(identity)
        if is_folder:
            pending += _entries(path, listing)
        elif not _is_scan(path) or (facts and not stat.S_ISREG(facts.st_mode)):
            listing.passed_over += 1
        else:
            # A file that cannot be examined is listed, so that reading it records the cause.
            size, modified = (facts.st_size, facts.st_mtime_ns) if facts else (0, 0)
            listing.files.append(SourceFile(path, size, modified))
    return listing


def _entries(folder: str, listing: Listing) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted((e.path for e in entries if not _is_system_folder(e)), reverse=True)
    except OSError as error:
        listing.unreadable_folders[source_name(folder)] = str(error.strerror)
        return []


def _is_system_folder(entry: os.DirEntry[str]) -> bool:
    return (entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS) and entry.is_dir()


def _is_scan(path: str) -> bool:
    name = path.rpartition(os.sep)[2]
    return name[name.rfind(".") :].lower() in SUFFIXES and not name.startswith("._")


def _absolute(path: str | os.PathLike[str]) -> str:
    # Links stay unresolved: a hit is named as the user knows it.
    return os.path.abspath(path)  # noqa: PTH100
