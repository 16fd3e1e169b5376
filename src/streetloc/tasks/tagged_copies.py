"""Putting a position in an image file's EXIF, without decoding its pixels.

The new directories are appended to the old EXIF block. Nothing in that block moves, so the offsets in maker notes
and thumbnails stay right, which they would not if it were parsed and saved again.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterable
from functools import partial

from PIL import Image
from PIL.ExifTags import GPS, IFD

from streetloc.errors import InputError
from streetloc.sources.containers import png_chunks
from streetloc.sources.xmp import EXIF_NAMESPACE, prefix_pattern

_EXIF = b"Exif\0\0"
_EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)
_BYTE, _ASCII, _LONG, _RATIONAL = 1, 2, 4, 5
_TYPES = (*range(1, 14), 129)
_PNG_XMP = b"XML:com.adobe.xmp\0"
# These describe the fix that is being replaced.
_STALE = (GPS.GPSStatus, GPS.GPSDOP, GPS.GPSMapDatum, GPS.GPSHPositioningError)
_Edit = Callable[[bytes], bytes]


def tagged_copy(content: bytes, lat: float, lon: float, heading_deg: float | None) -> bytes | None:
    """Return a JPEG, PNG, WebP or TIFF file with this position, or None for another format."""
    edit = partial(_with_gps, lat=lat, lon=lon, heading_deg=heading_deg)
    with Image.open(io.BytesIO(content)) as image:
        kind, xmp, size, alpha = image.format, image.info.get("xmp"), image.size, image.has_transparency_data
    blank = partial(_blank, names=["Latitude", "Longitude", *["ImgDirection"] * (heading_deg is not None)])
    if isinstance(xmp, bytes) and kind != "PNG":
        content = content.replace(xmp, blank(xmp), 1)
    try:
        match kind:
            case "JPEG" | "MPO":
                return _jpeg(content, edit)
            case "PNG":
                return _png(content, edit, blank)
            case "WEBP":
                return _webp(content, edit, size, alpha=alpha)
            case "TIFF":
                return edit(content)
    except struct.error, LookupError, ValueError, OverflowError, zlib.error:
        raise InputError("its tags are damaged, or have no room for a position; use --write") from None
    return None


def _blank(xmp: bytes, names: Iterable[str]) -> bytes:
    """Turn XMP's own position into spaces, so that it cannot contradict EXIF's and no offset changes."""
    name = prefix_pattern(xmp, EXIF_NAMESPACE, "exif") + f":GPS(?:{'|'.join(names)})(?:Ref)?".encode()
    found = rb"""<(%b)>[^<]*</\1>|(?<=\s)%b\s*=\s*(?:"[^"]*"|'[^']*')""" % (name, name)
    return re.sub(found, lambda match: b" " * len(match[0]), xmp)


