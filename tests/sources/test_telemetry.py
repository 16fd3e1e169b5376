import struct
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.sources.telemetry import read_fixes


def item(key, value):
    return struct.pack(">4sBBH", key, 0, 1, len(value)) + value + bytes(-len(value) % 4)


def gpmf(**values):
    stream = b"".join(item(key.encode(), value) for key, value in values.items())
    return item(
        b"DEVC", item(b"DVNM", b"Cam") + item(b"STRM", item(b"ACCL", bytes(6))) + item(b"STRM", stream)
    )


def gps5(lock=3, dilution=150):
    return gpmf(
        GPSF=struct.pack(">I", lock),
        GPSU=b"240304101112.500",
        GPSP=struct.pack(">H", dilution),
        SCAL=struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100),
        GPS5=struct.pack(">10i", 515000000, -1250000, 0, 0, 0, 515001000, -1250000, 0, 0, 0),
    )


def test_gps5_samples_are_spread_over_their_packet():
    utc = datetime(2024, 3, 4, 10, 11, 12, 500_000, UTC)
    assert read_fixes(gps5(), 4, 1) == [(4, 51.5, -0.125, utc), (4.5, 51.5001, -0.125, None)]


def test_each_gps9_sample_has_its_own_lock():
    packet = gpmf(
        SCAL=struct.pack(">9i", 10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1),
        GPS9=b"".join(
            struct.pack(">7i2H", 515000000, -1250000, 0, 0, 0, 366, 60_000, 150, lock) for lock in (0, 3)
        ),
    )
    assert read_fixes(packet, 0, 1) == [(0.5, 51.5, -0.125, datetime(2001, 1, 1, 0, 1, tzinfo=UTC))]


def test_camms_short_form_is_read():
    assert read_fixes(struct.pack("<HH3d", 0, 5, 51.5, -0.125, 9), 2, 0) == [(2, 51.5, -0.125, None)]


@pytest.mark.parametrize("packet", [gps5(lock=0), gps5(dilution=9999), struct.pack("<HH3f", 0, 2, 1, 1, 1)])
def test_a_poor_fix_or_another_sensor_gives_nothing(packet):
    assert read_fixes(packet, 0, 1) == []


@settings(max_examples=200, derandomize=True)
@given(st.integers(0, len(gps5())), st.binary(max_size=8))
def test_a_damaged_packet_gives_possible_positions_or_none(place, noise):
    fixes = read_fixes(gps5()[:place] + noise + gps5()[place + 4 :], 0, 1)
    assert all(abs(fix.lat) <= 90 and abs(fix.lon) <= 180 and 0 <= fix.time_s < 1 for fix in fixes)
