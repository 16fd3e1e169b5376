"""Where the camera stood and which way it faced, from the matches near the best one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.features.walls import DIRECTIONS_DEG, query_profile, stored_profile
from streetloc.geodesy import east_north_axes, move, to_xyz, turn_deg
from streetloc.index_build.index import Index
from streetloc.preprocessing.views import ViewSpec
from streetloc.query.heading import align
from streetloc.query.ranking import Ranked
from streetloc.query.resection import Sightings, resect, stations
from streetloc.query.verification import Match

_REACH_M = 45
_MAX_VIEWS = 8
_TEMPERATURE = 2.0
_MIN_PAIRS = 4
_WALL_REACH_DEG = 50
_RADIUS_FLOOR_M = 16
_RADIUS_PER_SPREAD = 2.0


@dataclass(frozen=True, slots=True)
class Pose:
    """The heading is that of the photo's centre. `spread_m` is how far the views disagree on the position."""

    lat: float
    lon: float
    heading_deg: float | None
    spread_m: float

    @property
    def error_radius_m(self) -> float:
        """The radius that holds nine positions in ten, when the street is right."""
        return float(np.hypot(_RADIUS_FLOOR_M, _RADIUS_PER_SPREAD * self.spread_m))


def estimate_pose(index: Index, ranking: Sequence[Ranked], views: Mapping[ViewSpec, Pixels]) -> Pose:
    """Average the nearby references by score, and refine that by resection where they are panoramas.

    `views` are the photo's own, whose walls give the heading among panoramas.
    """
    centre: tuple[float, float] = tuple(index.lat_lon[ranking[0].picture])
    places = to_xyz(*index.lat_lon[[ranked.picture for ranked in ranking]].T)
    offsets = (places - places[0]) @ east_north_axes(*centre).T
    near = np.flatnonzero(np.linalg.norm(places - places[0], axis=1) < _REACH_M)
    leading = near[:_MAX_VIEWS]
    records = [index.record(ranking[n].picture) for n in leading]
    matches = [ranking[n].matches[0] for n in leading]
    shares = np.exp(np.array([ranking[n].score - ranking[0].score for n in leading]) / _TEMPERATURE)
    shares /= shares.sum()
    position = shares @ offsets[leading]
    spread_m = float(np.sqrt(shares @ np.sum((offsets[leading] - position) ** 2, axis=1)))
    facing = [n for n, record in enumerate(records) if record.heading_deg is not None]
    rays = {n: _rays(matches[n], records[n].heading_deg or 0) for n in facing}
    turns = {n: _turn(matches[n], rays[n], records[n].heading_deg or 0) for n in facing}
    heading = float(np.degrees(np.angle(sum(shares[n] * turns[n] for n in facing))))
    # A flat reference's lens and tilt are unknown, so only panoramas give true directions.
    spheres = [n for n in facing if records[n].picture.sphere]
    if spheres:
        walls = (
            query_profile(views, index.recipe.views, matches[0].query.camera)
            if spheres[0] == 0
            else np.zeros(len(DIRECTIONS_DEG))
        )
        profiles = [_walls_near(index, matches[n], records[n].heading_deg or 0) for n in spheres]
        around = shares[spheres] / shares.max() @ profiles
        known = [n for n in spheres if matches[n].query is matches[0].query and len(rays[n]) >= _MIN_PAIRS]
        if len(known) < 2:
            heading = align(heading, walls, around)
        else:
            seen = _sightings([matches[n] for n in known], [rays[n] for n in known], offsets[leading[known]])
            spots = stations(offsets[near], position)
            few = spots[::3]  # These settle the yaw as well as all do.
            pull = np.array([ranking[leading[n]].evidence + 1e-6 for n in known])
            pull = pull / (np.linalg.norm(few[:, None] - offsets[leading[known]], axis=2) + 2)
            own_yaw = np.radians(matches[0].query.camera.yaw_deg)
            yaw = resect(seen, few, np.angle(pull @ [turns[n] for n in known]) + own_yaw, position)[1]
            heading = align(np.degrees(yaw - own_yaw), walls, around)
            yaws = np.full(len(spots), np.radians(heading) + own_yaw)
            position = resect(seen, spots, yaws, position, yaw_known=True)[0]
    lat, lon = move(*centre, position)
    return Pose(float(lat), float(lon), heading % 360 if facing else None, spread_m)


def _walls_near(index: Index, match: Match, heading_deg: float) -> Floats:
    """Return the profile, from north, of a panorama's walls around the window that matched."""
    walls, yaws_deg = index.walls(match.window.picture)
    aside = turn_deg(match.window.camera.yaw_deg, yaws_deg) / _WALL_REACH_DEG
    return stored_profile(walls, np.exp(-(aside**2) / 2), heading_deg)


def _rays(match: Match, heading_deg: float) -> Floats:
    """Return the directions of a match's pairs from the reference, in east, north and up."""
    camera = match.window.camera
    return replace(camera, yaw_deg=camera.yaw_deg + heading_deg).rays_at(*match.reference_points.T)


def _turn(match: Match, rays: Floats, heading_deg: float) -> complex:
    """Return the photo's heading as a unit complex number, if it had been taken where the reference was."""
    here = match.query.camera.rays_at(*match.query_points.T)
    bearings = np.arctan2(rays[:, 0], rays[:, 1]) - np.arctan2(here[:, 0], here[:, 1])
    unmatched = np.radians(heading_deg + match.window.camera.yaw_deg - match.query.camera.yaw_deg)
    return complex(
        np.exp(1j * np.angle(match.pair_weights @ np.exp(1j * bearings) + 1e-6 * np.exp(1j * unmatched)))
    )


def _sightings(matches: Sequence[Match], rays: Sequence[Floats], origins: Floats) -> Sightings:
    query = matches[0].query
    plane = query.camera.to_plane(query.points)
    features = np.concatenate([match.features for match in matches])
    stands = np.repeat(np.pad(origins, ((0, 0), (0, 1))), [len(part) for part in rays], axis=0)
    weights = np.concatenate([match.pair_weights for match in matches]) + 1e-6
    order = np.argsort(features)
    used, features = np.unique(features[order], return_inverse=True)
    columns = (
        column[order].astype(np.float32)
        for column in (stands, np.concatenate(rays), weights / weights.mean())
    )
    return Sightings(plane[used].astype(np.float32), features, *columns)
