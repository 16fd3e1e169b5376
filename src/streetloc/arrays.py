"""Names for the array types that cross module borders, and arrays that may be on a device."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An upright RGB image, (height, width, 3)."""
Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def namespace(array: Any) -> Any:
    """Return the module, NumPy or PyTorch, whose functions take `array` and leave it on its device."""
    return sys.modules["torch"] if type(array).__module__ == "torch" else np


def beside(other: Any, values: Any) -> Any:
    """Return `values` as an array on the device of `other`."""
    return namespace(other).asarray(values, device=other.device)


def to_host(array: Any) -> NDArray[Any]:
    """Return a NumPy array, copying from a device if need be."""
    return np.asarray(array if namespace(array) is np else array.cpu())


def spans(ends: Ints, lengths: Ints) -> Ints:
    """Return the numbers in each of some ranges, one range after another."""
    return np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
