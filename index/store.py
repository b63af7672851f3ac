"""An archive's folder: its format version and its tables."""

import json
import os
from collections.abc import Callable
from contextlib import suppress

from ..ingest.errors import DamagedArchive, SamehandError
from ..ingest.places import DRAFT, Place
from .table import Table

FORMAT = 1
_MARKER = "samehand.json"
_READ_TRIES = 4


class Store:
    """Tables are committed in the order ink, pdfs, vectors, sources, and read in the reverse.

    So a page that `sources` names has all its other records.
    """

    def __init__(self, folder: str | os.PathLike[str] | Place) -> None:
        self.folder = Place.of(folder)
        self.ink = Table(self.folder / "ink")
        self.pdfs = Table(self.folder / "pdfs")
        self.vectors = Table(self.folder / "vectors", partition="model")
        self.sources = Table(self.folder / "sources")
        self.metadata = Table(self.folder / "metadata")
        self.records = self.ink, self.pdfs, self.vectors
        self.tables = *self.records, self.sources, self.metadata

    def exists(self) -> bool:
        """False where an archive could be created. Anything but an archive we can read raises."""
        marker = self.folder / _MARKER
        try:
            if not marker.exists():
                if not self._is_occupied():
                    return False
                # Another command may have begun the archive since the first look.
                if not marker.exists():
                    raise SamehandError(
                        f"{self.folder} is not a samehand archive. Name the archive first: "
                        "one that exists, or a new or empty folder."
                    )
            version = int(json.loads(marker.read())["format"])
        except OSError as error:
            raise SamehandError(f"{self.folder} cannot be opened ({error}).") from error
        except (ValueError, KeyError, TypeError) as error:
            raise SamehandError(f"{marker} is damaged. Restore it from a backup.") from error
        if version > FORMAT:
            raise SamehandError(
                f"{self.folder} has archive format {version}, which is newer than the format "
                f"{FORMAT} that this samehand reads. Upgrade samehand."
            )
        return True

    def require(self) -> None:
        if not self.exists():
            raise SamehandError(
                f"there is no archive at {self.folder}. Check the path, or ingest scans to make it."
            )

    def create(self) -> None:
        if not self.exists():
            (self.folder / _MARKER).write(json.dumps({"format": FORMAT}).encode() + b"\n")

    def model_id(self) -> str | None:
        """The model in service, as of the last refresh of `vectors`, which all come from it."""
        return self.vectors.only_partition()

    def consistently[Result](self, read: Callable[[], Result]) -> Result:
        """Start over if a file is missed: a clean-up may have overtaken the reading."""
        for _ in range(_READ_TRIES - 1):
            with suppress(DamagedArchive):
                return read()
        return read()

    def _is_occupied(self) -> bool:
        return self.folder.info().is_file or any(
            _counts(entry.base_name) for entry in self.folder.entries()
        )


def _counts(name: str) -> bool:
    return not (name.startswith(".") or name.endswith(DRAFT) or name == "lost+found")
