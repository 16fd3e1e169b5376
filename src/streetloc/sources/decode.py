"""From an image file to upright RGB pixels."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from streetloc.arrays import Pixels
from streetloc.sources.entry import Facts
from streetloc.sources.exif import pending_orientation
from streetloc.sources.files import open_image
from streetloc.sources.headers import read_header
from streetloc.sources.record import Picture

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def open_picture(path: Path, data: bytes | None = None) -> Picture:
    """Read the header of the image at `path`, or of `data` under that name. Raises `InputError`."""
    return read_header(path, Facts(), data)[0]


def decode(path: Path, shrink: float = 1, data: bytes | None = None) -> Pixels:
    """Decode one file, with its sides divided by at most `shrink` where that saves time."""
    with open_image(path, data) as image:
        orientation = pending_orientation(image)
        image.draft(None, (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return np.array(rgb.transpose(_UPRIGHT[orientation]) if orientation > 1 else rgb)
