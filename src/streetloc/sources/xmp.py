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

EXIF_NAMESPACE = "http://ns.adobe.com/exif/1.0/"
_MAX_PREFIXES = 8


def prefix_pattern(xmp: bytes, namespace: str, usual_prefix: str) -> bytes:
    """Return a regular expression for the prefixes that a packet gives a namespace. Each editor may add its own."""
    declared = re.findall(rb"""xmlns:([\w.-]{1,64})\s*=\s*["']""" + re.escape(namespace.encode()), xmp)
    prefixes = list(dict.fromkeys(declared))[:_MAX_PREFIXES] or [usual_prefix.encode()]
    return rb"(?<![\w.-])(?:%b)" % b"|".join(map(re.escape, prefixes))


def properties(xmp: bytes, namespace: str, usual_prefix: str) -> dict[str, str]:
    """Return a namespace's plain values, whether they are attributes or elements."""
    # Cameras pad and cut their packets in ways that XML parsers refuse.
    prefix = prefix_pattern(xmp, namespace, usual_prefix)
    found = re.findall(prefix + rb""":(\w{1,64})\s*(?:=\s*["']|>)\s*([\w.+-][\w.,:/+ -]*)""", xmp)
    return {name.decode(): value.decode().strip() for name, value in found}


def read_xmp(xmp: bytes) -> Facts:
    """Return the position, heading and capture time that a packet claims. Damaged values claim nothing."""
    tags = properties(xmp, EXIF_NAMESPACE, "exif")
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


def find_sidecar(image: Path) -> Path | None:
    """Return `photo.jpg.xmp`, or else `photo.xmp`, if there is one that is not empty."""
    stems = str(image), os.path.splitext(image)[0]  # noqa: PTH122 - this runs for every image of a scan.
    names = filter(os.path.isfile, (stem + suffix for stem in stems for suffix in (".xmp", ".XMP")))
    return next(map(Path, filter(os.path.getsize, names)), None)


def read_sidecar(image: Path) -> Facts:
    """Return the claims of an image's sidecar."""
    if not (sidecar := find_sidecar(image)):
        return Facts()
    with open_file(sidecar, max_bytes=MAX_SIDECAR_BYTES) as (file, _):
        return read_xmp(file.read())


def _degrees(text: str, hemispheres: str) -> float:
    """Read 51,30.5N or 51,30,30N, where commas part the degrees, minutes and seconds."""
    return parse_degrees(text.replace(",", " "), hemispheres)
