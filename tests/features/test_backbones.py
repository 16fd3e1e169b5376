from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel

from streetloc import ModelError, load_recipe
from streetloc.features.backbones import find_backbone
from streetloc.features.extraction import load_extractor
from streetloc.features.models.dinov2 import Dinov2
from streetloc.features.models.whole import WholeDinov2, WholeResnet
from streetloc.features.pyramid import RECEPTIVE_FIELD_PX, STRIDE_PX, PyramidExtractor, resnet_model
from streetloc.features.reduction import unit
from streetloc.features.weights import Weights, find_weights

DEFAULT, PAPER = load_recipe("default").features, load_recipe("paper").features
PLAIN, REGISTERS = "facebook/dinov2-small", "facebook/dinov2-with-registers-small"


@pytest.fixture(scope="module")
def view(town_photos):
    return cv2.resize(cv2.imread(str(town_photos[0]))[..., ::-1], (224, 168), interpolation=cv2.INTER_AREA)


def standardized(view):
    standard = (view / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(standard.transpose(2, 0, 1), dtype=torch.float32)[None]


@pytest.mark.parametrize(("model", "kind"), [(PLAIN, "dinov2"), (REGISTERS, "dinov2_with_registers")])
@torch.inference_mode()
def test_dinov2_is_the_model_in_transformers(view, model, kind, tmp_path):
    weights = load_file(find_backbone(model))
    size = {"hidden_size": 384, "num_attention_heads": 6, "image_size": 518, "patch_size": 14}
    AutoConfig.for_model(kind, **size).save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").symlink_to(find_backbone(model))
    theirs = AutoModel.from_pretrained(tmp_path)(standardized(view), output_hidden_states=True)
    last = {name.removeprefix("encoder.layer.11."): tensor for name, tensor in weights.items()}
    normed = torch.layer_norm(
        theirs.hidden_states[11][0, -192:], [384], last["norm1.weight"], last["norm1.bias"], 1e-6
    )
    expected = normed @ last["attention.attention.value.weight"].T + last["attention.attention.value.bias"]
    pixels = torch.tensor(view)[None]
    np.testing.assert_allclose(Dinov2(weights, 11)(pixels).flatten(0, 2), expected, atol=5e-3)
    assert Dinov2(weights, 0)(pixels).shape == (1, 12, 16, 384)
    summaries, grid = WholeDinov2(weights)(pixels)
    np.testing.assert_allclose(summaries[:, 0], theirs.pooler_output, atol=5e-3)
    np.testing.assert_allclose(grid.flatten(1, 2), theirs.last_hidden_state[:, -192:], atol=5e-3)


@torch.inference_mode()
def test_resnet_is_the_model_in_transformers(view, tmp_path):
    AutoConfig.for_model("resnet").save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").symlink_to(find_backbone(PAPER.model))
    theirs = AutoModel.from_pretrained(tmp_path)(standardized(view)).last_hidden_state
    grid = WholeResnet(load_file(tmp_path / "model.safetensors")).eval()(torch.tensor(view)[None])[1]
    np.testing.assert_allclose(grid.permute(0, 3, 1, 2), theirs, atol=1e-3)


@pytest.mark.parametrize(("device", "cosine"), [("cpu:fp32", 0.9999), ("cpu", 0.97), ("cpu:int8", 0.97)])
@pytest.mark.parametrize("model", [PLAIN, REGISTERS])
def test_the_export_agrees_with_pytorch(view, model, device, cosine):
    with torch.inference_mode():
        eager = Dinov2(load_file(find_backbone(model)), 11)(torch.tensor(view)[None]).flatten(0, 2).numpy()
    [features] = load_extractor(replace(DEFAULT, model=model), device)([view])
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
        load_extractor(replace(DEFAULT, model=str(find_backbone(PAPER.model).parent)), "cpu")
    with pytest.raises(ModelError, match="kind = 'resnet'"):
        load_extractor(replace(DEFAULT, model=PAPER.model), "cpu")
