"""Models at rest: one NumPy file each, named for its content, with no pickle in it."""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from .files import damaged, write_durably
from .model import Model, Vocabulary

MODEL_VERSION = 1
"""Counts changes to patches and to how a model turns them into a vector."""


@dataclass(frozen=True)
class StoredModel:
    archive: Path
    id: str

    @property
    def path(self) -> Path:
        return self.archive / "models" / f"{self.id}.npz"

    def load(self) -> Model:
        return _load(self.path)

    def sample(self) -> list[str]:
        """The ids of the pages that it was fitted on."""
        return [page.decode() for page in _read(self.path, "sample")[0]]


def save_model(archive: Path, model: Model, sample: Sequence[str]) -> StoredModel:
    rows, columns = np.triu_indices(model.whitening.shape[1])
    arrays = {
        "version": np.array(MODEL_VERSION),
        "sample": np.array(sample, np.bytes_),
        **vars(model.vocabulary),
        # The matrices are symmetric, and would outweigh the pages of a small archive.
        "whitening": model.whitening[:, rows, columns].astype(np.float16),
        "centre": model.centre,
    }
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values()))
    stored, content = StoredModel(archive, digest.hexdigest()[:16]), io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_durably(stored.path, content.getbuffer())
    return stored


@lru_cache(maxsize=2)
def _load(path: Path) -> Model:
    mean, axes, prototypes, triangles, centre = _read(
        path, "mean", "axes", "prototypes", "whitening", "centre"
    )
    side = prototypes.shape[1]
    cells = np.zeros((side, side), np.int64)
    cells[np.triu_indices(side)] = np.arange(triangles.shape[1])
    whitening = triangles.astype(np.float32).take(np.maximum(cells, cells.T), axis=1)
    return Model(Vocabulary(mean, axes, prototypes), whitening, centre)


def _read(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error
