"""`streetloc geotag`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import answers
from streetloc.cli.answers import LocationFormat
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Indexes, Quick, Radius, parse_near
from streetloc.escaping import safe_line
from streetloc.progress import silent
from streetloc.query import formats

_SUSPECT_RADII = 2


def geotag(
    index: Indexes,
    photos: answers.Photos,
    write: Annotated[bool, typer.Option("--write", help="Save located answers as XMP sidecars.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save tagged copies there.")] = None,
    beyond: Annotated[
        float,
        typer.Option(metavar="METRES", help="Save nothing for a photo whose own tag is nearer than this."),
    ] = 0,
    near: answers.NearPlace = None,
    radius: Radius = None,
    output: answers.Written = LocationFormat.TEXT,
    together: answers.Together = False,
    panorama: answers.Panorama = None,
    quick: Quick = False,
    device: Device = "auto",
) -> None:
    """List each photo's own GPS tag beside where it was taken, and correct it. Originals are never changed."""
    from streetloc.sources.photos import list_photos
    from streetloc.tasks.geotag import Saving, each_geotag

    area, listed, saving = parse_near(near, radius), list_photos(photos), Saving(write, out, beyond)
    locator = streetloc.Locator(index, device=device)
    found = each_geotag(locator, listed, saving, together=together, near=area, panorama=panorama, quick=quick)
    with bars() as bar:
        shown = (silent if sys.stdout.isatty() else bar)(found, "Locating", len(listed))
        answers.print_answers(
            shown, _as_text if output is LocationFormat.TEXT else formats.WRITERS[output], output
        )


def _as_text(found: Iterable[streetloc.Geotag]) -> Iterator[str]:
    for one in found:
        tag = "no tag" if one.tag_lat is None else f"tagged {one.tag_lat:.6f}, {one.tag_lon:.6f}"
        answer = {"located": f"located at {one.place}", "uncertain": f"uncertain, perhaps {one.place}"}
        parts = [tag, answer.get(one.status, "no match")]
        if one.distance_m is not None:
            suspect = one.status == "located" and one.distance_m > _SUSPECT_RADII * (one.error_radius_m or 0)
            parts.append(f"{one.distance_m:,.0f} m apart" + "  <- check this tag" * suspect)
        parts += [f"saved {file}" for file in (one.sidecar, one.copy) if file]
        yield "" if one.status == "error" else safe_line(f"{one.photo}: {'; '.join(parts)}") + "\n"
