"""What a saved index says of itself. It stands apart, so that `status` need not load the index."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from ..ingest.errors import DamagedArchive
from ..ingest.places import Place
from .cache import Cache


@dataclass(frozen=True)
class Label:
    """What the files hold. It is written after them, so a command may be killed at any point."""

    name: str
    token: str
    """That of the directory whose rows these are."""
    model: str | None
    shapes: Mapping[str, list[Any]]
    built_for: int
    """The number of pages then."""
    sketched: bool
    rows: int = 0
    gone: int = 0
    candidates: int = 0
    recall: float = 1.0

    @classmethod
    def read(cls, cache: Cache, kind: str) -> Label | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            fields, checksum = json.loads((cache.folder / f"{kind}.json").read_bytes())
            label = cls(**fields)
            # An archive may come from anyone, and its label must name no file outside the cache.
            plain = all(name.replace("-", "").isalnum() for name in (label.name, *label.shapes))
            if plain and checksum == _checksum(fields):
                return label
        return None

    def write(self, cache: Cache, kind: str) -> None:
        content = json.dumps([fields := asdict(self), _checksum(fields)])
        Place.of(cache.folder / f"{kind}.json").write(content.encode())


def disown(cache: Cache, kind: str) -> DamagedArchive:
    """The next search builds that index anew."""
    (file := cache.folder / f"{kind}.json").unlink(missing_ok=True)
    return DamagedArchive(f"{file}: the index was damaged, and is built anew. Try again.")


def _checksum(fields: object) -> int:
    return zlib.crc32(json.dumps(fields).encode())
