"""How a checkpoint is called: from its catalog entry, the entry of its class, or the class's defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from mmgr_core.errors import MmgrError
from mmgr_core.modality import Modality
from mmgr_core.providers.catalog import CatalogEntry, PipelineEntry, load_built_in_catalog, load_catalog
from mmgr_generators.generator import Size
from mmgr_generators.local.pipeline_classes import (
    find_native_fps,
    find_task_classes,
    get_call_parameters,
    is_video_class,
)
from mmgr_generators.local.sources import (
    compute_fingerprint,
    is_pipeline_directory,
    read_component_config,
    read_index,
)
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
_DEFAULT_DTYPE = "bfloat16"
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
    text_pipeline: str | None = None  # If `takes_image`, the class that runs the same weights without one.
    entry: PipelineEntry = field(default_factory=PipelineEntry)

    @property
    def size(self) -> Size:
        return parse_size(self.settings["size"])

    @property
    def input_size(self) -> Size:
        """The input image's size. Qwen resizes inputs to about a megapixel, so it is given that size."""
        if self.entry.max_input_pixels:  # The pipeline would downscale and crop a larger image.
            scale = min(1, math.sqrt(self.entry.max_input_pixels / math.prod(self.size)))
            columns, rows = (int(side * scale / self.size_multiple) for side in self.size)
            return columns * self.size_multiple, rows * self.size_multiple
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
        examples = {
            **_OPTIONAL_SETTINGS,
            **({"fps": 24} if self.modality == "video" else {}),
            **self.settings,
        }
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
        if self.modality == "video" and "fps" not in config.settings:
            raise MmgrError(
                f"The frame rate of {self.pipeline} is not known. Add --set fps=N with the rate that the "
                "model generates: the tasks' rules measure time in seconds."
            )
        if "num_frames" in self.settings:
            _validate_frame_count(config.settings["num_frames"], self.entry)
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
        loras = self.config.entry.loras
        return {
            "weights": self.weights_id,
            **({"base_loras": loras} if loras else {}),
            **self.config.settings,
        }


def _validate_setting(name: str, value: Any, example: Any) -> None:
    types = (int, float) if isinstance(example, float) or name == "fps" else (type(example),)
    if name in _SETTING_CHOICES and value not in _SETTING_CHOICES[name]:
        raise MmgrError(f"{name} must be one of {', '.join(_SETTING_CHOICES[name])}, not {value!r}.")
    if name != "size" and (type(value) not in types or (type(value) in (int, float) and value < 0)):
        raise MmgrError(f"{name} takes a value like {example!r}, not {value!r}.")
    if name in ("fps", "num_inference_steps") and value == 0:
        raise MmgrError(f"{name} cannot be 0.")


def _validate_frame_count(frame_count: int, entry: PipelineEntry) -> None:
    stride, minimum, maximum = entry.frame_stride, entry.min_frames, entry.max_frames
    if (frame_count - minimum) % stride or not minimum <= frame_count <= (maximum or frame_count):
        limits = f" from {minimum} to {maximum}" if maximum else ""
        raise MmgrError(
            f"This model requires num_frames of the form {stride}k+{minimum % stride}{limits}, "
            f"not {frame_count}."
        )


def build_entry_config(model: CatalogEntry) -> PipelineConfig:
    """Return the configuration of a catalog entry that has a `pipeline` section."""
    entry = model.pipeline
    assert entry
    return PipelineConfig(
        str(entry.image_class or entry.text_class),
        entry.family,
        model.modality,
        takes_image=entry.image_class is not None,
        settings={"dtype": _DEFAULT_DTYPE, **entry.settings},
        size_multiple=entry.size_multiple,
        architecture=entry.architecture,
        text_pipeline=entry.text_class if entry.image_class else None,
        entry=entry,
    )


WAN_5B = build_entry_config(load_built_in_catalog().models["Wan-AI/Wan2.2-TI2V-5B-Diffusers"])
QWEN_EDIT = build_entry_config(load_built_in_catalog().models["Qwen/Qwen-Image-Edit"])


def resolve_checkpoint(source: str, class_name: str | None = None) -> Checkpoint:
    """Return the weights and the default configuration of `source`. See `resolve_config`."""
    config = resolve_config(source, class_name)
    return Checkpoint(config.entry.base_model or source, config)


def resolve_config(source: str, class_name: str | None = None) -> PipelineConfig:
    """Return the default configuration of `source`, without loading weights.

    A catalog id needs neither torch nor the network. Another checkpoint is called like the first entry of
    its class, but keeps the settings that its own files store.

    Args:
        source: A catalog id, a Hub id or a directory.
        class_name: The pipeline class to use instead of the checkpoint's.

    Raises:
        MmgrError: `source` is not a pipeline that takes a prompt, or diffusers has no `class_name`.
    """
    models = {id_: model for id_, model in load_catalog().models.items() if model.pipeline}
    # An entry with a `base_model` must not replace the weights in a directory of the same name.
    entry = models[source].pipeline if source in models else None
    if entry and not (entry.base_model and is_pipeline_directory(Path(source))):
        config = build_entry_config(models[source])
    else:
        index = read_index(source)
        # An entry describes the weights, so the checkpoint's own class is matched first.
        class_names = [name for name in (str(index["_class_name"]), class_name) if name]
        matches = (
            model for name in class_names for model in models.values() if _matches_entry(model, name, index)
        )
        if model := next(matches, None):
            config = _adopt_checkpoint_settings(build_entry_config(model), source, index)
        else:
            config = _build_generic_config(class_names[-1], source)
    return _select_class(config, class_name) if class_name else config


