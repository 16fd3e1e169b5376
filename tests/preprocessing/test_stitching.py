import numpy as np
import pytest
from PIL import Image

from streetloc.errors import InputError
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.decode import open_picture
from streetloc.sources.scan import scan

SIDE = 64
FACES = ["front", "right", "back", "left", "up", "down"]


def panorama(width):
    """Colour each pixel by its ray: x east, y north and z up, with north in the middle."""
    lon = ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi
    lat = (0.5 - (np.arange(width // 2)[:, None] + 0.5) / (width // 2)) * np.pi
    return colour(np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat))


def colour(*ray):
    ray = np.stack(np.broadcast_arrays(*ray), -1)
    return np.round(140 + 110 * ray / np.linalg.norm(ray, axis=-1, keepdims=True)).astype(np.uint8)


def write_tiles(folder, width, columns, rows, name="p_{x}_{y}.png", wrap=True):
    """Cut a panorama as Street View does: it repeats at the right, and is black below."""
    sheet = np.pad(
        panorama(width), [(0, 0), (0, columns * SIDE - width), (0, 0)], "wrap" if wrap else "constant"
    )
    sheet = np.pad(sheet, [(0, rows * SIDE), (0, 0), (0, 0)])
    folder.mkdir(exist_ok=True)
    for x, y in np.ndindex(columns, rows):
        tile = sheet[y * SIDE : (y + 1) * SIDE, x * SIDE : (x + 1) * SIDE]
        Image.fromarray(tile).save(folder / name.format(x=x, y=y, x1=x + 1, y1=y + 1), quality=95)


def write_faces(folder, names):
    across = (np.arange(SIDE) + 0.5) / SIDE * 2 - 1
    up = -across[:, None]
    rays = [
        (across, 1, up),
        (1, -across, up),
        (-across, -1, up),
        (-1, across, up),
        (across, -up, 1),
        (across, up, -1),
    ]
    for name, ray in zip(names, rays, strict=False):
        Image.fromarray(colour(*ray)).save(folder / f"p_{name}.png")


@pytest.mark.parametrize(
    ("width", "columns", "rows", "wrap"),
    [
        (416, 7, 4, True),
        (832, 13, 7, True),
        (832, 13, 6, True),
        (512, 8, 4, True),
        (208, 4, 2, True),
        (256, 4, 2, True),
        (360, 6, 3, False),
    ],
)
def test_the_surplus_is_cropped_never_resized(tmp_path, width, columns, rows, wrap):
    write_tiles(tmp_path, width, columns, rows, wrap=wrap)
    picture, expected = open_picture(tmp_path), panorama(width)[: rows * SIDE]
    np.testing.assert_array_equal(load_pixels(picture, 10**9), expected)
    assert (picture.sphere.top, picture.sphere.height) == (0, len(expected) / (width / 2))


@pytest.mark.parametrize(
    "name",
    [
        "p_{y}_{x}.jpg",
        "p_{x}x{y}.jpg",
        "p-x{x}-y{y}.JPG",
        "p_r{y}c{x}.jpg",
        "{x1:02}_{y1:02}.jpg",
        "a_1.5_2_{x}_{y}.jpg",
    ],
)
def test_tiles_are_known_by_their_names_and_shrink(tmp_path, name):
    write_tiles(tmp_path, 416, 7, 4, name)
    pixels = load_pixels(open_picture(tmp_path), 208 * 104)
    assert np.abs(pixels - panorama(208).astype(int)).mean() < 2


def test_a_table_places_tiles_by_folder_or_stem(tmp_path):
    write_tiles(tmp_path / "one", 416, 7, 4)
    write_tiles(tmp_path, 256, 4, 2, "two_{x}_{y}.png")
    (tmp_path / "t.csv").write_text("path,lat,lon\none,1,2\ntwo,1,2\n")
    for source in (tmp_path / "t.csv", tmp_path):
        assert [(record.picture.width, record.lat) for record in scan([source])] == [(416, 1), (256, 1)]


def test_a_missing_tile_is_named(tmp_path):
    write_tiles(tmp_path, 416, 7, 4)
    (tmp_path / "p_3_1.png").unlink()
    (problem,) = scan([tmp_path])
    assert "column 3, row 1" in problem.detail


def test_a_tile_damaged_after_the_scan_is_named(tmp_path):
    write_tiles(tmp_path, 416, 7, 4)
    picture = open_picture(tmp_path)
    (tmp_path / "p_3_1.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"p_3_1\.png"):
        load_pixels(picture, 1)


@pytest.mark.parametrize("names", [[f"cam_{x}_{y}" for x, y in np.ndindex(4, 2)], FACES[:4]])
def test_photos_that_are_only_named_like_parts_stay_apart(tmp_path, names):
    for name in names:
        Image.new("RGB", (40, 30)).save(tmp_path / f"{name}.jpg")
    assert len(list(scan([tmp_path]))) == len(names)


@pytest.mark.parametrize("names", [FACES, "FRBLUD", ["pz", "px", "nz", "nx", "py", "ny"], "012345"])
def test_cube_faces_unfold_to_the_same_rays(tmp_path, names):
    write_faces(tmp_path, names)
    picture = open_picture(tmp_path / "p")
    np.testing.assert_allclose(load_pixels(picture, 10**9), panorama(256), atol=2)
    np.testing.assert_allclose(load_pixels(picture, 128 * 64), panorama(128), atol=3)


def test_four_faces_give_the_band_that_they_fill(tmp_path):
    write_faces(tmp_path, FACES[:4])
    picture = open_picture(tmp_path)
    top = round(picture.sphere.top * 128)
    assert picture.sphere.height * 90 == pytest.approx(35.26, abs=1.5)
    np.testing.assert_allclose(load_pixels(picture, 10**9), panorama(256)[top:-top], atol=2)
