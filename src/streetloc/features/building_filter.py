"""The RBF SVM that tells what stands still from what passes, applied as two matrix products."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, Ints, Mask, beside, namespace
from streetloc.configs.settings import FilterSettings
from streetloc.features.reduction import Reduction, fit_reduction

MAX_TRAINING_FEATURES = 50_000
_GAMMAS = (0.25, 0.5, 1.0, 2.0)
_VALIDATION_FEATURES = 4000
_MIN_CLASS_SIZE = 10
# Keeps a view that holds nothing static searchable by what it does hold.
_MIN_WEIGHT = 0.02


@dataclass(frozen=True)
class Svm:
    """Decides by sum(weights * exp(-gamma * |x - centres|^2)) + bias, for unit vectors x."""

    centres: Floats
    weights: Floats
    gamma: Floats
    bias: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Return signed decision values, positive for the wanted class."""
        return _kernel(vectors, self.centres, self.gamma) @ self.weights + self.bias


@dataclass(frozen=True)
class BuildingFilter:
    """An SVM and the reduction that feeds it."""

    reduction: Reduction
    svm: Svm

    def __call__(self, descriptors: Floats) -> Floats:
        """Return each descriptor's decision value."""
        return self.svm(self.reduction(descriptors))


def fit_filter(
    descriptors: Floats, wanted: Mask, settings: FilterSettings, gamma: float | None = None
) -> BuildingFilter:
    """Fit on shuffled, labelled descriptors. Without `gamma`, validation chooses it."""
    descriptors, wanted = descriptors[:MAX_TRAINING_FEATURES], wanted[:MAX_TRAINING_FEATURES]
    reduction = fit_reduction(descriptors, settings.dimensions)
    return BuildingFilter(reduction, fit_svm(reduction(descriptors), wanted, settings.centres, gamma))


def fit_svm(vectors: Floats, wanted: Mask, centres: int = 256, gamma: float | None = None) -> Svm:
    """Fit with C = 1 on a Nyström map of shuffled unit vectors. With one class only, everything is kept."""
    if min(wanted.sum(), (~wanted).sum()) < _MIN_CLASS_SIZE:
        one = np.ones(1, np.float32)
        return Svm(np.zeros((0, vectors.shape[1]), np.float32), one[:0], one, np.full(1, np.inf, np.float32))
    from sklearn.kernel_approximation import Nystroem
    from sklearn.svm import LinearSVC

    gamma = gamma or _choose_gamma(vectors[: 2 * _VALIDATION_FEATURES], wanted[: 2 * _VALIDATION_FEATURES])
    nystroem = Nystroem(gamma=gamma, n_components=min(centres, len(vectors)), random_state=0).fit(vectors)
    basis = nystroem.normalization_.T.astype(np.float32)
    mapped = _kernel(vectors, nystroem.components_, gamma) @ basis
    machine = LinearSVC(loss="hinge", tol=0.1, max_iter=10_000, random_state=0).fit(mapped, wanted)
    parts = (nystroem.components_, basis @ machine.coef_[0], [gamma], machine.intercept_)
    return Svm(*(np.asarray(part, np.float32) for part in parts))


def weigh(decisions: Floats, settings: FilterSettings) -> Floats:
    """Turn decision values into weights: a ramp across the SVM's margin, or a step at the threshold."""
    xp = namespace(decisions)
    ramp = (decisions + 1) / 2 if settings.soft else decisions > settings.threshold
    weights: Floats = xp.asarray(ramp, dtype=xp.float32)
    return weights.clip(_MIN_WEIGHT, 1)


def rank_features(decisions: Floats, merit: Floats, threshold: float) -> Ints:
    """Order each view's features, (views, n): those that pass by merit, then the rest by nearness to passing."""
    xp, passing = namespace(decisions), decisions > threshold
    views = beside(decisions, np.arange(len(decisions))[:, None])
    order = xp.argsort(-xp.where(passing, merit, decisions), stable=True)
    ranked: Ints = order[views, xp.argsort(1 * ~passing[views, order], stable=True)]
    return ranked


def _choose_gamma(vectors: Floats, wanted: Mask) -> float:
    def accuracy(gamma: float) -> float:
        svm = fit_svm(vectors[::2], wanted[::2], gamma=gamma)
        return float(np.mean((svm(vectors[1::2]) > 0) == wanted[1::2]))

    return max(_GAMMAS, key=accuracy)


def _kernel(vectors: Floats, centres: Floats, gamma: Floats | float) -> Floats:
    return namespace(vectors).exp((vectors @ centres.T - 1) * (2 * gamma))  # type: ignore[no-any-return]
