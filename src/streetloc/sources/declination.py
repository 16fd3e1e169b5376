"""The angle between magnetic and true north, from the World Magnetic Model."""

from functools import lru_cache

_FIRST_YEAR, _LAST_EDITION, _EDITION_YEARS = 2010, 2025, 5


def declination_deg(lat: float, lon: float, captured_at: str | None) -> float:
    """Return what to add to a magnetic heading. A date beyond the model's editions counts as the nearest."""
    year = int(captured_at[:4]) + (int(captured_at[5:7]) - 0.5) / 12 if captured_at else _LAST_EDITION
    return _declination_deg(
        round(lat, 2), round(lon, 2), min(max(year, _FIRST_YEAR), _LAST_EDITION + _EDITION_YEARS)
    )


@lru_cache(maxsize=4096)
def _declination_deg(lat: float, lon: float, year: float) -> float:
    from pygeomag import GeoMag

    edition = min(int(year) // _EDITION_YEARS * _EDITION_YEARS, _LAST_EDITION)
    return round(float(GeoMag(base_year=edition).calculate(lat, lon, 0, year).d), 2)
