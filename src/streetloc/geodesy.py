"""Distances and offsets on the WGS 84 ellipsoid.

Everything goes through Earth-centred coordinates, which have no zones, poles or antimeridian.
"""

import numpy as np
from numpy.typing import ArrayLike

from streetloc.arrays import Floats

_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3
_MEAN_RADIUS_M = 6_371_008.8


def to_xyz(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Return Earth-centred coordinates in metres, (..., 3), of points on the ellipsoid."""
    phi, lam = np.broadcast_arrays(np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float)))
    normal = _RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(phi) ** 2)
    ring = normal * np.cos(phi)
    z = normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(phi)
    return np.stack([ring * np.cos(lam), ring * np.sin(lam), z], axis=-1)


def to_lat_lon(xyz: Floats) -> tuple[Floats, Floats]:
    """Invert `to_xyz` for points on or just off the ellipsoid."""
    x, y, z = np.moveaxis(xyz, -1, 0)
    lat = np.arctan2(z, (1 - _ECCENTRICITY_SQUARED) * np.hypot(x, y))
    return np.degrees(lat), np.degrees(np.arctan2(y, x))


def distance_m(lat_a: ArrayLike, lon_a: ArrayLike, lat_b: ArrayLike, lon_b: ArrayLike) -> Floats:
    """Return the distance over the ground: to a millimetre within 10 km, and to 0.5% within 10,000 km."""
    chord = np.linalg.norm(to_xyz(lat_a, lon_a) - to_xyz(lat_b, lon_b), axis=-1)
    return np.asarray(2 * _MEAN_RADIUS_M * np.arcsin(np.minimum(chord / (2 * _MEAN_RADIUS_M), 1)))


def east_north_axes(lat: float, lon: float) -> Floats:
    """Return the Earth-centred unit vectors that point east and north at a place, (2, 3)."""
    phi, lam = np.radians([lat, lon])
    east = [-np.sin(lam), np.cos(lam), 0]
    north = [-np.sin(phi) * np.cos(lam), -np.sin(phi) * np.sin(lam), np.cos(phi)]
    return np.array([east, north])


def move(lat: float, lon: float, east_north_m: ArrayLike) -> tuple[Floats, Floats]:
    """Return the positions that lie at short offsets, (..., 2), from a place."""
    return to_lat_lon(to_xyz(lat, lon) + np.asarray(east_north_m, float) @ east_north_axes(lat, lon))


def turn_deg(from_deg: ArrayLike, to_deg: ArrayLike) -> Floats:
    """Return the shorter turn between two headings, clockwise positive, in [-180, 180)."""
    return np.asarray((np.subtract(to_deg, from_deg) + 180.0) % 360 - 180)
