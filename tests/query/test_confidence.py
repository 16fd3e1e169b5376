import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.configs.recipes import load_recipe, parse_recipe, recipe_names
from streetloc.features.backbones import BACKBONES
from streetloc.query.calibration import SHIPPED, shipped_calibration
from streetloc.query.confidence import confidence
from streetloc.query.strength import match_strength

FITS = [json.loads(file.read_text()) for file in sorted(SHIPPED.glob("*.json"))]
NAMES = sorted({name for factor in FITS[0]["second_look"].values() for name in factor} - {"bias"})
RELEASED = (Path(__file__).parents[1] / "index_build/stored/format-1/recipes.jsonl").read_text().splitlines()


def strength(query, points, descriptors):
    district = SimpleNamespace(encoder=SimpleNamespace(decode=lambda codes, _: codes))
    index = SimpleNamespace(holder=lambda _: district)
    match = SimpleNamespace(query=query, window=SimpleNamespace(picture=0, points=points, codes=descriptors))
    return match_strength(index, match, panorama=False)


def test_strength_needs_the_same_things_in_the_same_layout(photo):
    query = photo()
    same = strength(query, query.points + 9, query.descriptors)
    assert strength(query, query.points, photo(1).descriptors) < same / 3
    assert strength(query, np.random.default_rng(0).permutation(query.points), query.descriptors) < 0.9 * same


def test_things_that_move_or_repeat_add_little_strength(photo):
    query = photo()
    same = strength(query, query.points, query.descriptors)
    assert strength(photo(weight=0.02), query.points, query.descriptors) < 0.65 * same
    railings = replace(query, descriptors=np.tile(query.descriptors[:24], (8, 1)))
    assert strength(railings, railings.points, railings.descriptors) < 0.65 * same


@settings(derandomize=True, max_examples=40)
@given(
    st.fixed_dictionaries(dict.fromkeys(NAMES, st.floats(-6, 8))),
    st.sampled_from(NAMES),
    st.sampled_from(FITS),
)
def test_more_evidence_never_lowers_a_chance(features, name, weights):
    less, more = confidence(features, weights), confidence(features | {name: features[name] + 1}, weights)
    assert more.place >= less.place >= less.position
    assert more.position >= less.position


@pytest.mark.parametrize("weights", FITS)
def test_no_lead_makes_up_for_a_weak_match(weights):
    assert confidence(dict.fromkeys(NAMES, 50) | {"strength": 0, "keypoints": 0}, weights).status != "located"


@pytest.mark.parametrize("values", RELEASED, ids=lambda line: json.loads(line)["name"])
def test_each_recipe_that_a_format_1_index_holds_has_its_own_fit(values):
    assert not shipped_calibration(parse_recipe(json.loads(values), ""), "").borrowed


@pytest.mark.parametrize("name", sorted(set(recipe_names()) - {"megaloc"}))
def test_each_shipped_recipe_has_its_own_fit(name):
    assert not shipped_calibration(load_recipe(name), "").borrowed


def test_a_fit_follows_the_features_and_not_the_name():
    default = load_recipe("accurate")
    copied = replace(default, name="mine", features=replace(default.features, model="/models/copy"))
    assert shipped_calibration(copied, BACKBONES[default.features.model].sha256) == shipped_calibration(
        default, ""
    )
    assert shipped_calibration(copied, "other weights").borrowed
    assert shipped_calibration(replace(default, features=replace(default.features, block=9)), "").borrowed
