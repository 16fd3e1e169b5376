"""Running a PyTorch module: as it is on a GPU, or exported once to OpenVINO on a CPU."""

import ctypes
import hashlib
import os
import platform
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Floats
from streetloc.errors import ModelError
from streetloc.workers import cores

if TYPE_CHECKING:
    from torch import nn

_DEVICES = re.compile(r"auto|cpu(:(fp32|bf16|int8))?|cuda(:\d+)?")
_GPU_BATCH = 64


@dataclass(frozen=True)
class Model:
    """A module that maps (batch, height, width, channels) to one tensor, and is made only when needed.

    `identity` names its weights and settings. `ranges` is the file that lets it run in int8, if it exists.
    """

    identity: str
    make: Callable[[], "nn.Module"]
    example: NDArray[Any]
    ranges: Path | None = None

    @property
    def has_ranges(self) -> bool:
        """Whether it can run in int8."""
        return self.ranges is not None and self.ranges.exists()


class Network(Protocol):
    """A loaded model. Several threads may call it at once."""

    batch: int
    """How many inputs it wants at a time."""

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        """Return the float32 output for each input; their sizes may differ."""


def check_device_name(device: str) -> str:
    """Return `device` if some machine could have it."""
    if not _DEVICES.fullmatch(device):
        raise ModelError(
            f"unknown device {device!r}; use auto, cpu, cpu:fp32, cpu:bf16, cpu:int8, cuda or cuda:N"
        )
    return device


def choose_device(device: str) -> str:
    """Resolve `auto` to `cuda` or `cpu`, and check any other name."""
    if check_device_name(device) == "auto":
        return "cuda" if _count_gpus() else "cpu"
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= _count_gpus():
        raise ModelError(f"device {device}: PyTorch sees no such GPU; use --device cpu")
    return device


def load_network(model: Model, device: str, *, parallel: bool = True) -> Network:
    """Load `model`. On a CPU, `parallel` gives each core its own input, and not a share of one input."""
    device = choose_device(device)
    if device.startswith("cuda"):
        return TorchNetwork(model.make(), device)
    return _ExportedNetwork(model, device.partition(":")[2] or fastest_precision(model), parallel)


def fastest_precision(model: Model) -> str:
    """Choose among the precisions that keep recall."""
    # Only processors with matrix units have both, and on those int8 is no faster than bf16.
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    if model.has_ranges and x86 and not {"BF16", "FP16"} <= _native_precisions():
        return "int8"
    return "bf16" if has_bf16() else "fp32"


def has_bf16() -> bool:
    """Say whether the processor has bf16 instructions."""
    return "BF16" in _native_precisions()


@cache
def _native_precisions() -> set[str]:
    import openvino

    return set(openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


def cache_folder() -> Path:
    """Return where exported models are kept."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("STREETLOC_CACHE") or user_cache_path("streetloc"))


class TorchNetwork:
    """Runs batches of equal size in half precision, and halves the batch when memory runs out."""

    def __init__(self, module: "nn.Module", device: str) -> None:
        import torch

        self.batch = _GPU_BATCH
        self._device = torch.device(device)
        try:
            self._module = module.eval().requires_grad_(False).to(device)
        except torch.OutOfMemoryError:
            raise ModelError(f"device {device}: out of memory for the model") from None
        self._uploads = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        self._lock = threading.Lock()

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        """Return the output for each input."""
        import torch

        by_shape = defaultdict(list)
        for number, array in enumerate(inputs):
            by_shape[array.shape].append(number)
        outputs: dict[int, Floats] = {}
        for waiting in by_shape.values():
            while numbers := waiting[: self.batch]:
                try:
                    outputs.update(zip(numbers, self._run([inputs[n] for n in numbers]), strict=True))
                    del waiting[: len(numbers)]
                except torch.OutOfMemoryError:
                    if len(numbers) == 1:
                        raise ModelError(f"device {self._device}: out of memory for one image") from None
                    self.batch = min(self.batch, len(numbers) // 2)
        return [outputs[number] for number in range(len(inputs))]

    def _run(self, arrays: list[NDArray[Any]]) -> Floats:
        import torch

        batch = torch.from_numpy(np.stack(arrays))
        if self._uploads is not None:  # On a stream of its own, a batch arrives while the one before it runs.
            with torch.cuda.stream(self._uploads):
                batch = batch.pin_memory().to(self._device, non_blocking=True)
            self._uploads.synchronize()
        with self._lock, torch.inference_mode(), torch.autocast(self._device.type, torch.float16):
            output = self._module(batch).cpu()
        return np.asarray(output.float())


class _ExportedNetwork:
    batch = 1

    def __init__(self, model: Model, precision: str, parallel: bool) -> None:
        import openvino

        if precision == "int8" and not model.has_ranges:
            precision = fastest_precision(model)
        if precision == "bf16" and not has_bf16():
            raise ModelError("device cpu:bf16: this processor has no bf16 instructions; use --device cpu")
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16() and precision != "fp32" else "f32",
            "NUM_STREAMS": cores() if parallel else 1,
            "INFERENCE_NUM_THREADS": cores(),
            "ENABLE_CPU_PINNING": False,
        }
        # On processors too old for bf16, OpenVINO's integer convolutions are twice as fast as its products.
        path = _export(model, precision == "int8", convolve=not has_bf16())
        try:
            self._compiled = openvino.Core().compile_model(path, "CPU", settings)
        except RuntimeError as error:
            raise ModelError(
                f"the exported model is damaged; delete {path.parent} to export it again"
            ) from error
        self._local = threading.local()
        # OpenVINO's bindings can deadlock when two threads make their very first call together.
        self([model.example])

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        return [self._local.request.infer(np.ascontiguousarray(array[None]))[0][0] for array in inputs]


def _export(model: Model, int8: bool, *, convolve: bool) -> Path:
    """Return the cached export, making it first if need be."""
    code = b"".join(path.read_bytes() for path in sorted((Path(__file__).parent / "models").glob("*.py")))
    ranges = model.ranges.read_bytes() if int8 and model.ranges else b""
    form = f"{model.identity} {version('openvino')} {convolve}"
    key = hashlib.sha256(form.encode() + code + ranges).hexdigest()
    path = cache_folder() / key[:24] / "model.xml"
    if path.exists():
        return path
    import openvino
    import torch
    from safetensors.torch import load

    from streetloc.features.models.int8 import quantize

    module = model.make().eval().requires_grad_(False)
    if ranges:
        quantize(module, load(ranges), convolve=convolve)
    with warnings.catch_warnings(action="ignore"):
        shape = (-1, -1, -1, model.example.shape[-1])
        converted = openvino.convert_model(
            module, example_input=torch.tensor(model.example[None]), input=[shape]
        )
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache_folder()) as scratch:
            draft = Path(scratch, "export", path.name)
            openvino.save_model(converted, draft, compress_to_fp16=False)
            draft.parent.rename(path.parent)
    except (OSError, RuntimeError) as error:
        if not path.exists():  # Otherwise another process got there first.
            raise ModelError(
                f"cannot write to {cache_folder()}; set STREETLOC_CACHE to another folder"
            ) from error
    return path


def _count_gpus() -> int:
    """Count CUDA devices, without the seconds that importing PyTorch takes where there is no driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
