"""From one image file to upright RGB pixels."""

import math
import re
from pathlib import Path

import numpy as np
import simplejpeg  # type: ignore[import-untyped, unused-ignore]
from PIL import Image

from streetloc.arrays import Pixels
from streetloc.sources.exif import pending_orientation
from streetloc.sources.files import open_image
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
_LOST_PIXELS = re.compile("premature end|bad huffman|instead of rst", re.IGNORECASE)


def shrink_for(picture: Picture, min_pixels: int) -> int:
    """Return the most that `decode` may divide a picture's sides by, to leave `min_pixels` of area."""
    # JPEG decoders have vector code for these ratios only: 5/8 of the size takes longer than all of it.
    area = picture.width * picture.height
    return next((ratio for ratio in (8, 4, 2) if area >= min_pixels * ratio**2), 1)


def decode(path: Path, shrink: int = 1, data: bytes | None = None) -> Pixels:
    """Decode one file with its sides divided by `shrink` (1, 2, 4 or 8) and rounded up."""
    with open_image(path, data) as image:
        orientation = pending_orientation(image)
        pixels = None
        if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
            pixels = _decode_clean_jpeg(data or path.read_bytes(), image.size, shrink)
        if pixels is not None and orientation == 1:
            return pixels
        rgb = _reduced_rgb(image, shrink) if pixels is None else Image.fromarray(pixels)
        return np.array(rgb.transpose(_UPRIGHT[orientation]) if orientation > 1 else rgb)


def _decode_clean_jpeg(data: bytes, size: tuple[int, int], shrink: int) -> Pixels | None:
    """Decode straight into an array, sparing Pillow's copies. Return None for a file with harmless flaws."""
    width, height = (math.ceil(side / shrink) for side in size)
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(data, min_width=width, min_height=height)
    except ValueError as error:
        # Pillow would fill the lost part with grey and say nothing.
        if _LOST_PIXELS.search(str(error)):
            raise
        return None
    return pixels


def _reduced_rgb(image: Image.Image, shrink: int) -> Image.Image:
    full_width = image.width
    if image.format in ("JPEG", "MPO"):
        image.draft(None, (max(image.width // shrink, 1), max(image.height // shrink, 1)))
    shrink = max(round(shrink * image.width / full_width), 1)
    if image.mode.startswith(("I", "F")):
        # Pillow's conversion clips deep grey at 255 where it should scale.
        levels = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else 1 if levels.max() <= 1 else 255
        image = Image.fromarray((levels * (255 / white) + 0.5).clip(0, 255).astype(np.uint8))
    if image.mode not in ("RGB", "L"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    # Grey is reduced first, as it takes four times the memory in colour.
    image = image.reduce(shrink) if shrink > 1 else image
    return image if image.mode == "RGB" else image.convert("RGB")
