"""`streetloc archive`."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, Labels, Output, print_fields, print_summary
from streetloc.escaping import safe_line

app = typer.Typer(no_args_is_help=True, help="Search and classify aerial images.")
_Archive = Annotated[Path, typer.Argument(metavar="ARCHIVE", help="The archive's folder.")]
_Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Images or folders of them.")]


@app.command()
def build(
    archive: _Archive,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Folders, GeoTIFFs or tables of positions.")
    ],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE", help="Whose backbone to use.")] = "default",
    tile: Annotated[int, typer.Option(metavar="PIXELS", help="The side of a GeoTIFF's tiles.")] = 256,
    stride: Annotated[int | None, typer.Option(metavar="PIXELS", help="The step between tiles.")] = None,
    binary: Annotated[bool, typer.Option("--binary", help="Store 64 bytes an image, not 1,024.")] = False,
    cross_view: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="From `train cross-view`, so that `locate` works.")
    ] = None,
    shrink: Annotated[bool, typer.Option("--shrink", help="Drop images that the sources lack.")] = False,
    output: Output = Format.TEXT,
    device: Device = "auto",
) -> None:
    """Describe images for search by example. It replaces what the archive held."""
    with bars() as progress:
        built = streetloc.build_archive(
            archive,
            sources,
            recipe=recipe,
            tile_px=tile,
            stride_px=stride,
            binary=binary,
            cross_view=cross_view,
            shrink=shrink,
            device=device,
            progress=progress,
        )
    print_summary(vars(built), built.skipped, output)


@app.command()
def search(
    archive: _Archive,
    images: _Images,
    top: Annotated[int, typer.Option(help="How many images to list.")] = 10,
    more: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="More like this; repeat it.")
    ] = None,
    less: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="Less like this; repeat it.")
    ] = None,
    output: Output = Format.TEXT,
    device: Device = "auto",
) -> None:
    """List the images of the archive that are most like each example."""
    from streetloc.sources.photos import list_photos

    def lines(result: streetloc.SearchResult) -> Iterable[str]:
        yield result.image
        for number, found in enumerate(result.candidates, 1):
            place = "" if found.lat is None else f"  at {found.lat:.6f}, {found.lon:.6f}"
            yield f"  {number}. score {found.score:.3f}  {found.id}{place}"

    examples, wanted, unwanted = (list_photos(names or [], parts=False) for names in (images, more, less))
    opened = streetloc.Archive(archive, device=device)
    _print_each(opened.search(examples, top=top, more=wanted, less=unwanted), lines, output)


@app.command()
def evaluate(
    archive: _Archive,
    labels: Labels = None,
    top: Annotated[int, typer.Option(help="How many images the multi-label measures take.")] = 10,
    output: Output = Format.TEXT,
) -> None:
    """Measure retrieval, with each labelled image as a query among the others."""
    with bars() as progress:
        scores = streetloc.evaluate_archive(archive, labels=labels, top=top, progress=progress)
    print_fields(asdict(scores), output)


@app.command()
def classify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that `train scenes` wrote.")],
    images: _Images,
    output: Output = Format.TEXT,
    device: Device = "auto",
) -> None:
    """Name the class of each image."""
    from streetloc.sources.photos import list_photos

    results = streetloc.classify(model, list_photos(images, parts=False), device=device)
    _print_each(results, lambda r: [f"{r.image}: {r.label} ({r.probabilities[r.label]:.2f})"], output)


def _print_each(results: Iterable[Any], lines: Callable[[Any], Iterable[str]], output: Format) -> None:
    failed = False
    for result in results:
        if result.error:
            failed = True
            typer.echo(f"error: {safe_line(result.error)}", err=True)
        if output is Format.JSON:
            print_fields(asdict(result), output)
        elif not result.error:
            typer.echo("\n".join(map(safe_line, lines(result))))
    raise typer.Exit(int(failed))
