"""What a build would see in some sources."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem
from streetloc.sources.scan import Sources, scan

Kind = Literal["flat", "panorama"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One image as a build would take it. `problem` says why it would be skipped, `reason` in short."""

    path: Path
    kind: Kind | None = None
    lat: float | None = None
    lon: float | None = None
    heading_deg: float | None = None
    problem: str | None = None
    reason: str | None = None
    width: int | None = None
    height: int | None = None
    id: str | None = None
    captured_at: str | None = None
    credit: str | None = None
    licence: str | None = None


def inspect(sources: Sources, options: SourceOptions | None = None) -> Iterator[Finding]:
    """Yield a finding for each image or chosen frame, without loading a model. Raises as `scan` does."""
    for item in scan(sources, options, keep_frames=False):
        picture = item.picture
        kind: Kind | None = ("panorama" if picture.sphere else "flat") if picture else None
        width, height = (picture.width, picture.height) if picture else (None, None)
        if isinstance(item, Problem):
            yield Finding(
                item.path, kind, problem=item.detail, reason=item.reason, width=width, height=height
            )
        else:
            yield Finding(
                Path(item.picture.label),
                kind,
                item.lat,
                item.lon,
                item.heading_deg,
                width=width,
                height=height,
                id=item.id,
                captured_at=item.captured_at,
                credit=item.credit,
                licence=item.licence,
            )
