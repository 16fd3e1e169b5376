import numpy as np
import pytest
from scipy.linalg import sqrtm

from streetloc.features.pooling import discount_repeats, fit_damping, moments, pool
from streetloc.features.reduction import fit_reduction, unit


def descriptors(count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, 32)).astype(np.float32))


def test_the_pooled_vector_is_the_matrix_square_root():
    rows = descriptors(100)
    expected = sqrtm(rows.T @ rows)[np.tril_indices(32)]
    vector = pool(moments(rows, np.ones(100, np.float32), 32))
    np.testing.assert_allclose(vector[: len(expected)], expected / np.linalg.norm(expected), atol=1e-4)


def test_ten_copies_weigh_as_much_as_one_feature():
    rows = np.eye(32, dtype=np.float32)[[0] * 10 + [1]]
    weights = discount_repeats(rows, np.ones(11, np.float32))
    assert weights[:10].sum() == pytest.approx(weights[10], rel=0.03)


def test_damping_lets_a_place_outweigh_the_weather():
    places, weather = descriptors(200), 3 * descriptors(1, seed=1)
    signs = np.resize([1, -1], (200, 1)).astype(np.float32)
    references, queries = unit(places + signs * weather), unit(places - signs * weather)
    damping = fit_damping(references, 4)
    assert np.mean((queries @ references.T).argmax(1) == np.arange(200)) < 0.05
    assert np.mean((damping(queries) @ damping(references).T).argmax(1) == np.arange(200)) > 0.95


@pytest.mark.parametrize("count", [1, 2, 5])
def test_fits_on_fewer_vectors_than_dimensions_give_unit_vectors(count):
    for fitted in (fit_reduction(descriptors(count), 16, 0.5), fit_damping(descriptors(count), 192)):
        np.testing.assert_allclose(np.linalg.norm(fitted(descriptors(7, seed=1)), axis=1), 1, atol=1e-4)
