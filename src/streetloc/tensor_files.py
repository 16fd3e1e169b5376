"""Archives and trained models on disk: safetensors files, which may carry their own description."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from streetloc.errors import StoreError
from streetloc.outputs import mark, save_output

FORMAT = 1
Arrays = dict[str, NDArray[Any]]


def save_tensors(path: Path | str, kind: str, tensors: Mapping[str, Any], **facts: Any) -> None:
    """Save arrays, or PyTorch's tensors on a CPU. Any `facts` go into one more, `about`, as JSON."""
    arrays = {name: np.require(np.asarray(tensor), requirements="C") for name, tensor in tensors.items()}
    if facts:
        about = json.dumps({"kind": kind, "format": FORMAT, **facts}, default=asdict)
        arrays["about"] = np.frombuffer(about.encode(), np.uint8)
    save_output(path, kind, save(arrays, {"comment": mark(kind)}))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], Arrays]:
    """Return the facts and arrays of a file of `kind`, or raise `StoreError`."""
    if not path.is_file():
        raise StoreError(f"{path}: no {kind} here")
    try:
        arrays = load_file(path)
        facts = json.loads(arrays.pop("about").tobytes())
        if facts["kind"] != kind:
            raise KeyError(kind)
    except SafetensorError, KeyError, ValueError:
        raise StoreError(f"{path} is damaged, or is no {kind}") from None
    if facts["format"] > FORMAT:
        raise StoreError(f"{path}: format {facts['format']} is newer than this streetloc; upgrade it")
    return facts, arrays
