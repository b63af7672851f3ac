"""Training the allograph classifier on an archive's labelled pages, or finding it trained."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..index.cache import Cache
from ..index.directory import Directory, Entry
from ..index.progress import Progress
from ..index.store import Store
from ..index.trained import NAME, erase_outdated, read_trained, write_trained
from ..ingest.allographs import allographs
from ..ingest.arrays import Integers
from ..ingest.errors import Conflict
from .stored import ink_of
from .svm import Machines, Settings
from .voting import Classifier, described, principal_axes, too_few_writers

MOST_WRITERS = 500
MOST_ALLOGRAPHS = 100_000
MOST_BY_ONE_WRITER = 800
"""Training takes time by the square of the allographs, so beyond these limits they are sampled."""

_MACHINES = "points", "starts", "weights", "biases"
_VERSION = 4
"""Counts changes to segmenting, to the feature and to training."""
_POINTS_TO_AN_ALLOGRAPH = 200
_ALLOGRAPHS_TO_A_PAGE = 100
"""A writer's sample is spread over pages, so that it holds more than one pen and one day."""

_CHOSEN = Settings()


class _Page(NamedTuple):
    row: int
    reading: str
    most: int
    """Allographs to take from it."""


@dataclass(frozen=True)
class _Plan:
    """No name is in it, so a name neither sways the training nor, when it changes, repeats it."""

    writers: list[list[_Page]]
    settings: Settings


def classifier_for(
    store: Store,
    directory: Directory,
    writers: Mapping[int, str],
    progress: Progress = lambda done, expected: None,
    settings: Settings = _CHOSEN,
) -> Classifier:
    """`writers` has the name of each labelled page, by its row in the directory."""
    plan, cache = _planned(directory, writers, settings), Cache(store.folder)
    key = hashlib.sha256(repr((_VERSION, plan)).encode()).hexdigest()
    if not (arrays := read_trained(cache, key)):
        with cache.lock(NAME):
            # Another process may have trained it while this one waited.
            if not (arrays := read_trained(cache, key)):
                arrays = _train(store, plan, progress)
                write_trained(cache, key, directory.filed.token, arrays)
                # A page may have been removed meanwhile.
                now = Directory.current(store, cache, directory)
                erase_outdated(cache, now.filed.token, now.live.flags)
    return Classifier(
        arrays["mean"],
        arrays["axes"],
        Machines(settings, *(arrays[name] for name in _MACHINES)),
        float(arrays["slope"]),
        arrays["rows"],
        arrays["numbers"],
        dict(writers),
        {page.row: page.reading for page in chain(*plan.writers)},
    )


def _planned(directory: Directory, writers: Mapping[int, str], settings: Settings) -> _Plan:
    count = len(set(writers.values()))
    if count > MOST_WRITERS:
        raise Conflict(
            f"{count:,} known writers are too many for curvature-svm, which trains a machine for "
            f"each pair of them and takes {MOST_WRITERS} at most. Use the method nearest."
        )
    if count < 2:
        raise too_few_writers("of them")
    share = min(MOST_BY_ONE_WRITER, MOST_ALLOGRAPHS // count)
    entries = defaultdict(list)
    # Readings are hashes, so their order is a fair draw.
    for row, entry in sorted(directory.entries(writers).items(), key=lambda it: it[1]["reading"]):
        entries[writers[row]].append((row, entry))
    return _Plan([_drawn(theirs, share) for theirs in entries.values()], settings)


def _drawn(entries: list[tuple[int, Entry]], share: int) -> list[_Page]:
    """Enough of one writer's pages to give so many allographs, each in proportion to its ink."""
    ink = np.cumsum([entry["ink"] for _, entry in entries])
    enough = int(np.searchsorted(ink, share * _POINTS_TO_AN_ALLOGRAPH)) + 1
    ink = ink[: max(enough, share // _ALLOGRAPHS_TO_A_PAGE)]
    quotas = np.diff(ink * share // ink[-1], prepend=0).tolist()
    return [
        _Page(row, entry["reading"], n) for (row, entry), n in zip(entries, quotas, strict=False)
    ]


def _train(store: Store, plan: _Plan, progress: Progress) -> dict[str, Any]:
    """Progress is in hundredths: half for the pages, and half for the machines."""
    found = _sampled(store, plan, lambda share: progress(int(50 * share), 100))
    sizes = [sum(len(found[page.row][0]) for page in pages) for pages in plan.writers]
    if np.count_nonzero(sizes) < 2:
        raise too_few_writers("that have whole characters on them")
    order = [page.row for page in chain(*plan.writers)]
    rows = np.repeat(order, [len(found[row][0]) for row in order])
    numbers = np.concatenate([found[row][0] for row in order])
    descriptions = np.vstack([found.pop(row)[1] for row in order])
    mean, axes = principal_axes(descriptions)
    lots = np.array_split(descriptions, len(descriptions) // 5000 + 1)
    points = np.vstack([(lot - mean) @ axes for lot in lots])
    del lots, descriptions
    machines = Machines.train(
        plan.settings,
        points,
        np.unique(np.cumsum([0, *sizes])),
        lambda share: progress(50 + int(50 * share), 100),
    )
    learnt = {name: getattr(machines, name) for name in _MACHINES} | {"slope": machines.slope()}
    return learnt | {"mean": mean, "axes": axes, "rows": rows, "numbers": numbers}


def _sampled(
    store: Store, plan: _Plan, progress: Callable[[float], None]
) -> dict[int, tuple[Integers, NDArray[np.float16]]]:
    """For each row, the numbers of its chosen allographs and their descriptions."""
    wanted = defaultdict(list)
    for page in chain(*plan.writers):
        wanted[page.reading].append(page)
    found = {}
    for done, (reading, contours) in enumerate(ink_of(store, wanted), 1):
        marks = allographs(contours)
        for page in wanted[reading]:
            numbers = np.linspace(0, len(marks) - 1, min(page.most, len(marks))).round().astype(int)
            descriptions = described([marks[n] for n in numbers], contours, plan.settings.reach)
            found[page.row] = numbers, descriptions.astype(np.float16)
        progress(done / len(wanted))
    return found
