"""How each pipeline is called. Wan and Qwen default to the settings that their authors recommend."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from mmgr_core.errors import MmgrError, require_extra
from mmgr_core.modality import Modality
from mmgr_generators.generator import Size
from mmgr_generators.local.sources import compute_fingerprint, read_component_config, read_index
from mmgr_generators.settings import parse_size

WAN_MAX_TOKENS = 512
WAN_TEXT_TO_VIDEO = "Wan-AI/Wan2.2-T2V-A14B-Diffusers"
FALLBACK_SIZE = "1280x704"
FP8_FAST_METHOD, STEP_CACHE_FAST_METHOD = "step_cache+fp8", "step_cache"

# Settings that mmgr applies itself, and never passes to the pipeline's call.
ENGINE_SETTINGS = ("dtype", "size", "flow_shift", "vae_tiling", "text_positions", "fast_method")
_SETTING_CHOICES = {
    "dtype": ("bfloat16", "float16", "float32"),
    "text_positions": ("3d", "1d"),
    "fast_method": (FP8_FAST_METHOD, STEP_CACHE_FAST_METHOD),
}
# Settings that every pipeline accepts, with an example value of the required type.
_OPTIONAL_SETTINGS = {"vae_tiling": False, "flow_shift": 5.0}
_QWEN_INPUT_PIXELS, _QWEN_INPUT_MULTIPLE = 1024 * 1024, 32
_FALLBACK_FPS = 16
_RUNNER_ARGUMENTS = {"self", "prompt", "image", "generator", "height", "width", "output_type", "return_dict"}


@dataclass(frozen=True)
class PipelineConfig:
    """A diffusers pipeline class and the settings that it runs with."""

    pipeline: str  # The class name.
    family: Literal["wan", "qwen", "other"]  # "other" gets only the model-independent optimizations.
    modality: Modality
    takes_image: bool
    settings: Mapping[str, Any]
    size_multiple: int = 16  # The pipeline would round any other side length, and stretch the image.
    architecture: str | None = None  # The key of its cost model.

    @property
    def size(self) -> Size:
        return parse_size(self.settings["size"])

    @property
    def input_size(self) -> Size:
        """The input image's size. Qwen resizes inputs to about a megapixel, so it is given that size."""
        if self.family != "qwen":
            return self.size
        aspect, multiple = self.size[0] / self.size[1], _QWEN_INPUT_MULTIPLE
        width, height = math.sqrt(_QWEN_INPUT_PIXELS * aspect), math.sqrt(_QWEN_INPUT_PIXELS / aspect)
        return round(width / multiple) * multiple, round(height / multiple) * multiple

    @property
    def is_modular(self) -> bool:
        return self.pipeline.endswith("ModularPipeline")

    def apply_overrides(self, overrides: Mapping[str, Any]) -> "PipelineConfig":
        """Return a copy with `overrides` in its settings.

        Raises:
            MmgrError: A name is unknown, or a value is invalid for this pipeline.
        """
        examples = {**_OPTIONAL_SETTINGS, **self.settings}
        for name, value in overrides.items():
            if name in examples:
                _validate_setting(name, value, examples[name])
            elif name not in get_call_parameters(self.pipeline).keys() - _RUNNER_ARGUMENTS:
                raise MmgrError(
                    f"{self.pipeline} has no setting '{name}'. It takes {', '.join(examples)}, "
                    "and the other arguments of the pipeline's call."
                )
        config = replace(self, settings={**self.settings, **overrides})
        if any(side % self.size_multiple for side in config.size):
            raise MmgrError(f"Each side of size must be a multiple of {self.size_multiple} for this model.")
        if self.family == "wan" and config.settings["num_frames"] % 4 != 1:
            raise MmgrError("Wan requires num_frames of the form 4k+1, such as 49 or 81.")
        return config


@dataclass(frozen=True)
class Checkpoint:
    """A pipeline's weights, as a Hub id or a directory, and its configuration."""

    source: str
    config: PipelineConfig

    @cached_property
    def weights_id(self) -> str:
        """The Hub id, or a directory's fingerprint: paths differ between machines and are not unique."""
        return compute_fingerprint(Path(self.source)) if Path(self.source).is_dir() else self.source

    @property
    def settings(self) -> dict[str, Any]:
        return {"weights": self.weights_id, **self.config.settings}


def _validate_setting(name: str, value: Any, example: Any) -> None:
    types = (int, float) if isinstance(example, float) or name == "fps" else (type(example),)
    if name in _SETTING_CHOICES and value not in _SETTING_CHOICES[name]:
        raise MmgrError(f"{name} must be one of {', '.join(_SETTING_CHOICES[name])}, not {value!r}.")
    if name != "size" and (type(value) not in types or (type(value) in (int, float) and value < 0)):
        raise MmgrError(f"{name} takes a value like {example!r}, not {value!r}.")
    if name in ("fps", "num_inference_steps") and value == 0:
        raise MmgrError(f"{name} cannot be 0.")


# Wan's stock negative prompt is omitted: it penalizes static scenes, which most tasks require.
_WAN = {"dtype": "bfloat16", "negative_prompt": "", "vae_tiling": False}
_A14B = {**_WAN, "size": "1280x720", "num_frames": 81, "fps": 16, "num_inference_steps": 40}
WAN_I2V = PipelineConfig(
    "WanImageToVideoPipeline",
    "wan",
    "video",
    takes_image=True,
    settings={**_A14B, "guidance_scale": 3.5, "guidance_scale_2": 3.5, "flow_shift": 5.0},
    architecture="wan-a14b",
)
WAN_T2V = replace(
    WAN_I2V,
    pipeline="WanPipeline",
    takes_image=False,
    settings={**_A14B, "guidance_scale": 4.0, "guidance_scale_2": 3.0, "flow_shift": 12.0},
)
_5B = {**_WAN, "size": "1280x704", "num_frames": 121, "fps": 24, "num_inference_steps": 50}
WAN_5B = replace(
    WAN_I2V,
    settings={**_5B, "guidance_scale": 5.0, "flow_shift": 5.0},
    size_multiple=32,
    architecture="wan-5b",
)

