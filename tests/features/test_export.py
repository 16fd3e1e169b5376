import numpy as np
import pytest
import torch
from torch import nn

from streetloc import ModelError
from streetloc.features.export import export_program
from streetloc.features.runtime import CpuNetwork

IMAGE = np.random.default_rng(0).standard_normal((3, 8, 8), np.float32)


class WritesInPlace(nn.Module):
    """Fills in a larger matrix by slices, as MegaLoc's cluster assignment does."""

    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(64, 50)

    def forward(self, images):
        scores = torch.zeros(1, 4, 50)
        scores[:, :3, :50] = self.mix(images.flatten(2))
        scores[:, 3, :] = 1.0
        return scores.softmax(1).flatten(1)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("STREETLOC_CACHE", str(tmp_path))
    torch.manual_seed(0)
    model = WritesInPlace().requires_grad_(False)
    torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 8, 8),)), tmp_path / "model.pt2")
    return model, tmp_path / "model.pt2"


def test_a_program_keeps_its_writes_in_full_precision_and_is_converted_once(saved, monkeypatch):
    model, file = saved
    [found] = CpuNetwork(export_program(file), IMAGE, "cpu:fp32")([IMAGE])
    np.testing.assert_allclose(found, model(torch.tensor(IMAGE)[None])[0], atol=1e-5)
    monkeypatch.delattr(torch.export, "load")
    assert export_program(file).exists()


def test_a_conversion_that_computes_something_else_is_refused(saved, monkeypatch):
    blank = nn.Sequential(nn.Flatten(), nn.Linear(192, 200), nn.Softmax(1))
    lossy = torch.export.export(blank, (torch.zeros(1, 3, 8, 8),)).run_decompositions()
    monkeypatch.setattr(torch.export.ExportedProgram, "run_decompositions", lambda *_, **__: lossy)
    with pytest.raises(ModelError, match="other numbers than in PyTorch"):
        export_program(saved[1])
