"""Pictures that are held in memory: pixels as they are, or part of a photo or panorama."""

import io
import math

from PIL import Image

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.preprocessing.projection import Camera, cut_views, pixels_needed
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.record import Picture

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright photo."""
_CROP_PIXELS = 1_000_000
_CROP_USAGE = "crop takes LEFT,TOP,RIGHT,BOTTOM as fractions at least 0.01 apart, like 0,0,0.5,1"


def in_memory(image: Image.Image) -> bytes:
    """Return an image as the content of a lossless file."""
    content = io.BytesIO()
    image.save(content, "TIFF")
    return content.getvalue()


def flat_picture(source: Picture, pixels: Pixels, spanned_px: float) -> Picture:
    """Return a flat photo that was made from `source`, and is as wide as `spanned_px` of its pixels."""
    height, width = pixels.shape[:2]
    focal_px = source.focal_px and source.focal_px * width / spanned_px
    return Picture(source.path, width, height, data=in_memory(Image.fromarray(pixels)), focal_px=focal_px)


def panorama_view(picture: Picture, camera: Camera) -> Pixels | None:
    """Return what a camera sees of a panorama, or None if that lies mostly outside its crop."""
    if picture.sphere is None:
        return None
    return cut_views(load_pixels(picture, pixels_needed(picture.sphere, camera)), picture.sphere, [camera])[0]


def parse_crop(text: str) -> Edges:
    """Read the edges of a crop."""
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InputError(_CROP_USAGE) from None
    return left, top, right, bottom


def check_crop(edges: Edges) -> None:
    """Refuse edges that leave the photo, or leave nothing of it."""
    left, top, right, bottom = edges
    if not (all(0 <= edge <= 1 for edge in edges) and min(right - left, bottom - top) >= 0.01):
        raise InputError(_CROP_USAGE)


def crop_picture(picture: Picture, edges: Edges) -> Picture:
    """Return part of a flat photo, with any focal length that the whole has."""
    if picture.sphere:
        raise InputError(f"{picture.path}: a panorama cannot be cropped")
    left, top, right, bottom = edges
    pixels = load_pixels(picture, round(_CROP_PIXELS / (right - left) / (bottom - top)))
    height, width = pixels.shape[:2]
    part = pixels[
        int(top * height) : math.ceil(bottom * height), int(left * width) : math.ceil(right * width)
    ]
    return flat_picture(picture, part, picture.width * part.shape[1] / width)
