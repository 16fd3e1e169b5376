"""Hand-made features and matches, with no network behind them."""

from types import SimpleNamespace

import numpy as np
import pytest

from streetloc.features.reduction import unit
from streetloc.preprocessing.projection import Camera
from streetloc.query.photo import QueryFeatures
from streetloc.query.regions import RegionInliers
from streetloc.query.verification import Match

CAMERA = Camera(336, 252, 65)
GRID = (np.indices((16, 12)).reshape(2, -1).T * 20 + 10).astype(np.float32)


@pytest.fixture
def photo():
    """Make the features of a photo on a grid, each with a descriptor of its own."""

    def make(seed=0, weight=1.0):
        descriptors = unit(np.random.default_rng(seed).normal(size=(len(GRID), 96)).astype(np.float32))
        return QueryFeatures(CAMERA, GRID, descriptors, descriptors, np.full(len(GRID), weight, "f"), None)

    return make


@pytest.fixture
def matched(photo):
    """Make a match of a picture, in which `features` of the photo are inliers, `shift` pixels to the right."""
    query = photo()

    def make(picture, features, similarity=0.0, shift=0):
        features = np.asarray(features, int)
        window, passed = SimpleNamespace(picture=picture, camera=CAMERA), np.ones(len(features), bool)
        ransac, points = RegionInliers(passed, passed, 0 * features), GRID[features] + (shift, 0)
        return Match(query, picture, window, similarity, features, points, passed.astype("f"), ransac)

    return make
