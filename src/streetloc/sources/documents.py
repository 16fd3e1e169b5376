"""Reading tables and tracks, with every failure turned into a one-line cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streetloc.errors import InputError


@contextmanager
def reading(path: Path, max_bytes: int, *parser_errors: type[Exception]) -> Iterator[None]:
    """Refuse a file that is empty or too large, and raise `InputError` for what goes wrong in the block."""
    errors: tuple[type[Exception], ...] = (OSError, ValueError, *parser_errors)
    try:
        size = path.stat().st_size
        if size == 0:
            raise InputError(f"{path}: the file is empty")
        if size > max_bytes:
            raise InputError(f"{path}: {size:,} bytes is over the limit of {max_bytes:,}")
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    except errors as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read: {cause}") from None
