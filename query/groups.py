"""Pages as they were sorted into hands, kept in the cache and shown with today's labels."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..index.cache import Cache
from ..index.directory import Directory
from ..index.labelling import WRITER
from ..index.selection import Rows
from ..ingest.places import Place
from .hits import PageRecord
from .listing import natural, record_of
from .verdicts import Group, Grouping, Misfit

Shown = Literal["all", "unnamed", "mixed"]

_FILE = "groups.npz"


@dataclass(frozen=True, eq=False)
class Sorted:
    leaders: Rows
    """For each row, the first row of its hand, or -1 if it had no page."""
    token: str
    model: str

    @classmethod
    def read(cls, cache: Cache) -> Sorted | None:
        faults = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile
        with suppress(*faults), np.load(cache.folder / _FILE, allow_pickle=False) as kept:
            return cls(kept["leaders"].astype(np.int64), str(kept["token"]), str(kept["model"]))
        return None

    def write(self, cache: Cache) -> None:
        np.savez(content := io.BytesIO(), allow_pickle=False, **vars(self))
        Place.of(cache.folder / _FILE).write(content.getbuffer())


class Groups:
    """Threads may share it."""

    def __init__(self, found: Sorted | None, directory: Directory) -> None:
        self.found, self.directory = found, directory
        valid = found and found.token == directory.filed.token
        leaders = (
            found.leaders[: directory.filed.rows] if found and valid else np.zeros(0, np.int64)
        )
        rows = np.flatnonzero((leaders >= 0) & directory.live.flags[: len(leaders)])
        _, hands, sizes = np.unique(leaders[rows], return_inverse=True, return_counts=True)
        by_size = np.argsort(-sizes, kind="stable")
        hands = np.argsort(by_size)[hands]
        order = np.argsort(hands, kind="stable")
        self._rows, self._hands = rows[order], hands[order]
        self._starts = np.concatenate([[0], sizes[by_size].cumsum()])
        self.count, self.alone = int((sizes > 1).sum()), int((sizes == 1).sum())

    def numbers(self, shown: Shown) -> Rows:
        """Of all groups, of those with an unlabelled page, or of those with several writers."""
        if shown == "all" or not self.count:
            return np.arange(self.count) + 1
        codes, starts = self._writers, self._starts[:-1]
        highest = np.maximum.reduceat(codes, starts)[self._hands]
        wanted = codes < 0 if shown == "unnamed" else (codes >= 0) & (codes < highest)
        return np.flatnonzero(np.logical_or.reduceat(wanted, starts)[: self.count]) + 1

    def number_of(self, row: int) -> int | None:
        hands = self._hands[self._rows == row]
        return int(hands[0]) + 1 if len(hands) and hands[0] < self.count else None

    def rows_in(self, number: int) -> Rows:
        return self._rows[self._part(number)]

    def groups(self, numbers: Sequence[int], pages: slice = slice(None)) -> tuple[Group, ...]:
        """Each with those of its pages."""
        rows = [self.rows_in(number)[pages].tolist() for number in numbers]
        writers = [self._tally(number) for number in numbers]
        examples = (row for tally in writers for row, _ in tally)
        records = self._records([*examples, *(row for some in rows for row in some)])
        return tuple(
            Group(
                number,
                len(self.rows_in(number)),
                _in_order([records[row] for row in own if row in records]),
                {records[row].value(WRITER): count for row, count in tally if row in records},
            )
            for number, own, tally in zip(numbers, rows, writers, strict=True)
        )

    def misfits(self) -> Iterator[Misfit]:
        """Where writers tie, each one's pages sit in the other's group."""
        for number in self.numbers("mixed").tolist():
            rows, codes = self.rows_in(number), self._writers[self._part(number)]
            (first, most), (second, next_most), *_ = self._tally(number)
            ours = codes == codes[rows == first]
            odd = rows[(codes >= 0) & (~ours | (most == next_most))].tolist()
            records, led = self._records([first, second, *odd]), set(rows[ours].tolist())
            for row in odd:
                if {row, rival := second if row in led else first} <= records.keys():
                    writers = records[row].value(WRITER), records[rival].value(WRITER)
                    yield Misfit(records[row], writers[0], number, writers[1])

    def whole(self) -> Grouping:
        alone = self._records(self._rows[self._starts[self.count] :].tolist()).values()
        groups, model = (
            self.groups(range(1, self.count + 1)),
            self.found.model if self.found else None,
        )
        return Grouping(groups, _in_order(list(alone)), tuple(self.misfits()), model)

    def _part(self, number: int) -> slice:
        return slice(*self._starts[number - 1 : number + 1])

    def _records(self, rows: list[int]) -> dict[int, PageRecord]:
        return {row: record_of(entry) for row, entry in self.directory.entries(rows).items()}

    def _tally(self, number: int) -> list[tuple[int, int]]:
        """For each known writer in the group, a row and the count. The commonest is first."""
        rows, codes = self.rows_in(number).tolist(), self._writers[self._part(number)].tolist()
        found: dict[int, tuple[int, int]] = {}
        for row, code in zip(rows, codes, strict=True):
            if code >= 0:
                example, count = found.get(code, (row, 0))
                found[code] = example, count + 1
        return sorted(found.values(), key=lambda pair: -pair[1])

    @cached_property
    def _writers(self) -> Rows:
        """A number for the known writer of each of the rows, or -1."""
        question = "SELECT group_concat(row) FROM facets WHERE name = ? AND row < ? GROUP BY value"
        size = self.directory.filed.rows
        lists = [text for (text,) in self.directory.ask(question, WRITER, size)]
        codes = np.full(size, -1)
        codes[np.fromstring(",".join(lists), np.int64, sep=",")] = np.repeat(
            np.arange(len(lists)), [text.count(",") + 1 for text in lists]
        )
        return codes[self._rows]


def _in_order(pages: list[PageRecord]) -> tuple[PageRecord, ...]:
    return tuple(sorted(pages, key=lambda page: (natural(page.source), page.page)))
