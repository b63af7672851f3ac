"""Sorting any number of pages into hands, one neighbourhood of their graph at a time."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ..index.progress import Progress
from ..index.selection import Rows, Selection
from ..ingest.compiling import kernel
from ..ingest.outcomes import ENOUGH_INK
from .gallery import Gallery
from .likeness import PER_TENFOLD, first_few
from .links import components
from .search import one_thread
from .sorting import hands_in

NEIGHBOURHOOD = 512
"""The most pages that are ever compared all with all."""

_NEIGHBOURS = 6
_ROUNDS = 3
# After the first round, so many pages stand for a hand. Two such must pass for a prolific one.
_DELEGATES = 8
_QUERIES_AT_ONCE = 256


def sort_pages(gallery: Gallery, rows: Rows, workers: int, progress: Progress) -> Rows:
    """For each of the rows, the first of them that is in the same hand. No label is used."""
    leaders, judged = rows.copy(), gallery.directory.amounts(rows) >= ENOUGH_INK
    if len(rows := rows[judged]):
        with one_thread(), ThreadPoolExecutor(workers) as threads:
            leaders[judged] = rows[_hands(gallery, rows, threads, progress)]
    return leaders


def _hands(gallery: Gallery, rows: Rows, threads: ThreadPoolExecutor, progress: Progress) -> Rows:
    hands = np.arange(len(rows))
    caution = PER_TENFOLD * max(np.log10(gallery.live.count / 1000), 0)

    def links_within(places: Rows) -> tuple[Rows, Rows]:
        with one_thread():
            found = hands_in(gallery.company(rows[places]), hands[places], caution)
        _, firsts, which = np.unique(found, return_index=True, return_inverse=True)
        return places, places[firsts[which]]

    if len(rows) <= NEIGHBOURHOOD:
        return components(len(rows), *links_within(hands))
    edges = _edges(gallery, rows, threads, progress)
    shown = hands
    for done in range(_ROUNDS):
        if not len(edges):
            break
        parts = list(_neighbourhoods(hands, shown, edges))
        links = [(np.arange(len(rows)), hands)]
        for found in threads.map(links_within, parts):
            links.append(found)
            progress(int(50 + 50 * (done + (len(links) - 1) / len(parts)) / _ROUNDS), 100)
        part_of = np.arange(len(rows)) + len(parts)
        for number, places in enumerate(parts):
            part_of[hands[places]] = number
        edges = edges[np.not_equal(*part_of[hands[edges]].T)]
        hands = components(len(rows), *map(np.concatenate, zip(*links, strict=True)))
        edges, shown = edges[np.not_equal(*hands[edges].T)], first_few(hands, _DELEGATES)
    return hands


def _edges(gallery: Gallery, rows: Rows, threads: ThreadPoolExecutor, progress: Progress) -> Rows:
    """Pairs of places in `rows` of which one is among the other's nearest, the nearest first."""
    among, place_of = gallery.live.within(rows), np.zeros(len(gallery.live.flags), np.int64)
    place_of[rows] = np.arange(len(rows))
    lots = np.split(rows, range(_QUERIES_AT_ONCE, len(rows), _QUERIES_AT_ONCE))
    found = []
    for done, some in enumerate(threads.map(partial(_nearest, gallery, among), lots), 1):
        found.append(some)
        progress(50 * done // len(lots), 100)
    pairs, distances = map(np.concatenate, zip(*found, strict=True))
    edges: Rows = place_of[pairs[np.argsort(distances, kind="stable")]]
    return edges[np.not_equal(*edges.T)]


def _nearest(gallery: Gallery, among: Selection, rows: Rows) -> tuple[Rows, np.ndarray]:
    with one_thread():
        queries = gallery.set_apart(gallery.vectors(rows))
        found = gallery.nearest(queries, _NEIGHBOURS + 1, among, roughly=True)
    others, distances = map(np.concatenate, zip(*found, strict=True))
    return np.column_stack([rows.repeat([len(some) for some, _ in found]), others]), distances


def _neighbourhoods(hands: Rows, shown: Rows, edges: Rows) -> Iterator[Rows]:
    """Hands are brought together along the shortest edges, for as long as there is room."""
    roots = _gathered(np.bincount(hands[shown], minlength=len(hands)), hands[edges], NEIGHBOURHOOD)
    parts = defaultdict(list)
    for place, root in zip(shown.tolist(), roots[hands[shown]].tolist(), strict=True):
        parts[root].append(place)
    # Each needs strangers to be judged among, so small ones share.
    packed: list[int] = []
    for part in sorted(parts.values(), key=len):
        if len(packed) + len(part) > NEIGHBOURHOOD and len(packed) >= NEIGHBOURHOOD // 4:
            yield np.sort(packed)
            packed = []
        packed += part
    yield np.sort(packed)


@kernel
def _gathered(sizes: Rows, edges: Rows, most: int) -> Rows:
    """For each hand, the one that stands for its part. `sizes` become those of the parts."""
    parents = np.arange(len(sizes))
    # Small parts form first, so that no large one takes the room that a hand's pages need.
    for room in (most // 32, most):
        for edge in edges:
            first, second = _root(parents, edge[0]), _root(parents, edge[1])
            if first != second and sizes[first] + sizes[second] <= room:
                parents[second] = first
                sizes[first] += sizes[second]
    for hand in range(len(parents)):
        parents[hand] = _root(parents, hand)
    return parents


@kernel
def _root(parents: Rows, hand: int) -> int:
    while parents[hand] != hand:
        parents[hand] = parents[parents[hand]]
        hand = parents[hand]
    return hand
