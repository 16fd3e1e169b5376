"""`streetloc train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from streetloc.cli.bars import bars
from streetloc.cli.options import Device, print_fields

app = typer.Typer(no_args_is_help=True, help="Train the weights that recipes use.")
_Out = Annotated[Path, typer.Argument(help="The safetensors file to write.")]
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
    print_fields({name: f"{share:.1%}" for name, share in asdict(scores).items()})


@app.command()
def ranges(
    source: Annotated[Path, typer.Argument(help="A folder or table of real images.")],
    folder: Annotated[Path, typer.Argument(help="Where to write the file, which is named for the backbone.")],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE")] = "default",
) -> None:
    """Measure the activation ranges that let a recipe's backbone run in int8."""
    from streetloc.training.ranges import train_ranges

    typer.echo(train_ranges(source, folder, recipe=recipe))
