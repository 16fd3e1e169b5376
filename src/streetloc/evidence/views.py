"""Pictures at a size for people to look at."""

import base64
import io
from dataclasses import replace

import numpy as np
from PIL import Image

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.preprocessing.crops import panorama_view
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.fingerprints import is_unchanged
from streetloc.sources.record import Picture, Record

MOVED = "The source image has moved or changed. `streetloc relink INDEX FOLDER` finds moved images."
_MAX_WIDTH, _MAX_HEIGHT = 1000, 600


def whole_view(picture: Picture) -> Pixels:
    """Return all of a picture, or raise `InputError`."""
    width, height = _shown_size(picture.width, picture.height)
    image = Image.fromarray(load_pixels(picture, width * height))
    return np.asarray(image.resize((width, height), reducing_gap=2))


def camera_view(picture: Picture, camera: Camera) -> Pixels | None:
    """Return what a window's camera saw: all of a flat photo, or part of a panorama."""
    if picture.sphere is None:
        return whole_view(picture)
    width, height = _shown_size(camera.width, camera.height)
    return panorama_view(picture, replace(camera, width=width, height=height))


def reference_view(record: Record, camera: Camera) -> Pixels | None:
    """Return a reference's view, unless its files have gone or are no longer the ones that were indexed."""
    try:
        return camera_view(record.picture, camera) if is_unchanged(record) else None
    except InputError:
        return None


def jpeg_url(pixels: Pixels) -> str:
    """Return an address that holds the picture itself."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=82)
    return data_url("image/jpeg", content.getvalue())


def data_url(media_type: str, content: bytes) -> str:
    """Return an address that holds `content`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _shown_size(width: int, height: int) -> tuple[int, int]:
    scale = min(_MAX_WIDTH / width, _MAX_HEIGHT / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)
