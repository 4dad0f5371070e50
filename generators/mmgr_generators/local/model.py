"""A diffusers model as a generator. It imports torch only when there are outputs to generate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmgr_core.errors import MmgrError, require_extra
from mmgr_core.run.ranks import get_current_rank
from mmgr_dataset.registry import get_task
from mmgr_dataset.task import Task
from mmgr_generators.generator import Generator, Refused, Request, Result, RunStopped, Size
from mmgr_generators.local.estimates import describe_cost
from mmgr_generators.local.hardware import check_fast_method, select_device, select_fast_method
from mmgr_generators.local.lora import LORA_SETTINGS, load_loras, resolve_loras
from mmgr_generators.local.pipeline_configs import Checkpoint, resolve_checkpoint
from mmgr_generators.local.prompts import check_prompt_lengths
from mmgr_generators.local.sources import is_directory_source, report_load_errors
from mmgr_generators.registry import GeneratorFactory, GeneratorOptions, register_generator

if TYPE_CHECKING:
    from mmgr_generators.local.engine import Engine

_TEXT_TO_VIDEO_SETTING = "text_to_video"  # Names a second pipeline, for tasks without an input image.
_CLASS_SETTING = "pipeline"  # Names another diffusers class for the same checkpoint.


class LocalModel(Generator):
    """A pipeline for tasks with an input image, one for tasks without, or both. One is loaded at a time.

    Args:
        name: The model's name in reports. A LoRA's hash is appended.
        source: A catalog id, a Hub id or a directory.
        overrides: The user's settings.
        fast: Whether to use approximations.

    Raises:
        MmgrError: `source` is not a usable pipeline, or a setting is invalid.
    """

    def __init__(self, name: str, source: str, overrides: Mapping[str, Any], fast: bool) -> None:
        class_name = str(overrides[_CLASS_SETTING]) if _CLASS_SETTING in overrides else None
        primary = resolve_checkpoint(source, class_name)
        if primary.config.entry.loras and primary.config.family == "other":
            raise MmgrError(f"The LoRAs of {name} cannot be loaded into {primary.config.pipeline}.")
        self._loras = resolve_loras(overrides, primary.config)
        checkpoints = [primary]
        if secondary := self._resolve_text_to_video(primary, overrides.get(_TEXT_TO_VIDEO_SETTING)):
            checkpoints.append(secondary)
        if fast and any(checkpoint.config.family == "other" for checkpoint in checkpoints):
            raise MmgrError("--fast is for Wan-2.2 and Qwen-Image-Edit.")
        if "fast_method" in overrides and not fast:
            raise MmgrError("fast_method requires --fast.")
        # `step` labels a checkpoint for `mmgr report --x step`, and does not reach the pipeline.
        self._labels = {key: overrides[key] for key in ("step", _CLASS_SETTING) if key in overrides}
        reserved_names = (_TEXT_TO_VIDEO_SETTING, *LORA_SETTINGS, *self._labels)
        overrides = {key: value for key, value in overrides.items() if key not in reserved_names}
        fast_settings = {"fast_method": select_fast_method()} if fast else {}
        self._checkpoints: dict[bool, Checkpoint] = {}  # By `takes_image`, the primary first.
        for checkpoint in checkpoints:
            config = replace(checkpoint.config, settings={**checkpoint.config.settings, **fast_settings})
            config = config.apply_overrides(overrides)
            self._checkpoints.setdefault(config.takes_image, replace(checkpoint, config=config))
        primary = self._checkpoints[primary.config.takes_image]
        if text_pipeline := primary.config.text_pipeline:
            text_config = replace(primary.config, pipeline=text_pipeline, takes_image=False)
            is_same_class = text_pipeline == primary.config.pipeline  # One loaded pipeline then serves both.
            self._checkpoints.setdefault(
                False, primary if is_same_class else replace(primary, config=text_config)
            )
        self._engine: Engine | None = None
        self._lora_messages: list[str] = []
        self.name = f"{name}+lora:{self._loras[0].sha256[:8]}" if self._loras else name
        self.modality, self.fast = primary.config.modality, fast
        self.settings = self._collect_settings()

    def describe_resources(self, output_counts: Mapping[str, int]) -> list[str]:
        counts = Counter[bool]()
        for task, output_count in output_counts.items():
            counts[get_task(task).has_input_image] += output_count
        return list(
            describe_cost([(self._checkpoints[key], count) for key, count in counts.items() if count])
        )

    def get_skip_reason(self, task: Task) -> str | None:
        if reason := super().get_skip_reason(task):
            return reason
        if task.has_input_image in self._checkpoints:
            return None
        if task.has_input_image:
            return f"{self.name} takes no input image"
        return (
            f"it has no input image, and {self.name} requires one. "
            f"--set {_TEXT_TO_VIDEO_SETTING}=MODEL names a second pipeline"
        )

    def needs_other_weights(self, task: Task) -> bool:
        return not task.has_input_image and self._checkpoints.get(False) is not self._checkpoints.get(True)

    def get_input_size(self, size: Size) -> Size:
        return self._checkpoints[True].config.input_size

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:
        require_extra("local", "torch", "diffusers", "transformers", "accelerate", "ftfy")
        if self.settings.get("enable_safety_checker") and not find_spec("cosmos_guardrail"):
            raise MmgrError(
                f"The safety checker of {self.name} requires `pip install cosmos_guardrail`, and "
                "downloads gated weights. It pixelates faces in the outputs. If the license allows it, "
                "--set enable_safety_checker=false runs without it."
            )
        for takes_image, checkpoint in self._checkpoints.items():
            if self._loras or checkpoint.config.entry.loras:
                require_extra("local", "peft")
            if tasks := [task for task in prompts if get_task(task).has_input_image == takes_image]:
                prompts_by_id = dict(item for task in tasks for item in prompts[task].items())
                check_prompt_lengths(checkpoint.source, checkpoint.config, prompts_by_id)
        self._device = select_device(get_current_rank())
        check_fast_method(self.settings.get("fast_method"), self._device)
        if self._device.type == "cpu":
            self.notes = [
                "No GPU was found, so this runs on the CPU. A full-size model needs hours for one output."
            ]

    def generate(self, request: Request) -> Result:
        from mmgr_generators.local.engine import Engine

        checkpoint = self._checkpoints[request.image is not None]
        if self._engine is None or self._engine.config is not checkpoint.config:
            if self._engine:
                self._engine.unload_pipeline()
            self._engine = Engine(lambda: self._load_checkpoint(checkpoint), checkpoint.config, self._device)
        try:
            result = self._engine.generate(request.prompt, request.image, request.seed)
        except ValueError as error:
            if str(error).startswith("Cosmos Guardrail detected"):  # diffusers has no exception class for it.
                raise Refused(str(error)) from None
            raise
        return replace(result, notes=[*self._lora_messages, *result.notes])

    def _load_checkpoint(self, checkpoint: Checkpoint) -> tuple[Any, str]:
        from mmgr_generators.local.loading import load_pipeline

        with report_load_errors(checkpoint.source):
            base_loras = resolve_loras(checkpoint.config.entry.loras, checkpoint.config)
            pipeline, version = load_pipeline(checkpoint.source, checkpoint.config)
        has_experts = getattr(pipeline, "transformer_2", None) is not None
        if self._loras and has_experts and checkpoint.config.entry.architecture != "wan-a14b":
            raise RunStopped(
                f"A LoRA would reach only one of the two denoisers of {checkpoint.config.pipeline}."
            )
        self._lora_messages = load_loras(pipeline, [*base_loras, *self._loras])
        return pipeline, version

    def _resolve_text_to_video(self, primary: Checkpoint, source: object) -> Checkpoint | None:
        # A LoRA is trained for one base model, so it is not applied to another one implicitly.
        if not (source := source or (not self._loras and primary.config.entry.text_to_video)):
            return None
        checkpoint = resolve_checkpoint(str(Path(str(source)).expanduser()))
        config = checkpoint.config
        if config.text_pipeline:
            config = replace(config, pipeline=config.text_pipeline, takes_image=False, text_pipeline=None)
        if config.takes_image or config.modality != primary.config.modality:
            raise MmgrError(f"{source} is not a text-to-video pipeline to go with {primary.source}.")
        return replace(checkpoint, config=config)

    def _collect_settings(self) -> dict[str, Any]:
        primary, *others = self._checkpoints.values()
        settings = primary.settings | self._labels
        for lora in self._loras:
            settings |= lora.settings
        if others and others[0].source != primary.source:
            settings[_TEXT_TO_VIDEO_SETTING] = others[0].settings
        return settings


def _create_local_model(source: str, options: GeneratorOptions) -> Generator:
    name = source
    if is_directory_source(source):
        directory = Path(source).expanduser()
        if not directory.is_dir():
            raise MmgrError(f"There is no directory {directory}.")
        name, source = options.name or f"local:{directory.resolve().name}", str(directory)
    generator = LocalModel(name, source, options.settings, options.fast)
    if options.name and "lora" in generator.settings:
        generator.name = options.name
    return generator


DIFFUSERS = register_generator(
    GeneratorFactory("diffusers", _create_local_model, "A diffusers pipeline's Hub id or directory")
)
