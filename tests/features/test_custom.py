import pytest
import torch

import streetloc
from streetloc.pipeline.search import Request, search_all


def export(path, seed):
    """Save a stand-in for a published model: a picture's colours on a coarse grid, mixed at random."""
    torch.manual_seed(seed)
    model = torch.nn.Sequential(
        torch.nn.AvgPool2d(8), torch.nn.Flatten(), torch.nn.Linear(3 * 64, 100)
    ).eval()
    example = (torch.zeros(1, 3, 64, 64),)
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(model, example), path)
    else:
        torch.onnx.export(model, example, path, dynamo=False)


def recipe_with(path):
    path.with_suffix(".toml").write_text(f'features.global_model = "{path.name}"')
    return path.with_suffix(".toml")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("suffix", [".pt2", ".onnx"])
def test_a_users_model_makes_the_shortlist(town, town_photos, tmp_path, suffix):
    model = tmp_path / f"model{suffix}"
    export(model, 0)
    streetloc.build(tmp_path / "index", town.queries, recipe=recipe_with(model))
    locator = streetloc.Locator(tmp_path / "index")
    [result] = search_all(locator.index, locator.model, town_photos[2:3], Request(quick=True))
    assert result.ranking[0].matches[0].query.pooled.shape == (128,)
    assert max(result.ranking, key=lambda r: r.matches[0].similarity) is result.ranking[0]
    assert locator.locate(town_photos[2]).candidates[0].path == str(town_photos[2])

    export(model, 1)
    with pytest.raises(streetloc.ModelError, match="not the global model that the index was built with"):
        streetloc.Locator(tmp_path / "index").locate(town_photos[0])


def test_a_file_that_is_no_model_is_named(town, tmp_path):
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(streetloc.ModelError, match=r"model\.onnx: not an ONNX"):
        streetloc.build(tmp_path / "index", town.queries, recipe=recipe_with(tmp_path / "model.onnx"))