# Without a negative prompt, even a blank one, Qwen disables guidance.
_QWEN = {"dtype": "bfloat16", "size": "1376x768", "true_cfg_scale": 4.0, "negative_prompt": " "}
QWEN_EDIT = PipelineConfig(
    "QwenImageEditPipeline",
    "qwen",
    "image",
    takes_image=True,
    settings={**_QWEN, "num_inference_steps": 50, "text_positions": "3d"},
    architecture="qwen-edit",
)
QWEN_EDIT_PLUS = replace(
    QWEN_EDIT,
    pipeline="QwenImageEditPlusPipeline",
    settings={**QWEN_EDIT.settings, "num_inference_steps": 40},
    architecture="qwen-edit-plus",
)

# By Hub id, so that planning a run of these needs neither the network nor torch.
HUB_CONFIGS = {
    "Wan-AI/Wan2.2-I2V-A14B-Diffusers": WAN_I2V,
    WAN_TEXT_TO_VIDEO: WAN_T2V,
    "Wan-AI/Wan2.2-TI2V-5B-Diffusers": WAN_5B,
    "Qwen/Qwen-Image-Edit": QWEN_EDIT,
    "Qwen/Qwen-Image-Edit-2509": QWEN_EDIT_PLUS,
    "Qwen/Qwen-Image-Edit-2511": QWEN_EDIT_PLUS,
}


def resolve_config(source: str) -> PipelineConfig:
    """Return the default configuration of a Hub id or directory, without loading weights.

    A derivative of Wan-2.2 or Qwen is called like its base model, but keeps its own scheduler settings.

    Raises:
        MmgrError: `source` is not a pipeline that takes a prompt.
    """
    if source in HUB_CONFIGS:
        return HUB_CONFIGS[source]
    index = read_index(source)
    class_name = index["_class_name"]
    is_wan = class_name in (WAN_I2V.pipeline, WAN_T2V.pipeline)
    if is_wan and index.get("expand_timesteps"):
        return _apply_checkpoint_shift(WAN_5B, source)
    if is_wan and index.get("boundary_ratio") is not None:
        return _apply_checkpoint_shift(WAN_I2V if class_name == WAN_I2V.pipeline else WAN_T2V, source)
    for config in (QWEN_EDIT, QWEN_EDIT_PLUS):
        if class_name == config.pipeline:
            return config
    return _build_generic_config(class_name, source)


def get_shift_key(scheduler_config: Mapping[str, Any]) -> str | None:
    """Return the key under which a scheduler stores its flow shift, or None if it has none."""
    return next((key for key in ("flow_shift", "shift") if key in scheduler_config), None)


@cache
def get_call_parameters(class_name: str) -> dict[str, Any]:
    """Return the parameters of a pipeline's call, with their defaults.

    Raises:
        MmgrError: diffusers is not installed, or has no such class.
    """
    require_extra("local", "torch", "diffusers", "transformers", "accelerate")
    import diffusers

    if not hasattr(diffusers, class_name):
        raise MmgrError(f"diffusers has no {class_name}. Upgrade it, or wrap the model as FILE.py:FUNCTION.")
    pipeline_class = getattr(diffusers, class_name)
    if issubclass(pipeline_class, diffusers.ModularPipeline):
        return pipeline_class().default_call_parameters
    parameters = inspect.signature(pipeline_class.__call__).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


def _apply_checkpoint_shift(config: PipelineConfig, source: str) -> PipelineConfig:
    scheduler = read_component_config(source, "scheduler/scheduler_config.json")
    settings = {name: value for name, value in config.settings.items() if name != "flow_shift"}
    if key := get_shift_key(scheduler):
        settings["flow_shift"] = float(scheduler[key])
    return replace(config, settings=settings)


def _build_generic_config(class_name: str, source: str) -> PipelineConfig:
    defaults = get_call_parameters(str(class_name))
    if "prompt" not in defaults:
        raise MmgrError(f"{class_name} takes no prompt, so it cannot receive the task.")
    width, height = defaults.get("width"), defaults.get("height")
    has_size = isinstance(width, int) and isinstance(height, int)
    settings: dict[str, Any] = {
        "dtype": "bfloat16",
        "size": f"{width}x{height}" if has_size else _read_native_size(source),
    }
    is_video = "num_frames" in defaults or "Video" in class_name
    if is_video:
        rates = [defaults.get(name) for name in ("fps", "frame_rate")]
        settings["fps"] = next((rate for rate in rates if isinstance(rate, int | float)), _FALLBACK_FPS)
    modality: Modality = "video" if is_video else "image"
    return PipelineConfig(class_name, "other", modality, "image" in defaults, settings, size_multiple=8)


def _read_native_size(source: str) -> str:
    """Return the size in the denoiser's configuration. CogVideoX accepts no other."""
    denoiser = read_component_config(source, "transformer/config.json")
    denoiser = denoiser or read_component_config(source, "unet/config.json")
    sides = [denoiser.get(key) or denoiser.get("sample_size") for key in ("sample_width", "sample_height")]
    vae_levels = read_component_config(source, "vae/config.json").get("block_out_channels")
    if not vae_levels or not all(isinstance(side, int) for side in sides):
        return FALLBACK_SIZE
    return "x".join(str(side * 2 ** (len(vae_levels) - 1)) for side in sides)
