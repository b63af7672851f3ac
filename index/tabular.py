"""Joining, reading and grouping the rows of Arrow tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def joined(newer: pa.Table, older: pa.Table) -> pa.Table:
    """Only parts of like size are merged, so that a few new rows do not copy all the others."""
    parts = older.to_batches()
    while parts and len(parts[0]) <= 2 * len(newer):
        newer = pa.concat_tables([newer, pa.Table.from_batches([parts.pop(0)])])
    return pa.concat_tables([newer.combine_chunks(), pa.Table.from_batches(parts, older.schema)])


def columns(rows: pa.Table, *names: str) -> Iterable[tuple[Any, ...]]:
    return zip(*(rows[name].to_pylist() for name in names), strict=True)


def first_of_each(rows: pa.Table, *keys: str) -> pa.Table:
    return rows.take(firsts(groups(rows, *keys)))


def firsts(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each code first stands, in order."""
    return np.sort(np.unique(codes, return_index=True)[1])


def groups(rows: pa.Table, *keys: str) -> NDArray[np.int64]:
    """A number for each row, the same where the keys are. Arrow's grouping is slow to import."""
    codes = np.zeros(len(rows), np.int64)
    for key in keys:
        values = rows[key].combine_chunks().dictionary_encode(null_encoding="encode")
        codes = codes * len(values.dictionary) + values.indices.to_numpy()
    return codes
