import numpy as np
from PIL import Image

from samehand.ingest.codebook import (
    PICTURE,
    default_codebook,
    draw_codebook,
    fit_codebook,
    generated_graphemes,
)
from samehand.ingest.graphemes import LEVELS, emission


def test_the_shipped_picture_holds_400_different_entries_without_loss():
    codebook = default_codebook()
    assert len(np.unique(codebook.levels, axis=0)) == 400
    with Image.open(PICTURE) as picture:
        np.testing.assert_array_equal(draw_codebook(codebook), picture)
        np.testing.assert_array_equal(
            255 - 5 * codebook.levels[21], np.asarray(picture)[30:60, 30:60]
        )


def test_generated_graphemes_spread_over_the_shipped_codebook():
    usage = emission(generated_graphemes(16), default_codebook())
    assert np.count_nonzero(usage) > 250
    assert usage.max() < 0.05


def test_k_means_recovers_two_shapes_from_noisy_copies():
    shapes = np.zeros((2, 30, 30), np.uint8)
    shapes[0, 10:20] = shapes[1, :, 10:20] = 1
    flipped = np.random.default_rng(0).random((100, 30, 30)) < 0.05
    codebook = fit_codebook(shapes.repeat(50, axis=0) ^ flipped, entries=2)
    np.testing.assert_array_equal(
        np.unique(codebook.levels > LEVELS / 2, axis=0), np.unique(shapes, axis=0)
    )
