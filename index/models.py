"""Models at rest: one NumPy file each, named for its content, with no pickle in it."""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np

from ..ingest.errors import DamagedArchive
from ..ingest.patches import LENGTH
from ..ingest.places import Place
from .model import AXES, PROTOTYPES, Model, Vocabulary

MODEL_VERSION = 1
"""Counts changes to patches and to how a model turns them into a vector."""

_SHAPES = (
    (LENGTH,),
    (LENGTH, AXES),
    (PROTOTYPES, AXES),
    (PROTOTYPES, AXES * (AXES + 1) // 2),
    (PROTOTYPES * AXES,),
)


@dataclass(frozen=True)
class StoredModel:
    archive: Place
    id: str

    @property
    def place(self) -> Place:
        return self.archive / "models" / f"{self.id}.npz"

    def load(self) -> Model:
        return _load(self.place)

    def sample(self) -> list[str]:
        """The ids of the pages that it was fitted on."""
        return _sample(self.place)

    def is_whole(self) -> bool:
        """Any other error of the disk or the network is raised."""
        try:
            return zipfile.ZipFile(io.BytesIO(self.place.read())).testzip() is None
        except FileNotFoundError, zipfile.BadZipFile:
            return False


def save_model(archive: Place, model: Model, sample: Sequence[str]) -> StoredModel:
    rows, columns = np.triu_indices(model.whitening.shape[1])
    arrays = {
        "version": np.array(MODEL_VERSION),
        "sample": np.array(sample, np.bytes_),
        **asdict(model.vocabulary),
        # The matrices are symmetric, and would outweigh the pages of a small archive.
        "whitening": model.whitening[:, rows, columns].astype(np.float16),
        "centre": model.centre,
    }
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values()))
    stored, content = StoredModel(archive, digest.hexdigest()[:16]), io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    stored.place.write(content.getbuffer())
    return stored


@lru_cache(maxsize=2)
def _load(place: Place) -> Model:
    mean, axes, prototypes, triangles, centre = _read(
        place, "mean", "axes", "prototypes", "whitening", "centre"
    )
    # The kernels trust these, and check no bounds.
    shapes = mean.shape, axes.shape, prototypes.shape, triangles.shape, centre.shape
    if shapes != _SHAPES:
        raise DamagedArchive.at(place, "its arrays have the wrong shapes")
    cells = np.zeros((AXES, AXES), np.int64)
    cells[np.triu_indices(AXES)] = np.arange(triangles.shape[1])
    whitening = triangles.astype(np.float32).take(np.maximum(cells, cells.T), axis=1)
    return Model(Vocabulary(mean, axes, prototypes), whitening, centre)


@lru_cache(maxsize=2)
def _sample(place: Place) -> list[str]:
    return [page.decode() for page in _read(place, "sample")[0]]


def _read(place: Place, *names: str) -> list[np.ndarray]:
    try:
        with np.load(io.BytesIO(place.read()), allow_pickle=False) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise DamagedArchive.at(place, error) from error
