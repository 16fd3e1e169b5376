"""Opening image files, with every failure turned into a one-line cause."""

import hashlib
import io
import logging
import os
import re
import stat
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pillow_heif
from PIL import (
    AvifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from streetloc.sources.claims import UnusableError
from streetloc.sources.containers import is_complete, png_chunks
from streetloc.sources.limits import MAX_IMAGE_BYTES, MAX_PIXELS, MAX_VIDEO_BYTES

FORMAT_NAMES = "JPEG, PNG, WebP, TIFF, AVIF or HEIC"
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")
_SUFFIXES = (*_JPEG_SUFFIXES, ".png", ".webp", ".tif", ".tiff", ".avif", ".heic", ".heif", ".hif")
PARSER_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    RuntimeError,
    EOFError,
    TypeError,
    LookupError,
    struct.error,
)
"""What Pillow and libheif raise on damaged bytes."""

_FORMATS = (
    JpegImagePlugin.JpegImageFile.format,
    PngImagePlugin.PngImageFile.format,
    WebPImagePlugin.WebPImageFile.format,
    TiffImagePlugin.TiffImageFile.format,
    AvifImagePlugin.AvifImageFile.format,
    "HEIF",
)
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*")
_NO_MEMORY = re.compile("(insufficient|out of) memory|memory alloc|bad.alloc", re.IGNORECASE)
_SAMPLES, _SAMPLE_BYTES = 8, 32_768

pillow_heif.register_heif_opener()
# Pillow's own limit is below a 200-megapixel phone photo, and it warns about flaws in tags that it skips.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
logging.getLogger("PIL").addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)")


def is_image_name(name: str) -> bool:
    """Say whether a file is named like an image in a supported format, and is not hidden."""
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


@contextmanager
def enough_memory(path: Path) -> Iterator[None]:
    """Make running out of memory the failure of one image. Each native library has its own error for it."""
    try:
        yield
    except UnusableError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or (
            not getattr(error, "filename", None) and _NO_MEMORY.search(str(error))
        ):
            raise UnusableError("too large", "there is not enough memory to decode it", path) from None
        raise


@contextmanager
def open_file(
    path: Path, data: bytes | None = None, max_bytes: int | None = None
) -> Iterator[tuple[IO[bytes], int]]:
    """Yield the bytes of an image file, or `data` in its place, and their number."""
    max_bytes = max_bytes or MAX_IMAGE_BYTES
    try:
        if data is None:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnusableError("not an image", "this is not a file")
        size = status.st_size if data is None else len(data)
        if size == 0:
            raise UnusableError("empty file", "the file is empty")
        if size > max_bytes:
            raise UnusableError("too large", f"{size:,} bytes is over the limit of {max_bytes:,}")
        with path.open("rb") if data is None else io.BytesIO(data) as file, enough_memory(path):
            yield file, size
    except UnusableError as error:
        raise UnusableError(error.reason, error.detail, path) from None
    except FileNotFoundError, NotADirectoryError:
        raise UnusableError("missing file", "no such file", path) from None
    except Image.DecompressionBombError:
        raise UnusableError(
            "too large", f"the image is over the limit of {MAX_PIXELS:,} pixels", path
        ) from None
    except PARSER_ERRORS as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise UnusableError("unreadable file", os.strerror(error.errno).lower(), path) from None
        cause = " ".join(str(error).split())
        raise UnusableError("damaged image", f"the image is truncated or damaged ({cause})", path) from None


@contextmanager
def open_image(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """Yield an image whose header is read and within the limits, and whose pixels are still on disk."""
    with open_file(path, data) as (file, size):
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            file.seek(0)
            head = file.read(12)
            if head.startswith(_SIGNATURES) or head[4:] in (b"ftypheic", b"ftypmif1", b"ftypavif"):
                raise ValueError("unreadable header") from None
            raise UnusableError("not an image", f"not a {FORMAT_NAMES} image") from None
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if not is_complete(image, file, size):
            raise UnusableError("damaged image", "the file is truncated")
        if image.format == "PNG" and "exif" not in image.info:
            # Pillow would decode all the pixels to look for tags behind them.
            found = (file.read(min(length, size)) for kind, length in png_chunks(file) if kind == b"eXIf")
            image.info["exif"] = next(found, None)
        yield image


def fingerprint(paths: Sequence[Path]) -> str:
    """Return 16 hex digits from the files' sizes and content, of which at most 256 KiB each is read."""
    digest = hashlib.sha256()
    for path in paths:
        with open_file(path, max_bytes=MAX_VIDEO_BYTES) as (file, size):
            digest.update(size.to_bytes(8))
            if size <= _SAMPLES * _SAMPLE_BYTES:
                digest.update(file.read())
                continue
            for sample in range(_SAMPLES):
                file.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
