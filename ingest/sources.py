"""Finding the scans among the files, folders, S3 prefixes and IIIF manifests that a user names."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

from .decode import SUFFIXES
from .errors import SamehandError, Unavailable
from .pickling import Travelling
from .places import S3, Place
from .regions import region_names
from .urls import without_credentials

# File servers and desktops keep thumbnails and deleted files in these, and in hidden folders.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"})
INSPECTION = ".inspect.png"
"""How the names of the pictures that `inspect` writes end."""

WEB = ("http://", "https://")


@dataclass(frozen=True, slots=True)
class SourceFile(Travelling):
    """A file as it was when listed. While its stamp stays the same, it is not read again."""

    path: str
    size: int = 0
    modified: int = 0
    regions: tuple[SourceFile, ...] = ()
    """The files beside it that may mark its text regions."""
    document: str | None = None
    """None leaves it to the archive: the document that it had there, or else the file itself."""
    position: int = 0
    label: str = ""
    link: str = ""

    @property
    def name(self) -> str:
        if not self.path.startswith(WEB) or (name := source_name(self.path)) == self.path:
            return as_text(self.path)
        # The token that is left out may be all that tells two images apart, and may be renewed.
        canvas = f"{self.document} {self.position} {self.link}"
        return f"{name}#{hashlib.sha256(canvas.encode()).hexdigest()[:12]}"

    @property
    def stamp(self) -> str:
        return " ".join([f"{self.size}:{self.modified}", *(file.stamp for file in self.regions)])


@dataclass
class Listing:
    files: list[SourceFile] = field(default_factory=list)
    passed_over: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why each of these folders or manifests could not be listed."""


def is_remote(source: str) -> bool:
    return source.startswith((S3, *WEB))


def open_file(path: str) -> BinaryIO:
    """On a disk or on S3. Arrow cannot open a local name that is not UTF-8."""
    return cast(BinaryIO, Place(path).open()) if path.startswith(S3) else Path(path).open("rb")


def absolute(source: str | os.PathLike[str]) -> str:
    """Links stay unresolved: a hit is named as the user knows it."""
    source = os.fspath(source)
    return source if is_remote(source) else os.path.abspath(os.path.expanduser(source))  # noqa: PTH100, PTH111


def as_text(path: str) -> str:
    """Bytes of a name that are not UTF-8 appear as escapes."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def source_name(source: str | os.PathLike[str]) -> str:
    path = absolute(source)
    return without_credentials(path) if path.startswith(WEB) else as_text(path)


def list_scans(sources: Iterable[str | os.PathLike[str]]) -> Listing:
    """Every file with an image's extension, once. Links are followed, but not round a loop."""
    listing, visited = Listing(), set[str]()
    for source in require(sources):
        if source.startswith(WEB):
            _list_iiif(source, listing)
        elif source.startswith(S3):
            _list_s3(Place.of(source), listing)
        elif os.path.isdir(source):  # noqa: PTH112
            _add(dict(_walk(source, visited, listing)), listing)
        elif file := local_scan(source):
            listing.files.append(file)
        else:
            listing.passed_over += 1
    listing.files = list({file.path: file for file in listing.files}.values())
    return listing


def require(sources: Iterable[str | os.PathLike[str]]) -> list[str]:
    paths = [absolute(source) for source in sources]
    for path in paths:
        if not (is_remote(path) or os.path.lexists(path)):
            raise SamehandError(
                f"{as_text(path)}: there is no such file or folder. Check the path."
            )
    return paths


def local_scan(path: str) -> SourceFile | None:
    """The scan at this path with its region files, if there is one."""
    return with_regions(file, local_file) if is_scan(path) and (file := local_file(path)) else None


def local_file(path: str) -> SourceFile | None:
    try:
        facts = os.stat(path)  # noqa: PTH116  # pathlib would double the time of a rescan.
    except FileNotFoundError:
        # A link that leads nowhere is listed, so that reading it records the cause.
        return SourceFile(path) if os.path.lexists(path) else None
    except NotADirectoryError:
        return None
    except OSError:
        return SourceFile(path)
    regular = stat.S_ISREG(facts.st_mode)
    return SourceFile(path, facts.st_size, facts.st_mtime_ns) if regular else None


def with_regions(file: SourceFile, find: Callable[[str], SourceFile | None]) -> SourceFile:
    found = tuple(
        beside for name in region_names(file.path) if (beside := find(name)) and beside.size
    )
    return SourceFile(file.path, file.size, file.modified, found) if found else file


def is_scan(path: str) -> bool:
    name = path.rpartition("/")[2].rpartition(os.sep)[2]
    suffix = name[name.rfind(".") :].lower()
    return suffix in SUFFIXES and not name.startswith("._") and not name.endswith(INSPECTION)


def is_xml(path: str) -> bool:
    return path[-4:].lower() == ".xml"


def is_system_folder(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _add(found: dict[str, SourceFile | None], listing: Listing) -> None:
    scans = [file for path, file in found.items() if file and is_scan(path)]
    listing.passed_over += len(found) - len(scans)
    if any(map(is_xml, found)):
        scans = [with_regions(file, found.get) for file in scans]
        listing.passed_over -= len({beside.path for file in scans for beside in file.regions})
    listing.files += scans


def _walk(
    root: str, visited: set[str], listing: Listing
) -> Iterator[tuple[str, SourceFile | None]]:
    folders = [root]
    while folders:
        folder = folders.pop()
        if (identity := os.path.realpath(folder)) in visited:
            continue
        visited.add(identity)
        try:
            with os.scandir(folder) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    if not _is_folder(entry):
                        wanted = is_scan(entry.name) or is_xml(entry.name)
                        yield entry.path, local_file(entry.path) if wanted else None
                    elif not is_system_folder(entry.name):
                        folders.append(entry.path)
        except OSError as error:
            listing.unreadable[as_text(folder)] = f"the folder cannot be listed: {error.strerror}."


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # Unlike the entry's own method, this does not raise for a link that cannot be followed.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def _list_s3(prefix: Place, listing: Listing) -> None:
    try:
        if (info := prefix.info()).is_file:
            names = region_names(prefix.address)
            objects = [info, *(Place(name).info() for name in names)]
        elif not prefix.exists():
            kind = Unavailable if prefix.bucket.exists() else SamehandError
            raise kind(f"{prefix}: there is no such bucket or prefix. Check the address.")
        else:
            objects = prefix.entries(recursive=True)
    except OSError as error:
        raise SamehandError(
            f"{prefix} cannot be listed ({error}). Check the address and the AWS_* settings."
        ) from error
    below = len(prefix.address) - len(S3)
    found: dict[str, SourceFile | None] = {
        # Listings give milliseconds, but a request for one object gives whole seconds.
        S3 + info.path: SourceFile(S3 + info.path, info.size, int(info.mtime.timestamp()))
        for info in objects
        if info.is_file and not any(map(is_system_folder, info.path[below:].split("/")[:-1]))
    }
    _add(found, listing)


def _list_iiif(url: str, listing: Listing) -> None:
    from .iiif import list_canvases

    canvases, unusable = list_canvases(url)
    listing.unreadable |= unusable
    listing.files += (
        SourceFile(c.image, document=c.manifest, position=c.position, label=c.label, link=c.link)
        for c in canvases
    )
