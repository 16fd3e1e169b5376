import numpy as np

from streetloc.evaluation.cases import Case
from streetloc.evaluation.logistic import fit_weights
from streetloc.query.confidence import PASSES, PLACE_FACTORS, POSITION_FACTOR, confidence

FACTORS = PLACE_FACTORS | POSITION_FACTOR
TRUE = {
    key: {name: {"bias": 1.5} | dict.fromkeys(keys, 1.0) for name, keys in FACTORS.items()} for key in PASSES
}
FLAT = {key: {name: {"bias": 2.0} for name in FACTORS} for key in PASSES}


def draw(count):
    random, names = np.random.default_rng(0), sorted({key for keys in FACTORS.values() for key in keys})
    for values, luck in zip(random.normal(size=(count, len(names))), random.random(count), strict=True):
        features = dict(zip(names, values, strict=True))
        chance = confidence(features, TRUE)
        yield Case("whole", features, 5 if luck < chance.position else 40 if luck < chance.place else 900)


def test_the_chances_behind_the_cases_are_recovered():
    cases = list(draw(40_000))  # Only one in thirty is likely enough to teach the position factor.
    weights = fit_weights(cases, FLAT)
    pairs = [(confidence(case.features, weights), confidence(case.features, TRUE)) for case in cases[:2000]]
    assert np.mean([abs(found.place - true.place) for found, true in pairs]) < 0.01
    assert np.mean([abs(found.position - true.position) for found, true in pairs]) < 0.02


def test_a_feature_that_never_varies_keeps_its_prior_weight():
    cases = [Case(c.kind, {**c.features, "regularity": 0}, c.error_m) for c in draw(200)]
    assert fit_weights(cases, TRUE)["second_look"]["position"]["regularity"] == 1
