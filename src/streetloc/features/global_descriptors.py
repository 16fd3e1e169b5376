"""What describes a whole window of views for the shortlist. A recipe's `global_descriptor.kind` chooses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streetloc.arrays import Floats, beside
from streetloc.errors import ModelError
from streetloc.features.custom import WithGlobalVector
from streetloc.features.local import Extractor, Features
from streetloc.features.pooling import pool_moments
from streetloc.features.reduction import unit
from streetloc.features.weights import digest, find_trained


class GlobalDescriptor:
    """Made from its section of a recipe. Unless it says otherwise, it needs only the local features."""

    in_backbone = False
    """Whether the backbone's own pass gives each view a vector."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def identify(self) -> str:
        """Return the SHA-256 of its own weights, if it has any."""
        return ""

    def attach(self, extractor: Extractor, _sha256: str, _device: str, /) -> Extractor:
        """Return an extractor that also gives what this needs from the pixels."""
        return extractor

    def __call__(
        self, views: Sequence[Features], local: Floats, weights: Floats, windows: Floats, /
    ) -> Floats:
        """Return a vector for each row of `windows`, (windows, views), which is 1 for its members."""
        raise NotImplementedError


class _Moments(GlobalDescriptor):
    def __call__(self, _: Sequence[Features], local: Floats, weights: Floats, windows: Floats, /) -> Floats:
        return pool_moments(unit(local), weights, windows)


class _ViewVectors(GlobalDescriptor):
    def __call__(self, views: Sequence[Features], _: Floats, __: Floats, windows: Floats, /) -> Floats:
        return windows @ beside(windows, np.array([view.vector for view in views]))  # type: ignore[no-any-return]


class _MegaLoc(_ViewVectors):
    in_backbone = True


class _UserModel(_ViewVectors):
    def identify(self) -> str:
        return digest(find_trained(self.settings.model))

    def attach(self, extractor: Extractor, sha256: str, device: str, /) -> Extractor:
        if sha256 != self.identify():
            raise ModelError(f"{self.settings.model}: not the global model that the index was built with")
        return WithGlobalVector(extractor, find_trained(self.settings.model), device)


GLOBAL_DESCRIPTORS: dict[str, type[GlobalDescriptor]] = {
    "moments": _Moments,
    "model": _UserModel,
    "megaloc": _MegaLoc,
}


def global_descriptor(settings: Any) -> GlobalDescriptor:
    """Return the one that a recipe's section names."""
    return GLOBAL_DESCRIPTORS[settings.kind](settings)
