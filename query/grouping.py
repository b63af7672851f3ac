"""Sorting any number of pages into hands, one neighbourhood of their graph at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ..index.directory import Entry
from ..index.selection import Rows, Selection
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.sheets import plain_spelling
from .gallery import WRITER, Gallery
from .likeness import first_few
from .listing import natural, record_of
from .search import one_thread
from .sorting import components, hands_in
from .verdicts import Group, Grouping, Misfit

NEIGHBOURHOOD = 512
"""The most pages that are ever compared all with all."""

_NEIGHBOURS = 6
_ROUNDS = 3
# After the first round, so many pages stand for a hand. Two such must pass for a prolific one.
_DELEGATES = 8
_QUERIES_AT_ONCE = 256
# The more pages there are, the more alike is the most alike stranger.
_CAUTION_PER_TENFOLD = 0.5

Progress = Callable[[int, int], None]


def sort_pages(gallery: Gallery, rows: Rows, workers: int, progress: Progress) -> Rows:
    """For each of the rows, the first of them that is in the same hand. No label is used."""
    leaders, judged = rows.copy(), gallery.directory.amounts(rows) >= ENOUGH_INK
    if len(rows := rows[judged]):
        with one_thread(), ThreadPoolExecutor(workers) as threads:
            leaders[judged] = rows[_hands(gallery, rows, threads, progress)]
    return leaders


def _hands(gallery: Gallery, rows: Rows, threads: ThreadPoolExecutor, progress: Progress) -> Rows:
    hands = np.arange(len(rows))
    caution = _CAUTION_PER_TENFOLD * max(np.log10(gallery.live.count / 1000), 0)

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
        links = [*threads.map(links_within, parts), (np.arange(len(rows)), hands)]
        part_of = np.arange(len(rows)) + len(parts)
        for number, places in enumerate(parts):
            part_of[hands[places]] = number
        edges = edges[np.not_equal(*part_of[hands[edges]].T)]
        hands = components(len(rows), *map(np.concatenate, zip(*links, strict=True)))
        edges, shown = edges[np.not_equal(*hands[edges].T)], first_few(hands, _DELEGATES)
        progress(len(rows) // 2 + len(rows) * (done + 1) // (2 * _ROUNDS), len(rows))
    return hands


def _edges(gallery: Gallery, rows: Rows, threads: ThreadPoolExecutor, progress: Progress) -> Rows:
    """Pairs of places in `rows` of which one is among the other's nearest, the nearest first."""
    among, place_of = gallery.live.within(rows), np.zeros(len(gallery.live.flags), np.int64)
    place_of[rows] = np.arange(len(rows))
    lots = np.split(rows, range(_QUERIES_AT_ONCE, len(rows), _QUERIES_AT_ONCE))
    found = []
    for done, some in enumerate(threads.map(partial(_nearest, gallery, among), lots), 1):
        found.append(some)
        progress(len(rows) * done // (2 * len(lots)), len(rows))
    pairs, distances = map(np.concatenate, zip(*found, strict=True))
    edges: Rows = place_of[pairs[np.argsort(distances, kind="stable")]]
    return edges[np.not_equal(*edges.T)]


def _nearest(gallery: Gallery, among: Selection, rows: Rows) -> tuple[Rows, np.ndarray]:
    with one_thread():
        found = gallery.nearest(gallery.set_apart(gallery.vectors(rows)), _NEIGHBOURS + 1, among)
    others, distances = map(np.concatenate, zip(*found, strict=True))
    return np.column_stack([rows.repeat([len(some) for some, _ in found]), others]), distances


def _neighbourhoods(hands: Rows, shown: Rows, edges: Rows) -> Iterator[Rows]:
    """Hands are brought together along the shortest edges, for as long as there is room."""
    sizes, parents = np.bincount(hands[shown], minlength=len(hands)).tolist(), [*range(len(hands))]

    def root(hand: int) -> int:
        while parents[hand] != hand:
            parents[hand] = hand = parents[parents[hand]]
        return hand

    # Small parts form first, so that no large one takes the room that a hand's pages need.
    for room in (NEIGHBOURHOOD // 32, NEIGHBOURHOOD):
        for first, second in hands[edges].tolist():
            first, second = root(first), root(second)
            if first != second and sizes[first] + sizes[second] <= room:
                parents[second] = first
                sizes[first] += sizes[second]
    parts = defaultdict(list)
    for place, hand in zip(shown.tolist(), hands[shown].tolist(), strict=True):
        parts[root(hand)].append(place)
    # Each needs strangers to be judged among, so small ones share.
    packed: list[int] = []
    for part in sorted(parts.values(), key=len):
        if len(packed) + len(part) > NEIGHBOURHOOD and len(packed) >= NEIGHBOURHOOD // 4:
            yield np.sort(packed)
            packed = []
        packed += part
    yield np.sort(packed)


def grouping_of(leaders: Mapping[int, int], entries: Mapping[int, Entry], model: str | None) -> Grouping:
    """With the labels that the pages have now."""
    members = defaultdict(list)
    for row in sorted(entries, key=lambda r: (natural(entries[r]["source"]), entries[r]["page"])):
        members[leaders.get(row, row)].append(record_of(entries[row]))
    hands = sorted(members.values(), key=len, reverse=True)
    groups = tuple(
        Group(number, len(pages), tuple(pages), writers_among(page.value(WRITER) for page in pages))
        for number, pages in enumerate(hands, 1)
        if len(pages) > 1
    )
    misfits = tuple(misfit for group in groups for misfit in misfits_in(group))
    return Grouping(groups, tuple(pages[0] for pages in hands[len(groups) :]), misfits, model)


def writers_among(names: Iterator[str]) -> dict[str, int]:
    spellings: dict[str, str] = {}
    counts = Counter(spellings.setdefault(plain_spelling(name), name) for name in names if name)
    return dict(counts.most_common())


def misfits_in(group: Group) -> Iterator[Misfit]:
    """Where writers tie, each one's pages sit in the other's group."""
    leading = list(group.writers.items())[:2]
    for page in group.pages if len(leading) > 1 else ():
        if own := plain_spelling(page.value(WRITER)):
            rival, count = next(pair for pair in leading if plain_spelling(pair[0]) != own)
            if count == leading[0][1]:
                yield Misfit(page, page.value(WRITER), group.number, rival)
