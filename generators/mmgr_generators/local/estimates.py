"""Estimating a local run's GPU time and memory from shapes alone. This imports neither torch nor weights."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mmgr_generators.local.hardware import select_fast_method
from mmgr_generators.local.offloading import GIB, OffloadMode, estimate_gpu_bytes
from mmgr_generators.local.pipeline_configs import FP8_FAST_METHOD, Checkpoint, PipelineConfig
from mmgr_generators.local.sources import list_weight_files, read_safetensors_header, report_load_errors
from mmgr_generators.local.step_cache import list_full_steps

# Effective rates in operations per second. docs/benchmarks.md has their calibration.
REFERENCE_GPU = "H100"
_ATTENTION_RATE = 570e12
_LINEAR_RATES = {"bfloat16": 540e12, "fp8": 850e12}
_DECODER_RATES = {"float32": 250e12, "bfloat16": 450e12}

_QWEN_INPUT_TOKENS = 4128
_FLOAT_TYPES = ("F32", "F16", "BF16")
_SMALLER_VIDEO_SIZE = "832x480"


@dataclass(frozen=True)
class Architecture:
    """The dimensions that determine a model's cost."""

    parameter_counts: Mapping[str, float]  # By component.
    layer_count: int
    hidden_size: int
    linear_parameters_per_layer: int  # Those that each token passes through.
    pixels_per_token: int
    decoder_operations_per_pixel: float
    context_token_count: int = 0  # Prompt and input-image tokens in self-attention.


_QWEN_EDIT = Architecture(
    {"transformer": 20.43e9, "text_encoder": 8.29e9, "vae": 0.127e9},
    layer_count=60,
    hidden_size=3072,
    linear_parameters_per_layer=12 * 3072**2,
    pixels_per_token=16 * 16,
    decoder_operations_per_pixel=13e6,
    context_token_count=_QWEN_INPUT_TOKENS + 1550,
)
_ARCHITECTURES = {
    "wan-5b": Architecture(
        {"transformer": 5.0e9, "text_encoder": 5.68e9, "vae": 0.705e9},
        layer_count=30,
        hidden_size=3072,
        linear_parameters_per_layer=6 * 3072**2 + 2 * 3072 * 14_336,
        pixels_per_token=32 * 32,
        decoder_operations_per_pixel=18e6,
    ),
    "wan-a14b": Architecture(
        {"transformer": 14.29e9, "transformer_2": 14.29e9, "text_encoder": 5.68e9, "vae": 0.127e9},
        layer_count=40,
        hidden_size=5120,
        linear_parameters_per_layer=6 * 5120**2 + 2 * 5120 * 13_824,
        pixels_per_token=16 * 16,
        decoder_operations_per_pixel=8.5e6,
    ),
    "qwen-edit": _QWEN_EDIT,
    "qwen-edit-plus": replace(_QWEN_EDIT, context_token_count=_QWEN_INPUT_TOKENS + 300),
}


def estimate_seconds(config: PipelineConfig) -> float | None:
    """Return the seconds per output on `REFERENCE_GPU` without offloading, or None for an unknown model."""
    if config.architecture is None:
        return None
    model, settings = _ARCHITECTURES[config.architecture], config.settings
    pixel_count, frame_count = math.prod(config.size), settings.get("num_frames", 1)
    token_count = pixel_count // model.pixels_per_token * ((frame_count + 3) // 4) + model.context_token_count
    uses_fp8 = settings.get("fast_method") == FP8_FAST_METHOD
    pass_seconds = model.layer_count * (
        2 * token_count * model.linear_parameters_per_layer / _LINEAR_RATES["fp8" if uses_fp8 else "bfloat16"]
        + 4 * token_count**2 * model.hidden_size / _ATTENTION_RATE
    )
    step_count = settings["num_inference_steps"]
    if "fast_method" in settings:
        step_count = len(list_full_steps(step_count))
    passes_per_step = 2 if settings[_get_guidance_name(config)] > 1 else 1
    decoder_operations = pixel_count * frame_count * model.decoder_operations_per_pixel
    decoder_seconds = decoder_operations / _DECODER_RATES["bfloat16" if uses_fp8 else "float32"]
    return step_count * passes_per_step * pass_seconds + decoder_seconds


