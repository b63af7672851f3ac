"""Upkeep in a process of its own, so that ingestion goes on meanwhile."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from ..index.indexes import keep_cache_up
from ..index.lookups import catalogue_of
from ..index.refit import in_turn, refit, refit_is_due
from ..index.store import Store
from ..index.upkeep import keep_up
from ..ingest.places import Place
from .child import Child
from .crew import Crew
from .needs import Needs

# The pause after a round, as a multiple of the time that it took, and at most.
_REST, _LONGEST_REST = 10, 600.0
_IDLE_SECONDS = 3600.0

_log = logging.getLogger("samehand")


@contextmanager
def upkeep_meanwhile(
    archive: Place, may_refit: bool, seconds: float, address: str | None = None
) -> Iterator[None]:
    """A round every so many seconds, if the archive has changed. It may be cut off at any point."""
    child, ending = Child(), threading.Event()

    def rounds() -> None:
        sources, pause = Store(archive).sources, seconds
        version, done_at = -1, 0.0
        while not ending.wait(pause):
            start = time.monotonic()
            try:
                if (now := sources.refresh()) != version or start - done_at > _IDLE_SECONDS:
                    child.submit(partial(_round, archive, may_refit, address))
                    child.collect()
                    version, done_at = now, start
                pause = max(seconds, min(_REST * (time.monotonic() - start), _LONGEST_REST))
            except Exception as error:
                if not ending.is_set():
                    _log.warning("upkeep failed, and will be tried again: %s", error)
                pause = _LONGEST_REST

    thread = threading.Thread(target=rounds, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        while thread.is_alive():
            child.kill()
            thread.join(0.1)
        child.close()


def _round(archive: Place, may_refit: bool, address: str | None) -> None:
    if hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, 0, max(10, os.getpriority(os.PRIO_PROCESS, 0)))
    (store := Store(archive)).require()
    catalogue = catalogue_of(store)
    if may_refit and refit_is_due(store, catalogue):
        readings = catalogue.readings()
        if address:
            with closing(Crew()) as crew:
                crew.spread(address, Needs.to_write(store))
                refit(store, readings, crew.map)
        else:
            refit(store, readings, in_turn)
    store.consistently(partial(keep_up, store, catalogue))
    keep_cache_up(store, wait=False, on_cluster=bool(address))
