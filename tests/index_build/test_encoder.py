from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from streetloc import load_recipe
from streetloc.features.local import Features
from streetloc.index_build.batch import to_items
from streetloc.index_build.encoder import DeviceEncoder, Encoder
from streetloc.index_build.fitting import fit_encoder
from streetloc.preprocessing.views import FLAT, ViewSpec
from streetloc.sources.record import Picture, Record

STATIC, SKY = 1, 0


def features(count, seed):
    """The first half are static, which their first channel gives away."""
    random = np.random.default_rng(seed)
    descriptors = random.normal(size=(count, 32)).astype(np.float32)
    descriptors[:, 0] += np.where(np.arange(count) < count // 2, 8, -8)
    return Features(descriptors, random.random((count, 2), np.float32), random.random(count, np.float32))


def photo(count, seed=0):
    return {ViewSpec(FLAT, 4, 3): features(count, seed)}


PICTURES = [
    photo(100),
    {ViewSpec(n, 4, 3): features(60, n) for n in (0, 1, 2, 8)},
    photo(0),
    photo(10),
    photo(3),
]


@pytest.fixture(scope="module", params=["default", "paper"])
def fitted(request):
    recipe = load_recipe(request.param)
    limits = {"min_features": 8, "photo_features": 40, "view_features": 20}
    recipe = replace(
        recipe,
        filter=replace(recipe.filter, dimensions=8, centres=16, threshold=0, **limits),
        local=replace(
            recipe.local, dimensions=16, code_bytes=4, photo_bytes=8 if request.param == "default" else 4
        ),
        search=replace(recipe.search, **{"dimensions": 12} if request.param == "default" else {}),
    )
    views = [features(40, seed).to_arrays() for seed in range(100, 130)]
    columns = {name: [view[name] for view in views] for name in views[0]}
    columns["labels"] = [np.repeat([STATIC, SKY], 20)] * len(views)
    records = [Record("", "", Picture(Path(), 4, 3), 0, 0)] * len(views)
    return recipe, fit_encoder(to_items(records, [list(photo(0))] * len(views), columns), recipe)


def test_a_view_keeps_what_passes_within_the_recipes_limits(fitted):
    kept = Encoder(*fitted).describe(PICTURES).kept
    assert [len(rows) for rows in kept] == [40, 20, 20, 20, 20, 0, 8, 3]
    assert kept[0].max() < 50
    assert set(kept[6][:5]) == set(range(5))


@pytest.mark.parametrize("where", ["host", "device", "full device"])
def test_a_batch_on_any_device_is_encoded_as_its_pictures_are_alone(fitted, where, monkeypatch):
    recipe, fit = fitted
    move, sorted_on_device, argsort = np.asarray if where == "host" else torch.asarray, [], torch.argsort

    def noting(*arguments, **keywords):
        sorted_on_device.append(True)
        if where == "full device":
            raise torch.OutOfMemoryError
        return argsort(*arguments, **keywords)

    monkeypatch.setattr(torch, "argsort", noting)
    moved = [{s: replace(f, descriptors=move(f.descriptors)) for s, f in views.items()} for views in PICTURES]
    together = DeviceEncoder(recipe, fit)(moved)
    assert bool(sorted_on_device) == (where != "host")
    alone = [Encoder(recipe, fit).encode([picture]) for picture in PICTURES]
    assert together.keys() == alone[0].keys()
    for name, views in together.items():
        expected = [rows for columns in alone for rows in columns[name]]
        assert [rows.shape for rows in views] == [rows.shape for rows in expected]
        assert np.mean(np.concatenate(views) == np.concatenate(expected)) > 0.99
