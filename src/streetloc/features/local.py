"""What extractors take and give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Floats, Pixels, namespace, to_host

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
PATCH_PX = 14


@dataclass(frozen=True, slots=True)
class Features:
    """A view's features: `descriptors` (n, channels), `xy` (n, 2) as fractions of its size, `strength` (n,).

    `vector` describes the whole view, where a model of its own does that.
    """

    descriptors: Floats
    xy: Floats
    strength: Floats
    vector: Floats | None = None

    def on_host(self) -> Features:
        """Fetch descriptors that were left on a device."""
        return replace(self, descriptors=to_host(self.descriptors))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the fields as they are stored, with descriptors in half precision."""
        arrays = {
            "descriptors": self.descriptors.astype(np.float16),
            "xy": self.xy,
            "strength": self.strength,
        }
        return arrays if self.vector is None else arrays | {"vector": self.vector}


class Extractor(Protocol):
    """Describes views. Several threads may call it at once."""

    batch: int
    """How many views it wants at a time."""

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features."""


def padded(arrays: Sequence[Floats]) -> Floats:
    """Stack arrays of any lengths on their device, as float32 with zeros after the shorter ones."""
    xp, shape = namespace(arrays[0]), (len(arrays), max(1, *map(len, arrays)), *arrays[0].shape[1:])
    stacked: Floats = xp.zeros(shape, dtype=xp.float32, device=arrays[0].device)
    for number, array in enumerate(arrays):
        stacked[number, : len(array)] = array
    return stacked
