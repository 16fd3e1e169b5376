import numpy as np
import pytest
import torch

from streetloc.index_build.codebooks import Codebook


@pytest.mark.parametrize("move", [np.asarray, torch.asarray])
@pytest.mark.parametrize("bits", [4, 8])
def test_codes_are_those_of_faiss(bits, move):
    random = np.random.default_rng(0)
    centroids, vectors = random.normal(size=(6, 2**bits, 4)), random.normal(size=(2, 300, 24))
    centroids, vectors = centroids.astype(np.float32), vectors.astype(np.float32)
    expected = Codebook(centroids).quantizer.compute_codes(vectors.reshape(-1, 24)).reshape(2, 300, -1)
    np.testing.assert_array_equal(Codebook(move(centroids)).encode(move(vectors)), expected, strict=True)
