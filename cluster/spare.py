"""A child that has done its work waits for more, since a new one takes a second to load."""

import atexit
import os
import threading

from .child import Child

_WAITING_SECONDS = 30.0

_waiting: dict[Child, threading.Timer] = {}


def take() -> Child:
    for child in list(_waiting):
        if _claim(child):
            if child.is_as_new():
                return child
            child.close()
    return Child()


def leave(child: Child) -> None:
    if not child.is_as_new():
        child.close()
        return
    _waiting[child] = timer = threading.Timer(_WAITING_SECONDS, _end, [child])
    timer.daemon = True
    timer.start()


def _claim(child: Child) -> bool:
    """True for one thread only."""
    if timer := _waiting.pop(child, None):
        timer.cancel()
    return bool(timer)


def _end(child: Child) -> None:
    if _claim(child):
        child.close()


@atexit.register
def _end_all() -> None:
    for child in list(_waiting):
        _end(child)


# A forked program must not share its parent's pipes.
os.register_at_fork(after_in_child=_waiting.clear)
