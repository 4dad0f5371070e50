"""The arguments and the result of one call of a pipeline."""

from typing import Any

import torch
from PIL import Image

from mmgr_core.media.write import Content, Video
from mmgr_generators.local.pipeline_classes import FPS_PARAMETERS, get_call_parameters
from mmgr_generators.local.pipeline_configs import ENGINE_SETTINGS, PipelineConfig


def build_call_arguments(
    config: PipelineConfig, prompt: str, image: Image.Image | None, seed: int
) -> dict[str, Any]:
    """Return the keyword arguments of one call of the pipeline that `config` describes."""
    parameters, (width, height) = get_call_parameters(config.pipeline), config.size
    arguments = {
        "width": width,
        "height": height,
        **dict.fromkeys(FPS_PARAMETERS, config.settings.get("fps")),
        **{name: value for name, value in config.settings.items() if name not in ENGINE_SETTINGS},
        "prompt": prompt,
        "image": image,
        "generator": torch.Generator().manual_seed(seed),  # On the CPU, so every GPU gets the same noise.
        "output_type": "np",
    }
    return {name: value for name, value in arguments.items() if name in parameters}


def extract_content(output: Any, config: PipelineConfig) -> Content:
    """Return the first video or image of a pipeline's output, with or without a batch axis."""
    is_video = config.modality == "video"
    first = output.get("videos" if is_video else "images") if config.is_modular else output[0]
    if _count_axes(first) > (4 if is_video else 3):
        first = first[0]
    if isinstance(first, torch.Tensor):  # Converting on the GPU transfers a quarter of the bytes.
        if first.isnan().any():
            raise ValueError(f"{config.pipeline} returned NaN pixels with dtype={config.settings['dtype']}")
        first = (first.float() * 255 + 0.5).to(torch.uint8).movedim(-3, -1).contiguous().cpu().numpy()
    return Video(first, config.settings["fps"]) if is_video else first


def _count_axes(pixels: Any) -> int:
    if isinstance(pixels, list | tuple):
        return 1 + _count_axes(pixels[0])
    return 3 if isinstance(pixels, Image.Image) else pixels.ndim
