"""The files that a manifest names. Each name holds the hash of the content, which is how damage shows."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load

from streetloc.errors import StoreError

Arrays = Mapping[str, NDArray[Any]]
_DIGITS = 20
NAME = re.compile(rf"[a-z]+-[0-9a-f]{{{_DIGITS}}}\.safetensors")


def name_for(kind: str, content: bytes) -> str:
    """Return the name of a file of `kind`, which may start with a folder."""
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:_DIGITS]}.safetensors"


def is_sound(name: str, content: bytes) -> bool:
    """Say whether a file still holds what it was named for."""
    return name == name_for(name.rpartition("-")[0], content)


def read_sound(path: Path) -> bytes:
    """Return a file's content, or raise `StoreError`."""
    with reporting_damage(path):
        if not is_sound(path.name, content := path.read_bytes()):
            raise ValueError("its content has changed")
    return content


def read_arrays(folder: Path, name: str | None) -> dict[str, NDArray[Any]]:
    """Return the tensors of a file, or none for no name."""
    return load(read_sound(folder / name)) if name else {}


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn a failure to read one of an index's files into a `StoreError`."""
    advice = "run `streetloc check` on the index"
    try:
        yield
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror or error}; {advice}") from error
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}); {advice}") from error


def to_arrays(fitted: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Flatten nested dataclasses of arrays, for a safetensors file."""
    arrays: dict[str, NDArray[Any]] = {}
    for name, part in ((prefix + field.name, getattr(fitted, field.name)) for field in fields(fitted)):
        arrays |= to_arrays(part, f"{name}.") if is_dataclass(part) else {name: part}
    return arrays


def from_arrays(kind: Any, arrays: Arrays, prefix: str = "") -> Any:
    """Invert `to_arrays`. Return None if no array has the prefix."""
    if not any(name.startswith(prefix) for name in arrays):
        return None
    parts = ((prefix + field.name, field.type) for field in fields(kind))
    return kind(
        *(from_arrays(t, arrays, f"{name}.") if is_dataclass(t) else arrays[name] for name, t in parts)
    )
