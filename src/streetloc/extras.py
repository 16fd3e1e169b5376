"""Importing a library that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from streetloc.errors import ModelError


@contextmanager
def needing(extra: str, reason: str) -> Iterator[None]:
    """Turn a failed import into one line, which starts with `reason` and says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise ModelError(f'{reason}, which needs {library}: pip install "streetloc[{extra}]"') from None
