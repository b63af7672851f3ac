"""Where a user's caches go when the package or the archive cannot hold them."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from .errors import StorageFault

# Not TMPDIR, which may be another for each command.
_SHARED = Path("/tmp")


def user_cache() -> Path:
    # Services and containers often run as a user without a home.
    with suppress(RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "samehand")
        if is_writable(folder):
            return _private(folder)
    return _private(_SHARED / f"samehand-cache-{os.getuid()}")


def is_writable(folder: Path) -> bool:
    """Or can be made."""
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return os.access(nearest, os.W_OK)


def _private(folder: Path) -> Path:
    """Compiled code is loaded from it, so nobody else may have prepared it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # A link may be followed, if it too is this user's.
    owners = {folder.lstat().st_uid, (facts := folder.stat()).st_uid}
    if owners != {os.getuid()} or facts.st_mode & stat.S_IWOTH:
        raise StorageFault(
            f"{folder} is not private to this user. Name a folder for caches in XDG_CACHE_HOME."
        )
    return folder
