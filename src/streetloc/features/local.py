"""What every extractor gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streetloc.arrays import Floats, Pixels


@dataclass(frozen=True, slots=True)
class Features:
    """A view's features: `descriptors` (n, channels), `xy` (n, 2) as fractions of its size, `strength` (n,)."""

    descriptors: Floats
    xy: Floats
    strength: Floats

    def to_arrays(self) -> dict[str, Floats]:
        """Return the fields as they are stored, with descriptors in half precision."""
        return {"descriptors": self.descriptors.astype(np.float16), "xy": self.xy, "strength": self.strength}


class Extractor(Protocol):
    """Describes views. Several threads may call it at once."""

    batch: int
    """How many views it wants at a time."""

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features."""
