import numpy as np
import pytest
from PIL import Image

from streetloc.preprocessing.edges import lean_deg


@pytest.mark.parametrize("clockwise_deg", [-24, -9, 0, 15])
def test_a_wall_of_windows_leans_as_far_as_it_was_turned(clockwise_deg):
    y, x = np.indices((600, 600))
    wall = Image.fromarray(np.uint8(220 - 160 * ((x % 40 < 22) & (y % 60 < 35)))).convert("RGB")
    turned = wall.rotate(-clockwise_deg, Image.Resampling.BICUBIC).crop((140, 180, 460, 420))
    assert lean_deg(np.array(turned)) == pytest.approx(clockwise_deg, abs=1.5)


@pytest.mark.parametrize("size", [(252, 336), (3, 5)])
def test_a_blank_or_noise_does_not_lean(size):
    assert lean_deg(np.zeros((*size, 3), np.uint8)) == 0
    assert lean_deg(np.random.default_rng(0).integers(0, 256, (252, 336, 3), np.uint8)) == 0
