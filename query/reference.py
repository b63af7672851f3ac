"""The reference population of a comparison: a sample of the archive, and its labelled pairs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..index.directory import Entry
from ..index.labelling import WRITER
from ..index.selection import Rows, Selection
from ..ingest.arrays import Floats
from ..ingest.outcomes import ENOUGH_INK
from ..ingest.spelling import plain_spelling
from .calibration import Pairs
from .company import Company
from .gallery import Gallery
from .sorting import hands_in

_WRITERS, _PAGES_A_WRITER, _PAGES = 250, 4, 1000
_ROUNDS = 6
_PAGES_AT_ONCE = 2000
# Beyond so many labelled pages, the search for writers with two documents ends.
_PAGES_LOOKED_AT = 20_000


@dataclass(frozen=True)
class Reference:
    where: tuple[str, ...]
    """The conditions that chose it."""
    rows: Rows
    """The pages among which a pair is judged: at most two in one hand."""
    writers: Rows
    """A number for each one's hand."""
    cosines: Floats
    numbers: dict[str, int]
    """Those of the known writers, by the plain spelling of their names."""
    same: Pairs
    other: Pairs

    @classmethod
    def of(cls, gallery: Gallery, among: Selection, where: tuple[str, ...]) -> Reference:
        order = gallery.shuffled[among.flags[gallery.shuffled]]
        entries = _chosen(gallery, order, among)
        rows = np.array(list(entries), np.int64)
        if not len(rows):
            none = Pairs(np.zeros(0), *np.zeros((2, 0, 2), np.int64))
            return cls(where, rows, rows, np.zeros((0, 0), np.float32), {}, none, none)
        company, names = gallery.company(rows), [writer_in(entry) for entry in entries.values()]
        numbers = {name: n for n, name in enumerate(dict.fromkeys(filter(None, names)), len(rows))}
        hands = np.array([numbers.get(name, -1) for name in names])
        if (hands < 0).any():
            hands = np.where(hands < 0, hands_in(company), hands)
        documents = [set(entry["documents"]) for entry in entries.values()]
        rounds = list(_rounds(company.originals(), hands, documents))
        same, other = _trials(company, hands, rounds)
        shown = rounds[0][0]
        cosines = company.cosines[np.ix_(shown, shown)]
        return cls(where, rows[shown], hands[shown], cosines, numbers, same, other)


def writer_in(entry: Entry) -> str:
    return plain_spelling(entry["metadata"].get(WRITER, ""))


def _chosen(gallery: Gallery, order: Rows, among: Selection) -> dict[int, Entry]:
    """Writers with several documents, and then other pages. All are taken at random."""
    directory, chosen = gallery.directory, dict[int, Entry]()
    labelled = order[gallery.labelled.flags[order]][:_PAGES_LOOKED_AT]
    seen, paired = set[str](), 0
    for start in range(0, len(labelled), _WRITERS):
        lot = labelled[start : start + _WRITERS].tolist()
        found = directory.entries(lot)
        for name in (writer_in(found[row]) for row in lot if row in found):
            if name and name not in seen and paired < _WRITERS:
                seen.add(name)
                theirs = _documents_of(gallery, name, among)
                paired += len(theirs) > 1
                chosen |= theirs if len(theirs) > 1 else {}
        if paired == _WRITERS:
            break
    found = directory.entries(lot := order[:_PAGES_AT_ONCE].tolist())
    taken = {writer_in(entry) for entry in chosen.values()}
    for row in lot:
        if len(chosen) >= min(_PAGES, 2 * _WRITERS + len(taken) * 2):
            break
        if row in found and found[row]["ink"] >= ENOUGH_INK and writer_in(found[row]) not in taken:
            chosen[row] = found[row]
    return chosen


def _documents_of(gallery: Gallery, writer: str, among: Selection) -> dict[int, Entry]:
    """One page of each, for a few."""
    rows = gallery.present(gallery.directory.having(WRITER, [writer]))
    rows = rows[among.flags[rows]][:_PAGES_AT_ONCE]
    found = gallery.directory.entries(rows.tolist()) if len(rows) > 1 else {}
    chosen, documents = dict[int, Entry](), set[str]()
    for row, entry in sorted(found.items(), key=lambda item: item[1]["id"]):
        fresh = documents.isdisjoint(entry["documents"])
        if fresh and entry["ink"] >= ENOUGH_INK and len(chosen) < _PAGES_A_WRITER:
            chosen[row] = entry
            documents.update(entry["documents"])
    return chosen


type _Round = tuple[Rows, list[tuple[int, int]]]


def _rounds(originals: Rows, hands: Rows, documents: Sequence[set[str]]) -> Iterator[_Round]:
    """The pages of each round, and its same-writer pairs.

    A pair in a case has no third page of its hand beside it, so no pair here has. Every other
    writer shows two pages, and the rest one, by turns.
    """
    pages = defaultdict(list)
    for place in originals.tolist():
        pages[int(hands[place])].append(place)
    pairs = {
        hand: [(a, b) for a, b in combinations(own[:8], 2) if documents[a].isdisjoint(documents[b])]
        for hand, own in pages.items()
        if hand >= len(hands)
    }
    for done in range(2 * _ROUNDS):
        turn = done // 2
        doubled = {
            hand: own[turn % len(own)]
            for n, (hand, own) in enumerate(pairs.items())
            if own and (n + done) % 2
        }
        single = [own[turn % len(own)] for hand, own in pages.items() if hand not in doubled]
        shown = np.array([*(page for pair in doubled.values() for page in pair), *single])
        yield np.sort(shown), [pair for hand, pair in doubled.items() if turn < len(pairs[hand])]


def _trials(company: Company, hands: Rows, rounds: Sequence[_Round]) -> tuple[Pairs, Pairs]:
    count, same, other = len(company), [], []
    for shown, pairs in rounds:
        likeness = company.pair_likeness(shown)
        ends = np.array(pairs, np.int64).reshape(-1, 2)
        same.append((ends, likeness[*shown.searchsorted(ends).T]))
        lone = np.flatnonzero(
            (np.bincount(hands[shown])[hands[shown]] == 1) & (hands[shown] >= count)
        )
        within = lone[np.column_stack(np.triu_indices(len(lone), 1))]
        other.append((shown[within], likeness[*within.T]))
    found = []
    for parts in (same, other):
        ends, scores = map(np.concatenate, zip(*parts, strict=True))
        _, once = np.unique(ends @ [count, 1], return_index=True)
        found.append(Pairs(scores[once], hands[ends[once]], company.ink[ends[once]]))
    return found[0], found[1]
