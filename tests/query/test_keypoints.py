import cv2
import numpy as np
import pytest

from streetloc.query.keypoints import detect_keypoints, match_keypoints


def pattern(seed):
    return cv2.resize(
        np.random.default_rng(seed).integers(0, 256, (36, 48, 3), np.uint8),
        (336, 252),
        interpolation=cv2.INTER_CUBIC,
    )


def matches(one, other, usable=True):
    own = detect_keypoints(one)
    return match_keypoints(own, detect_keypoints(other), np.full(len(own.points), usable))


@pytest.mark.parametrize("zoom", [0.85, 1, 1.2])
def test_pairs_follow_a_slight_zoom_and_a_shift(zoom):
    affine = np.array([[zoom, 0, -12], [0, zoom, 7]], float)
    here, there = matches(pattern(0), cv2.warpAffine(pattern(0), affine, (336, 252)))
    assert len(here) > 60
    assert np.percentile(np.linalg.norm(here * zoom + (-12, 7) - there, axis=1), 95) < 2


def test_unrelated_blank_and_unusable_pictures_give_next_to_nothing():
    assert len(matches(pattern(0), pattern(1))[0]) < 15
    assert len(matches(pattern(0), pattern(0), usable=False)[0]) == 0
    assert len(matches(pattern(0), 0 * pattern(0))[0]) == len(matches(0 * pattern(0), pattern(0))[0]) == 0
