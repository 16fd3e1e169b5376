"""`streetloc train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Device, Format, Labels, Output, print_fields, print_summary
from streetloc.cli.source_options import Sources
from streetloc.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Train the weights that recipes and archives use.")


def _check_suffix(out: Path) -> Path:
    if out.suffix != ".safetensors":
        raise InputError(f"{out}: name a .safetensors file")
    return out


def _print_scores(scores: Any) -> None:
    print_fields({name: round(value, 3) for name, value in asdict(scores).items()})


_Out = Annotated[Path, typer.Argument(help="The safetensors file to write.", callback=_check_suffix)]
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
def open_segmenter(
    sources: Sources,
    out: _Out,
    towns: Annotated[int, typer.Option(min=1, max=40, help="Each gives 48 rendered views.")] = 4,
    epochs: _Epochs = 5,
    device: Device = "auto",
) -> None:
    """Train PSPNet's head on rendered towns, and on unlabelled images of streets and vehicles."""
    from streetloc.demo.labelled import labelled_views
    from streetloc.training.open_segmenter import train_open_segmenter

    with bars() as progress:
        train_open_segmenter(
            labelled_views(towns), sources, out, epochs=epochs, device=device, progress=progress
        )
    typer.echo(out)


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


@app.command()
def scenes(
    images: Annotated[Path, typer.Argument(help="A folder that holds a folder for each class.")],
    out: Annotated[Path, typer.Argument(help="The model's folder. Training resumes from what it holds.")],
    labels: Labels = None,
    quick: Annotated[bool, typer.Option("--quick", help="Train only a head, on a frozen backbone.")] = False,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Whose backbone: paper's, or with --quick default's."),
    ] = None,
    epochs: _Epochs = 10,
    drop_every: Annotated[int, typer.Option(min=1, help="Epochs between tenfold drops of the rate.")] = 4,
    size: Annotated[int, typer.Option(metavar="PIXELS", help="The side that images are scaled to.")] = 224,
    seed: Annotated[int, typer.Option(help="Sets the 70:30 split and the order of training.")] = 0,
    output: Output = Format.TEXT,
    device: Device = "auto",
) -> None:
    """Fine-tune ResNet-50 to classify scenes, and report on the 30% that it did not see."""
    with bars() as progress:
        scores = streetloc.train_scenes(
            images,
            out,
            labels=labels,
            quick=quick,
            recipe=recipe,
            epochs=epochs,
            drop_every=drop_every,
            size_px=size,
            seed=seed,
            device=device,
            progress=progress,
        )
    fields = asdict(scores)
    if output is Format.TEXT:
        rows = zip(scores.by_class, scores.confusion, strict=True)
        fields["confusion"] = {name: " ".join(f"{count:3}" for count in row) for name, row in rows}
    print_summary(fields, scores.skipped, output)


@app.command()
def cross_view(
    data: Annotated[Path, typer.Argument(help="Pairs, laid out as CVUSA or University-1652 is.")],
    out: _Out,
    view: Annotated[
        str, typer.Option(metavar="ground|drone", help="What the photos are taken from.")
    ] = "ground",
    recipe: _Recipe = "default",
    epochs: _Epochs = 30,
    output: Output = Format.TEXT,
    device: Device = "auto",
) -> None:
    """Train SL-CVRSIR to match photos with overhead tiles, and compare it with FM and IFM."""
    with bars() as progress:
        scores = streetloc.train_cross_view(
            data, out, view=view, recipe=recipe, epochs=epochs, device=device, progress=progress
        )
    print_fields(asdict(scores), output)
