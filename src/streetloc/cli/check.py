"""`streetloc check` and `streetloc repair`."""

from dataclasses import asdict

import typer

import streetloc
from streetloc.cli.bars import bars
from streetloc.cli.options import Format, IndexFolder, Output, print_fields
from streetloc.escaping import safe_line


def check(index: IndexFolder, output: Output = Format.TEXT) -> None:
    """Look for damaged or missing files in an index, and say how to repair it."""
    with bars() as progress:
        report = streetloc.check(index, progress=progress)
    if output is Format.JSON:
        print_fields({"ok": report.ok} | asdict(report), output)
    else:
        for name, fault in report.damaged.items():
            typer.echo(safe_line(f"{name}: {fault}"))
        typer.echo(
            safe_line(
                f"to repair: {report.remedy}" if report.remedy else f"all {report.files} files are sound"
            )
        )
        if report.note:
            typer.echo(safe_line(report.note))
    raise typer.Exit(0 if report.ok else 1)


def repair(index: IndexFolder, output: Output = Format.TEXT) -> None:
    """Drop an index's damaged files, so that the rest answers and a build can make up for them."""
    with bars() as progress:
        summary = streetloc.repair(index, progress=progress)
    fields = asdict(summary)
    print_fields(
        fields if summary.next_step or output is Format.JSON else fields | {"next_step": "none"}, output
    )
