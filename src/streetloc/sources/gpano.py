"""Google's Photo Sphere (GPano) tags."""

import math
from contextlib import suppress
from typing import NamedTuple

from streetloc.sources.claims import Facts
from streetloc.sources.record import Sphere
from streetloc.sources.xmp import properties

_ASPECT_TOLERANCE = 0.01


class GPano(NamedTuple):
    """The projection and pose, and either where the image lies on the sphere or why its crop tags do not fit."""

    facts: Facts = Facts()
    crop: Sphere | None = None
    misfit: str = ""


def read_gpano(xmp: bytes, width: int, height: int) -> GPano:
    """Read the tags of an image of this size."""
    tags = properties(xmp, "http://ns.google.com/photos/1.0/panorama/", "GPano")
    projection = tags.get("ProjectionType", "").lower()
    if projection != "equirectangular" and (projection or "FullPanoWidthPixels" not in tags):
        return GPano(Facts(panorama=False if projection else None))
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
    try:
        return GPano(pose, _crop(numbers, width, height))
    except ValueError as error:
        return GPano(pose, misfit=str(error))


def _crop(tags: dict[str, float], width: int, height: int) -> Sphere | None:
    full_width = tags.get("FullPanoWidthPixels", 0)
    full_height = tags.get("FullPanoHeightPixels", full_width / 2)
    crop_width = tags.get("CroppedAreaImageWidthPixels", width)
    crop_height = tags.get("CroppedAreaImageHeightPixels", height)
    if min(full_width, full_height, crop_width, crop_height) <= 0:
        return None
    stretched = abs(crop_height * width / crop_width - height) > max(1, height * _ASPECT_TOLERANCE)
    if stretched or max(crop_width / full_width, crop_height / full_height) > 1 + _ASPECT_TOLERANCE:
        raise ValueError(
            f"its GPano tags describe {crop_width:g}x{crop_height:g} of {full_width:g}x{full_height:g} "
            f"pixels, which does not fit a {width}x{height} image"
        )
    left = tags.get("CroppedAreaLeftPixels", (full_width - crop_width) / 2)
    top = tags.get("CroppedAreaTopPixels", (full_height - crop_height) / 2)
    spans = min(crop_width / full_width, 1), min(crop_height / full_height, 1)
    return Sphere(left / full_width, top / full_height, *spans)
