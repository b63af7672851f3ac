"""The cached classifier of known writers. It holds shapes from pages, so it goes when one does."""

import zipfile
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..ingest.arrays import Flags
from .cache import Cache

NAME = "curvature-svm"
_FILE = f"{NAME}.npz"
_UNREADABLE = OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile


def read_trained(cache: Cache, key: str) -> dict[str, Any] | None:
    """None unless it is whole, and was written under this key."""
    with suppress(*_UNREADABLE), (cache.folder / _FILE).open("rb") as file:
        saved = np.load(file, allow_pickle=False)
        return dict(saved) if saved["key"] == key else None
    return None


def write_trained(cache: Cache, key: str, token: str, arrays: Mapping[str, Any]) -> None:
    """The array `rows` names the pages that it learnt from. The caller holds the lock.

    There is no draft, which a crash could leave behind. Half a file is unreadable, and is erased.
    """
    (cache.folder / _FILE).unlink(missing_ok=True)
    np.savez(cache.folder / _FILE, allow_pickle=False, key=key, token=token, **arrays)


def erase_outdated(cache: Cache, token: str, live: Flags) -> None:
    """Given a directory's token, and which of its rows still have a page."""
    with suppress(*_UNREADABLE), (cache.folder / _FILE).open("rb") as file:
        saved = np.load(file, allow_pickle=False)
        # Rows that this directory does not know yet belong to newer pages.
        rows = saved["rows"][saved["rows"] < len(live)]
        if saved["token"] == token and live[rows].all():
            return
    with suppress(OSError):
        (cache.folder / _FILE).unlink()
