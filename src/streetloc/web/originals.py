"""Whole pictures at their own resolution, in a format that every browser shows."""

import io
import math

from fastapi import HTTPException, Response
from PIL import Image

from streetloc.evidence.views import MOVED
from streetloc.index_build.index import Index
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.fingerprints import is_unchanged
from streetloc.sources.record import Picture
from streetloc.web import limits

_MAX_SIDE = 16_384
"""The widest canvas that browsers agree on."""


def original(picture: Picture) -> Response:
    """Answer with the upright picture as a JPEG that has no tags."""
    area = picture.width * picture.height
    scale = min(math.sqrt(limits.MAX_SHOWN_PIXELS / area), _MAX_SIDE / max(picture.width, picture.height), 1)
    image, content = Image.fromarray(load_pixels(picture, round(area * scale**2))), io.BytesIO()
    image.thumbnail((math.ceil(picture.width * scale), math.ceil(picture.height * scale)))
    image.save(content, "JPEG", quality=92, subsampling=0)
    return Response(content.getvalue(), media_type="image/jpeg")


def source(index: Index, number: int, fingerprint: str) -> Response:
    """Answer with a reference. Its fingerprint comes only from an answer, so the index cannot be leafed through."""
    if not 0 <= number < len(index.lat_lon) or (record := index.record(number)).fingerprint != fingerprint:
        raise HTTPException(404, "the index no longer holds this image; locate the photo again")
    if not is_unchanged(record):
        raise HTTPException(404, MOVED)
    return original(record.picture)
