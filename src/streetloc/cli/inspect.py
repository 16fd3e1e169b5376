"""`streetloc inspect`."""

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING

import typer

from streetloc.cli.bars import bars
from streetloc.cli.options import Format, Output
from streetloc.cli.source_options import (
    DEFAULT_GPX_GAP_S,
    ClockOffset,
    Crs,
    Gpx,
    GpxGap,
    KeepOutliers,
    Sources,
)
from streetloc.errors import InputError
from streetloc.escaping import safe_line
from streetloc.progress import silent
from streetloc.sources.options import SourceOptions

if TYPE_CHECKING:
    from streetloc.sources.inspection import Finding


def inspect(
    sources: Sources,
    output: Output = Format.TEXT,
    crs: Crs = None,
    gpx: Gpx = None,
    clock_offset_s: ClockOffset = None,
    gpx_gap_s: GpxGap = DEFAULT_GPX_GAP_S,
    keep_outliers: KeepOutliers = False,
) -> None:
    """Show what a build would see: a line per image with its kind, position, heading and any problem."""
    from streetloc.sources import inspection

    options = SourceOptions(crs, gpx, clock_offset_s, gpx_gap_s, keep_outliers)
    usable: Counter[str | None] = Counter()
    skipped: Counter[str | None] = Counter()
    example = ""
    with bars() as bar:
        # Lines scrolling by are progress enough, and a bar would tear them.
        progress = silent if sys.stdout.isatty() else bar
        for finding in progress(inspection.inspect(sources, options), "Reading"):
            typer.echo(_json_line(finding) if output is Format.JSON else _text_line(finding))
            (skipped if finding.reason else usable)[finding.reason or finding.kind] += 1
            example = example or f"{finding.path}: {finding.problem}"
    if not usable:
        raise InputError(
            f"nothing to index: {_counted(skipped, 'skipped')}; the first is {safe_line(example)}"
        )
    typer.echo(f"{_counted(usable, 'usable')}; {_counted(skipped, 'skipped')}", err=True)


def _counted(counts: Counter[str | None], label: str) -> str:
    kinds = ", ".join(f"{name}: {count:,}" for name, count in counts.most_common())
    return f"{counts.total():,} {label}" + (f" ({kinds})" if kinds else "")


def _json_line(finding: Finding) -> str:
    fields = {name.removesuffix("_deg"): getattr(finding, name) for name in finding.__dataclass_fields__}
    return json.dumps(fields, default=str)


def _text_line(finding: Finding) -> str:
    numbers = ((finding.lat, ".7f"), (finding.lon, ".7f"), (finding.heading_deg, ".1f"))
    cells = ("-" if number is None else format(number, style) for number, style in numbers)
    return "\t".join(
        [safe_line(finding.path), finding.kind or "-", *cells, safe_line(finding.problem or "-")]
    )
