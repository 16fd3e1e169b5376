"""Putting a position in an XMP sidecar, and keeping all else that it holds."""

import io
from collections.abc import Mapping
from xml.dom.minidom import Element
from xml.parsers.expat import ExpatError

from defusedxml import minidom

from streetloc.errors import InputError
from streetloc.sources.xmp import EXIF_NAMESPACE

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_OURS = "urn:streetloc:xmp:1"
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}">
</rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def gps_properties(lat: float, lon: float, heading_deg: float | None) -> dict[str, str]:
    """Return the values of XMP's `exif` namespace."""

    def coordinate(degrees: float, hemispheres: str) -> str:
        whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
        return f"{whole:.0f},{minutes:.6f}{hemispheres[degrees < 0]}"

    values = {"GPSLatitude": coordinate(lat, "NS"), "GPSLongitude": coordinate(lon, "EW")}
    if heading_deg is not None:
        values |= {"GPSImgDirection": f"{round(heading_deg * 10)}/10", "GPSImgDirectionRef": "T"}
    return values


def with_properties(packet: bytes, values: Mapping[str, str]) -> bytes:
    """Return a packet, which may be empty, with `values`. The first ones that they replace stay as `Replaced*`."""
    try:
        document = minidom.parse(io.BytesIO(packet or _EMPTY))
        [root] = document.getElementsByTagNameNS(_RDF, "RDF")
    except ExpatError, ValueError, LookupError, RecursionError:
        raise InputError("it is not well-formed XMP, so it was left as it is") from None
    # Deeper descriptions belong to structures, such as the place that a photo shows.
    described = [node for node in root.childNodes if isinstance(node, Element)]
    replaced = {name: old for own in described for name in values if (old := _take(own, name)) is not None}
    ours = next((own for own in described if own.getAttribute("xmlns:streetloc") == _OURS), None)
    if ours is None:
        ours = document.createElement("rdf:Description")
        about = next((own.getAttributeNS(_RDF, "about") for own in described), "")
        start = {
            "xmlns:rdf": _RDF,
            "xmlns:exif": EXIF_NAMESPACE,
            "xmlns:streetloc": _OURS,
            "rdf:about": about,
        }
        for name, value in (start | {f"streetloc:Replaced{n}": old for n, old in replaced.items()}).items():
            ours.setAttribute(name, value)
        root.appendChild(ours)
    for name, value in values.items():
        ours.setAttribute(f"exif:{name}", value)
    return "\n".join(node.toxml() for node in document.childNodes).encode()


def _take(description: Element, name: str) -> str | None:
    """Remove a property, which may be an attribute or an element, and return its value."""
    if description.hasAttributeNS(EXIF_NAMESPACE, name):
        value = description.getAttributeNS(EXIF_NAMESPACE, name)
        description.removeAttributeNS(EXIF_NAMESPACE, name)
        return value
    for child in description.childNodes:
        if isinstance(child, Element) and (child.namespaceURI, child.localName) == (EXIF_NAMESPACE, name):
            description.removeChild(child)
            return "".join(node.nodeValue or "" for node in child.childNodes)
    return None
