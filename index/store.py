"""An archive's folder: its format version and its tables."""

import json
import os
from pathlib import Path

from ..ingest.errors import SamehandError
from .files import write_durably
from .table import Table, partition_of

FORMAT = 1
_MARKER = "samehand.json"


class Store:
    """Tables are committed in the order ink, pdfs, vectors, sources, and read in the reverse.

    So a page that `sources` names has all its other records.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ink = Table(folder / "ink")
        self.pdfs = Table(folder / "pdfs")
        self.vectors = Table(folder / "vectors", partition="model")
        self.sources = Table(folder / "sources")

    def exists(self) -> bool:
        """False where an archive could be created. Anything but an archive we can read raises."""
        # Listed first, since another command may be creating the archive at this moment.
        occupied = self.folder.exists() and (
            not self.folder.is_dir() or any(name[0] != "." for name in os.listdir(self.folder))  # noqa: PTH208
        )
        marker = self.folder / _MARKER
        if not marker.exists():
            if occupied:
                raise SamehandError(
                    f"{self.folder} is not a samehand archive. Name the archive first: "
                    "one that exists, or a new or empty folder."
                )
            return False
        try:
            version = int(json.loads(marker.read_bytes())["format"])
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
            write_durably(self.folder / _MARKER, json.dumps({"format": FORMAT}).encode() + b"\n")

    def model_id(self) -> str | None:
        """The model in service, as of the last refresh of `vectors`, which all come from it."""
        shards = self.vectors.shards()
        return partition_of(shards[0]) if shards else None
