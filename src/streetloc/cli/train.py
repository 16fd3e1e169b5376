"""`streetloc train`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from streetloc.cli.bars import bars
from streetloc.cli.options import Device, print_fields
from streetloc.cli.source_options import Sources
from streetloc.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Train the weights that recipes use.")


def _check_writable(out: Path) -> Path:
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise InputError(f"{out}: cannot write a file there")
    return out


def _print_scores(scores: Any) -> None:
    print_fields({name: round(value, 3) for name, value in asdict(scores).items()})


_Out = Annotated[Path, typer.Argument(help="The safetensors file to write.", callback=_check_writable)]
_Recipe = Annotated[str, typer.Option(metavar="NAME|FILE")]
_Epochs = Annotated[int, typer.Option(min=1)]


@app.command()
def segmenter(
    data: Annotated[
        Path, typer.Argument(help="A folder with train/ and test/, each with images/ and labels/.")
    ],
    out: _Out,
    epochs: _Epochs = 16,
    device: Device = "auto",
) -> None:
    """Train PSPNet's head on scenes labelled in CamVid's 11 classes."""
    from streetloc.training.segmenter import train_segmenter

    with bars() as progress:
        scores = train_segmenter(data, out, epochs=epochs, device=device, progress=progress)
    _print_scores(scores)


@app.command()
def attention(
    sources: Sources,
    out: _Out,
    recipe: _Recipe = "paper",
    max_views: Annotated[int, typer.Option(min=6, help="Each takes half a megabyte of memory.")] = 4000,
    epochs: _Epochs = 12,
    device: Device = "auto",
) -> None:
    """Train the attention head on a city's images, with their positions and headings as classes."""
    from streetloc.training.attention import train_attention

    with bars() as progress:
        scores = train_attention(
            sources, out, recipe=recipe, max_views=max_views, epochs=epochs, device=device, progress=progress
        )
    _print_scores(scores)


@app.command()
def classifier(
    sources: Sources,
    out: _Out,
    masks: Annotated[
        Path | None, typer.Option(help="A folder of PNG labels to use instead of the segmenter's.")
    ] = None,
    recipe: _Recipe = "paper",
    max_images: Annotated[int, typer.Option(min=5)] = 300,
    device: Device = "auto",
) -> None:
    """Train the building filter's SVM, and report its five-fold precision and recall."""
    from streetloc.training.classifier import train_classifier

    with bars() as progress:
        scores = train_classifier(
            sources, out, masks=masks, recipe=recipe, max_images=max_images, device=device, progress=progress
        )
    _print_scores(scores)


@app.command()
def ranges(
    source: Annotated[Path, typer.Argument(help="A folder or table of real images.")],
    folder: Annotated[Path, typer.Argument(help="Where to write the file, which is named for the backbone.")],
    recipe: _Recipe = "default",
) -> None:
    """Measure the activation ranges that let a recipe's backbone run in int8."""
    from streetloc.training.ranges import train_ranges

    typer.echo(train_ranges(source, folder, recipe=recipe))
