"""Loading a pipeline's weights into RAM."""

from pathlib import Path
from typing import Any

import diffusers
import torch
from transformers import AutoTokenizer, Qwen2VLProcessor
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from mmgr_generators.generator import RunStopped
from mmgr_generators.local.pipeline_classes import get_call_parameters
from mmgr_generators.local.pipeline_configs import PipelineConfig, get_shift_key
from mmgr_generators.local.prompts import list_tokenizer_names, load_tokenizer
from mmgr_generators.local.sources import (
    INDEX_FILES,
    compute_fingerprint,
    fetch_component,
    fetch_directory,
    list_components,
)


class ImageOnlyProcessor(Qwen2VLProcessor):
    """Qwen's processor without its video processor, which needs torchvision and is never called."""

    def check_argument_for_proper_class(self, argument_name: str, argument: Any) -> Any:
        return None if argument is None else super().check_argument_for_proper_class(argument_name, argument)


def load_pipeline(source: str, config: PipelineConfig) -> tuple[Any, str]:
    """Load and configure the pipeline at `source`, a Hub id or a directory.

    Returns:
        The pipeline and its version: the Hub commit, or the directory's fingerprint.
    """
    directory = _download_checkpoint(source, config)
    version = compute_fingerprint(directory) if Path(source).is_dir() else f"{source}@{directory.name}"
    dtypes = {"default": getattr(torch, config.settings["dtype"])}
    if config.pipeline.startswith("Wan"):
        dtypes["vae"] = torch.float32
    load = _load_modular_pipeline if config.is_modular else _load_standard_pipeline
    return configure_pipeline(load(str(directory), config, dtypes), config), version


def configure_pipeline(pipeline: Any, config: PipelineConfig) -> Any:
    """Apply the settings that are not arguments of the call, and return `pipeline`.

    Raises:
        RunStopped: The scheduler has no flow shift, or the VAE no tiling, and `config` sets it.
    """
    _configure_scheduler(pipeline, config)
    if config.settings.get("vae_tiling"):
        if not supports_tiling(pipeline):
            raise RunStopped(f"vae_tiling does not apply to {config.pipeline}, which has no VAE with tiling.")
        pipeline.vae.enable_tiling()
    if config.settings.get("text_positions") == "3d":
        pipeline.text_encoder.register_forward_pre_hook(_add_token_type_ids, with_kwargs=True)
    if "guidance_scale" in config.settings.keys() - get_call_parameters(config.pipeline).keys():
        pipeline.guider = pipeline.guider.new(guidance_scale=config.settings["guidance_scale"])
    if config.pipeline == "HunyuanVideo15ImageToVideoPipeline":
        # Its call takes no size, and would crop the image to the nearest of its own sizes.
        pipeline.video_processor.calculate_default_height_width = lambda height, width, **_: (height, width)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def supports_tiling(pipeline: Any) -> bool:
    """Return whether `pipeline` has a VAE that can decode in tiles."""
    return hasattr(getattr(pipeline, "vae", None), "use_tiling")


def _add_token_type_ids(encoder: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Mark the image tokens. diffusers omits this, and Qwen2.5-VL then falls back to 1-D positions."""
    if kwargs.get("mm_token_type_ids") is None:
        kwargs["mm_token_type_ids"] = (kwargs["input_ids"] == encoder.config.image_token_id).int()
    return args, kwargs


def _configure_scheduler(pipeline: Any, config: PipelineConfig) -> None:
    overrides = dict(config.entry.scheduler_config)
    if config.entry.use_euler_scheduler:
        pipeline.scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    if shift := config.settings.get("flow_shift"):
        if not (key := get_shift_key(pipeline.scheduler.config)):
            raise RunStopped(
                f"flow_shift does not apply to this model's {type(pipeline.scheduler).__name__}."
            )
        overrides[key] = shift
    if overrides:
        pipeline.scheduler = type(pipeline.scheduler).from_config(pipeline.scheduler.config, **overrides)
    if config.entry.use_euler_scheduler:
        # Wan passes no sigmas, and by default the last of them is near 0, which wastes one step.
        pipeline.scheduler.sigma_min = 1 / config.settings["num_inference_steps"]


def _download_checkpoint(source: str, config: PipelineConfig) -> Path:
    if Path(source).is_dir():
        return Path(source)
    if not config.is_modular:
        return Path(getattr(diffusers, config.pipeline).download(source))
    # A repository may also hold the original weights, and denoisers for other tasks.
    patterns = [
        location.file_pattern
        for name, location in list_components(source).items()
        if name not in config.entry.unused_components
    ]
    return fetch_directory(source, [*INDEX_FILES, *patterns])


def _load_image_only_processor(directory: str) -> ImageOnlyProcessor:
    path = fetch_component(directory, "processor")
    return ImageOnlyProcessor(
        Qwen2VLImageProcessorPil.from_pretrained(path), AutoTokenizer.from_pretrained(path)
    )


def _load_standard_pipeline(directory: str, config: PipelineConfig, dtypes: dict[str, torch.dtype]) -> Any:
    arguments: dict[str, Any] = {}
    if config.family == "qwen":
        arguments["processor"] = _load_image_only_processor(directory)
    if "enable_safety_checker" in config.settings:
        arguments |= {
            "enable_safety_checker": config.settings["enable_safety_checker"],
            "safety_checker": None,
        }
    # FLUX.2's tokenizer is a processor that needs torchvision, which only prompt rewriting would use.
    uses_plain_tokenizer = (
        config.pipeline == "Flux2Pipeline" and "caption_upsample_temperature" not in config.settings
    )
    if uses_plain_tokenizer:
        arguments["tokenizer"] = None
    pipeline = getattr(diffusers, config.pipeline).from_pretrained(directory, dtype=dtypes, **arguments)
    if uses_plain_tokenizer:
        pipeline.register_modules(tokenizer=load_tokenizer(directory, "tokenizer"))
    return pipeline


def _load_modular_pipeline(directory: str, config: PipelineConfig, dtypes: dict[str, torch.dtype]) -> Any:
    pipeline = getattr(diffusers, config.pipeline)(pretrained_model_name_or_path=directory)
    components = {name: load_tokenizer(directory, name) for name in list_tokenizer_names(directory)}
    if config.pipeline == "MiniMaxH3ModularPipeline":
        components["processor"] = _load_image_only_processor(directory)
    pipeline.update_components(**components)
    names = [
        name
        for name in pipeline.null_component_names
        if name not in config.entry.unused_components
        and pipeline.get_component_spec(name).pretrained_model_name_or_path
    ]
    pipeline.load_components(names, dtype=dtypes)
    if failed := set(names).intersection(pipeline.null_component_names):  # diffusers only logs its failures.
        raise RunStopped(
            f"{directory} could not be loaded: its component '{min(failed)}' is missing or invalid."
        )
    return pipeline
