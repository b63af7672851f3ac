"""Naming the known writers of pages. A name is the value of the metadata column `writer`."""

import os
from collections.abc import Mapping

from ..ingest.errors import SamehandError
from ..ingest.spelling import as_seen
from .catalogue import Catalogue, having
from .directory import Directory
from .lookups import FiledMetadata
from .naming import MetadataSheet
from .store import Store

WRITER = "writer"
_LONGEST_NAME = 500
_PLACEHOLDERS = {"unknown", "unidentified", "anonymous", "anon", "anon.", "n/a", "#n/a", "?", "-"}


def checked_name(writer: str) -> str:
    if not (name := as_seen(writer)):
        raise SamehandError("a writer's name cannot be empty.")
    if len(name) > _LONGEST_NAME or any("\ud800" <= letter <= "\udfff" for letter in name):
        raise SamehandError(
            f"a writer's name must be Unicode text of {_LONGEST_NAME} letters at most."
        )
    if name.casefold() in _PLACEHOLDERS:
        raise SamehandError(
            f"{name!r} would make one writer of all such pages. Leave an unknown writer empty, or "
            "give each unnamed hand a name of its own, such as 'Hand A'."
        )
    return name


def set_writers(store: Store, directory: Directory, writers: Mapping[str, str]) -> int:
    """By page id, in one commit. An empty name unlabels. Returns how many pages it changed."""
    cells = {page: {WRITER: name} for page, name in writers.items()}
    return FiledMetadata(store, directory).attach(cells)


def writers_in(
    file: str | os.PathLike[str], catalogue: Catalogue
) -> tuple[dict[str, str], tuple[str, ...]]:
    """By page id, and a message for each row that names no indexed page."""
    sheet = MetadataSheet(file, only=WRITER)
    found = sheet.match(having(sheet.near(catalogue), "indexed"))
    unattached = sheet.unattached()
    if not found:
        raise SamehandError(
            f"{unattached[0]} Nor is any other page that it names. A path starts from the folder "
            "that holds the labels, and a page must be ingested first."
            if unattached
            else f"{os.fspath(file)} names no writer. Add a row for each known page."
        )
    return {page: checked_name(cells[WRITER]) for page, cells in found.items()}, unattached
