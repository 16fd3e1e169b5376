from itertools import islice

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file

from streetloc.demo.labelled import labelled_views
from streetloc.demo.panels import Label
from streetloc.errors import InputError
from streetloc.features.segmenter import SEGMENTERS
from streetloc.training.detector import Detector
from streetloc.training.open_segmenter import propagate_labels, train_open_segmenter

COCO_PERSON, COCO_BUS, COCO_BENCH = 1, 6, 15


def test_boxes_name_what_moves_and_rendered_labels_name_the_rest():
    classes = torch.full((3, 10, 20), Label.BUILDING)
    classes[:, :3] = Label.SKY
    exact = torch.nn.functional.one_hot(classes, 11).float()
    kinds = np.array([COCO_BUS, COCO_PERSON, COCO_BENCH])
    boxes = np.array([[0.25, 0.7, 0.4, 0.4], [0.7, 0.7, 0.2, 0.4], [0.9, 0.7, 0.2, 0.4]])
    shares = propagate_labels(exact, exact[:1], [(kinds, boxes), (kinds[:0], boxes[:0])])
    assert torch.equal(shares[::2], exact[::2])
    assert shares[1, 7, [5, 14, 18]].argmax(-1).tolist() == [Label.CAR, Label.PEDESTRIAN, Label.BUILDING]
    assert not shares[1, 7, 1].any()
    assert torch.equal(shares[1, :4], exact[1, :4])


def test_the_detector_finds_the_astronaut():
    from skimage.data import astronaut

    kinds, boxes = Detector()(astronaut())
    x, _, width, height = boxes[kinds == COCO_PERSON][0]
    assert 0.25 < x < 0.5
    assert min(width, height) > 0.5


def test_training_on_a_photo_and_a_panorama_writes_a_head_like_the_shipped_one(town, town_photos, tmp_path):
    sources, out = [town_photos[0], min(town.panoramas.iterdir())], tmp_path / "head.safetensors"
    train_open_segmenter(islice(labelled_views(1), 3), sources, out, epochs=1)
    head, shipped = load_file(out), load_file(SEGMENTERS["open"].weights)
    assert {name: t.shape for name, t in head.items()} == {name: t.shape for name, t in shipped.items()}
    assert all(np.isfinite(tensor).all() for tensor in head.values())


def test_too_many_images_are_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("streetloc.training.open_segmenter.MAX_IMAGES", 1)
    for name in "ab":
        Image.new("RGB", (64, 48), "red" if name == "a" else "blue").save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="the sources hold 2"):
        train_open_segmenter([], tmp_path, tmp_path / "head.safetensors")
