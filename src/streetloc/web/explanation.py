"""An answer with its evidence, as the page reads it.

Pictures travel inside the answer, so nothing of an upload is kept and no request names a file to read.
"""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.evidence.gather import KEPT_COLOUR, gather
from streetloc.evidence.views import MOVED, camera_view, jpeg_url, whole_view
from streetloc.index_build.index import Index
from streetloc.pipeline.answers import to_candidate
from streetloc.preprocessing.projection import Camera
from streetloc.query.ranking import Ranked
from streetloc.sources.record import Picture
from streetloc.tasks.findings import Finding


def explanation(index: Index, picture: Picture, finding: Finding) -> dict[str, Any]:
    """Return the location and each candidate's evidence. `images[0]` is the whole photo, as it was sent."""
    result, at_claim = finding.result, finding.at_claim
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

    def shown(ranked: Ranked) -> dict[str, Any]:
        evidence = gather(index, result.query, ranked)
        return {
            "photo": photo_pane(evidence.photo_camera),
            "reference": pane(evidence.reference, evidence.reference_camera),
            "missing": MOVED if evidence.reference is None else None,
            "inliers": _listed(np.hstack([evidence.photo_points, evidence.reference_points])),
            "colours": evidence.colours,
            "features": _listed(evidence.features),
            "kept": _listed(evidence.kept),
        }

    claimed = at_claim.ranking[0] if at_claim and at_claim.ranking else None
    return {
        "location": finding.answer.to_dict(),
        "panorama": picture.sphere is not None,
        "grid": index.recipe.verify.grid,
        "kept_colour": KEPT_COLOUR,
        "evidence": [shown(ranked) for ranked in result.ranking[: len(finding.answer.candidates)]],
        "at_claim": claimed and {"candidate": asdict(to_candidate(index, claimed)), **shown(claimed)},
        "images": images,
    }


def _listed(points: Floats) -> Any:
    return points.astype(float).round(4).tolist()
