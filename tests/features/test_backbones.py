from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import Dinov2Config, Dinov2Model

from streetloc import ModelError, load_recipe
from streetloc.features.extraction import load_extractor
from streetloc.features.models.dinov2 import Dinov2
from streetloc.features.patches import dinov2_model
from streetloc.features.pyramid import RECEPTIVE_FIELD_PX, STRIDE_PX, PyramidExtractor, resnet_model
from streetloc.features.reduction import unit
from streetloc.features.weights import Weights, find_backbone, find_weights

DEFAULT, PAPER = load_recipe("default").features, load_recipe("paper").features


@pytest.fixture(scope="module")
def view(town_photos):
    return cv2.resize(cv2.imread(str(town_photos[0]))[..., ::-1], (224, 168), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def eager(view):
    with torch.inference_mode():
        return (
            dinov2_model(DEFAULT, find_weights(DEFAULT))
            .make()(torch.tensor(view)[None])
            .flatten(0, 2)
            .numpy()
        )


def test_value_vectors_are_those_of_the_model_in_transformers(view, eager, tmp_path):
    weights = load_file(find_backbone(DEFAULT.model))
    Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14).save_pretrained(
        tmp_path
    )
    save_file(weights, tmp_path / "model.safetensors")
    standard = (view / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        pixels = torch.tensor(standard.transpose(2, 0, 1), dtype=torch.float32)[None]
        tokens = Dinov2Model.from_pretrained(tmp_path)(pixels, output_hidden_states=True).hidden_states[11][
            0, 1:
        ]
    last = {name.removeprefix("encoder.layer.11."): tensor for name, tensor in weights.items()}
    normed = torch.layer_norm(tokens, [384], last["norm1.weight"], last["norm1.bias"], 1e-6)
    expected = normed @ last["attention.attention.value.weight"].T + last["attention.attention.value.bias"]
    np.testing.assert_allclose(eager, expected, atol=5e-3)
    assert Dinov2(weights, 0)(torch.tensor(view)[None]).shape == (1, 12, 16, 384)


@pytest.mark.parametrize(("device", "cosine"), [("cpu:fp32", 0.9999), ("cpu", 0.97), ("cpu:int8", 0.97)])
def test_the_export_agrees_with_pytorch(view, eager, device, cosine):
    [features] = load_extractor(DEFAULT, device)([view])
    assert np.mean(np.sum(unit(features.descriptors) * unit(eager), axis=1)) > cosine
    np.testing.assert_allclose(features.xy[[0, 1, 16]] * (224, 168), [[7, 7], [21, 7], [7, 21]], atol=1e-4)


def test_a_resnet_cell_sees_the_pixels_around_its_stated_centre():
    trunk = resnet_model(PAPER, find_weights(PAPER)).make().eval().trunk
    pixels = torch.randn(1, 3, 400, 400, generator=torch.Generator().manual_seed(0), requires_grad=True)
    trunk(pixels)[0, :, 12, 11].sum().backward()
    rows, columns = np.nonzero(pixels.grad[0].abs().sum(0).numpy())
    for seen, cell in ((rows, 12), (columns, 11)):
        assert (seen.min() + seen.max()) / 2 == pytest.approx(STRIDE_PX * cell, abs=2)
        assert np.ptp(seen) + 1 == pytest.approx(RECEPTIVE_FIELD_PX, abs=4)


def test_the_pyramid_keeps_the_best_cells_and_suppresses_their_neighbours():
    def network(levels):
        grids = [np.full((len(level) // 16, level.shape[1] // 16, 3), 0.1, np.float32) for level in levels]
        grids[0][2, 3, -1], grids[0][2, 4, -1], grids[1][8, 2, -1] = 9, 8, 7
        return grids

    network.batch = 1
    [found] = PyramidExtractor(network, replace(PAPER, scales=(1.0, 2.0), limit=2))(
        [np.zeros((96, 128, 3), np.uint8)]
    )
    assert found.strength.tolist() == [9, 7]
    np.testing.assert_allclose(found.xy * (128, 96), [[48.5, 32.5], [16.25, 64.25]])


def test_orb_finds_corners_and_nothing_in_a_blank(view):
    found, blank = load_extractor(load_recipe("orb").features, "cpu")([view, view * 0])
    assert len(found.xy) > 20
    assert set(np.unique(found.descriptors)) == {-1, 1}
    assert blank.descriptors.shape == (0, 256)


def test_a_cache_answers_for_views_that_it_has_seen(view, tmp_path, monkeypatch):
    settings = load_recipe("orb").features
    [first] = load_extractor(settings, "cpu", cache=tmp_path)([view])
    monkeypatch.delattr(cv2, "ORB")
    [second] = load_extractor(settings, "cpu", cache=tmp_path)([view])
    np.testing.assert_array_equal(first.descriptors, second.descriptors)


def test_other_weights_than_the_indexs_are_refused():
    with pytest.raises(ModelError, match="not the weights that the index was built with"):
        load_extractor(DEFAULT, "cpu", Weights("0" * 64))


def test_weights_of_another_architecture_are_refused():
    with pytest.raises(ModelError, match="not the weights of DINOv2"):
        load_extractor(replace(DEFAULT, model=PAPER.model), "cpu")
