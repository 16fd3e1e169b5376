import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageColor

import streetloc
from streetloc.evidence.gather import KEPT_COLOUR, gather
from streetloc.pipeline.search import Request, search_all
from streetloc.preprocessing.projection import Camera, cut_views
from streetloc.preprocessing.stitching import load_pixels


def has_colour(file, colour):
    return (np.asarray(Image.open(file).convert("RGB")) == ImageColor.getrgb(colour)).all(-1).any()


def test_inliers_join_the_same_spot_of_the_two_pictures(locator, tmp_path):
    panorama, camera = locator.index.record(3).picture, Camera(640, 480, 65, 130, 8)
    [pixels] = cut_views(load_pixels(panorama, 10**6), panorama.sphere, [camera])
    Image.fromarray(pixels).save(tmp_path / "cut.png")
    [result] = search_all(locator.index, locator.model, [tmp_path / "cut.png"], Request(quick=True))
    evidence = gather(locator.index, result.query, result.ranking[0])

    def rays(seen_by, points):
        return seen_by.rays_at(*(points * (seen_by.width, seen_by.height) - 0.5).T)

    here = rays(camera, evidence.photo_points)
    there = rays(evidence.reference_camera, evidence.reference_points)
    assert len(here) > 20
    assert np.median(np.degrees(np.arccos((here * there).sum(1)))) < 4  # About one patch.
    shown = evidence.reference
    drawn = cv2.resize(pixels, (64, 48), interpolation=cv2.INTER_AREA)
    # The photo was cut from the reference, so each direction has one colour in both pictures.
    spots = evidence.reference_camera.project(replace(camera, width=64, height=48).rays())
    spots = (spots + 0.5) / (evidence.reference_camera.width, evidence.reference_camera.height)
    inside = ((spots > 0) & (spots < 1)).all(-1)
    columns, rows = (spots[inside] * shown.shape[1::-1]).astype(int).T
    assert inside.mean() > 0.5
    assert np.corrcoef(cv2.blur(shown, (9, 9))[rows, columns].ravel(), drawn[inside].ravel())[0, 1] > 0.95
    assert (evidence.regions == (evidence.photo_points >= 0.5) @ (1, 2)).all()


def test_the_picture_is_saved_whatever_the_name_and_the_answer(locator, town_photos, tmp_path):
    photo, file = shutil.copy(town_photos[0], tmp_path / "$\\oops$ 街.jpg"), tmp_path / "evidence.png"
    assert streetloc.explain(locator, photo, file) == locator.locate(photo)
    assert has_colour(file, KEPT_COLOUR)
    assert streetloc.explain(locator, photo, file, near=streetloc.Circle(0, 0, 1)).status == "no_match"
    assert not has_colour(file, KEPT_COLOUR)


def test_no_picture_is_saved_for_an_unreadable_photo_or_over_the_photo(locator, tmp_path):
    file = tmp_path / "evidence.png"
    assert streetloc.explain(locator, tmp_path / "missing.jpg", file).status == "error"
    assert not file.exists()
    with pytest.raises(streetloc.InputError, match="overwrite"):
        streetloc.explain(locator, file, file)
