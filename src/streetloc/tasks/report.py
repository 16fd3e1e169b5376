"""Answers and verdicts as one self-contained page, for someone who did not run the search."""

import hashlib
import platform
import shlex
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from streetloc import __version__
from streetloc.areas import Circle
from streetloc.city.districts import commit_id
from streetloc.city.streets import NO_NAMES, streets_of
from streetloc.errors import InputError
from streetloc.escaping import safe_text
from streetloc.evidence.gather import KEYPOINT, gather
from streetloc.evidence.views import MOVED, camera_view, jpeg_url, reference_view, whole_view
from streetloc.geodesy import distance_m
from streetloc.index_build.index import Index
from streetloc.pipeline.answers import to_candidate
from streetloc.pipeline.extract import Photo
from streetloc.pipeline.locate import Result
from streetloc.pipeline.search import Request
from streetloc.query.confidence import SAME_PLACE_M
from streetloc.query.formats import map_link
from streetloc.query.ranking import Ranked
from streetloc.query.results import Location
from streetloc.sources.record import Picture
from streetloc.sources.video import is_video
from streetloc.tasks.claims import Claim, Verification, spoken_distance
from streetloc.tasks.findings import Finding
from streetloc.tasks.report_map import draw_map

MAX_ILLUSTRATED = 24
_RIVALS, _MAX_LINES = 3, 40
_LIBRARIES = ("numpy", "opencv-python-headless", "openvino", "faiss-cpu", "pillow", "torch")


