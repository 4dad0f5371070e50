"""The device of a process, and the `--fast` method that its hardware supports."""

from __future__ import annotations

import re
import shutil
import subprocess
from typing import TYPE_CHECKING

from mmgr_generators.generator import RunStopped
from mmgr_generators.local.pipeline_configs import FP8_FAST_METHOD, STEP_CACHE_FAST_METHOD

if TYPE_CHECKING:  # `--dry-run` uses this module without torch.
    import torch

    from mmgr_core.run.ranks import Rank

_MIN_FP8_CAPABILITY = (8, 9)


def select_device(rank: Rank) -> torch.device:
    """Return the GPU of `rank` and make it current, or return the CPU if there is no GPU.

    Raises:
        RunStopped: The machine has more ranks than GPUs.
    """
    import torch

    if not torch.cuda.is_available():
        return torch.device("cpu")
    if rank.local_size > torch.cuda.device_count():
        raise RunStopped(
            f"{rank.local_size} ranks run on this machine, which shows {torch.cuda.device_count()} GPUs. "
            "Start one process for each GPU."
        )
    torch.cuda.set_device(rank.local_index)
    return torch.device("cuda", rank.local_index)


def has_fp8_kernels(device: torch.device) -> bool:
    """Return whether `device` multiplies fp8 matrices in hardware."""
    import torch

    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= _MIN_FP8_CAPABILITY


def list_gpu_capabilities() -> list[tuple[int, int]]:
    """Return the compute capability of each NVIDIA GPU of this machine, without importing torch."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    return [(int(major), int(minor)) for major, minor in re.findall(r"^(\d+)\.(\d+)$", output, re.MULTILINE)]


def select_fast_method() -> str:
    """Return the default `fast_method`, which includes fp8 if every GPU of this machine supports it."""
    supports_fp8 = min(list_gpu_capabilities(), default=(0, 0)) >= _MIN_FP8_CAPABILITY
    return FP8_FAST_METHOD if supports_fp8 else STEP_CACHE_FAST_METHOD


def check_fast_method(fast_method: str | None, device: torch.device) -> None:
    """Raise `RunStopped` if `device` cannot run `fast_method`."""
    if fast_method == FP8_FAST_METHOD and not has_fp8_kernels(device):
        raise RunStopped(
            f"fast_method={FP8_FAST_METHOD} requires a GPU of compute capability 8.9 or higher, such as an "
            f"H100. On this device, start a new --out with --set fast_method={STEP_CACHE_FAST_METHOD}."
        )
