"""`streetloc info`."""

from dataclasses import asdict

import streetloc
from streetloc.cli.options import Format, IndexFolder, Output, print_fields


def info(index: IndexFolder, output: Output = Format.TEXT) -> None:
    """Say what an index holds, how it was made, and on what terms."""
    print_fields(asdict(streetloc.info(index)), output)
