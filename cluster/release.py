"""Which samehand this is. Nodes must agree on it, or one page would give different features."""

import zlib
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path


def release() -> str:
    """The version, and a checksum of the code that workers run, which a version may not tell."""
    package, checksum = __name__.partition(".")[0], 0
    for part in ("cluster", "index", "ingest"):
        for file in sorted(Path(str(files(f"{package}.{part}"))).glob("*.p[yn]*")):
            checksum = zlib.crc32(file.read_bytes(), checksum)
    return f"{version(package)} ({checksum:08x})"
