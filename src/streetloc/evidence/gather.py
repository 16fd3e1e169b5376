"""What speaks for one candidate, ready to draw."""

from dataclasses import dataclass

import numpy as np

from streetloc.arrays import Floats, Ints, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.evidence.views import reference_view
from streetloc.geodesy import turn_deg
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import Query
from streetloc.preprocessing.projection import Camera
from streetloc.preprocessing.views import window_camera, window_points
from streetloc.query.ranking import Ranked

REGION_COLOURS = (
    "#ffd21f", "#2fd9ff", "#ff6fd0", "#ff8a2b", "#b79bff", "#ff5c5c", "#5c9dff", "#d9f99d", "#f5c9a3",
)  # fmt: skip
KEYPOINT = -1
"""Stands for the region of a pair that the second look found."""
KEPT_COLOUR = "#3dff8f"


@dataclass(frozen=True, slots=True)
class Evidence:
    """A photo's window and a reference's. Points are (n, 2), as fractions of their window's size.

    Row i of `photo_points`, `reference_points` and `regions` is one inlier. `features` are all those of the
    photo, and `kept` those that passed the filter. `reference` is None if its source image has gone or changed.
    """

    photo_camera: Camera
    reference_camera: Camera
    reference: Pixels | None
    photo_points: Floats
    reference_points: Floats
    regions: Ints
    features: Floats
    kept: Floats

    @property
    def colours(self) -> list[str]:
        """Each inlier's colour, which is that of its region."""
        return ["#ffffff" if region == KEYPOINT else REGION_COLOURS[region] for region in self.regions]


def gather(index: Index, query: Query, ranked: Ranked) -> Evidence:
    """Collect the evidence of one of a query's candidates."""
    match, keypoints = ranked.matches[0], np.empty((0, 4)) if ranked.keypoints is None else ranked.keypoints
    here, there, inliers = match.query.camera, match.window.camera, match.inliers
    return Evidence(
        photo_camera=here,
        reference_camera=there,
        reference=reference_view(index.record(match.window.picture), there),
        photo_points=_fractions(np.vstack([match.query_points[inliers], keypoints[:, :2]]), here),
        reference_points=_fractions(np.vstack([match.reference_points[inliers], keypoints[:, 2:]]), there),
        regions=np.append(match.ransac.regions[inliers], np.full(len(keypoints), KEYPOINT)),
        features=_fractions(_features_seen(query, here, index.recipe.views), here),
        kept=_fractions(match.query.points, here),
    )


def _features_seen(query: Query, camera: Camera, settings: ViewSettings) -> Floats:
    if not (features := next(iter(query.features.values()), None)):
        return np.empty((0, 2))  # Photos that are located together do not keep them.
    turns = {
        frame: float(turn_deg(camera.yaw_deg, window_camera([frame], settings).yaw_deg)) for frame in features
    }
    frames = sorted((f for f, turn in turns.items() if abs(turn) < camera.fov_deg / 2), key=turns.__getitem__)
    return window_points(frames, [features[frame].xy for frame in frames], settings)


def _fractions(points: Floats, camera: Camera) -> Floats:
    return np.asarray((points + 0.5) / (camera.width, camera.height))
