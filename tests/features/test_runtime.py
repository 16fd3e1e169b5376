import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import streetloc
from streetloc import ModelError
from streetloc.features import extraction, runtime
from streetloc.features.runtime import Model, TorchNetwork, choose_device, load_network

random = np.random.default_rng(0)
INPUTS = [random.random((2 + n % 2, 5, 3), np.float32) for n in range(23)]


class Cramped(nn.Linear):
    """Runs out of memory on more than `room` inputs."""

    def __init__(self, room):
        super().__init__(3, 4)
        self.room, self.seen = room, []

    def forward(self, batch):
        if len(batch) > self.room:
            raise torch.OutOfMemoryError
        output = super().forward(batch)
        self.seen.append((len(batch), output.dtype))
        return output


def assert_computes(layer, outputs, tolerance):
    for array, output in zip(INPUTS, outputs, strict=True):
        assert output.dtype == np.float32
        np.testing.assert_allclose(
            output, array @ layer.weight.numpy().T + layer.bias.numpy(), atol=tolerance
        )


def test_inputs_of_one_size_run_together_in_half_precision():
    layer = Cramped(64)
    assert_computes(layer, TorchNetwork(layer, "cpu")(INPUTS), 3e-3)
    assert layer.seen == [(12, torch.float16), (11, torch.float16)]


def test_the_batch_shrinks_until_it_fits_and_stays_so():
    layer = Cramped(4)
    network = TorchNetwork(layer, "cpu")
    assert_computes(layer, network(INPUTS), 3e-3)
    assert network.batch == 3
    with pytest.raises(ModelError, match="out of memory for one image"):
        TorchNetwork(Cramped(0), "cpu")(INPUTS)


def test_a_model_is_exported_once_and_damage_to_the_export_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("STREETLOC_CACHE", str(tmp_path))
    layer = nn.Linear(3, 4)
    makers = iter([layer])
    model = Model("linear", lambda: next(makers), INPUTS[0])
    for parallel in (True, False):
        assert_computes(layer, load_network(model, "cpu:fp32", parallel=parallel)(INPUTS), 1e-5)
    next(tmp_path.glob("*/model.xml")).write_text("<net")
    assert_computes(layer, load_network(model, "cpu:fp32")(INPUTS), 1e-5)  # From the compiled copy.
    for spoil in (lambda file: file.write_bytes(file.read_bytes()[:200]), Path.unlink):
        for file in tmp_path.glob("*/*.blob"):
            spoil(file)
        with pytest.raises(ModelError, match=r"delete .* to export it again"):
            load_network(model, "cpu:fp32")


@pytest.mark.parametrize(
    ("message", "raised"), [("Failed to allocate 9 bytes", ModelError), ("odd", RuntimeError)]
)
def test_only_a_lack_of_memory_is_reported_as_one(tmp_path, monkeypatch, message, raised):
    def fail(*_):
        raise RuntimeError(message)

    monkeypatch.setenv("STREETLOC_CACHE", str(tmp_path))
    network = load_network(Model("linear", lambda: nn.Linear(3, 4), INPUTS[0]), "cpu:fp32")
    monkeypatch.setattr("openvino.InferRequest.infer", fail)
    with pytest.raises(raised):
        network(INPUTS)


class Frozen(nn.Module):
    """An export keeps the height of its example."""

    def forward(self, batch):
        return batch * len(batch[0].tolist())


def test_an_export_that_differs_from_its_module_is_refused_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("STREETLOC_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match="other numbers than in PyTorch"):
        load_network(Model("frozen", Frozen, INPUTS[0]), "cpu")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def gpus(monkeypatch):
    monkeypatch.setattr(runtime, "_count_gpus", lambda: 2)
    for name in ("_best_device", "_try_gpu"):
        monkeypatch.setattr(runtime, name, cache(getattr(runtime, name).__wrapped__))


@pytest.mark.usefixtures("gpus")
def test_a_gpu_that_pytorch_cannot_run_is_passed_over_with_one_line(monkeypatch, capsys):
    def fail(*_, **__):
        raise RuntimeError(
            "CUDA error: no kernel image is available for execution on the device\nMore advice"
        )

    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device("auto") == choose_device("auto") == "cpu"
    [line] = capsys.readouterr().err.splitlines()
    assert "no kernel image" in line
    with pytest.raises(ModelError, match=r"no kernel image.*--device cpu"):
        choose_device("cuda")


@pytest.mark.usefixtures("gpus")
def test_devices_are_checked_against_the_gpus_present(monkeypatch):
    ones = torch.ones
    monkeypatch.setattr(torch, "ones", lambda size, **options: ones(size, **options | {"device": "cpu"}))
    assert [choose_device(name) for name in ("auto", "cuda:1", "cpu:int8")] == ["cuda", "cuda:1", "cpu:int8"]
    for name in ("cuda:2", "gpu"):
        with pytest.raises(ModelError, match=name):
            choose_device(name)
    monkeypatch.setattr(runtime, "_count_gpus", lambda: 0)
    runtime._best_device.cache_clear()
    assert choose_device("auto") == "cpu"


def test_a_model_that_overflows_in_half_precision_runs_in_full():
    layer = nn.Linear(3, 4)
    layer.weight.data *= 1e7
    outputs = TorchNetwork(layer, "cpu", resident=True)(INPUTS)
    for array, output in zip(INPUTS, outputs, strict=True):
        torch.testing.assert_close(output, layer(torch.from_numpy(array)), rtol=1e-4, atol=10)
    layer.weight.data[0] = torch.inf
    with pytest.raises(ModelError, match="not finite"):
        TorchNetwork(layer, "cpu")(INPUTS)


def on_torch(model, *_, resident=False, **__):
    return TorchNetwork(model.make(), "cpu", resident=resident)


def test_an_index_from_the_gpu_code_answers_through_the_exported_model(town_photos, tmp_path, monkeypatch):
    photos = town_photos[:2]
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "load_network", on_torch)
        (table := tmp_path / "photos.csv").write_text(
            "path,lat,lon\n" + "".join(f"{photo},48,11.00{n}\n" for n, photo in enumerate(photos))
        )
        # The second photo comes after the fit, and so is encoded as a tensor.
        streetloc.build(
            tmp_path / "index", table, recipe=replace(streetloc.load_recipe("default"), sample_views=1)
        )
    locator = streetloc.Locator(tmp_path / "index", device="cpu")
    assert [found.candidates[0].path for found in locator.locate_all(photos)] == list(map(str, photos))


def test_extraction_needs_neither_the_index_nor_the_map_libraries():
    script = """
import sys
sys.modules.update(dict.fromkeys(["faiss", "rtree", "pyproj", "pydantic", "openvino", "platformdirs"]))
import streetloc.features.extraction, streetloc.features.segmenter, streetloc.preprocessing.views
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
