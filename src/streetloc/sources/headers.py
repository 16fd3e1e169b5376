"""What an image file says about itself: its upright size, its projection and its tags."""

from dataclasses import replace
from pathlib import Path

from streetloc.sources.appearance import looks_flat
from streetloc.sources.claims import Facts, UnusableError
from streetloc.sources.exif import focal_length_px, pending_orientation, read_exif
from streetloc.sources.files import enough_memory, open_image
from streetloc.sources.gpano import GPano, read_gpano
from streetloc.sources.pixels import decode, shrink_for
from streetloc.sources.record import Picture, Sphere
from streetloc.sources.xmp import read_xmp

_SHAPE_TOLERANCE = 0.005
_SF_XL_PANORAMA = (3328, 512)
_THUMBNAIL_PIXELS = 256 * 128


def read_header(path: Path, stated: Facts, data: bytes | None = None) -> tuple[Picture, Facts]:
    """Describe one file. `stated` outranks GPano tags, then come EXIF, other XMP, and the shape and pixels."""
    picture, tags, gpano = read_tags(path, data)
    if not (_is_panorama(picture, tags, gpano) if stated.panorama is None else stated.panorama):
        if gpano.facts.panorama and stated.panorama is None:
            # A view that was exported from a panorama keeps its heading, but may face any way.
            tags = tags._replace(heading_deg=None, magnetic_heading_deg=None)
        return picture, stated.over(tags)
    if gpano.misfit:
        raise UnusableError("bad panorama tags", gpano.misfit, path)
    pose = gpano.facts
    if pose.heading_deg == tags.magnetic_heading_deg:
        # Some cameras copy their compass's reading into the GPano tag, which should be from true north.
        pose = pose._replace(heading_deg=None)
    facts = stated.over(pose).over(tags)
    return replace(picture, sphere=posed(gpano.crop or band(picture.width, picture.height), facts)), facts


def read_tags(path: Path, data: bytes | None = None) -> tuple[Picture, Facts, GPano]:
    """Return a file as a flat picture, what its EXIF and XMP tags claim, and its GPano tags."""
    with open_image(path, data) as image:
        width, height = image.size[::-1] if pending_orientation(image) > 4 else image.size
        tags, xmp = read_exif(image), image.info.get("xmp")
        picture = Picture(path, width, height, data=data, focal_px=focal_length_px(image))
    if not isinstance(xmp, bytes):
        return picture, tags, GPano()
    return picture, tags.over(read_xmp(xmp)), read_gpano(xmp, width, height)


def is_two_to_one(width: int, height: int) -> bool:
    """Say whether a size is that of a whole sphere."""
    return abs(width - 2 * height) <= width * _SHAPE_TOLERANCE


def band(width: int, height: int) -> Sphere:
    """Place a panorama that has no crop tags: one that is wider than 2:1 is a band around the horizon."""
    share = 1.0 if is_two_to_one(width, height) else min(2 * height / width, 1.0)
    return Sphere(top=(1 - share) / 2, height=share)


def posed(sphere: Sphere, facts: Facts) -> Sphere:
    """Give `sphere` the pitch and roll in `facts`."""
    return replace(sphere, pitch_deg=facts.pitch_deg or 0.0, roll_deg=facts.roll_deg or 0.0)


def _is_panorama(picture: Picture, tags: Facts, gpano: GPano) -> bool:
    size = picture.width, picture.height
    if gpano.crop:
        return True
    if gpano.facts.panorama:
        # Editors leave the tags on a flat view that they export, so these need the pixels' support.
        possible = is_two_to_one(*size) or picture.width > 2 * picture.height
    elif False in (gpano.facts.panorama, tags.panorama):
        return False
    elif size == _SF_XL_PANORAMA:
        return picture.path.name.startswith("@")
    else:
        possible = is_two_to_one(*size)
    if not possible:
        return False
    with enough_memory(picture.path):
        pixels = decode(picture.path, shrink_for(picture, _THUMBNAIL_PIXELS), picture.data)
        return not looks_flat(picture.path, pixels)
