import numpy as np
import pytest

from streetloc.preprocessing.borders import find_photo


@pytest.mark.parametrize("seed", range(12))
def test_a_photo_is_found_among_bars_and_lines_of_text(seed):
    random = np.random.default_rng(seed)
    screen = np.full((400, 200, 3), random.integers(256, size=3), np.uint8)
    screen[:20] = 0
    for row in (30, 50, 330, 350):
        screen[row : row + 8, 10:190] = random.integers(0, 256, (8, 180, 3))
    left, top, right, bottom = random.integers((0, 70, 150, 200), (50, 140, 201, 320))
    screen[top:bottom, left:right] = random.integers(0, 256, (bottom - top, right - left, 3))
    assert find_photo(screen) == pytest.approx((left / 200, top / 400, right / 200, bottom / 400))


@pytest.mark.parametrize("most", [0, 255])
def test_a_blank_or_a_whole_photo_has_no_borders(most):
    assert find_photo(np.random.default_rng(0).integers(0, most + 1, (90, 120, 3), np.uint8)) is None
