"""Position, heading, time and credit from EXIF tags."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from streetloc.sources.claims import Facts, tagged_heading
from streetloc.sources.coordinates import is_fix
from streetloc.sources.files import PARSER_ERRORS

_SPHERICAL_CAMERA = re.compile(
    r"theta|arashi|gopro (max|fusion)|sm-[cr]2[01]0|lg-r105|virb|labpano|pilot|ladybug|kandao|qoocam|"
    r"nctech|istar|mosaic|madv|panono|trimble|"
    r"(insta|gear|mission|sp|vr|envizion|xiaomi|yi) ?360|360 ?(cam|fly|vr|°)",
    re.IGNORECASE,
)


def read_exif(image: Image.Image) -> Facts:
    """Return what an image's EXIF tags claim. Damaged tags claim nothing."""
    main = _main_tags(image)
    if not main:
        return Facts()
    gps, photo = _directory(main, IFD.GPSInfo), _directory(main, IFD.Exif)
    camera = f"{_text(main.get(Base.Make))} {_text(main.get(Base.Model))}".strip()
    has_lens = Base.FocalLength in photo or Base.FocalLengthIn35mmFilm in photo
    heading = tagged_heading(_number(gps.get(GPS.GPSImgDirection)), _text(gps.get(GPS.GPSImgDirectionRef)))
    return heading._replace(
        position=_position(gps),
        captured_at=_time(photo),
        credit=_text(main.get(Base.Artist)) or None,
        licence=_text(main.get(Base.Copyright)) or None,
        panorama=False if (camera or has_lens) and not _SPHERICAL_CAMERA.search(camera) else None,
    )


def focal_length_px(image: Image.Image) -> float | None:
    """Return the focal length that the 35 mm equivalent gives, which is defined by the diagonal."""
    focal_mm = _number(_directory(_main_tags(image), IFD.Exif).get(Base.FocalLengthIn35mmFilm))
    return (
        focal_mm * math.hypot(*image.size) / math.hypot(36, 24)
        if focal_mm and 10 <= focal_mm <= 600
        else None
    )


def pending_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that is left to apply. The TIFF and HEIC decoders apply their own."""
    orientation = 1 if image.format in ("TIFF", "HEIF") else _main_tags(image).get(Base.Orientation)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def _main_tags(image: Image.Image) -> Image.Exif:
    try:
        return image.getexif()
    except PARSER_ERRORS:
        return Image.Exif()


def _directory(main: Image.Exif, pointer: IFD) -> Mapping[int, Any]:
    try:
        return main.get_ifd(pointer)
    except PARSER_ERRORS:
        return {}


def _text(value: object) -> str:
    # EXIF text is ASCII by the standard and UTF-8 in practice; Pillow reads it as Latin-1.
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value
    return raw.decode(errors="replace").replace("\0", " ").strip() if isinstance(raw, bytes) else ""


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _degrees(value: object, reference: object) -> float | None:
    parts = [_number(part) for part in (value[:3] if isinstance(value, tuple) else (value,))]
    if not parts or parts[0] is None or None in parts[:2]:
        return None
    # Receivers that give decimal minutes may leave the seconds as 0/0.
    degrees = sum(abs(part or 0) / 60**place for place, part in enumerate(parts))
    return float(-degrees if parts[0] < 0 or _text(reference).upper().startswith(("S", "W")) else degrees)


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    lat = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    lon = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    return None if lat is None or lon is None or not is_fix(lat, lon) else (lat, lon)


def _time(photo: Mapping[int, Any]) -> str | None:
    clock = _text(photo.get(Base.DateTimeOriginal)).replace(":", "-", 2)
    fraction = _text(photo.get(Base.SubsecTimeOriginal))
    clock += f".{fraction}" if fraction.isdecimal() else ""
    for text in (clock + _text(photo.get(Base.OffsetTimeOriginal)), clock):
        with suppress(ValueError):
            return datetime.fromisoformat(text).isoformat()
    return None
