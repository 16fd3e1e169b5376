"""The `streetloc` command. Its modules import the heavy libraries only when a command runs."""

import sys

import typer

from streetloc import __version__
from streetloc.cli import (
    archive,
    build,
    calibrate,
    check,
    demo,
    download,
    evaluate,
    geotag,
    info,
    inspect,
    links,
    locate,
    remove,
    research,
    serve,
    train,
    verify,
)
from streetloc.cli.memory import reserve_less_if_limited
from streetloc.errors import StreetlocError
from streetloc.escaping import safe_line

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    download.download,
    inspect.inspect,
    build.build,
    locate.locate,
    verify.verify,
    geotag.geotag,
    evaluate.evaluate,
    research.describe,
    research.score,
    calibrate.calibrate,
    info.info,
    check.check,
    check.repair,
    links.relink,
    links.share,
    remove.remove,
    serve.serve,
):
    app.command()(command)
app.add_typer(train.app, name="train")
app.add_typer(archive.app, name="archive")


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Say where in a city a street photo was taken."""
    if version:
        typer.echo(f"streetloc {__version__}")
        raise typer.Exit


def main() -> None:
    """Run a command, and report an expected failure in one line."""
    reserve_less_if_limited()
    try:
        app(prog_name="streetloc")
    except (StreetlocError, OSError) as error:
        typer.echo(f"error: {safe_line(error)}", err=True)
        sys.exit(1)
