"""What an image file says about itself: its upright size, its projection and its tags."""

from dataclasses import replace
from pathlib import Path

from streetloc.sources.entry import Facts
from streetloc.sources.exif import pending_orientation, read_exif
from streetloc.sources.files import open_image
from streetloc.sources.gpano import read_gpano
from streetloc.sources.record import Picture, Sphere

_SHAPE_TOLERANCE = 0.005
_SF_XL_PANORAMA = (3328, 512)


def read_header(path: Path, stated: Facts, data: bytes | None = None) -> tuple[Picture, Facts]:
    """Describe one file. `stated` outranks GPano tags, which outrank EXIF tags, which outrank the shape."""
    with open_image(path, data) as image:
        width, height = image.size[::-1] if pending_orientation(image) > 4 else image.size
        exif = read_exif(image)
        xmp = image.info.get("xmp") if stated.panorama is not False else None
        crop, pose = read_gpano(xmp, width, height) if isinstance(xmp, bytes) else (None, Facts())
    facts = stated.over(pose).over(exif)
    is_two_to_one = abs(width - 2 * height) <= width * _SHAPE_TOLERANCE
    looks_spherical = is_two_to_one or ((width, height) == _SF_XL_PANORAMA and path.name.startswith("@"))
    if not (looks_spherical if facts.panorama is None else facts.panorama):
        return Picture(path, width, height, data=data), facts
    # With no crop tags, a wider image is a band around the horizon.
    band = 1.0 if is_two_to_one else min(2 * height / width, 1.0)
    sphere = crop or Sphere(top=(1 - band) / 2, height=band)
    return Picture(path, width, height, posed(sphere, facts), data), facts


def posed(sphere: Sphere, facts: Facts) -> Sphere:
    """Give `sphere` the pitch and roll in `facts`."""
    return replace(sphere, pitch_deg=facts.pitch_deg or 0.0, roll_deg=facts.roll_deg or 0.0)
