"""An answer with its evidence, as the page reads it.

Pictures travel inside the answer, so nothing of an upload is kept and no request names a file to read.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.city.districts import commit_id
from streetloc.evidence.gather import KEPT_COLOUR, KEYPOINT, gather
from streetloc.evidence.views import MOVED, camera_view, jpeg_url, whole_view
from streetloc.index_build.index import Index
from streetloc.pipeline.answers import to_candidate
from streetloc.preprocessing.projection import Camera
from streetloc.query.ranking import Ranked
from streetloc.sources.record import Picture
from streetloc.tasks.findings import Finding
from streetloc.web.schema import CandidateEvidence, Explanation, Pair, Pane, Rows


def explanation(index: Index, picture: Picture | None, finding: Finding) -> Explanation:
    """Return the answer and each candidate's evidence. `picture` is the photo as it was sent."""
    result, at_claim = finding.result, finding.at_claim
    searched = result.query.picture
    images = [jpeg_url(whole_view(picture))] if picture and searched else []

    def pane(pixels: Pixels | None, camera: Camera, whole: Picture | None) -> Pane:
        if pixels is not None:
            images.append(jpeg_url(pixels))
        number = None if pixels is None else len(images) - 1
        return Pane(number, camera.width / camera.height, camera, whole.sphere if whole else None)

    @cache
    def photo_pane(camera: Camera) -> Pane:
        if searched and (searched.sphere or searched is not picture):
            return pane(camera_view(searched, camera), camera, searched)
        return replace(pane(None, camera, None), image=0)

    def pair(ranked: Ranked) -> Pair:
        evidence = gather(index, result.query, ranked)
        return Pair(
            photo=photo_pane(evidence.photo_camera),
            reference=pane(
                evidence.reference, evidence.reference_camera, index.record(ranked.picture).picture
            ),
            missing=MOVED if evidence.reference is None else None,
            inliers=_listed(np.hstack([evidence.photo_points, evidence.reference_points])),
            keypoints=int((evidence.regions == KEYPOINT).sum()),
            colours=evidence.colours,
            features=_listed(evidence.features),
            kept=_listed(evidence.kept),
        )

    def shown(ranked: Ranked) -> CandidateEvidence:
        others = (match for match in ranked.matches[1:] if match.inliers.any())
        return CandidateEvidence(
            **vars(pair(ranked)),
            candidate=to_candidate(index, ranked),
            source=f"source/{ranked.picture}/{index.record(ranked.picture).fingerprint}",
            other_directions=[pair(replace(ranked, matches=[match], keypoints=None)) for match in others],
        )

    return Explanation(
        location=finding.answer,
        panorama=bool(picture and picture.sphere),
        grid=index.recipe.verify.grid,
        kept_colour=KEPT_COLOUR,
        evidence=[shown(ranked) for ranked in result.ranking[: len(finding.answer.candidates)]],
        at_claim=shown(at_claim.ranking[0]) if at_claim and at_claim.ranking else None,
        images=images,
        commit=commit_id(index),
    )


def _listed(points: Floats) -> Rows:
    rows: Rows = points.astype(float).round(4).tolist()
    return rows
