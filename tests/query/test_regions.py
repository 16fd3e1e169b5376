from dataclasses import replace

import numpy as np
import pytest
from skimage.measure import ransac
from skimage.transform import AffineTransform

from streetloc import load_recipe
from streetloc.index_build.votes import count_votes
from streetloc.preprocessing.projection import Camera
from streetloc.query.regions import affine_inliers, region_numbers, verify_regions

SETTINGS = replace(load_recipe("default").verify, residual_px=4, trials=1000)
CAMERA = Camera(336, 252, 60)


def points(count, seed):
    return (np.random.default_rng(seed).random((count, 2)) * (335, 251)).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_ransac_finds_the_inliers_that_scikit_image_finds(seed):
    query = points(60, seed)
    reference = AffineTransform(scale=(1.2, 0.8), rotation=0.1 * seed, translation=(30, -9))(query).astype(
        np.float32
    )
    reference[36:] = points(24, seed + 100)
    expected = ransac((query, reference), AffineTransform, 3, 4, max_trials=200, rng=0)[1]
    found = affine_inliers(query, reference, SETTINGS)
    assert found[:36].all()
    np.testing.assert_array_equal(found, expected)


def test_regions_keep_two_facades_that_move_differently():
    query = points(80, 0)
    reference = query + np.where(query[:, :1] < 167.5, -40, 55).astype(np.float32)
    verdict = verify_regions(query, reference, CAMERA, SETTINGS)
    assert verdict.regional.all()
    assert verdict.whole.sum() < 55


@pytest.mark.parametrize("scale", [(-1, 1), (0.01, 0.01)], ids=["mirrored", "collapsed"])
def test_impossible_maps_have_no_inliers(scale):
    assert not affine_inliers(points(30, 0), points(30, 0) * np.float32(scale), SETTINGS).any()


def test_three_pairs_prove_nothing():
    assert not affine_inliers(points(3, 0), points(3, 0), SETTINGS).any()


def test_regions_count_along_rows():
    assert region_numbers(np.array([[0, 0], [335, 0], [168, 126], [0, 251]]), CAMERA, 3).tolist() == [
        0,
        2,
        4,
        6,
    ]


def test_a_feature_votes_once_for_a_view():
    hits = count_votes(np.array([[7, 7, 7], [2, 0, -1], [2, -1, -1]]), 5)
    assert [(hit.view, hit.score, hit.voters.tolist()) for hit in hits] == [
        (2, 2, [1, 2]),
        (0, 1, [1]),
        (7, 1, [0]),
    ]
