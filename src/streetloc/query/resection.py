"""Solving for a photo's camera from its features' directions in several panoramas.

Each feature has one unknown depth along its ray from the photo, and every panorama that sees it must see it
at that depth. Depths are searched on a grid, which ignores wrong pairs, and the camera follows by
Gauss-Newton steps with the depths eliminated. Axes are east, north and up, in metres.
"""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, Ints
from streetloc.preprocessing.projection import rotation

# 1 / metres, from the horizon to a wall within reach.
_INVERSE_DEPTHS = np.concatenate([[0], np.geomspace(1 / 150, 1 / 4, 16)]).astype(np.float32)
# Tolerances in radians, coarse to fine. A patch is 0.06 wide.
_TOLERANCES = (0.2, 0.1, 0.05)
# How far east, north, yaw, pitch, roll and log focal length may stray from where they start.
_SPREAD = np.array([1, 1, 1, 0.08, 0.02, 0.12], np.float32)
_SPREAD_WITH_YAW = _SPREAD * np.array([1, 1, 0.03, 1, 1, 1], np.float32)
_USUAL_PITCH = 0.08
_UP = np.array([0, 0, 1], np.float32)
# Neighbouring pairs err together, so each counts for little against those limits.
_PAIR_WORTH = 0.05
_STATION_STEP_M = 3
_MAX_STATIONS = 24
_MAX_LINK_M = 32
_TEMPERATURE = 0.045
_GUESS_DEVIATION_M = 9
# Features match their like at the same angle, which flatters a camera that stands on a panorama.
_FLATTERY = 0.12
_FLATTERY_REACH_M = 4


@dataclass(frozen=True)
class Sightings:
    """Pair i saw the photo's feature `features[i]` from `origins[i]` in the unit direction `rays[i]`.

    `features` is sorted, and indexes `plane`: (right, up) in the photo, over an assumed focal length.
    """

    plane: Floats
    features: Ints
    origins: Floats
    rays: Floats
    weights: Floats


def stations(references: Floats, guess: Floats) -> Floats:
    """Return the points nearest to `guess` on the paths between references, where a photographer can stand."""
    references = references[np.argsort(np.linalg.norm(references - guess, axis=1))[:_MAX_STATIONS]]
    apart = np.linalg.norm(references[:, None] - references, axis=2)
    bypassed = np.maximum(apart[:, None], apart).min(-1) < apart
    points = [references]
    for one, other in np.argwhere(np.triu(~bypassed & (apart < _MAX_LINK_M), 1)):
        points.append(
            np.linspace(references[one], references[other], int(apart[one, other] / _STATION_STEP_M) + 1)[
                1:-1
            ]
        )
    spots = np.concatenate(points)
    return spots[np.argsort(np.linalg.norm(spots - guess, axis=1))[:_MAX_STATIONS]]


def resect(
    seen: Sightings, spots: Floats, yaws: Floats, guess: Floats, *, yaw_known: bool = False
) -> tuple[Floats, float]:
    """Return a position and a yaw in radians: the mean of the cameras that start at `spots`, by their fit."""
    starts = np.column_stack([spots, yaws, np.tile([_USUAL_PITCH, 0, 0], (len(spots), 1))]).astype(np.float32)
    cameras, support = _refine(seen, starts, _SPREAD_WITH_YAW if yaw_known else _SPREAD)
    strayed = np.sum((cameras[:, :2] - guess) ** 2, axis=1) / (2 * _GUESS_DEVIATION_M**2)
    apart = np.linalg.norm(cameras[:, None, :2] - seen.origins[:, :2], axis=2)
    flattered = np.exp(-apart / _FLATTERY_REACH_M) @ seen.weights + 1e-9
    odds = (support / support.max() - _FLATTERY * flattered / flattered.max()) / _TEMPERATURE - strayed
    shares = np.exp(odds - odds.max()).astype(float)
    return shares @ cameras[:, :2] / shares.sum(), float(np.angle(shares @ np.exp(1j * cameras[:, 2])))


