"""An answer with its evidence, as the page reads it.

Pictures travel inside the answer, so nothing of an upload is kept and no request names a file to read.
"""

from functools import cache
from typing import Any

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.evidence.gather import KEPT_COLOUR, gather
from streetloc.evidence.views import camera_view, jpeg_url, whole_view
from streetloc.index_build.index import Index
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.locate import Result
from streetloc.preprocessing.projection import Camera
from streetloc.sources.record import Picture


def explanation(index: Index, picture: Picture, result: Result, top: int) -> dict[str, Any]:
    """Return the location and each candidate's evidence. `images[0]` is the whole photo, as it was sent."""
    images = [jpeg_url(whole_view(picture))]

    def pane(pixels: Pixels | None, camera: Camera) -> dict[str, Any]:
        if pixels is not None:
            images.append(jpeg_url(pixels))
        return {"image": None if pixels is None else len(images) - 1, "aspect": camera.width / camera.height}

    @cache
    def photo_pane(camera: Camera) -> dict[str, Any]:
        searched = result.query.picture or picture
        if searched.sphere or searched is not picture:
            return pane(camera_view(searched, camera), camera)
        return pane(None, camera) | {"image": 0}

    found = (gather(index, result.query, ranked) for ranked in result.ranking[:top])
    return {
        "location": to_location(index, result, top).to_dict(),
        "panorama": picture.sphere is not None,
        "grid": index.recipe.verify.grid,
        "kept_colour": KEPT_COLOUR,
        "evidence": [
            {
                "photo": photo_pane(evidence.photo_camera),
                "reference": pane(evidence.reference, evidence.reference_camera),
                "inliers": _listed(np.hstack([evidence.photo_points, evidence.reference_points])),
                "colours": evidence.colours,
                "features": _listed(evidence.features),
                "kept": _listed(evidence.kept),
            }
            for evidence in found
        ],
        "images": images,
    }


def _listed(points: Floats) -> Any:
    return points.astype(float).round(4).tolist()
