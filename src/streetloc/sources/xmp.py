"""XMP, in an image or in a sidecar file beside it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from streetloc.sources.claims import Facts, tagged_heading
from streetloc.sources.coordinates import is_fix
from streetloc.sources.files import open_file
from streetloc.sources.limits import MAX_SIDECAR_BYTES
from streetloc.sources.numbers import parse_degrees
from streetloc.sources.times import parse_time


def properties(xmp: bytes, namespace: str, usual_prefix: str) -> dict[str, str]:
    """Return a namespace's plain values, whether they are attributes or elements."""
    # Cameras pad and cut their packets in ways that XML parsers refuse.
    declared = re.search(rb"""xmlns:([\w.-]{1,64})\s*=\s*["']""" + re.escape(namespace.encode()), xmp)
    prefix = re.escape(declared[1] if declared else usual_prefix.encode())
    found = re.findall(prefix + rb""":(\w{1,64})\s*(?:=\s*["']|>)\s*([\w.+-][\w.,:/+ -]*)""", xmp)
    return {name.decode(): value.decode().strip() for name, value in found}


def read_xmp(xmp: bytes) -> Facts:
    """Return the position, heading and capture time that a packet claims. Damaged values claim nothing."""
    tags = properties(xmp, "http://ns.adobe.com/exif/1.0/", "exif")
    facts = Facts()
    with suppress(KeyError, ValueError, ZeroDivisionError):
        numerator, _, denominator = tags["GPSImgDirection"].partition("/")
        facts = tagged_heading(float(numerator) / float(denominator or 1), tags.get("GPSImgDirectionRef", ""))
    with suppress(KeyError, ValueError):
        position = _degrees(tags["GPSLatitude"], "ns"), _degrees(tags["GPSLongitude"], "ew")
        facts = facts._replace(position=position if is_fix(*position) else None)
    with suppress(KeyError, ValueError):
        facts = facts._replace(captured_at=parse_time(tags["DateTimeOriginal"]))
    return facts


def read_sidecar(image: Path) -> Facts:
    """Return the claims of `photo.jpg.xmp`, or else of `photo.xmp`."""
    stems = str(image), os.path.splitext(image)[0]  # noqa: PTH122 - this runs for every image of a scan.
    for name in filter(os.path.isfile, (stem + suffix for stem in stems for suffix in (".xmp", ".XMP"))):
        if os.path.getsize(name):  # noqa: PTH202
            with open_file(Path(name), max_bytes=MAX_SIDECAR_BYTES) as (file, _):
                return read_xmp(file.read())
    return Facts()


def _degrees(text: str, hemispheres: str) -> float:
    """Read 51,30.5N or 51,30,30N, where commas part the degrees, minutes and seconds."""
    return parse_degrees(text.replace(",", " "), hemispheres)
