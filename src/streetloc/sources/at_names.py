"""File names in the layout of the place-recognition benchmarks.

`@east@north@zone@band@lat@lon@pano@tile@heading@pitch@roll@height@time@note@.jpg`
"""

import math
import re
from contextlib import suppress

from streetloc.sources.claims import Facts, UnusableError
from streetloc.sources.coordinates import checked, reference_system
from streetloc.sources.numbers import parse_number
from streetloc.sources.record import Picture
from streetloc.sources.times import parse_time

_START = re.compile(r"@-?[\d.]+@-?[\d.]+@")
_BAND = re.compile("[C-HJ-NP-X]")
_AGREEMENT_DEG = 1e-4
_SF_XL_CROP = re.compile(r"@[\d.]+@[\d.]+@10@S@0?37\.\d+@-122\.\d+@[\w-]{22}@@\d*0@@@@\d{6}@@")
_SF_XL_CROP_DEG = 360 * 512 / 3328


def read_at_name(name: str, crs: str | None) -> Facts:
    """Return what a file name claims; nothing for an ordinary name."""
    if not _START.match(name):
        return Facts()
    fields = [*name.split("@")[1:-1], *[""] * 13]
    tile, heading, time = fields[7], fields[8], None
    # The last fields are free text in some copies of the benchmarks.
    with suppress(ValueError):
        time = parse_time(fields[12])
    try:
        return Facts(
            position=_position(fields, crs),
            heading_deg=parse_number(heading) if heading else None,
            captured_at=time,
            panorama=False if tile else None,
        )
    except ValueError:
        raise UnusableError("bad name", "a coordinate or the heading in its name is not a number") from None


def is_sf_xl_crop(picture: Picture) -> bool:
    """Say whether a picture is named and sized like the squares that SF-XL cuts from its panoramas."""
    return (picture.width, picture.height) == (512, 512) and bool(_SF_XL_CROP.match(picture.path.name))


def sf_xl_heading_deg(named_deg: float) -> float:
    """Convert the heading in a crop's name, which is anticlockwise and of its left edge."""
    return round(_SF_XL_CROP_DEG / 2 - named_deg, 1)


def _position(fields: list[str], crs: str | None) -> tuple[float, float] | None:
    east, north, zone, band, lat, lon = fields[:6]
    rough = checked(parse_number(lat), parse_number(lon)) if lat and lon else None
    if zone.isdecimal() and 1 <= int(zone) <= 60 and (rough or _BAND.fullmatch(band.upper())):
        # The letter is a latitude band, and those from N on lie north: Tokyo is in 54S.
        is_north = rough[0] >= 0 if rough else band.upper() >= "N"
        crs = f"EPSG:{(32600 if is_north else 32700) + int(zone)}"
    elif rough:
        return rough
    if crs is None:
        raise UnusableError("no position", "its name has no UTM zone and band; name the system with --crs")
    exact = reference_system(crs).to_lat_lon(parse_number(east), parse_number(north))
    if exact and rough and math.dist(exact, rough) > _AGREEMENT_DEG:
        raise UnusableError("bad name", "the UTM and the latitude and longitude in its name disagree")
    return exact or rough
