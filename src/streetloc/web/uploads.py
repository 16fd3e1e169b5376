"""From a request's body to a picture, in memory all the way."""

import asyncio
import io
import math
from pathlib import Path

from fastapi import HTTPException, Request
from PIL import Image
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from streetloc.errors import InputError
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.record import Picture
from streetloc.web import limits

_USAGE = "send one file in the multipart field `photo`, and any options in the query string"
_CROP_PIXELS = 1_000_000
_MAX_NAME = 1000

OPENAPI = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["photo"],
                    "properties": {"photo": {"type": "string", "format": "binary"}},
                }
            }
        },
    }
}
"""The body, described here because FastAPI's own form parsing writes large files to disk."""


class _MemoryParser(MultiPartParser):
    spool_max_size = limits.MAX_UPLOAD_BYTES


async def read_upload(request: Request) -> tuple[Path, bytes]:
    """Return the photo's name, which is only a label, and its content."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(_USAGE)
    try:
        async with asyncio.timeout(limits.MAX_UPLOAD_S):
            form = await _MemoryParser(request.headers, request.stream(), max_files=1, max_fields=0).parse()
    except (MultiPartException, ClientDisconnect):
        raise InputError(_USAGE) from None
    except TimeoutError:
        raise HTTPException(408, f"the upload took over {limits.MAX_UPLOAD_S} s") from None
    if not isinstance(photo := form.get("photo"), UploadFile):
        raise InputError(_USAGE)
    with photo.file as file:
        return Path((photo.filename or "photo")[:_MAX_NAME]), file.read()


def parse_crop(text: str) -> tuple[float, float, float, float]:
    """Read the edges of a crop, as fractions of the upright photo."""
    try:
        left, top, right, bottom = map(float, text.split(","))
        if left >= 0 and top >= 0 and right <= 1 and bottom <= 1 and min(right - left, bottom - top) >= 0.01:
            return left, top, right, bottom
    except ValueError:
        pass
    raise InputError("crop takes LEFT,TOP,RIGHT,BOTTOM as fractions at least 0.01 apart, like 0,0,0.5,1")


def crop_picture(picture: Picture, edges: tuple[float, float, float, float]) -> Picture:
    """Return part of a flat photo."""
    if picture.sphere:
        raise InputError(f"{picture.path}: a panorama cannot be cropped")
    left, top, right, bottom = edges
    pixels = load_pixels(picture, round(_CROP_PIXELS / (right - left) / (bottom - top)))
    height, width = pixels.shape[:2]
    rows = slice(int(top * height), math.ceil(bottom * height))
    part = Image.fromarray(pixels[rows, int(left * width) : math.ceil(right * width)])
    content = io.BytesIO()
    part.save(content, "TIFF")
    return Picture(picture.path, *part.size, data=content.getvalue())