def get_shift_key(scheduler_config: Mapping[str, Any]) -> str | None:
    """Return the key under which a scheduler stores its flow shift, or None if it applies no fixed shift."""
    if scheduler_config.get("use_dynamic_shifting"):
        return None
    return next((key for key in ("flow_shift", "shift") if key in scheduler_config), None)


def _matches_entry(model: CatalogEntry, class_name: str, index: Mapping[str, Any]) -> bool:
    entry = model.pipeline
    if not entry or entry.base_model or class_name not in (entry.image_class, entry.text_class):
        return False
    value = index.get(entry.index_key) if entry.index_key else True
    return value is not None and value is not False  # A boundary_ratio of 0 is a value.


def _adopt_checkpoint_settings(
    config: PipelineConfig, source: str, index: Mapping[str, Any]
) -> PipelineConfig:
    """Replace an entry's defaults with the values that a derived checkpoint stores."""
    settings = {name: index.get(name, value) for name, value in config.settings.items()}
    # An entry with `scheduler_config` corrects the published scheduler, so its shift takes precedence.
    if "flow_shift" in settings and not config.entry.scheduler_config:
        scheduler = read_component_config(source, "scheduler/scheduler_config.json")
        del settings["flow_shift"]
        if key := get_shift_key(scheduler):
            settings["flow_shift"] = float(scheduler[key])
    if "guidance_scale" in (guider := read_component_config(source, "guider/guider_config.json")):
        settings["guidance_scale"] = float(guider["guidance_scale"])
    # HunyuanVideo-1.5 stores the square root of its pixel count. This gives 16:9.
    if side := read_component_config(source, "transformer/config.json").get("target_size"):
        multiple = config.size_multiple
        sides = (max(1, length // multiple) * multiple for length in (side * 4 // 3, side * 3 // 4))
        settings["size"] = "x".join(map(str, sides))
    # The entry's text-to-video checkpoint is a different model from this one.
    return replace(config, settings=settings, entry=config.entry.model_copy(update={"text_to_video": None}))


def _select_class(config: PipelineConfig, class_name: str) -> PipelineConfig:
    """Return `config` for another class, without the settings that this class cannot apply."""
    if class_name == config.pipeline:
        return config
    if class_name == config.text_pipeline:
        return replace(config, pipeline=class_name, takes_image=False, text_pipeline=None)
    parameters = _get_prompted_call_parameters(class_name)
    if is_video_class(class_name) != (config.modality == "video"):
        raise MmgrError(f"{class_name} does not generate {config.modality}, as {config.pipeline} does.")
    accepted_names = {*ENGINE_SETTINGS, "fps", *parameters}
    takes_image = "image" in parameters
    return replace(
        config,
        pipeline=class_name,
        family="other",
        architecture=None,
        takes_image=takes_image,
        text_pipeline=find_task_classes(class_name)[1] if takes_image else None,
        settings={name: value for name, value in config.settings.items() if name in accepted_names},
        entry=config.entry.model_copy(update={"text_to_video": None}),
    )


def _get_prompted_call_parameters(class_name: str) -> dict[str, Any]:
    parameters = get_call_parameters(class_name)
    if "prompt" not in parameters:
        raise MmgrError(f"{class_name} takes no prompt, so it cannot receive the task.")
    return parameters


def _build_generic_config(class_name: str, source: str) -> PipelineConfig:
    defaults = _get_prompted_call_parameters(class_name)
    width, height = defaults.get("width"), defaults.get("height")
    has_size = isinstance(width, int) and isinstance(height, int)
    settings: dict[str, Any] = {
        "dtype": _DEFAULT_DTYPE,
        "size": f"{width}x{height}" if has_size else _read_native_size(source),
    }
    modality: Modality = "video" if is_video_class(class_name) else "image"
    if modality == "video" and (fps := find_native_fps(class_name, source)):
        settings["fps"] = fps
    image_class, text_class = find_task_classes(class_name)
    return PipelineConfig(
        image_class or class_name,
        "other",
        modality,
        takes_image=image_class is not None,
        settings=settings,
        size_multiple=8,
        text_pipeline=text_class if image_class else None,
    )


def _read_native_size(source: str) -> str:
    """Return the size in the denoiser's configuration. CogVideoX accepts no other."""
    denoiser = read_component_config(source, "transformer/config.json")
    denoiser = denoiser or read_component_config(source, "unet/config.json")
    sides = [denoiser.get(key) or denoiser.get("sample_size") for key in ("sample_width", "sample_height")]
    vae_levels = read_component_config(source, "vae/config.json").get("block_out_channels")
    if not vae_levels or not all(isinstance(side, int) for side in sides):
        return FALLBACK_SIZE
    return "x".join(str(side * 2 ** (len(vae_levels) - 1)) for side in sides)