def _refine(seen: Sightings, starts: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Return the camera that each start leads to, as in `_SPREAD`, and the weight of the pairs it explains."""
    cameras = starts.copy()
    groups = np.flatnonzero(np.diff(seen.features, prepend=-1))
    across = _tangents(seen.rays)
    for tolerance in _TOLERANCES:
        directions, turning = _directions(seen.plane, cameras)
        directions, turning = directions[:, seen.features], turning[:, seen.features]
        baselines = np.pad(cameras[:, :2], ((0, 0), (0, 1)))[:, None] - seen.origins
        inverse_depth, fit = _best_depths(seen, groups, directions, baselines, tolerance)
        # Each panorama should see the feature along `sight`; the residual is its part across the true ray.
        sight = directions + inverse_depth[..., None] * baselines
        scaled = across / np.linalg.norm(sight, axis=-1)[..., None, None]
        moving = scaled[..., :2] * inverse_depth[..., None, None]
        terms = np.concatenate([moving, scaled @ turning, scaled @ np.stack([sight, baselines], -1)], -1)
        terms *= (np.sqrt(fit * seen.weights * _PAIR_WORTH) / tolerance * 2)[..., None, None]
        by_depth = np.add.reduceat((terms * terms[..., 7:]).sum(2), groups, axis=1)
        flat = terms[..., :7].reshape(len(cameras), -1, 7)
        # A feature held at the horizon, or seen along the baseline, has no depth to give way with.
        give = by_depth[..., :7] / np.sqrt(by_depth[..., 7:] + 100)
        system = flat.mT @ flat - give.mT @ give
        curvature = system[:, :6, :6] + np.diag(spread**-2)
        slope = system[:, :6, 6] + (cameras - starts) / spread**2
        cameras -= np.linalg.solve(curvature, slope[..., None])[..., 0]
    return cameras, fit @ seen.weights


def _best_depths(
    seen: Sightings, groups: Ints, directions: Floats, baselines: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Return the inverse depth of each pair's feature, and how well the pair fits it, both (starts, pairs)."""
    along, offset, cross, length = (
        np.einsum("...i,...i->...", a, b)[..., None]
        for a, b in (
            (directions, seen.rays),
            (baselines, seen.rays),
            (directions, baselines),
            (baselines, baselines),
        )
    )
    cosines = (along + _INVERSE_DEPTHS * offset) / np.sqrt(
        1 + 1e-6 + _INVERSE_DEPTHS * (2 * cross + _INVERSE_DEPTHS * length)
    )
    fits = np.exp(np.maximum((cosines - 1) / np.float32(tolerance**2), -30))
    best = np.add.reduceat(fits * seen.weights[:, None], groups, axis=1).argmax(-1)
    best = np.repeat(best, np.diff(groups, append=len(seen.features)), axis=1)
    return _INVERSE_DEPTHS[best], np.take_along_axis(fits, best[..., None], -1)[..., 0]


def _directions(plane: Floats, cameras: Floats) -> tuple[Floats, Floats]:
    """Return the features' unit rays, (starts, features, 3), and their derivatives by the last four parameters."""
    yaw, pitch, roll = np.degrees(cameras[:, 2:5].T)
    right, forward, up = np.moveaxis(rotation(yaw, pitch, roll).astype(cameras.dtype), -1, 0)
    level = rotation(yaw, pitch, 0 * roll)[..., 0].astype(cameras.dtype)
    sideways = plane @ np.stack([right, up], 1) * np.exp(-cameras[:, 5, None, None])
    length = np.sqrt(1 + (sideways**2).sum(-1, keepdims=True))
    rays = (forward[:, None] + sideways) / length
    axes = np.stack([np.broadcast_to(-_UP, level.shape), level, forward], 1)
    turns = np.cross(axes[:, None], rays[:, :, None])
    zoom = (forward[:, None] - rays / length) / length
    return rays, np.concatenate([turns, zoom[:, :, None]], 2).mT


def _tangents(rays: Floats) -> Floats:
    """Return two unit vectors across each ray, (pairs, 2, 3)."""
    level = np.cross(rays, _UP)
    level /= np.maximum(np.linalg.norm(level, axis=-1, keepdims=True), 1e-6)
    return np.stack([level, np.cross(level, rays)], 1)
