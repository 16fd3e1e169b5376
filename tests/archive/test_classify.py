import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import streetloc
from streetloc.features.pyramid import resnet_model
from streetloc.features.weights import find_weights


def test_a_quick_head_classifies_the_images_that_it_did_not_see(fields, tmp_path, run):
    scores = streetloc.train_scenes(fields, tmp_path / "model", quick=True, size_px=112)
    split = json.loads((tmp_path / "model" / "split.json").read_text())
    assert (len(split["train"]), len(split["test"]), len({*split["train"], *split["test"]})) == (15, 6, 21)
    assert scores.confusion == (2 * np.eye(3)).tolist()
    assert scores.by_class["scrub"] == {"precision": 1, "recall": 1, "f_score": 1, "images": 2}
    done = run(
        "archive", "classify", tmp_path / "model", *(fields / n for n in split["test"]), "--format", "json"
    )
    labels = [json.loads(line)["label"] for line in done.stdout.splitlines()]
    assert labels == [Path(name).parent.name for name in split["test"]]


def test_fine_tuning_resumes_to_the_same_weights_and_serves_a_recipe(fields, tmp_path):
    def train(name, epochs, **options):
        return streetloc.train_scenes(
            fields, tmp_path / name, epochs=epochs, drop_every=1, size_px=64, **options
        )

    train("resumed", 1)
    first = load_file(tmp_path / "resumed" / "model.safetensors")
    assert train("resumed", 2) == train("straight", 2)
    resumed, straight = (load_file(tmp_path / name / "model.safetensors") for name in ("resumed", "straight"))
    name = "resnet.embedder.embedder.convolution.weight"
    np.testing.assert_allclose(resumed[name], straight[name], atol=1e-6)
    assert np.abs(resumed[name] - first[name]).max() > 1e-6
    with pytest.raises(streetloc.InputError, match="other images or settings"):
        train("resumed", 3, seed=1)

    moved = shutil.move(tmp_path / "resumed", tmp_path / "moved")
    [found] = streetloc.classify(moved, [fields / "scrub" / "tile_0_0.png"])
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=1e-3)
    (tmp_path / "tuned.toml").write_text('extends = "paper"\n[features]\nmodel = "moved"\n')
    features = streetloc.load_recipe(tmp_path / "tuned.toml").features
    trunk = resnet_model(features, find_weights(features)).make().trunk
    np.testing.assert_array_equal(trunk[0].embedder.convolution.weight.detach(), resumed[name])
