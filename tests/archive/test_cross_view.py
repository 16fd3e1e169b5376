import json
import math

import numpy as np
import pytest
import torch

import streetloc
from streetloc.archive.cross_view import SECTORS, align, cut_sectors
from streetloc.demo.overhead import write_pairs
from streetloc.training.cross_view import pair_loss
from streetloc.training.pairs import read_pairs


def test_sectors_run_clockwise_in_both_views():
    above, around = np.zeros((16, 16, 2), np.float32), np.zeros((8, 32, 2), np.float32)
    above[..., 0] = around[..., 0] = 1
    above[8:10, 12:, 1] = around[:, 8:10, 1] = 1  # Just south of due east, and just past a quarter turn.
    for grid, view in ((above, "overhead"), (around, "ground")):
        assert cut_sectors(grid, view)[:, 1::2].sum(1).argmax() == SECTORS // 4
    assert cut_sectors(above, "ground").any(1).sum() == 3


def test_a_tile_is_turned_to_face_a_photo_that_sees_part_of_it():
    tiles = torch.randn(3, SECTORS, 16, generator=torch.Generator().manual_seed(0))
    photo = tiles[1].roll(-5, 0) * (torch.arange(SECTORS) < 3)[:, None]
    torch.testing.assert_close(align(photo[None], tiles)[0, 1], photo / photo.norm())


def test_the_loss_pulls_matching_pairs_together_and_pushes_others_to_the_margin():
    loss = pair_loss(torch.tensor([0.4, 0.2, 2.0]), torch.zeros(3), torch.tensor([True, False, False]))
    assert float(loss) == pytest.approx((0.4**2 / 2 + (1.2 - 0.2) ** 2 / 2 / 2) / 2 + math.log(2))


def test_university_1652s_layout(tmp_path):
    names = "train/satellite/0839/0839.jpg train/drone/0839/image-01.jpeg train/drone/0839/image-02.jpeg "
    names += (
        "train/street/0839/1.jpg test/gallery_satellite/0000/0000.jpg test/gallery_satellite/0007/0007.jpg "
    )
    for name in (names + "test/query_drone/0007/image-01.jpeg test/query_street/0000/1.jpg").split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for view, photos, place in (("drone", 2, "0007"), ("ground", 1, "0000")):
        train, test = read_pairs(tmp_path, view)
        assert (train.places, len(test.tiles), test.tiles[test.places[0]].stem) == ([0] * photos, 2, place)


def test_cvusas_layout(tmp_path):
    (tmp_path / "splits").mkdir()
    for name, key in (("train-19zl.csv", "0041073"), ("val-19zl.csv", "0041078")):
        row = f"bingmap/19/{key}.jpg,streetview/panos/{key}.jpg,streetview/annotations/{key}.png\r\n\r\n"
        (tmp_path / "splits" / name).write_text(row)
    test = read_pairs(tmp_path, "ground")[1]
    assert (test.tiles, test.photos) == (
        [tmp_path / "bingmap/19/0041078.jpg"],
        [tmp_path / "streetview/panos/0041078.jpg"],
    )
    with pytest.raises(streetloc.InputError, match="neither CVUSA"):
        read_pairs(tmp_path / "splits", "ground")


def test_locate_answers_from_the_tiles_that_a_model_learned(tmp_path, run):
    write_pairs(tmp_path, range(1), range(1), step_m=55)
    scores = streetloc.train_cross_view(tmp_path, tmp_path / "model.safetensors", epochs=300)
    assert scores.recall["SL-CVRSIR"]["R@1"] == 1 > scores.recall["FM"]["R@1"]
    rows = "".join(f"overhead/0-{n:03}.jpg,48.00{n},11\n" for n in range(8))
    (tmp_path / "tiles.csv").write_text("path,lat,lon\n" + rows)
    streetloc.build_archive(
        tmp_path / "archive", tmp_path / "tiles.csv", cross_view=tmp_path / "model.safetensors"
    )
    photo = tmp_path / "ground" / "0-003.jpg"
    found = json.loads(run("locate", tmp_path / "archive", photo, "--format", "json").stdout)
    assert (found["status"], found["lat"], found["confidence"]) == ("uncertain", 48.003, None)
    [elsewhere] = streetloc.Archive(tmp_path / "archive").locate_all(
        [photo], near=streetloc.Circle(48.006, 11, 50)
    )
    assert [candidate.lat for candidate in elsewhere.candidates] == [48.006]
    with pytest.raises(streetloc.InputError, match="no position"):
        streetloc.build_archive(
            tmp_path / "other", tmp_path / "overhead", cross_view=tmp_path / "model.safetensors"
        )
