"""Running a PyTorch module: as it is on a GPU, or exported once to OpenVINO on a CPU."""

import ctypes
import os
import platform
import re
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import to_host
from streetloc.errors import ModelError
from streetloc.features.export import compile_export, export_module
from streetloc.workers import cores

if TYPE_CHECKING:
    from torch import nn

_DEVICES = re.compile(r"auto|cpu(:(fp32|bf16|int8))?|cuda(:\d+)?")
_GPU_BATCH = 64


@dataclass(frozen=True)
class Model:
    """A module that maps (batch, height, width, channels) to a tensor or a tuple, and is made only when needed.

    `identity` names its weights and settings. `ranges` is the file that lets it run in int8, if it exists.
    """

    identity: str
    make: Callable[[], nn.Module]
    example: NDArray[Any]
    ranges: Path | None = None


class Network(Protocol):
    """A loaded model. Several threads may call it at once."""

    batch: int
    """How many inputs it wants at a time."""

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Any]:
        """Return a float32 array, or a tuple of them, for each input. The inputs' sizes may differ."""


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
        return _best_device()
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= _count_gpus():
        raise ModelError(f"device {device}: PyTorch sees no such GPU; use --device cpu")
    if device.startswith("cuda") and (fault := _try_gpu(device)):
        raise ModelError(f"device {device}: PyTorch cannot run on it ({fault}); use --device cpu")
    return device


def usable_gpus(device: str) -> dict[str, int]:
    """Return the GPUs that a chosen device stands for, and their bytes of memory. `cuda` is all that work."""
    if not device.startswith("cuda"):
        return {}
    import torch

    names = [f"cuda:{number}" for number in range(_count_gpus())] if device == "cuda" else [device]
    return {name: torch.cuda.get_device_properties(name).total_memory for name in names if not _try_gpu(name)}


def load_network(model: Model, device: str, *, parallel: bool = True, resident: bool = False) -> Network:
    """Load `model`. On a CPU, `parallel` gives each core its own input, and not a share of one input.

    On a GPU, `resident` leaves the first output there, as a tensor.
    """
    device = choose_device(device)
    if device.startswith("cuda"):
        return TorchNetwork(model.make(), device, resident=resident)
    # Only processors with matrix units have both BF16 and FP16, and on those int8 is no faster than bf16.
    quicker = (
        platform.machine().lower() in ("x86_64", "amd64") and not {"BF16", "FP16"} <= _native_precisions()
    )
    int8 = device == "cpu:int8" or (device == "cpu" and quicker)
    ranges = model.ranges.read_bytes() if int8 and model.ranges and model.ranges.exists() else b""
    # On processors too old for bf16, OpenVINO's integer convolutions are twice as fast as its products.
    path = export_module(model.identity, model.make, model.example, ranges, convolve=not has_bf16())
    try:
        return CpuNetwork(path, model.example, device, parallel=parallel)
    except RuntimeError as error:
        raise ModelError(f"the exported model is damaged; delete {path.parent} to export it again") from error


def has_bf16() -> bool:
    """Say whether the processor has bf16 instructions."""
    return "BF16" in _native_precisions()


@cache
def _native_precisions() -> set[str]:
    import openvino

    return set(openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


class TorchNetwork:
    """Runs batches of equal size, in half precision until that overflows. Running out of memory halves them."""

    def __init__(self, module: nn.Module, device: str, *, resident: bool = False) -> None:
        import torch

        self.batch, self._resident, self._half = _GPU_BATCH, resident, True
        self._device = torch.device(device)
        try:
            self._module = module.eval().requires_grad_(False).to(device)
        except torch.OutOfMemoryError:
            raise ModelError(f"device {device}: out of memory for the model") from None
        self._uploads = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        self._lock = threading.Lock()

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Any]:
        """Return the output for each input."""
        import torch

        by_shape = defaultdict(list)
        for number, array in enumerate(inputs):
            by_shape[array.shape].append(number)
        outputs: dict[int, Any] = {}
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

    def _run(self, arrays: list[NDArray[Any]]) -> list[Any]:
        import torch

        batch = torch.from_numpy(np.stack(arrays))
        if self._uploads is not None:  # On a stream of its own, a batch arrives while the one before it runs.
            with torch.cuda.stream(self._uploads):
                batch = batch.pin_memory().to(self._device, non_blocking=True)
            self._uploads.synchronize()
        half = self._half
        with self._lock, torch.inference_mode(), torch.autocast(self._device.type, torch.float16, half):
            output = self._module(batch)
            parts = [part.float() for part in (output if isinstance(output, tuple) else [output])]
        if not all(part.sum().isfinite() for part in parts):
            if not half:
                raise ModelError(f"device {self._device}: the model's output is not finite")
            self._half = False
            return self._run(arrays)
        return _split([part if self._resident and part is parts[0] else to_host(part) for part in parts])


class CpuNetwork:
    """Runs an OpenVINO model, or its file, on one input at a time."""

    batch = 1

    def __init__(self, model: Any, example: NDArray[Any], device: str, *, parallel: bool = True) -> None:
        import openvino

        if device == "cpu:bf16" and not has_bf16():
            raise ModelError("device cpu:bf16: this processor has no bf16 instructions; use --device cpu")
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16() and device != "cpu:fp32" else "f32",
            "NUM_STREAMS": cores() if parallel else 1,
            "INFERENCE_NUM_THREADS": cores(),
            "ENABLE_CPU_PINNING": False,
        }
        if isinstance(model, Path):
            self._compiled = compile_export(model, settings)
        else:
            self._compiled = openvino.Core().compile_model(model, "CPU", settings)
        self._local = threading.local()
        # OpenVINO's bindings can deadlock when two threads make their very first call together.
        self([example])

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Any]:
        """Return the output for each input."""
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        results = (self._local.request.infer(np.ascontiguousarray(array[None])) for array in inputs)
        try:
            return [_split(result.to_tuple())[0] for result in results]
        except RuntimeError as error:
            if "alloc" not in str(error):
                raise
            raise ModelError("there is not enough memory to run the model") from None


def _split(batches: Sequence[Any]) -> list[Any]:
    """Turn a batch for each output into an array, or a tuple of them, for each input."""
    return list(zip(*batches, strict=True) if len(batches) > 1 else batches[0])


@cache
def _best_device() -> str:
    if not _count_gpus():
        return "cpu"
    if fault := _try_gpu("cuda"):
        print(f"warning: PyTorch cannot run on this GPU ({fault}); using the CPU", file=sys.stderr)
    return "cpu" if fault else "cuda"


@cache
def _try_gpu(device: str) -> str:
    """Return why a small network fails, if it does. PyTorch also lists GPUs that its build has no code for."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones((1, 1, 8, 8), dtype=torch.float16, device=device)
            torch.conv2d(ones @ ones, ones).cpu()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def _count_gpus() -> int:
    """Count CUDA devices, without the seconds that importing PyTorch takes where there is no driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
