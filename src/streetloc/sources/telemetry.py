"""The GPS samples in a video's data packets: GoPro's GPMF, and CAMM from other 360° cameras."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from streetloc.sources.coordinates import is_fix

_MAX_DILUTION = 10
"""Of precision. A receiver that has only just locked on reports more, and can be hundreds of metres out."""
_GPS9_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_CAMM_POSITION, _CAMM_GPS = b"\0\0\5\0", b"\0\0\6\0"


class Fix(NamedTuple):
    """A position at a time on the video's clock, and the satellites' time if the packet gives it."""

    time_s: float
    lat: float
    lon: float
    utc: datetime | None = None


def read_fixes(packet: bytes, start_s: float, duration_s: float) -> list[Fix]:
    """Return a packet's sound positions: none if it is damaged or of another kind."""
    with suppress(ArithmeticError, LookupError, ValueError, struct.error):
        fixes = _gpmf(packet, start_s, duration_s) if packet.startswith(b"DEVC") else _camm(packet, start_s)
        return [
            fix for fix in fixes if abs(fix.lat) <= 90 and abs(fix.lon) <= 180 and is_fix(fix.lat, fix.lon)
        ]
    return []


def _camm(packet: bytes, time_s: float) -> Iterator[Fix]:
    if packet.startswith(_CAMM_POSITION):
        yield Fix(time_s, *struct.unpack_from("<2d", packet, 4))
    elif packet.startswith(_CAMM_GPS):
        # Its own time is passed over, as cameras count it from different epochs.
        _, lock, lat, lon = struct.unpack_from("<didd", packet, 4)
        if lock >= 2:
            yield Fix(time_s, lat, lon)


def _gpmf(packet: bytes, start_s: float, duration_s: float) -> Iterator[Fix]:
    streams = [
        dict(_items(stream))
        for key, device in _items(packet)
        if key == b"DEVC"
        for key, stream in _items(device)
        if key == b"STRM"
    ]
    # Cameras that write both give a lock and a time with each sample only in GPS9.
    for key, read in ((b"GPS9", _gps9), (b"GPS5", _gps5)):
        if stream := next((stream for stream in streams if key in stream), None):
            yield from read(stream, start_s, duration_s)
            return


def _gps5(stream: dict[bytes, bytes], start_s: float, duration_s: float) -> Iterator[Fix]:
    lock, dilution = (
        int.from_bytes(stream.get(b"GPSF", b"\3")),
        int.from_bytes(stream.get(b"GPSP", b"")) / 100,
    )
    if lock < 2 or dilution > _MAX_DILUTION:
        return
    utc = None
    with suppress(KeyError, ValueError):
        utc = datetime.strptime(f"{stream[b'GPSU'].decode()}Z", "%y%m%d%H%M%S.%f%z")
    samples = _scaled(stream, b"GPS5", ">5i")
    for number, (lat, lon, *_) in enumerate(samples):
        yield Fix(start_s + duration_s * number / len(samples), lat, lon, None if number else utc)


def _gps9(stream: dict[bytes, bytes], start_s: float, duration_s: float) -> Iterator[Fix]:
    samples = _scaled(stream, b"GPS9", ">7i2H")
    for number, (lat, lon, _, _, _, days, seconds, dilution, lock) in enumerate(samples):
        if lock >= 2 and dilution <= _MAX_DILUTION:
            utc = _GPS9_EPOCH + timedelta(days, seconds)
            yield Fix(start_s + duration_s * number / len(samples), lat, lon, utc)


def _scaled(stream: dict[bytes, bytes], key: bytes, layout: str) -> list[list[float]]:
    divisors = [divisor for (divisor,) in struct.iter_unpack(">i", stream[b"SCAL"])]
    return [
        [value / divisors[place % len(divisors)] for place, value in enumerate(sample)]
        for sample in struct.iter_unpack(layout, stream[key])
    ]


def _items(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each key and value of one level. A value is `count` samples of `size` bytes, padded to four."""
    offset = 0
    while offset + 8 <= len(data):
        key, size, count = struct.unpack_from(">4sxBH", data, offset)
        yield key, data[offset + 8 : offset + 8 + size * count]
        offset += 8 + (size * count + 3) // 4 * 4