def _with_gps(tiff: bytes, lat: float, lon: float, heading_deg: float | None) -> bytes:
    order, block = {b"II*\0": "<", b"MM\0*": ">"}[tiff[:4]], bytearray(tiff)

    def read(pointer: bytes) -> tuple[dict[int, bytes], bytes]:
        """Return a directory's entries by tag, and its pointer to the next."""
        [start] = struct.unpack(order + "I", pointer)
        end = start + 2 + 12 * struct.unpack_from(order + "H", tiff, start)[0]
        rows = struct.iter_unpack(order + "H10s", tiff[start + 2 : end])
        # An entry of no known type holds nothing, and ExifTool drops a directory that starts with one.
        entries = {tag: row for tag, row in rows if struct.unpack_from(order + "H", row)[0] in _TYPES}
        return entries, tiff[end : end + 4].ljust(4, b"\0")

    def append(data: bytes) -> bytes:
        block.extend(bytes(len(block) % 2) + data)
        return struct.pack(order + "I", len(block) - len(data))

    def write(entries: dict[int, bytes], following: bytes) -> bytes:
        rows = b"".join(struct.pack(order + "H10s", *row) for row in sorted(entries.items()))
        return append(struct.pack(order + "H", len(entries)) + rows + following)

    def entry(kind: int, count: int, data: bytes) -> bytes:
        return struct.pack(order + "HI4s", kind, count, data if len(data) <= 4 else append(data))

    def angle(degrees: float) -> bytes:
        minutes, seconds = divmod(round(abs(degrees) * 36_000_000), 600_000)
        return entry(
            _RATIONAL, 3, struct.pack(order + "6I", minutes // 60, 1, minutes % 60, 1, seconds, 10_000)
        )

    main, following = read(tiff[4:8])
    old = read(main[IFD.GPSInfo][6:])[0] if IFD.GPSInfo in main else {}
    gps = {tag: value for tag, value in old.items() if tag not in _STALE}
    gps.setdefault(GPS.GPSVersionID, entry(_BYTE, 4, bytes([2, 3, 0, 0])))
    gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef] = angle(lat), entry(_ASCII, 2, b"S" if lat < 0 else b"N")
    gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef] = angle(lon), entry(_ASCII, 2, b"W" if lon < 0 else b"E")
    if heading_deg is not None:
        gps[GPS.GPSImgDirection] = entry(_RATIONAL, 1, struct.pack(order + "2I", round(heading_deg * 10), 10))
        gps[GPS.GPSImgDirectionRef] = entry(_ASCII, 2, b"T")
    main[IFD.GPSInfo] = entry(_LONG, 1, write(gps, bytes(4)))
    block[4:8] = write(main, following)
    return bytes(block)


def _jpeg(content: bytes, edit: _Edit) -> bytes:
    start = end = offset = 2
    tiff = _EMPTY
    while content[offset] == 0xFF and content[offset + 1] != 0xDA:
        marker = content[offset + 1]
        after = offset + (1 if marker == 0xFF else 2 + int.from_bytes(content[offset + 2 : offset + 4]))
        if marker == 0xE1 and content.startswith(_EXIF, offset + 4):
            start, end, tiff = offset, after, content[offset + 10 : after]
            break
        if marker == 0xE0 and offset == start:  # JFIF must stay first.
            start = end = after
        offset = after
    body = _EXIF + edit(tiff)
    return content[:start] + b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body + content[end:]


def _png(content: bytes, edit: _Edit, blank: _Edit) -> bytes:
    file, chunks, tiff = io.BytesIO(content), [], _EMPTY
    for kind, length in png_chunks(file):
        body = file.read(length)
        if kind == b"eXIf":
            tiff = body.removeprefix(_EXIF)
        else:
            chunks.append(kind + (blank(body) if kind == b"iTXt" and body.startswith(_PNG_XMP) else body))
        if kind == b"IEND":
            break
    chunks.insert(1, b"eXIf" + edit(tiff))
    return content[:8] + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def _webp(content: bytes, edit: _Edit, size: tuple[int, int], *, alpha: bool) -> bytes:
    chunks, offset = [], 12
    while offset < min(len(content), 8 + int.from_bytes(content[4:8], "little")):
        kind, length = struct.unpack_from("<4sI", content, offset)
        chunks.append((kind, content[offset + 8 : offset + 8 + length]))
        offset += 8 + length + length % 2
    canvas = b"".join((side - 1).to_bytes(3, "little") for side in size)
    header = dict(chunks).get(b"VP8X", bytes([0x10 * alpha, 0, 0, 0]) + canvas)
    chunks = [
        (b"VP8X", bytes([header[0] | 0x08]) + header[1:]),
        *(chunk for chunk in chunks if chunk[0] not in (b"VP8X", b"EXIF", b"XMP ")),
        (b"EXIF", edit(dict(chunks).get(b"EXIF", _EMPTY).removeprefix(_EXIF))),
        *(chunk for chunk in chunks if chunk[0] == b"XMP "),
    ]
    body = b"".join(
        struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2) for kind, data in chunks
    )
    return b"RIFF" + struct.pack("<I", len(body) + 4) + b"WEBP" + body
