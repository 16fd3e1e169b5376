import numpy as np
import pytest
from PIL import Image
from pyproj import Transformer

from streetloc.archive.items import Item, list_items, load_item

PIXELS = np.random.default_rng(0).integers(1, 256, (100, 150, 3), np.uint8)
BANDS = PIXELS.transpose(2, 0, 1)


@pytest.mark.parametrize("options", [{}, {"BIGTIFF": "YES", "tiled": True, "compress": "deflate"}])
def test_tiles_cover_the_raster_and_know_their_centres(tmp_path, write_raster, options):
    tiles = list(list_items([write_raster(tmp_path / "a.tif", BANDS, **options)], 64, 64))
    assert [tile.window[:2] for tile in tiles] == [(0, 0), (64, 0), (86, 0), (0, 36), (64, 36), (86, 36)]
    lat, lon = Transformer.from_crs(32632, 4326).transform(500_000 + 2 * (86 + 32), 5_000_000 - 2 * (36 + 32))
    assert (tiles[-1].lat, tiles[-1].lon) == pytest.approx((lat, lon), abs=1e-6)
    np.testing.assert_array_equal(load_item(tiles[-1], 64 * 64), PIXELS[36:, 86:])


def test_deep_bands_are_stretched_and_put_in_order(tmp_path, write_raster):
    from rasterio.enums import ColorInterp

    roles = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
    path = write_raster(tmp_path / "a.tif", BANDS[::-1].astype(np.uint16) * 12 + 300, roles=roles)
    assert np.abs(load_item(Item(str(path)), 150 * 100).astype(int) - PIXELS).max() <= 8


def test_a_tile_without_data_is_left_out(tmp_path, write_raster):
    path = write_raster(tmp_path / "a.tif", BANDS * (np.arange(150) > 50), nodata=0)
    first, second, *_ = (load_item(tile, 1000) for tile in list_items([path], 64, 64))
    assert (first.reason, second.shape) == ("no data", (32, 32, 3))


def test_a_truncated_raster_is_a_problem_and_a_plain_tiff_is_one_image(tmp_path, write_raster):
    path = write_raster(tmp_path / "a.tif", BANDS)
    path.write_bytes(path.read_bytes()[:9000])
    Image.fromarray(PIXELS).save(tmp_path / "b.tif")
    *_, last_tile, plain = list_items([tmp_path], 64, 64)
    assert "truncated or damaged" in load_item(last_tile, 1000).detail
    assert plain == Item(str(tmp_path / "b.tif"))