class Report:
    """Gathers `count` findings. All are listed, and an evenly spread few keep their pictures."""

    def __init__(
        self, index: Index, device: str, request: Request, claim: Claim | None, count: int, *, together: bool
    ) -> None:
        self.answers: list[Location] = []
        self._index, self._device, self._request, self._claim = index, device, request, claim
        self._together, self._hashes = together, dict[tuple[str, str], None]()
        self._chosen = set(np.linspace(1, count, min(count, MAX_ILLUSTRATED)).round().astype(int).tolist())
        self._sections: dict[int, dict[str, Any]] = {}
        self._file_hash = cache(_file_hash)

    def add(self, photo: Photo, finding: Finding) -> None:
        """Take the next photo's finding."""
        self.answers.append(finding.answer)
        name, picture = finding.answer.photo, finding.result.query.picture
        video = name.rpartition("#t=")[0]
        # The name of a photo that came as bytes is only a label, and is never opened.
        source = video if is_video(video) and not isinstance(photo, bytes) else name
        held = photo if isinstance(photo, Picture) else None if isinstance(photo, Path | str) else picture
        content = photo if isinstance(photo, bytes) else held.data if held else None
        digest = (
            hashlib.sha256(content).hexdigest()
            if content is not None and source == name
            else self._file_hash(source)
        )
        self._hashes[Path(source).name, digest] = None
        if picture and len(self.answers) in self._chosen:
            with suppress(InputError):  # The photo may have gone since it was located.
                self._sections[len(self.answers)] = self._section(picture, finding)

    def render(self) -> str:
        """Return the page."""
        templates = Environment(
            loader=PackageLoader(__name__, "."),
            autoescape=True,
            undefined=StrictUndefined,
            # Markup, which is what macros return, has been through here already.
            finalize=lambda value: safe_text(value) if type(value) is str else value,
        )
        templates.filters |= {"base": lambda path: Path(path).name, "distance": spoken_distance}
        numbered, index = list(enumerate(self.answers, 1)), self._index
        return templates.get_template("report.html").render(
            answers=numbered,
            counts=Counter(map(_outcome, self.answers)).most_common(),
            sections=self._sections,
            claim=self._claim,
            map=draw_map(index, numbered, self._claim),
            no_names=None if streets_of(index).has_names else NO_NAMES,
            together=self._together,
            hashes=list(self._hashes),
            facts=self._facts(),
            outcome=_outcome,
            map_link=map_link,
            moved=MOVED,
        )

    def _section(self, picture: Picture, finding: Finding) -> dict[str, Any]:
        index, result, at_claim = self._index, finding.result, finding.at_claim
        pairs = [("best", result), *([("claim", at_claim)] if at_claim else [])]
        return {
            "whole": jpeg_url(whole_view(picture)) if picture.sphere or not result.ranking else None,
            "pairs": [(kind, self._pair(picture, own)) for kind, own in pairs if own.ranking],
            "rivals": [
                {
                    "match": to_candidate(index, ranked),
                    "apart_m": apart_m,
                    "picture": None if pixels is None else jpeg_url(pixels[::2, ::2]),
                }
                for ranked, apart_m in _rivals(index, result)
                for pixels in [reference_view(index.record(ranked.picture), ranked.matches[0].window.camera)]
            ],
        }

    def _pair(self, picture: Picture, result: Result) -> dict[str, Any]:
        """Lay the photo and a result's best reference side by side, in units of their common height."""
        evidence = gather(self._index, result.query, result.ranking[0])
        left, right = (1000 * c.width / c.height for c in (evidence.photo_camera, evidence.reference_camera))
        rows = np.flatnonzero(evidence.regions == KEYPOINT)
        rows = rows if len(rows) >= _MAX_LINES // 2 else np.arange(len(evidence.regions))
        rows = rows[:: len(rows) // _MAX_LINES + 1]
        starts = evidence.photo_points[rows] * (left, 1000)
        ends = evidence.reference_points[rows] * (right, 1000) + (left + 20, 0)
        views = camera_view(picture, evidence.photo_camera), evidence.reference
        return {
            "match": to_candidate(self._index, result.ranking[0]),
            "pictures": [None if view is None else jpeg_url(view) for view in views],
            "widths": (round(left), round(right)),
            "lines": np.hstack([starts, ends]).round().astype(int).tolist(),
        }

    def _facts(self) -> dict[str, str]:
        index, versions = self._index, [f"streetloc {__version__}", f"Python {platform.python_version()}"]
        for library in _LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                versions.append(f"{library} {metadata.version(library)}")
        return {
            "Command": shlex.join(self._command()),
            "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, on {self._device} ({platform.machine()})",
            "Index": f"{index.folder.resolve().name}, {index.manifest.images:,} images, commit {commit_id(index)}",
            "Recipe": index.recipe.name,
            "Network's SHA-256": index.manifest.backbone_sha256 or "none",
            "Versions": ", ".join(versions),
        }

    def _command(self) -> list[str]:
        request, claim, near = self._request, self._claim, self._request.area
        words = ["streetloc", "verify" if claim else "locate", self._index.folder.resolve().name]
        words += [name for name, _ in self._hashes] if len(self._hashes) <= MAX_ILLUSTRATED else ["PHOTO..."]
        if claim:
            words += [f"--at={claim.place}", f"--radius={claim.area.radius_m:g}"]
        if near:
            place = f"{near.lat},{near.lon}" if isinstance(near, Circle) else near.name
            words += [f"--near={place}", f"--radius={near.radius_m:g}"]
        flags = {
            f"--top={request.top}": request.top != Request.top,
            f"--crop={','.join(map(str, request.crop or ()))}": request.crop,
            "--panorama" if request.panorama else "--flat": request.panorama is not None,
            "--quick": request.quick,
            "--together": self._together,
        }
        return words + [flag for flag, given in flags.items() if given]


def _outcome(answer: Location) -> str:
    return answer.verdict if isinstance(answer, Verification) else answer.status


def _rivals(index: Index, result: Result) -> list[tuple[Ranked, float]]:
    """Return the best match of each of the next places, and its distance from the answer."""
    places = [index.lat_lon[ranked.picture] for ranked in result.ranking[:1]]
    rivals: list[tuple[Ranked, float]] = []
    for ranked in result.overall if places else ():
        apart_m = distance_m(*index.lat_lon[ranked.picture], *np.transpose(places))
        if apart_m.min() > SAME_PLACE_M and len(rivals) < _RIVALS:
            rivals.append((ranked, float(apart_m[0])))
            places.append(index.lat_lon[ranked.picture])
    return rivals


def _file_hash(name: str) -> str:
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            with Path(name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return "not one readable file"
