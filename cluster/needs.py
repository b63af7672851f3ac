"""What a command needs of each node: the archive and the sources, as its own machine sees them."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.places import S3, Place
from ..ingest.sources import (
    WEB,
    SourceFile,
    absolute,
    is_remote,
    local_file,
    open_file,
    source_name,
)

_MOST_SOURCES = 16
_ANSWER_SECONDS = 5


@dataclass(frozen=True)
class Needs:
    archive: Place
    commit: tuple[int, int]
    """A version of the catalogue and its signature, which another archive would not have."""
    witness: str | None = None
    """If nodes must write, a file that one makes in the archive, and the command then finds."""
    sources: tuple[SourceFile | str, ...] = ()
    """Some scans, and folders that have none yet."""

    @classmethod
    def to_read(cls, store: Store) -> Needs:
        version = store.sources.refresh()
        return cls(store.folder, (version, store.sources.signature(version)))

    @classmethod
    def to_write(
        cls,
        store: Store,
        roots: Iterable[str | os.PathLike[str]] = (),
        files: Sequence[SourceFile] = (),
    ) -> Needs:
        """One scan stands for each folder, bucket or server that was named."""
        named = {_holder(root): root for root in map(absolute, roots)}
        sources: list[SourceFile | str] = []
        for root in list(named.values())[:_MOST_SOURCES]:
            within = (f for f in files if f.path.startswith(WEB if root.startswith(WEB) else root))
            sources.append(next(within, root))
        return replace(cls.to_read(store), witness="", sources=tuple(sources))

    def of_one_node(self, *files: SourceFile) -> Needs:
        witness = None if self.witness is None else f".{uuid.uuid4().hex}"
        return replace(self, witness=witness, sources=(*self.sources, *files))

    def look(self) -> dict[int, str]:
        """On a node: what is wrong, by the number of the check."""
        faults = (_fault(name, check) for name, check in self._checks())
        return {number: fault for number, fault in enumerate(faults) if fault}

    def judge(self, faults: dict[int, str]) -> list[str]:
        """On the command's machine. What is out of reach here too is no fault of the node."""
        checks, shared = self._checks(), self._take_witness()
        found = [fault for number, fault in faults.items() if not _fault(*checks[number])]
        self._take_witness()
        if not (shared or 0 in faults or _fault("", Store(self.archive).require)):
            found.append(f"its {self.archive} is a copy of the archive, not the shared one")
        return found

    def _take_witness(self) -> bool:
        with suppress(OSError):
            if self.witness:
                # On S3, deleting looks for the file first, as it does on a disk.
                (self.archive / self.witness).delete()
            return True
        return False

    def _checks(self) -> list[tuple[str, Callable[[], object]]]:
        return [
            (f"the archive {self.archive}", self._reach_archive),
            *(
                (source_name(s.path if isinstance(s, SourceFile) else s), partial(_reach, s))
                for s in self.sources
            ),
        ]

    def _reach_archive(self) -> None:
        store = Store(self.archive)
        if not store.exists():
            raise FileNotFoundError("it is not there")
        if store.sources.signature(self.commit[0]) != self.commit[1]:
            raise OSError("another archive is there")
        if self.witness:
            (self.archive / self.witness).write(b"")


def _holder(root: str) -> str:
    if root.startswith(WEB):
        return urlsplit(root).netloc
    return os.path.dirname(root) if not is_remote(root) and Path(root).is_file() else root  # noqa: PTH120


def _reach(source: SourceFile | str) -> None:
    path = source.path if isinstance(source, SourceFile) else source
    if path.startswith(WEB):
        from ..ingest.web import knock

        knock(path, _ANSWER_SECONDS)
    elif isinstance(source, str):
        Place(path).info() if path.startswith(S3) else Path(path).stat()
    else:
        with open_file(path) as content:
            content.read(1)
        here = local_file(path)
        if here and (here.size, here.modified) != (source.size, source.modified):
            raise OSError("the file there has another size or time, so the folder is not shared")


def _fault(name: str, check: Callable[[], object]) -> str | None:
    try:
        check()
    except (OSError, SamehandError) as error:
        return f"it cannot use {name}: {getattr(error, 'strerror', None) or error}".rstrip(".")
    return None
