"""Which weights stay in GPU memory. The offload mode affects speed, and outputs only by rounding."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import wraps
from typing import TYPE_CHECKING, Any

from mmgr_generators.local.pipeline_configs import PipelineConfig

if TYPE_CHECKING:  # Estimates use this module without torch.
    import torch

GIB = 1024**3
# Activation memory. An underestimate is recoverable: an out-of-memory error selects the next mode.
_BASE_ACTIVATION_BYTES = 4 * GIB
_ACTIVATION_BYTES_PER_PIXEL = {"video": 20 * GIB // (1280 * 720), "image": 4 * GIB // (1024 * 1024)}


class OffloadMode(IntEnum):
    """Ordered from the fastest to the lowest memory use."""

    NONE = 0
    TEXT_ENCODER = 1  # It is on the GPU only while it encodes a new prompt.
    MODEL = 2  # One component at a time is on the GPU.
    SEQUENTIAL = 3  # One layer at a time is on the GPU.


def count_weight_bytes(pipeline: Any) -> dict[str, int]:
    """Return the size of the parameters of each component that has any."""
    return {
        name: sum(weight.nbytes for weight in component.parameters())
        for name, component in pipeline.components.items()
        if hasattr(component, "parameters")
    }


def estimate_gpu_bytes(weight_bytes: Mapping[str, int], config: PipelineConfig) -> dict[OffloadMode, int]:
    """Return the peak GPU memory of each offload mode that the pipeline supports, fastest first."""
    width, height = config.size
    activation_bytes = _BASE_ACTIVATION_BYTES + _ACTIVATION_BYTES_PER_PIXEL[config.modality] * width * height
    peaks = {OffloadMode.NONE: sum(weight_bytes.values()) + activation_bytes}
    if config.family == "wan":
        peaks[OffloadMode.TEXT_ENCODER] = peaks[OffloadMode.NONE] - weight_bytes["text_encoder"]
    # Decoding needs the most activation memory, but runs with the other components offloaded.
    peaks[OffloadMode.MODEL] = max(weight_bytes.values()) + _BASE_ACTIVATION_BYTES
    peaks[OffloadMode.SEQUENTIAL] = _BASE_ACTIVATION_BYTES
    return peaks


def list_feasible_modes(
    weight_bytes: Mapping[str, int], config: PipelineConfig, available_bytes: int
) -> list[OffloadMode]:
    """Return the modes estimated to fit in `available_bytes`, fastest first, and always the last one."""
    peaks = estimate_gpu_bytes(weight_bytes, config)
    return [mode for mode, peak in peaks.items() if peak <= available_bytes or mode is max(peaks)]


def apply_offload_mode(pipeline: Any, mode: OffloadMode, device: torch.device) -> None:
    """Move the components of `pipeline` to `device`, or install the hooks that move them on demand."""
    from diffusers import ModularPipeline

    if mode is OffloadMode.NONE:
        pipeline.to(device)
    elif mode is OffloadMode.TEXT_ENCODER:
        for name in count_weight_bytes(pipeline).keys() - {"text_encoder"}:
            getattr(pipeline, name).to(device)
        pipeline.encode_prompt = _wrap_with_onload(pipeline.encode_prompt, pipeline.text_encoder, device)
    elif isinstance(pipeline, ModularPipeline):
        _offload_modular_pipeline(pipeline, mode, device)
    elif mode is OffloadMode.MODEL:
        pipeline.enable_model_cpu_offload(device=device)
    else:
        # SigLIP's `MultiheadAttention` reads a child layer's weights directly, so its hook would not run.
        pipeline._exclude_from_cpu_offload = [*pipeline._exclude_from_cpu_offload, "image_encoder"]
        pipeline.enable_sequential_cpu_offload(device=device)


def _offload_modular_pipeline(pipeline: Any, mode: OffloadMode, device: torch.device) -> None:
    import accelerate
    from diffusers import ComponentsManager

    models = {name: getattr(pipeline, name) for name in count_weight_bytes(pipeline)}
    if mode is OffloadMode.SEQUENTIAL:
        for model in models.values():
            accelerate.cpu_offload(model, device)
        return
    manager = ComponentsManager()
    for name, model in models.items():
        manager.add(name, model)
    # The default strategy offloads only until 3 GB are free, which is too little for video activations.
    manager.enable_auto_cpu_offload(device, offload_strategy=lambda hooks, **_: hooks)


def _wrap_with_onload(encode: Callable[..., Any], encoder: Any, device: torch.device) -> Callable[..., Any]:
    @wraps(encode)
    def encode_on_device(*args: Any, **kwargs: Any) -> Any:
        try:
            encoder.to(device)
            return encode(*args, **kwargs)
        finally:
            encoder.to("cpu")

    return encode_on_device