def estimate_weight_bytes(checkpoint: Checkpoint) -> dict[str, int]:
    """Return each component's size as loaded: from a directory's file headers, or from the architecture.

    The result is empty for a Hub repository of an unknown architecture.

    Raises:
        RunStopped: A weight file is damaged.
    """
    config, sizes = checkpoint.config, Counter[str]()

    def get_item_size(component: str) -> int:
        is_wan_vae = component == "vae" and config.pipeline.startswith("Wan")
        return 4 if is_wan_vae or config.settings["dtype"] == "float32" else 2

    if Path(checkpoint.source).is_dir():
        with report_load_errors(checkpoint.source):
            for path in list_weight_files(Path(checkpoint.source)):
                if (component := path.parent.name) not in config.entry.unused_components:
                    sizes[component] += _count_loaded_bytes(path, get_item_size(component))
    elif config.architecture:
        for component, count in _ARCHITECTURES[config.architecture].parameter_counts.items():
            sizes[component] = int(count * get_item_size(component))
    return sizes


def describe_cost(workloads: Sequence[tuple[Checkpoint, int]]) -> Iterator[str]:
    """Yield lines on the time and memory of `workloads`, which pair a checkpoint with an output count."""
    if not workloads:
        return
    checkpoint = workloads[0][0]
    if hours := _estimate_hours(workloads, {}):
        seconds = 3600 * hours / sum(count for _, count in workloads)
        yield (
            f"Estimated time: {hours:,.1f} GPU-hours on an {REFERENCE_GPU} in bfloat16 without offloading, "
            f"{seconds:,.0f} s an output."
        )
        alternatives = [
            f"{option} {cheaper_hours:,.1f}"
            for option, overrides in _list_cheaper_settings(checkpoint.config).items()
            if (cheaper_hours := _estimate_hours(workloads, overrides)) < hours
        ]
        if alternatives:
            yield f"GPU-hours with one cheaper setting, which changes the outputs: {'; '.join(alternatives)}."
    else:
        yield f"There is no time estimate for {checkpoint.config.pipeline}. Time a trial with --limit 1."
    if weight_bytes := estimate_weight_bytes(checkpoint):
        yield from _describe_memory(weight_bytes, checkpoint.config)


def _describe_memory(weight_bytes: dict[str, int], config: PipelineConfig) -> Iterator[str]:
    ram_gib = sum(weight_bytes.values()) / GIB
    if config.settings.get("fast_method") == FP8_FAST_METHOD:
        weight_bytes = {
            name: size // 2 if "transformer" in name else size for name, size in weight_bytes.items()
        }
        if (
            config.family == "qwen"
        ):  # A third of its parameters are modulation layers, which stay in bfloat16.
            weight_bytes["transformer"] = weight_bytes["transformer"] * 4 // 3
    peaks = estimate_gpu_bytes(weight_bytes, config)
    text = f"Estimated GPU memory: {peaks[OffloadMode.NONE] / GIB:.0f} GiB without offloading"
    if OffloadMode.MODEL in peaks:
        text += (
            f"; below {peaks[OffloadMode.MODEL] / GIB:.0f} GiB, layers are offloaded, which is much slower"
        )
    yield f"{text}."
    yield f"Estimated RAM for the weights: {ram_gib:,.0f} GiB per process, {8 * ram_gib:,.0f} GiB for 8 GPUs."


def _estimate_hours(workloads: Sequence[tuple[Checkpoint, int]], overrides: Mapping[str, object]) -> float:
    """Return the GPU-hours with `overrides` applied, or 0 if any architecture is unknown."""
    total_seconds = 0.0
    for checkpoint, output_count in workloads:
        seconds = estimate_seconds(
            replace(checkpoint.config, settings={**checkpoint.config.settings, **overrides})
        )
        if seconds is None:
            return 0.0
        total_seconds += seconds * output_count
    return total_seconds / 3600


def _list_cheaper_settings(config: PipelineConfig) -> dict[str, dict[str, object]]:
    settings = config.settings
    candidates: dict[str, object] = {"num_inference_steps": max(1, settings["num_inference_steps"] // 2)}
    if config.modality == "video":
        candidates |= {"size": _SMALLER_VIDEO_SIZE, "num_frames": settings["num_frames"] // 8 * 4 + 1}
    options = {f"--set {name}={value}": {name: value} for name, value in candidates.items()}
    return (
        {"--fast": {"fast_method": select_fast_method()}, **options}
        if "fast_method" not in settings
        else options
    )


def _get_guidance_name(config: PipelineConfig) -> str:
    return "true_cfg_scale" if config.family == "qwen" else "guidance_scale"


def _count_loaded_bytes(path: Path, float_item_size: int) -> int:
    if path.suffix != ".safetensors":
        return path.stat().st_size
    header = read_safetensors_header(path)
    header.pop("__metadata__", None)
    return sum(
        math.prod(tensor["shape"]) * float_item_size
        if tensor["dtype"] in _FLOAT_TYPES
        else tensor["data_offsets"][1] - tensor["data_offsets"][0]
        for tensor in header.values()
    )
