"""The forms in which an index keeps pages and compares them: whole while small, then sketched."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..ingest.arrays import Floats, Integers
from ..ingest.pdfs import SIZES, WEIGHTS
from .axes import principal_axes
from .kernels import Distances, chi_squared, squared_distances, squares_of, ternary_products
from .model import quantise
from .products import pair_products, products, products_in_bulk
from .selection import Rows

type Arrays = Mapping[str, NDArray[Any]]
"""Named arrays. Those of pages have a row for each, and those of a query have one row."""

CELL_WEIGHTS = np.repeat([WEIGHTS[name] for name in SIZES], list(SIZES.values())).astype(np.float32)


class Form(ABC):
    def __init__(self, learnt: Arrays) -> None:
        self.learnt = learnt

    @classmethod
    def learn(cls, sample: NDArray[Any]) -> Arrays:
        return {}

    @abstractmethod
    def keep(self, cells: NDArray[Any]) -> Arrays:
        """From the cells that the shards hold."""

    def pool(self, pages: Arrays, weights: list[int]) -> Arrays:
        """Several pages as one hand."""
        raise NotImplementedError

    def distances(self, queries: Arrays, pages: Arrays, rows: Rows) -> Distances:
        raise NotImplementedError

    def narrow(self, query: Arrays, pages: Arrays, rows: Rows, count: int) -> Rows:
        """At least so many of the rows: those that are worth the cost of `distances`."""
        return rows


class Sketched(Form):
    """A form with short sketches, whose codes FAISS scans for candidates."""

    BY_PRODUCT: ClassVar[bool]
    """Whether sketches are near by their dot product, and not by their distance."""
    WIDTH: ClassVar[int]
    """So many components share four bits of the code. More need more candidates."""
    DEPTH: ClassVar[int]
    """So many of the nearest pages decide the first ten hits."""

    @abstractmethod
    def sketches(self, pages: Arrays) -> Floats: ...

    def as_query(self, sketches: Floats) -> Floats:
        return sketches


class Layouts(Form):
    def keep(self, cells: Integers) -> Arrays:
        return {"layout": cells}


class Vectors(Form):
    """One minus the cosine."""

    def keep(self, cells: Integers) -> Arrays:
        return _with_squares(cells)

    def pool(self, pages: Arrays, weights: list[int]) -> Arrays:
        return self.keep(quantise(np.average(pages["vector"], 0, weights))[None])

    def distances(self, queries: Arrays, pages: Arrays, rows: Rows) -> Distances:
        found = products(queries["vector"], pages["vector"], rows)
        squares = queries["square"][:, None].astype(np.float64) * pages["square"].take(rows)
        distances: Distances = (1 - found / np.sqrt(squares.clip(1))).clip(0)
        return distances

    def all_products(self, query: Arrays, pages: Arrays, rows: Rows) -> Floats:
        """Of the whole vectors, for each pair among the query and then those rows."""
        found = np.empty((len(rows) + 1,) * 2, np.float32)
        found[0, 0] = query["square"][0]
        found[0, 1:] = found[1:, 0] = products(query["vector"], pages["vector"], rows)[0]
        found[1:, 1:] = pair_products(pages["vector"], rows)
        return found


class SketchedVectors(Sketched, Vectors):
    """Distances are between principal components, and the whole vector is kept as -1, 0 or 1."""

    BY_PRODUCT, WIDTH, DEPTH = True, 4, 80
    _COMPONENTS = 320
    # The strongest components are script and language, which must not drown the others.
    _WHITENING = 0.8
    # In units of the cells' root mean square. This loses the least of normally distributed ones.
    _NOUGHT = 0.6

    @classmethod
    def learn(cls, sample: Integers) -> Arrays:
        strengths, axes = principal_axes(sample, cls._COMPONENTS)
        gains = (strengths / strengths[0]).clip(1e-3) ** -cls._WHITENING
        return {"axes": np.array([quantise(axis) for axis in axes]), "gains": gains}

    def keep(self, cells: Integers) -> Arrays:
        found = products_in_bulk(cells, self.learnt["axes"]).astype(np.float32)
        return self._kept(found * self.learnt["gains"], cells)

    def pool(self, pages: Arrays, weights: list[int]) -> Arrays:
        used, negative = np.split(np.unpackbits(pages["bits"].view(np.uint8), axis=1), 2, axis=1)
        cells = used * (1 - 2 * negative.view(np.int8))
        return self._kept(*(np.average(x, 0, weights)[None] for x in (self.sketches(pages), cells)))

    def sketches(self, pages: Arrays) -> Floats:
        lengths = np.sqrt(pages["square"].clip(1), dtype=np.float32)
        sketches: Floats = np.divide(pages["vector"], lengths[:, None], dtype=np.float32)
        return sketches

    def all_products(self, query: Arrays, pages: Arrays, rows: Rows) -> Floats:
        return ternary_products(np.vstack([query["bits"], pages["bits"].take(rows, 0)]))

    def _kept(self, components: Floats, cells: NDArray[Any]) -> Arrays:
        largest = np.abs(components).max(1, keepdims=True).clip(1e-9)
        spread = np.sqrt(squares_of(cells) / cells.shape[1])[:, None]
        used = np.abs(cells) > (self._NOUGHT * spread).astype(cells.dtype)
        bits = np.hstack([np.packbits(used, axis=1), np.packbits(used & (cells < 0), axis=1)])
        sketches = np.rint(127 * components / largest).astype(np.int8, order="C")
        return {**_with_squares(sketches), "bits": bits.view(np.uint64)}


class Pdfs(Form):
    """The fused chi-squared distance."""

    def keep(self, cells: Floats) -> Arrays:
        return {"roots": weighted_roots(cells)}

    def pool(self, pages: Arrays, weights: list[int]) -> Arrays:
        pdfs = np.average(pages["roots"] ** 2, 0, weights) / CELL_WEIGHTS
        return self.keep(pdfs.astype(np.float32)[None])

    def distances(self, queries: Arrays, pages: Arrays, rows: Rows) -> Distances:
        return np.array([chi_squared(query, pages["roots"], rows) for query in queries["roots"]])


class SketchedPdfs(Sketched, Pdfs):
    """Chi-squared lies between one and two times the squared distance of the roots.

    A sketch is their principal components, and last the length of what those leave.
    """

    BY_PRODUCT, WIDTH, DEPTH = False, 2, 10
    _COMPONENTS = 127

    @classmethod
    def learn(cls, sample: Floats) -> Arrays:
        roots = weighted_roots(sample)
        axes = np.linalg.eigh(np.cov(roots.T, dtype=np.float32))[1][:, : -cls._COMPONENTS - 1 : -1]
        return {"mean": roots.mean(0), "axes": axes.astype(np.float32)}

    def keep(self, cells: Floats) -> Arrays:
        centred = (roots := weighted_roots(cells)) - self.learnt["mean"]
        components = centred @ self.learnt["axes"]
        rest = np.sqrt((squares_of(centred) - squares_of(components)).clip(0))
        return {"roots": roots, "sketch": np.ascontiguousarray(np.column_stack([components, rest]))}

    def sketches(self, pages: Arrays) -> Floats:
        return pages["sketch"]

    def as_query(self, sketches: Floats) -> Floats:
        """What two pages leave is unrelated, so it adds to their distance even if equally long."""
        return sketches * (np.arange(sketches.shape[1]) < self._COMPONENTS)

    def narrow(self, query: Arrays, pages: Arrays, rows: Rows, count: int) -> Rows:
        if len(rows) <= count:
            return rows
        rough = squared_distances(self.as_query(query["sketch"])[0], pages["sketch"], rows)
        return rows[np.argpartition(rough, count)[:count]]


def weighted_roots(pdfs: Floats) -> Floats:
    roots: Floats = np.sqrt(pdfs * CELL_WEIGHTS, order="C")
    return roots


def _with_squares(vectors: Integers) -> Arrays:
    return {"vector": vectors, "square": squares_of(vectors)}
