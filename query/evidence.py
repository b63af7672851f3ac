"""Why two pages match: the cosine of their fitted vectors, taken apart.

It is a sum over prototypes. A prototype's part is shared among its patches by how far each pushes
the page's vector towards the other page's, and so gets a place on the page. Nearly, it is also a
sum over pairs of patches, and neighbouring pairs that all count are one shape on both pages.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..index.forms import Form, SketchedVectors
from ..index.model import Model, flatten, quantise, unit
from ..ingest.arrays import Floats, Integers
from ..ingest.contours import Contours
from ..ingest.ink import SCRIPT_SIZE
from ..ingest.patches import patches

SHAPES = 8

_ALIKE, _PAIRS = 0.25, 30_000
# Only a pattern, such as hatching, gives one prototype more patches than this.
_CROWD = 300
# The pairs of one shape lie this near each other, and their two pages shift by this little.
_SHAPE_REACH, _SHAPE_SLACK = 1.5 * SCRIPT_SIZE, SCRIPT_SIZE / 4
_SHAPES_APART = 2.5 * SCRIPT_SIZE


@dataclass(frozen=True)
class Marks:
    """A page's patches."""

    places: Integers
    """In the ink's pixels."""
    parts: Floats
    """Of the cosine. They add up to it, but for prototypes that the page lacks."""


@dataclass(frozen=True)
class Evidence:
    cosine: float
    """One minus the distance before re-ranking."""
    marks: tuple[Marks, Marks]
    shapes: Integers
    """(shape, page, x or y): the middles of the most alike shapes, the best first."""


@dataclass(frozen=True)
class _Encoded:
    places: Integers
    members: list[Integers]
    """The patches of each prototype."""
    pushes: Floats
    """What each patch adds to its prototype's cells of `vector`, were the damping linear."""
    vector: Floats
    """Of length 1, as (prototype, axis)."""


def evidence(model: Model, form: Form, first: Contours, second: Contours) -> Evidence:
    """`form` is that of the index, since large archives weigh the vectors anew."""
    a, b = _encoded(model, first), _encoded(model, second)
    to_b, to_a = _pulls(form, a.vector, b.vector)
    cosine = float(np.vdot(a.vector, to_b))
    return Evidence(cosine, (_marks(a, to_b), _marks(b, to_a)), _alike_shapes(a, b))


def _encoded(model: Model, contours: Contours) -> _Encoded:
    found, vocabulary = patches(contours), model.vocabulary
    prototypes = vocabulary.prototypes
    nearest, residuals = vocabulary.strays(found.values)
    ends = np.bincount(nearest, minlength=len(prototypes)).cumsum()
    members: list[Integers] = np.split(nearest.argsort(kind="stable"), ends[:-1])
    flat = flatten(np.array([residuals[own].sum(0) for own in members]), model.whitening)
    lengths = np.linalg.norm(flat.reshape(prototypes.shape), axis=1)
    lengths /= np.linalg.norm(flat - model.centre)
    for own, whitening, length in zip(members, model.whitening, lengths, strict=True):
        pushes = residuals[own] @ whitening
        residuals[own] = pushes * (length / (np.linalg.norm(pushes.sum(0)) + 1e-9))
    vector = unit(quantise(flat - model.centre).astype(np.float32))
    return _Encoded(found.places, members, residuals, vector.reshape(prototypes.shape))


def _pulls(form: Form, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """For each page, what its vector is multiplied with to give the cosine."""
    if not isinstance(form, SketchedVectors):
        return b, a
    axes, gains = (form.learnt[name].astype(np.float32) for name in ("axes", "gains"))
    sketches = np.array([axes @ b.ravel(), axes @ a.ravel()]) * gains
    pulls = (sketches * gains) @ axes / (np.linalg.norm(sketches, axis=1).prod() + 1e-9)
    return pulls[0].reshape(a.shape), pulls[1].reshape(a.shape)


def _marks(page: _Encoded, pull: Floats) -> Marks:
    parts = np.zeros(len(page.places), np.float32)
    for own, cells, towards in zip(page.members, page.vector, pull, strict=True):
        if len(own):
            linear = page.pushes[own] @ towards
            parts[own] = linear + (cells @ towards - linear.sum()) / len(own)
    return Marks(page.places, parts)


def _alike_shapes(a: _Encoded, b: _Encoded) -> Integers:
    places, prototypes, weights = _alike_patches(a, b)
    if not len(weights):
        return places
    spots = np.hstack([places[:, 0] / _SHAPE_REACH, (places[:, 1] - places[:, 0]) / _SHAPE_SLACK])
    near = KDTree(spots, balanced_tree=False).query_pairs(1, output_type="ndarray")
    itself = np.arange(len(spots))
    these, those = np.vstack([near, near[:, ::-1], np.column_stack([itself, itself])]).T
    # Each prototype counts once, or a plain line would outweigh any letter.
    once = np.unique(these * len(a.members) + prototypes[those], return_index=True)[1]
    these, those = these[once], those[once]
    support = np.bincount(these, weights[those])
    shapes: list[Floats] = []
    columns = np.ascontiguousarray(places.transpose(1, 2, 0), np.float32)
    while len(shapes) < SHAPES and support.max() > 0:
        shapes.append(middles := places[those[these == support.argmax()]].mean(0))
        support[(np.abs(columns - middles[..., None]) < _SHAPES_APART).all(1).any(0)] = 0
    return np.rint(shapes).astype(np.int64)


def _alike_patches(a: _Encoded, b: _Encoded) -> tuple[Integers, Integers, Floats]:
    """The places, prototypes and cosines of the pairs that push most nearly the same way."""
    found = [np.zeros((0, 4))]
    ways = [x.pushes / (np.linalg.norm(x.pushes, axis=1, keepdims=True) + 1e-12) for x in (a, b)]
    for prototype, both in enumerate(zip(a.members, b.members, strict=True)):
        ours, theirs = (own[:: len(own) // _CROWD + 1] for own in both)
        cosines = ways[0][ours] @ ways[1][theirs].T
        rows, columns = np.nonzero(cosines > _ALIKE)
        pairs = ours[rows], theirs[columns], np.full(len(rows), prototype), cosines[rows, columns]
        found.append(np.column_stack(pairs))
    table = np.concatenate(found)
    if len(table) > _PAIRS:
        table = table[np.argpartition(-table[:, 3], _PAIRS)[:_PAIRS]]
    ours, theirs, prototypes = table[:, :3].T.astype(np.int64)
    places = np.stack([a.places[ours], b.places[theirs]], 1)
    return places, prototypes, table[:, 3].astype(np.float32)
