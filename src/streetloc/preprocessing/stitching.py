"""The pixels of a picture, whether it is one file, a grid of tiles or six cube faces."""

import math

from streetloc.arrays import Pixels
from streetloc.sources.decode import decode
from streetloc.sources.record import Picture


def load_pixels(picture: Picture, min_pixels: int) -> Pixels:
    """Return the upright image, smaller where that is cheaper but not below `min_pixels` of area.

    Raises `InputError` for a damaged file. Safe to call from several threads.
    """
    shrink = max(math.sqrt(picture.width * picture.height / max(min_pixels, 1)), 1)
    return decode(picture.path, shrink, picture.data)
