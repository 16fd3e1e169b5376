import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def write_raster():
    rasterio = pytest.importorskip("rasterio")

    def write(path, bands, roles=None, transform=(2, 0, 500_000, 0, -2, 5_000_000), **options):
        size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        place = {"crs": "EPSG:32632", "transform": rasterio.Affine(*transform)}
        with rasterio.open(
            path, "w", driver="GTiff", dtype=bands.dtype, **size, **place, **options
        ) as raster:
            if roles:
                raster.colorinterp = roles
            raster.write(bands)
        return path

    return write


def write_fields(folder):
    """Three classes of seven synthetic textures, named by column and row as map tiles are."""
    random = np.random.default_rng(0)
    y, x = np.indices((96, 96))
    for number in range(7):
        period = 8 + number
        patterns = {
            "furrows": np.sin(x * 6 / period) > 0,
            "orchard": np.hypot(x % (2 * period) - period, y % (2 * period) - period) < period / 2,
            "scrub": cv2.GaussianBlur(random.standard_normal(x.shape), None, 2) > 0,
        }
        for name, pattern in patterns.items():
            (folder / name).mkdir(exist_ok=True)
            pixels = np.where(pattern[..., None], random.integers(0, 80, 3), random.integers(150, 250, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(
                folder / name / f"tile_{number // 2}_{number % 2}.png"
            )
    return folder


@pytest.fixture(scope="session")
def fields(tmp_path_factory):
    return write_fields(tmp_path_factory.mktemp("fields"))
