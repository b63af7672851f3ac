"""Which things are linked, directly or through others."""

import numpy as np

from ..index.selection import Rows


def joined(first: Rows, second: Rows) -> Rows:
    """Pages that share a number in either share one in the result."""
    every, leaders = np.arange(len(first)), []
    for numbers in (first, second):
        _, firsts, which = np.unique(numbers, return_index=True, return_inverse=True)
        leaders.append(firsts[which])
    return components(len(first), np.tile(every, 2), np.concatenate(leaders))


def components(count: int, some: Rows, others: Rows) -> Rows:
    """For each of so many things, the least that a chain of these links leads to."""
    least = np.arange(count)
    while (least[some] != least[others]).any():
        ends = least[some], least[others]
        np.minimum.at(least, np.maximum(*ends), np.minimum(*ends))
        while (least[least] != least).any():
            least = least[least]
    return least
