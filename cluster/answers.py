"""What a replica answers from its share of an index. Places are rows within the share."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..index.forms import Arrays
from ..index.nearest import LocalIndex, Ranking
from ..index.selection import Rows, Selection
from ..ingest.arrays import Flags, Integers

type Found = tuple[Ranking, Integers, Arrays]
"""A ranking, what breaks its ties, and its first few rows."""


def packed(flags: Flags) -> bytes:
    """Nearly all pages, or nearly none, take a few hundred bytes."""
    return zlib.compress(np.packbits(flags).data, 1)


@lru_cache(maxsize=16)
def _selection(content: bytes, rows: int) -> Selection:
    bits = np.frombuffer(zlib.decompress(content), np.uint8)
    return Selection(np.unpackbits(bits, count=rows).view(np.bool_))


def stored(index: LocalIndex, places: Rows) -> Arrays:
    return index.stored(places)


def nearest(
    index: LocalIndex,
    among: bytes,
    queries: Sequence[Arrays],
    count: int,
    candidates: int,
    brought: int,
) -> list[Found]:
    chosen = _selection(among, len(index.pages["tie"]))
    rankings = replace(index, candidates=candidates).nearest(queries, count, chosen)
    return [_found(index, ranking, brought) for ranking in rankings]


def exactly_nearest(
    index: LocalIndex, places: Rows, queries: Sequence[Arrays], count: int
) -> list[Found]:
    return [_found(index, ranking, 0) for ranking in index.exactly_nearest(queries, count, places)]


def _found(index: LocalIndex, ranking: Ranking, brought: int) -> Found:
    return ranking, index.pages["tie"][ranking[0]], index.stored(ranking[0][:brought])
