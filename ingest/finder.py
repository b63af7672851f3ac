"""Finding files by the names that people give them.

Windows and macOS ignore letter case, compose accents differently and hide extensions, so a name
that is not exact is matched without those.
"""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from .spelling import plain_spelling


class Finder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str) -> list[str]:
        """All that the path could mean, or else the place where it should have been."""
        # Names on disk are UTF-8 even where the locale is not.
        written = os.fsdecode(written.encode())
        path = Path(written.replace("\\", "/"))
        for exact in (self._root / written, self._root / path):
            if os.path.lexists(exact):
                return [os.path.normpath(exact)]
        # Each step back would multiply the matches.
        found, path = [self._root], Path(os.path.normpath(path))
        for place, part in enumerate(parts := path.parts, 1):
            last = place == len(parts)
            found = [match for folder in found for match in self._within(folder, part, last)]
        return [os.path.normpath(match) for match in found or [self._root / path]]

    def _within(self, folder: Path, name: str, last: bool) -> list[Path]:
        if os.path.lexists(folder / name):
            return [folder / name]
        if folder not in self._listings:
            listing: dict[str, list[str]] = defaultdict(list)
            self._listings[folder] = listing
            with suppress(OSError):
                for entry in sorted(folder.iterdir()):
                    listing[plain_spelling(entry.name)].append(entry.name)
                    listing[plain_spelling(entry.stem) + "/"].append(entry.name)
        listing, key = self._listings[folder], plain_spelling(name)
        names = listing.get(key) or (listing.get(key + "/", []) if last else [])
        return [folder / name for name in names]
