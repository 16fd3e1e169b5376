"""Fitting the weights of confidence by maximum likelihood."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from streetloc.arrays import Floats, Mask
from streetloc.evaluation.cases import KIND_WEIGHTS, WRONG_BEYOND_M, Case
from streetloc.query.confidence import (
    PASSES,
    PLACE_FACTORS,
    POSITION_FACTOR,
    RIGHT_WITHIN_M,
    SAME_PLACE_M,
    Factors,
    Weights,
    confidence,
    pass_of,
)

# The position factor is fitted to the answers whose place is at least this likely.
_LIKELY = 0.8


def fit_weights(cases: Sequence[Case], prior: Weights, stiffness: float = 1, luck: float = 0) -> Weights:
    """Return the weights that suit `cases`, held towards `prior`, which decides what the cases leave open.

    `luck` is the chance that an answer with no true match is right anyway, which matters among few places.
    """
    answers = [answer for case in cases for answer in (case, case.first_pass) if answer and answer.features]
    return {
        name: _fit_pass(
            name,
            [answer for answer in answers if pass_of(answer.features) == name],
            prior[name],
            stiffness,
            luck,
        )
        for name in PASSES
    }


def _fit_pass(name: str, cases: Sequence[Case], prior: Factors, stiffness: float, luck: float) -> Factors:
    # Between the two distances, an answer is neither clearly the right place nor clearly another.
    clear = [case for case in cases if not SAME_PLACE_M < case.error_m <= WRONG_BEYOND_M]
    right = np.array([case.error_m <= SAME_PLACE_M for case in clear])
    factors = {**prior, **_fit(PLACE_FACTORS, clear, right, np.ones(len(clear)), prior, stiffness, luck)}
    places = (
        (case, confidence(case.features, {name: factors}).place) for case in cases if case.kind == "whole"
    )
    likely = [(case, place) for case, place in places if place >= _LIKELY]
    close = np.array([case.error_m <= RIGHT_WITHIN_M for case, _ in likely])
    ceilings = np.array([place for _, place in likely])
    return factors | _fit(POSITION_FACTOR, [case for case, _ in likely], close, ceilings, prior, stiffness)


def _fit(
    factors: Mapping[str, Sequence[str]],
    cases: Sequence[Case],
    labels: Mask,
    ceilings: Floats,
    prior: Factors,
    stiffness: float,
    luck: float = 0,
) -> dict[str, dict[str, float]]:
    """Fit `ceilings` times a product of logistic factors. No weight is negative, so more evidence never hurts."""
    if not cases:
        return {}
    columns = [
        np.array([[case.features.get(key, 0) for key in keys] for case in cases]) for keys in factors.values()
    ]
    means = [column.mean(0) for column in columns]
    inputs = [np.insert(column - mean, 0, 1, axis=1) for column, mean in zip(columns, means, strict=True)]
    slopes = [np.array([prior[name].get(key, 0) for key in keys]) for name, keys in factors.items()]
    start = np.concatenate(
        [[prior[name]["bias"] + w @ mean, *w] for name, w, mean in zip(factors, slopes, means, strict=True)]
    )
    counts = np.array([KIND_WEIGHTS[case.kind] for case in cases])
    cuts = np.cumsum([x.shape[1] for x in inputs])[:-1]

    def loss(weights: Floats) -> tuple[float, Floats]:
        chances = [expit(x @ own) for x, own in zip(inputs, np.split(weights, cuts), strict=True)]
        earned = np.clip(ceilings * np.prod(chances, axis=0), 1e-9, 1 - 1e-9) * (1 - luck)
        joint = earned + luck
        residuals, strayed = counts * (joint - labels) / (1 - joint) * earned / joint, weights - start
        slope = np.concatenate([x.T @ (residuals * (1 - p)) for x, p in zip(inputs, chances, strict=True)])
        surprise = -counts @ np.log(np.where(labels, joint, 1 - joint))
        return surprise + stiffness * strayed @ strayed / 2, slope + stiffness * strayed

    bounds = [(0 if n else None, None) for x in inputs for n in range(x.shape[1])]
    fitted = np.split(minimize(loss, start, jac=True, bounds=bounds).x, cuts)
    return {
        name: dict(zip(("bias", *keys), np.round([w[0] - w[1:] @ mean, *w[1:]], 3).tolist(), strict=True))
        for (name, keys), w, mean in zip(factors.items(), fitted, means, strict=True)
    }
