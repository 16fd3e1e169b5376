"""Saves a panorama with the tags that a 360° camera writes."""

from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD

from streetloc.arrays import Pixels

_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
 GPano:ProjectionType="equirectangular" GPano:PoseHeadingDegrees="{heading_deg:.1f}"
 GPano:FullPanoWidthPixels="{width}" GPano:FullPanoHeightPixels="{height}"
 GPano:CroppedAreaImageWidthPixels="{width}" GPano:CroppedAreaImageHeightPixels="{height}"
 GPano:CroppedAreaLeftPixels="0" GPano:CroppedAreaTopPixels="0"/>
</rdf:RDF>
</x:xmpmeta>"""


def save_panorama(path: Path, pixels: Pixels, lat: float, lon: float, heading_deg: float) -> None:
    """Write a JPEG with its position in EXIF and its heading in GPano XMP."""
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSVersionID: bytes([2, 3, 0, 0]),
        GPS.GPSLatitudeRef: "S" if lat < 0 else "N",
        GPS.GPSLatitude: _sexagesimal(lat),
        GPS.GPSLongitudeRef: "W" if lon < 0 else "E",
        GPS.GPSLongitude: _sexagesimal(lon),
    }
    height, width = pixels.shape[:2]
    xmp = _XMP.format(heading_deg=round(heading_deg, 1) % 360, width=width, height=height)
    Image.fromarray(pixels).save(path, quality=90, exif=exif, xmp=xmp.encode())


def _sexagesimal(angle_deg: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(angle_deg) * 3600, 4), 60)
    return *divmod(minutes, 60), seconds
