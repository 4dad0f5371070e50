"""Properties of diffusers' pipeline classes. The catalog's entries take precedence over these tables."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from mmgr_core.errors import MmgrError, require_extra
from mmgr_generators.local.sources import read_component_config

# The frame rates of the training data, by the prefix of the class name, for calls that take no rate.
_NATIVE_FPS_BY_PREFIX = {
    "Allegro": 15,
    "AnimateDiff": 8,
    "AnyFlow": 16,
    "ChronoEdit": 16,
    "CogVideoX": 8,
    "ConsisID": 8,
    "Cosmos2_5_Predict": 16,
    "EasyAnimate": 8,
    "Helios": 24,
    "HunyuanSkyreels": 24,
    "HunyuanVideo": 24,
    "HunyuanVideoFramepack": 30,
    "Kandinsky5": 24,
    "MiniMaxH3": 24,
    "Mochi": 30,
    "MotifVideo": 24,
    "PikaH3": 24,
    "Sana": 16,
    "SkyReelsV2": 24,
    "Wan": 16,
}
_COGVIDEOX_1_5_FPS = 16
FPS_PARAMETERS = ("fps", "frame_rate", "target_fps")
_VIDEO_PARAMETERS = ("num_frames", "video_length", "num_videos_per_prompt", *FPS_PARAMETERS)

# Pairs of an image-to-video and a text-to-video class that run the same weights.
_CLASS_PAIRS = (
    ("LTXImageToVideoPipeline", "LTXPipeline"),
    ("MotifVideoImage2VideoPipeline", "MotifVideoPipeline"),
    ("SanaImageToVideoPipeline", "SanaVideoPipeline"),
    ("SkyReelsV2DiffusionForcingImageToVideoPipeline", "SkyReelsV2DiffusionForcingPipeline"),
)
# Classes that run with or without an image. A default of None does not imply that.
_OPTIONAL_IMAGE_PREFIXES = (
    "Cosmos2_5_Predict",
    "Cosmos3",
    "Helios",
    "Kandinsky6TI2VA",
    "LTX25Modular",
    "LTX2Modular",
    "LTXCondition",
    "LTXModular",
    "PAN2",
    "PikaH3",
)


@cache
def get_call_parameters(class_name: str) -> dict[str, Any]:
    """Return the parameters of a pipeline's call, with their defaults.

    Raises:
        MmgrError: diffusers is not installed, or has no such pipeline class.
    """
    require_extra("local", "torch", "diffusers", "transformers", "accelerate")
    import diffusers

    if not class_name.endswith("Pipeline") or not hasattr(diffusers, class_name):
        raise MmgrError(
            f"diffusers has no pipeline class {class_name}. "
            "Upgrade it, or wrap the model as FILE.py:FUNCTION."
        )
    pipeline_class = getattr(diffusers, class_name)
    if issubclass(pipeline_class, diffusers.ModularPipeline):
        return pipeline_class().default_call_parameters if pipeline_class.default_blocks_name else {}
    parameters = inspect.signature(pipeline_class.__call__).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


def is_video_class(class_name: str) -> bool:
    """Return whether a pipeline class generates video."""
    return "Video" in class_name or any(name in get_call_parameters(class_name) for name in _VIDEO_PARAMETERS)


def find_task_classes(class_name: str) -> tuple[str | None, str | None]:
    """Return the classes that run the weights of `class_name` with an input image, and without one."""
    if pair := next((pair for pair in _CLASS_PAIRS if class_name in pair), None):
        return pair
    if "image" not in get_call_parameters(class_name):
        return None, class_name
    return class_name, class_name if class_name.startswith(_OPTIONAL_IMAGE_PREFIXES) else None


def find_native_fps(class_name: str, source: str) -> float | None:
    """Return the frame rate that the checkpoint at `source` generates, or None if it is unknown."""
    defaults: Mapping[str, Any] = get_call_parameters(class_name)
    for name in FPS_PARAMETERS:
        if isinstance(defaults.get(name), int | float):
            return defaults[name]
    prefix = max(filter(class_name.startswith, _NATIVE_FPS_BY_PREFIX), key=len, default="")
    if prefix == "CogVideoX" and read_component_config(source, "transformer/config.json").get("patch_size_t"):
        return _COGVIDEOX_1_5_FPS
    return _NATIVE_FPS_BY_PREFIX.get(prefix)
