"""Converting a PyTorch model to OpenVINO once, checking it against the original, and keeping it on disk."""

import hashlib
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from streetloc.drafts import replace_file, replacing
from streetloc.errors import ModelError
from streetloc.features.backbones import digest

# The most that a conversion may differ, as a share of the output's length. In int8, rounding alone makes 0.1.
_TOLERANCE, _INT8_TOLERANCE = 0.002, 0.4


def export_module(
    identity: str, make: Callable[[], Any], example: NDArray[Any], ranges: bytes, *, convolve: bool
) -> Path:
    """Return the export of one of our modules, for inputs of any size. With `ranges`, it runs in int8."""
    code = b"".join(path.read_bytes() for path in sorted((Path(__file__).parent / "models").glob("*.py")))
    path = _cached(f"{identity} {convolve}".encode() + code + ranges)
    if not path.exists():
        import torch
        from safetensors.torch import load

        from streetloc.features.models.int8 import quantize

        module = make().eval().requires_grad_(False)
        if ranges:
            quantize(module, load(ranges), convolve=convolve)
        height, width, channels = example.shape
        # Checking at another size than the example's shows any size that the export has frozen.
        probe = np.random.default_rng(0).uniform(0, 255, (1, 2 * height, width + height, channels))
        sizes = dict.fromkeys((1, 2), torch.export.Dim.AUTO)
        program = torch.export.export(module, (torch.tensor(example[None]),), dynamic_shapes=[sizes])
        options = {"input": [(1, -1, -1, channels)]}
        _convert(program, options, module, probe.astype(example.dtype), path, identity, int8=bool(ranges))
    return path


def export_program(file: Path) -> Path:
    """Return the export of a `torch.export` file, at the size of its example."""
    path = _cached(digest(file).encode())
    if not path.exists():
        import torch

        program = torch.export.load(file)
        shape = tuple(program.example_inputs[0][0].shape)
        probe = np.random.default_rng(0).standard_normal(shape, np.float32)
        # OpenVINO drops in-place writes to a view, and decomposing turns those into plain operations.
        with warnings.catch_warnings(action="ignore"):
            plain = program.run_decompositions()
        _convert(plain, {"input": [shape]}, program.module(), probe, path, str(file), int8=False)
    return path


def compile_export(path: Path, settings: dict[str, Any]) -> Any:
    """Compile an export for this processor, or load the copy that an earlier run kept beside it.

    OpenVINO's own cache writes in place, where a process that starts at the same time could read half a file.
    """
    import openvino

    core = openvino.Core()
    # A home folder may be shared by unlike machines.
    target = core.get_property("CPU", "FULL_DEVICE_NAME"), cv2.getCPUFeaturesLine(), settings
    kept = path.with_name(f"{hashlib.sha256(str(target).encode()).hexdigest()[:24]}.blob")
    if kept.exists():
        return core.import_model(kept.read_bytes(), "CPU", settings)
    compiled = core.compile_model(path, "CPU", settings)
    with suppress(OSError):  # The cache may be read-only.
        replace_file(kept, compiled.export_model().getvalue())
    return compiled


def _cached(identity: bytes) -> Path:
    from platformdirs import user_cache_path

    key = hashlib.sha256(version("openvino").encode() + identity).hexdigest()[:24]
    return Path(os.environ.get("STREETLOC_CACHE") or user_cache_path("streetloc"), key, "model.xml")


def _convert(
    model: Any, options: dict[str, Any], original: Any, probe: NDArray[Any], path: Path, name: str, int8: bool
) -> None:
    import openvino
    import torch
    from torch.utils._pytree import tree_leaves

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        converted, expected = openvino.convert_model(model, **options), original(torch.tensor(probe))
    found = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(probe)
    for ours, theirs in zip(found.values(), (part.numpy() for part in tree_leaves(expected)), strict=True):
        limit = (_INT8_TOLERANCE if int8 else _TOLERANCE) * np.linalg.norm(theirs)
        if ours.shape != theirs.shape or not np.linalg.norm(ours - theirs) <= limit:
            raise ModelError(f"{name}: converted for OpenVINO, it gives other numbers than in PyTorch")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as layers, replacing(path.with_suffix(".bin")) as weights:
            openvino.serialize(converted, layers, weights)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            f"cannot write to {path.parents[1]}; set STREETLOC_CACHE to another folder"
        ) from error
