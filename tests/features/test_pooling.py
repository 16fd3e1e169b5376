import numpy as np
import pytest

from streetloc.features.pooling import discount_burstiness, fit_whitening, pool_moments, square_root
from streetloc.features.reduction import fit_reduction, unit


def descriptors(count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, 32)).astype(np.float32))


@pytest.mark.parametrize("count", [1, 5, 100])
def test_the_pooled_vector_is_the_square_root_of_a_windows_moments(count):
    views = np.stack([descriptors(count, seed) for seed in range(3)])
    rows = np.vstack(views[:2]).astype(float)
    values, axes = np.linalg.eigh(rows.T @ rows)
    expected = ((axes * np.sqrt(values.clip(0))) @ axes.T)[np.tril_indices(32)]
    [vector] = pool_moments(views, np.ones((3, count), np.float32), np.array([[1, 1, 0]], np.float32))
    np.testing.assert_allclose(unit(vector), unit(expected), atol=1e-4)


def test_the_square_root_holds_over_five_orders_of_magnitude_and_at_zero():
    axes = np.linalg.qr(descriptors(32))[0]
    roots = np.stack([(axes * np.geomspace(1, 3e-3, 32, dtype=np.float32)) @ axes.T, 0 * axes])
    np.testing.assert_allclose(square_root(roots @ roots), roots, atol=2e-5)


def test_ten_copies_weigh_as_much_as_one_feature():
    rows = np.eye(32, dtype=np.float32)[[0] * 10 + [1]]
    weights = discount_burstiness(rows, np.ones(11, np.float32))
    assert weights[:10].sum() == pytest.approx(weights[10], rel=0.03)


def test_partial_whitening_lets_a_place_outweigh_the_weather():
    places, weather = descriptors(200), 3 * descriptors(1, seed=1)
    signs = np.resize([1, -1], (200, 1)).astype(np.float32)
    references, queries = unit(places + signs * weather), unit(places - signs * weather)
    whiten = fit_whitening(references, 4)
    assert np.mean((queries @ references.T).argmax(1) == np.arange(200)) < 0.05
    assert np.mean((whiten(queries) @ whiten(references).T).argmax(1) == np.arange(200)) > 0.95


@pytest.mark.parametrize("count", [1, 2, 5])
def test_fits_on_fewer_vectors_than_dimensions_give_unit_vectors(count):
    for fitted in (fit_reduction(descriptors(count), 16, 0.5), fit_whitening(descriptors(count), 192)):
        np.testing.assert_allclose(np.linalg.norm(fitted(descriptors(7, seed=1)), axis=1), 1, atol=1e-4)
