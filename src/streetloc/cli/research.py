"""`streetloc describe` and `streetloc score`."""

from pathlib import Path
from typing import Annotated

import typer

import streetloc
from streetloc.cli import answers
from streetloc.cli import source_options as source
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, IndexFolder, Output, print_fields
from streetloc.cli.saved_files import DescriptorFile, Rows

RightWithin = Annotated[float, typer.Option(metavar="METRES", help="How near counts as right.")]
Subtask = Annotated[
    str | None, typer.Option(help="Of raw MSLS: all, s2w, w2s, o2n, n2o, d2n or n2d.", show_default="all")
]


def describe(
    index: IndexFolder,
    photos: answers.Photos,
    out: DescriptorFile,
    local: Annotated[bool, typer.Option("--local", help="Save the local features too.")] = False,
    device: Device = "auto",
) -> None:
    """Save photos' descriptors, as an index describes its queries."""
    locator = streetloc.Locator(index, device=device)
    with bars() as progress:
        print_fields(
            {"rows": streetloc.save_descriptors(locator, photos, out, local=local, progress=progress)}
        )


def score(
    references: Annotated[Path, typer.Argument(help="A folder or table of images with known positions.")],
    queries: Annotated[Path, typer.Argument(help="The same, for the queries.")],
    descriptors: Annotated[
        tuple[Path, Path] | None, typer.Option(metavar="REFERENCES QUERIES", help="Two .npy or .npz files.")
    ] = None,
    rankings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A line for each query: its name, then its references'."),
    ] = None,
    radius: RightWithin = 25,
    subtask: Subtask = None,
    output: Output = Format.TEXT,
    rows: Rows = None,
    crs: source.Crs = None,
) -> None:
    """Measure the recall of your own descriptors or rankings, by the rules of `evaluate`."""
    from streetloc.tasks.submissions import read_rankings, read_vectors

    options = streetloc.SourceOptions(crs)
    if rankings and not descriptors:
        result = streetloc.score_rankings(
            references, queries, read_rankings(rankings), radius_m=radius, subtask=subtask, options=options
        )
    elif descriptors and not rankings:
        theirs, own = map(read_vectors, descriptors)
        result = streetloc.score_descriptors(
            references, queries, theirs, own, radius_m=radius, subtask=subtask, options=options
        )
    else:
        raise streetloc.InputError("give either --descriptors or --rankings")
    print_scores([result], output, rows)


def print_scores(results: list[streetloc.Scores], output: Format, rows: Path | None) -> None:
    """Print scores, as text with the usual ranks only, and save their rows."""
    for result in results:
        fields = result.to_dict()
        if output is Format.TEXT:
            for name, curve in ("recall", result.recall), ("recall_of_all", result.recall_of_all):
                fields[name] = {f"R@{rank}": curve.get(rank) for rank in (1, 5, 10, 20, 100)}
        print_fields(fields, output)
    if rows:
        streetloc.write_rows(results, rows)
