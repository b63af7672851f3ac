"""The two ways to measure how far one hand is from another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..index.forms import Arrays, Sketched, Vectors
from ..index.model import quantise
from ..index.nearest import Index, Ranking
from ..index.selection import Rows, Selection
from ..ingest.arrays import Floats, Integers
from ..ingest.fingerprint import SAME_LAYOUT, layout_cosines
from .rerank import ALWAYS_LISTED, LOOKALIKES, SAME_PAGE, SHORTLIST, cosines_of, set_apart, support

_PAIRED_AT_ONCE = 16


@dataclass(frozen=True)
class Query:
    description: Arrays
    layout: Integers | int
    """Or the row that has it, since most queries never need it."""
    own: Sequence[int]
    """Its rows, if it is in the archive."""


@dataclass(frozen=True)
class Space:
    """The pages of an archive, a row each, ranked by the plain distance of an index."""

    index: Index
    layouts: Index
    live: Selection

    def for_one_search(self) -> Space:
        return replace(self, index=self.index.remembering(), layouts=self.layouts.remembering())

    def stored(self, row: int) -> Query:
        return Query(self.index.stored([row]), row, [row])

    def rank(
        self, queries: Sequence[Query], top: int, rerank: bool, allowed: Selection
    ) -> list[Ranking]:
        """For each query, the nearest rows apart from its own. `allowed` changes no distance."""
        count = min(top, allowed.count) + max(len(query.own) for query in queries)
        found = self.index.nearest([query.description for query in queries], count, allowed)
        kept = [
            (rows[:, None] != q.own).all(1) for (rows, _), q in zip(found, queries, strict=True)
        ]
        return [
            (rows[keep][:top], distances[keep][:top])
            for (rows, distances), keep in zip(found, kept, strict=True)
        ]

    def other_scans(self, query: Query, rows: Rows) -> Rows:
        """Those of the rows that show the query's very page."""
        if not len(rows):
            return rows
        layouts = self._layouts_of(query, rows)
        return rows.compress(layout_cosines(layouts[:1], layouts[1:])[0] > SAME_LAYOUT)

    def _layouts_of(self, query: Query, rows: Rows) -> Integers:
        """The query's, and then those of the rows."""
        if isinstance(query.layout, int):
            return self.layouts.stored(np.append(query.layout, rows))["layout"]
        return np.vstack([query.layout, self.layouts.stored(rows)["layout"]])


class Fitted(Space):
    def rank(
        self, queries: Sequence[Query], top: int, rerank: bool, allowed: Selection
    ) -> list[Ranking]:
        if not rerank:
            return super().rank(queries, top, rerank, allowed)
        plain, shortlists = self._shortlists(queries)
        plain = [(r[allowed.flags[r]], distances[allowed.flags[r]]) for r, distances in plain]
        if any(len(rows) < min(top, allowed.count) for rows, _ in plain):
            plain = super().rank(queries, top, False, allowed)
        return [
            self._reranked(*each, top, allowed)
            for each in zip(queries, plain, shortlists, strict=True)
        ]

    def other_scans(self, query: Query, rows: Rows) -> Rows:
        """Two copies of one text can have one layout by chance, so the hand must agree too."""
        alike = [
            cosines_of(self._products(query, *self.index.at_hand(some)))[0, 1:] > SAME_PAGE
            for some in np.split(rows, range(_PAIRED_AT_ONCE, len(rows), _PAIRED_AT_ONCE))
        ]
        return super().other_scans(query, rows[np.concatenate(alike)])

    def _shortlists(self, queries: Sequence[Query]) -> tuple[list[Ranking], list[Rows]]:
        """The nearest pages of the whole archive, and those that re-ranking weighs."""
        if isinstance(self.index.form, Sketched):
            # Sketches are whitened, so a script's common traits do not crowd out a hand.
            plain = super().rank(queries, self.index.form.DEPTH, False, self.live)
            return plain, [rows for rows, _ in plain]
        plain = super().rank(queries, SHORTLIST + 1, False, self.live)
        shortlists = [rows for rows, _ in plain]
        if any(len(rows) > SHORTLIST for rows in shortlists):
            pointed = [self._set_apart(*each) for each in zip(queries, shortlists, strict=True)]
            further = super().rank(pointed, SHORTLIST, False, self.live)
            both = (
                dict.fromkeys(rows[:ALWAYS_LISTED].tolist() + more.tolist())
                for rows, (more, _) in zip(shortlists, further, strict=True)
            )
            shortlists = [np.fromiter(rows, np.int64)[:SHORTLIST] for rows in both]
        return plain, shortlists

    def _set_apart(self, query: Query, nearest: Rows) -> Query:
        pages, lookalikes = self.index.at_hand(nearest[LOOKALIKES])
        (rest,) = set_apart(query.description["vector"], pages["vector"], lookalikes)
        return replace(query, description=self.index.form.keep(quantise(rest)[None]))

    def _products(self, query: Query, pages: Arrays, rows: Rows) -> Floats:
        assert isinstance(self.index.form, Vectors)
        return self.index.form.all_products(query.description, pages, rows)

    def _reranked(
        self, query: Query, plain: Ranking, shortlist: Rows, top: int, allowed: Selection
    ) -> Ranking:
        """Pages are only ever drawn nearer, so none beyond `plain` could have reached the top."""

        def layouts(close: Rows) -> Integers:
            return self._layouts_of(query, shortlist[close[close > 0] - 1])[int(close[0] > 0) :]

        others = (plain[0][:, None] != shortlist).all(1)
        shown, drawn = allowed.flags[shortlist], np.zeros(len(shortlist))
        if shown.any():
            pages, places = self.index.at_hand(shortlist)
            (drawn,) = self.index.form.distances(query.description, pages, places)
            drawn /= support(self._products(query, pages, places), layouts)
        rows = np.concatenate([shortlist[shown], plain[0][others]])
        distances = np.concatenate([drawn[shown], plain[1][others]])
        order = np.argsort(distances, kind="stable")[:top]
        return rows[order], distances[order]
