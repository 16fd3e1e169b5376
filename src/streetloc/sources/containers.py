"""Finding files that were cut short, without decoding them."""

import struct
from collections.abc import Iterator
from typing import IO

from PIL import ExifTags, Image

_JPEG_END = b"\xff\xd9"
_BLOCK_BYTES = 1 << 20


def is_complete(image: Image.Image, file: IO[bytes], size: int) -> bool:
    """Say whether a freshly opened image's `size` bytes hold all that its header promises."""
    match image.format:
        case "JPEG" | "MPO":
            return _has_jpeg_end(file, size)
        case "PNG":
            return any(kind == b"IEND" for kind, _ in png_chunks(file))
        case "TIFF":
            tags, names = image.getexif(), ExifTags.Base
            offsets = tags.get(names.StripOffsets) or tags.get(names.TileOffsets, 0)
            counts = tags.get(names.StripByteCounts) or tags.get(names.TileByteCounts, 0)
            return _last(offsets) + _last(counts) <= size
        case "HEIF" | "AVIF":
            return _boxes_fit(file, size)
    return True


def png_chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk's type and length, with `file` at the start of its data."""
    offset = file.seek(8)
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        yield kind, length
        offset = file.seek(offset + length + 12)


def _last(values: int | tuple[int, ...]) -> int:
    return values[-1] if isinstance(values, tuple) else values


def _has_jpeg_end(file: IO[bytes], size: int) -> bool:
    scan_start = file.tell()
    file.seek(size - 2)
    if file.read(2) == _JPEG_END:
        return True
    # Phones append video and depth maps. Compressed pixels never hold the marker, so any later one will do.
    for offset in range(scan_start, size, _BLOCK_BYTES):
        file.seek(offset)
        if _JPEG_END in file.read(_BLOCK_BYTES + 1):
            return True
    return False


def _boxes_fit(file: IO[bytes], size: int) -> bool:
    offset = file.seek(0)
    while len(head := file.read(16)) == 16:
        length, kind, long_length = struct.unpack(">I4sQ", head)
        length = long_length if length == 1 else length
        if kind == b"mdat" or length < 8:
            return bool(offset + length <= size)
        offset = file.seek(offset + length)
    return False
