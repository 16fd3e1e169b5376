import sys

import numpy as np
import pytest
from PIL import Image

import streetloc


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    Image.fromarray(np.zeros((8, 8, 3), np.uint8)).save(tmp_path / "a.tif", tiffinfo={34735: (1, 1, 0, 0)})
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(streetloc.ModelError, match=r'needs rasterio: pip install "streetloc\[raster\]"'):
        streetloc.build_archive(tmp_path / "archive", tmp_path / "a.tif")
