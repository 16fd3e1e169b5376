from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

import streetloc
from streetloc.demo.light import NOON
from streetloc.demo.scene import Scene
from streetloc.demo.town import Town
from streetloc.features.backbones import BACKBONES
from streetloc.features.trained_filter import check_classifier
from streetloc.features.weights import SHIPPED
from streetloc.preprocessing.projection import Camera
from streetloc.training.attention import train_attention
from streetloc.training.classifier import train_classifier
from streetloc.training.masks import read_mask
from streetloc.training.ranges import train_ranges
from streetloc.training.segmenter import train_segmenter


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Rendered photos with exact labels, laid out as CamVid is."""
    folder, scene = tmp_path_factory.mktemp("scenes"), Scene(Town.from_seed(0), NOON, 0)
    for number in range(12):
        frame = scene.render(np.array([6.0 * number, 0, 1.7]), Camera(336, 252, 70, 67 * number, 5).rays())
        for kind, array in (("images", frame.pixels), ("labels", frame.labels)):
            path = folder / ("test" if number % 4 == 3 else "train") / kind / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(path)
    return folder


def same_tensors(path, shipped):
    return {name: t.shape for name, t in load_file(path).items()} == {
        n: t.shape for n, t in load_file(shipped).items()
    }


def test_the_segmenter_learns_buildings(scenes, tmp_path):
    scores = train_segmenter(scenes, tmp_path / "head.safetensors", epochs=40)
    assert min(scores.building_recall, scores.building_precision) > 0.8
    assert same_tensors(tmp_path / "head.safetensors", SHIPPED / "segmenter.safetensors")


def test_a_classifier_learns_from_a_users_masks_and_serves_a_recipe(scenes, town, tmp_path):
    out = tmp_path / "svm.safetensors"
    scores = train_classifier(
        scenes / "train" / "images", out, masks=scenes / "train" / "labels", recipe="default"
    )
    assert min(scores.precision, scores.recall) > 0.8
    recipes = [streetloc.load_recipe(name) for name in ("default", "ba-orb")]
    fitting, other = (replace(r, filter=replace(r.filter, classifier=str(out))) for r in recipes)
    streetloc.build(tmp_path / "index", town.queries, recipe=fitting)
    used = streetloc.Locator(tmp_path / "index").index.encoder.filter
    np.testing.assert_array_equal(used.svm.weights, load_file(out)["svm.weights"])
    with pytest.raises(
        streetloc.ModelError, match="not a classifier that was trained on this recipe's features"
    ):
        streetloc.build(tmp_path / "other", town.queries, recipe=other)

    plain = replace(fitting, features=replace(fitting.features, model="facebook/dinov2-small"))
    with pytest.raises(streetloc.ModelError, match="but on facebook/dinov2-with-registers-small, block 11"):
        streetloc.build(tmp_path / "plain", town.queries, recipe=plain)
    save_file({name: array for name, array in load_file(out).items() if name != "about"}, out)
    with pytest.raises(streetloc.ModelError, match=r"an older backbone.*train classifier"):
        streetloc.build(tmp_path / "unrecorded", town.queries, recipe=fitting)
    check_classifier(plain, BACKBONES[plain.features.model].sha256)


def test_attention_learns_to_tell_places_apart(town, tmp_path):
    scores = train_attention(town.panoramas, tmp_path / "head.safetensors", max_views=54, epochs=15)
    assert scores.classes >= 4
    assert scores.accuracy > 2 / scores.classes
    assert same_tensors(tmp_path / "head.safetensors", SHIPPED / "attention.safetensors")


def test_ranges_are_named_for_their_backbone(town, tmp_path):
    path = train_ranges(town.queries, tmp_path)
    assert same_tensors(path, SHIPPED / path.name)
    assert all((low <= high).all() for low, high, _, _ in load_file(path).values())


def test_white_is_building_in_a_black_and_white_mask_and_colours_are_refused(tmp_path):
    Image.fromarray(np.array([[0, 255]], np.uint8)).save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[0, 1]]
    Image.new("RGB", (2, 2)).save(tmp_path / "mask.png")
    with pytest.raises(streetloc.InputError, match="one class number a pixel"):
        read_mask(tmp_path / "mask.png")
