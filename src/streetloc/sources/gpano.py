"""Google's Photo Sphere (GPano) tags."""

import math
import re
from contextlib import suppress

from streetloc.sources.entry import Facts, UnusableError
from streetloc.sources.record import Sphere

_PREFIX = re.compile(rb"""xmlns:([\w.-]+)\s*=\s*["']http://ns\.google\.com/photos/1\.0/panorama/""")
_ASPECT_TOLERANCE = 0.01


def read_gpano(xmp: bytes, width: int, height: int) -> tuple[Sphere | None, Facts]:
    """Return where an image of this size lies on the sphere, if its XMP says so, and its pose."""
    tags = _properties(xmp)
    projection = tags.get("ProjectionType", "").lower()
    if projection != "equirectangular" and (projection or "FullPanoWidthPixels" not in tags):
        return None, Facts(panorama=False if projection else None)
    numbers = {}
    for name, text in tags.items():
        with suppress(ValueError):
            if math.isfinite(value := float(text)):
                numbers[name] = value
    pose = Facts(
        heading_deg=numbers.get("PoseHeadingDegrees"),
        pitch_deg=numbers.get("PosePitchDegrees"),
        roll_deg=numbers.get("PoseRollDegrees"),
        panorama=True,
    )
    return _crop(numbers, width, height), pose


def _properties(xmp: bytes) -> dict[str, str]:
    # Cameras pad and cut their packets in ways that XML parsers refuse, and these values are all plain.
    declared = _PREFIX.search(xmp)
    prefix = re.escape(declared[1]) if declared else b"GPano"
    found = re.findall(prefix + rb""":(\w+)\s*(?:=\s*["']|>)\s*([\w.+-]+)""", xmp)
    return {name.decode(): value.decode() for name, value in found}


def _crop(tags: dict[str, float], width: int, height: int) -> Sphere | None:
    full_width = tags.get("FullPanoWidthPixels", 0)
    full_height = tags.get("FullPanoHeightPixels", full_width / 2)
    crop_width = tags.get("CroppedAreaImageWidthPixels", width)
    crop_height = tags.get("CroppedAreaImageHeightPixels", height)
    if min(full_width, full_height, crop_width, crop_height) <= 0:
        return None
    stretched = abs(crop_height * width / crop_width - height) > max(1, height * _ASPECT_TOLERANCE)
    if stretched or max(crop_width / full_width, crop_height / full_height) > 1 + _ASPECT_TOLERANCE:
        raise UnusableError(
            "bad panorama tags",
            f"its GPano tags describe {crop_width:g}x{crop_height:g} of {full_width:g}x{full_height:g} "
            f"pixels, which does not fit a {width}x{height} image",
        )
    left = tags.get("CroppedAreaLeftPixels", (full_width - crop_width) / 2)
    top = tags.get("CroppedAreaTopPixels", (full_height - crop_height) / 2)
    spans = min(crop_width / full_width, 1), min(crop_height / full_height, 1)
    return Sphere(left / full_width, top / full_height, *spans)
