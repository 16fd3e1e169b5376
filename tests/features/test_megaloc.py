"""A small MegaLoc with random weights, under the names of the published file, against plain formulas."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

import streetloc
from streetloc.features.extraction import load_models
from streetloc.features.models.dinov2 import ImageNetInput
from streetloc.features.models.megaloc import MegaLoc
from streetloc.features.runtime import Model, TorchNetwork, load_network
from streetloc.features.weights import find_weights

WIDTH, CLUSTERS, DEPTH = 128, 6, 3


@pytest.fixture(scope="module")
def weights():
    block = {
        "norm1": [WIDTH],
        "norm2": [WIDTH],
        "attn.qkv": [3 * WIDTH, WIDTH],
        "attn.proj": [WIDTH, WIDTH],
        "mlp.fc1": [96, WIDTH],
        "mlp.fc2": [WIDTH, 96],
    }
    layers = {f"backbone.blocks.{n}.{name}": shape for n in range(DEPTH) for name, shape in block.items()} | {
        "backbone.patch_embed.proj": [WIDTH, 3, 14, 14],
        "backbone.norm": [WIDTH],
        "aggregator.agg.token_features.0": [32, WIDTH],
        "aggregator.agg.token_features.2": [10, 32],
        "aggregator.agg.cluster_features.0": [32, WIDTH, 1, 1],
        "aggregator.agg.cluster_features.3": [8, 32, 1, 1],
        "aggregator.agg.score.0": [32, WIDTH, 1, 1],
        "aggregator.agg.score.3": [CLUSTERS, 32, 1, 1],
        "aggregator.linear": [40, 10 + 8 * CLUSTERS],
    }
    torch.manual_seed(0)
    return {
        **{
            f"{name}.weight": torch.randn(shape) / np.prod(shape[1:]) ** 0.5 for name, shape in layers.items()
        },
        **{f"{name}.bias": torch.randn(shape[0]) / 50 for name, shape in layers.items()},
        **{f"backbone.blocks.{n}.ls{m}.gamma": torch.rand(WIDTH) for n in range(DEPTH) for m in (1, 2)},
        "backbone.cls_token": torch.randn(1, 1, WIDTH),
        "backbone.pos_embed": torch.randn(1, 1 + 37 * 37, WIDTH),
        "aggregator.agg.dust_bin": torch.tensor(0.7),
    }


def expected(weights, image):
    """Return one image's value vectors in block 1, and its global vector."""

    def pair(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def dense(name, inputs):
        return inputs @ pair(name)[0].flatten(1).T + pair(name)[1]

    def norm(name, inputs):
        return functional.layer_norm(inputs, [WIDTH], *pair(name), 1e-6)

    def head(name, last, inputs):
        return dense(f"aggregator.agg.{name}.{last}", dense(f"aggregator.agg.{name}.0", inputs).relu())

    patches = torch.conv2d(ImageNetInput()(torch.tensor(image)[None]), *pair("backbone.patch_embed.proj"), 14)
    positions = weights["backbone.pos_embed"][0]
    factors = [(side + 0.1) / 37 for side in patches.shape[2:]]
    patches += functional.interpolate(positions[1:].T.reshape(1, -1, 37, 37), None, factors, "bicubic")
    tokens, values = torch.cat([weights["backbone.cls_token"][0] + positions[0], patches[0].flatten(1).T]), []
    for name in (f"backbone.blocks.{n}" for n in range(DEPTH)):
        normal = norm(f"{name}.norm1", tokens)
        attention = nn.MultiheadAttention(WIDTH, WIDTH // 64).requires_grad_(False)
        published = pair(f"{name}.attn.qkv") + pair(f"{name}.attn.proj")
        attention.load_state_dict(dict(zip(attention.state_dict(), published, strict=True)))
        values.append(dense(f"{name}.attn.qkv", normal)[1:, -WIDTH:].reshape(*patches.shape[2:], WIDTH))
        tokens = tokens + weights[f"{name}.ls1.gamma"] * attention(normal, normal, normal)[0]
        hidden = functional.gelu(dense(f"{name}.mlp.fc1", norm(f"{name}.norm2", tokens)))
        tokens = tokens + weights[f"{name}.ls2.gamma"] * dense(f"{name}.mlp.fc2", hidden)
    token, patches = norm("backbone.norm", tokens).tensor_split([1])
    plan = functional.pad(head("score", 3, patches), (0, 1), value=0.7).exp()
    for _ in range(3):
        plan *= torch.tensor([1] * CLUSTERS + [max(len(patches) - CLUSTERS, 1)]) / plan.sum(0)
        plan /= plan.sum(1, keepdim=True)
    clusters = functional.normalize(head("cluster_features", 3, patches).T @ plan[:, :-1], dim=0)
    joined = torch.cat([functional.normalize(head("token_features", 2, token))[0], clusters.flatten()])
    vector = dense("aggregator.linear", joined / joined.norm())
    return values[1].numpy(), (vector / vector.norm()).numpy()


@pytest.mark.parametrize(("runner", "tolerance"), [("cpu:fp32", 1e-4), ("cpu", 0.05), ("batches", 0.01)])
def test_one_pass_gives_local_features_and_the_global_vector(
    weights, runner, tolerance, tmp_path, monkeypatch
):
    monkeypatch.setenv("STREETLOC_CACHE", str(tmp_path))
    model = Model("small", lambda: MegaLoc(weights, 1), np.zeros((70, 98, 3), np.uint8))
    network = TorchNetwork(model.make(), "cpu") if runner == "batches" else load_network(model, runner)
    random = np.random.default_rng(0)
    images = [
        random.integers(0, 256, (14 * r, 14 * c, 3), np.uint8) for r, c in ((9, 12), (9, 12), (3, 47), (2, 2))
    ]
    for image, outputs in zip(images, network(images), strict=True):
        for found, wanted in zip(outputs, expected(weights, image), strict=True):
            assert np.linalg.norm(found - wanted) < tolerance * np.linalg.norm(wanted)


def small_recipe(folder, model):
    (folder / "small.toml").write_text(f"""extends = "megaloc"
features = {{model = "{model}", block = 1}}
filter = {{keep = "all"}}
local = {{dimensions = 96}}
""")
    return folder / "small.toml"


def test_the_recipe_builds_and_answers_from_the_backbones_own_vectors(weights, town, town_photos, tmp_path):
    save_file(weights, tmp_path / "model.safetensors")
    recipe = small_recipe(tmp_path, tmp_path.as_posix())
    streetloc.build(tmp_path / "index", town.queries, recipe=recipe, device="cpu:fp32")
    locator = streetloc.Locator(tmp_path / "index", device="cpu:fp32")
    assert locator.locate(town_photos[2]).candidates[0].path == str(town_photos[2])
    image = np.random.default_rng(0).integers(0, 256, (126, 168, 3), np.uint8)
    loaded = streetloc.load_recipe(recipe)
    [features] = load_models(loaded, find_weights(loaded.features), "cpu:fp32")([image])
    grid, vector = expected(weights, image)
    np.testing.assert_allclose(features.vector, vector, atol=1e-4)
    np.testing.assert_allclose(features.descriptors, grid.reshape(-1, WIDTH), atol=1e-3)


def test_the_recipe_refuses_a_plain_dinov2(town, tmp_path):
    with pytest.raises(streetloc.ModelError, match="not the weights of MegaLoc"):
        streetloc.build(
            tmp_path / "index", town.queries, recipe=small_recipe(tmp_path, "facebook/dinov2-small")
        )
