"""Naming pages from the web page, which may be out of date, and undoing that."""

import threading
from typing import TYPE_CHECKING

from fastapi import APIRouter
from pydantic import Field

from ..index.labelling import WRITER, checked_name, set_writers
from ..index.store import Store
from . import limits
from .forms import Strict

if TYPE_CHECKING:
    from .desk import Desk


class Change(Strict):
    id: str
    before: str
    """The writer that the user saw. Empty for none."""
    after: str


class Changes(Strict):
    changes: list[Change] = Field(max_length=limits.NAMED_PAGES)


def add_naming(routes: APIRouter, desk: Desk) -> None:
    follower, turn = desk.follower, threading.Lock()

    def holds(change: Change) -> bool:
        found = follower.directory.find(change.id)
        return found is not None and found[1]["metadata"].get(WRITER, "") == change.before

    @routes.put("/writers")
    def change_writers(asked: Changes) -> list[Change]:
        """Those that were made, in one commit. A page that has changed meanwhile is left alone."""
        for change in asked.changes:
            change.after = change.after and checked_name(change.after)
        with turn:
            follower.follow()
            made = list(filter(holds, asked.changes))
            set_writers(Store(desk.archive), follower.directory, {c.id: c.after for c in made})
            follower.follow()
        return made
