"""Diffusion models on the user's own SGLang or vLLM-Omni server."""

import math
from collections.abc import Mapping
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_core.providers.catalog import Model
from mmgr_core.providers.errors import translate_provider_errors
from mmgr_dataset.task import Task
from mmgr_generators.hosted.openai_api import (
    IMAGE_SAMPLING_FIELDS,
    VIDEO_SAMPLING_FIELDS,
    OpenAIImage,
    OpenAIVideo,
)
from mmgr_generators.local.pipeline_configs import PipelineConfig, build_entry_config

# Each server silently ignores the other's fields, so a setting that it lacks must be rejected here.
_VIDEO_FIELDS: dict[str, dict[str, Any]] = {
    "sglang": {"max_sequence_length": None, "output_quality": "high"},  # Its default compresses heavily.
    "vllm-omni": {"boundary_ratio": None},
}


class DiffusionServerVideo(OpenAIVideo):
    """A video model on SGLang or vLLM-Omni."""

    default_workers = 2  # One job runs while the next is queued.

    def get_skip_reason(self, task: Task) -> str | None:
        """Return why the served checkpoint cannot run `task`, or None if it can."""
        config = _get_served_config(self.model)
        if config and config.architecture == "wan-a14b" and config.takes_image != task.has_input_image:
            alias = "wan-2.2" if task.has_input_image else "wan-2.2-t2v"
            return f"it needs {self.model.backend}:{alias}, and a server runs one checkpoint"
        return super().get_skip_reason(task)

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:
        """Create the SDK client, raising `MmgrError` unless the server runs this model."""
        super().prepare_run(prompts)
        _require_served_model(self._client, self.model)

    def _get_default_settings(self) -> dict[str, Any]:
        settings = _get_sampling_defaults(self.model, "1280x720", VIDEO_SAMPLING_FIELDS)
        settings |= _VIDEO_FIELDS[self.model.backend]
        if self.model.backend == "sglang":  # It accepts this field, but uses its own configuration's value.
            if "flow_shift" in self._overrides:
                raise MmgrError("SGLang ignores flow_shift in a request. Start the server with --flow-shift.")
            settings.pop("flow_shift", None)
        if (config := _get_served_config(self.model)) and config.architecture == "wan-5b":
            settings.pop("boundary_ratio", None)  # It has one denoiser.
        return settings

    def _validate_settings(self) -> None:
        super()._validate_settings()
        if not (config := _get_served_config(self.model)):
            return
        config.apply_overrides({name: self.settings[name] for name in ("size", "num_frames")})
        if self.model.backend != "sglang" or not config.takes_image:
            return
        # With an input image, SGLang scales to the native pixel count: always for 5B, and down for A14B.
        pixel_count, native_count = math.prod(self._size), math.prod(config.size)
        if pixel_count > native_count or (pixel_count < native_count and config.architecture == "wan-5b"):
            raise MmgrError(
                f"{self.name} would not apply size={self.settings['size']}: SGLang rescales the input image "
                f"to the pixel count of {config.settings['size']}."
            )


class DiffusionServerImage(OpenAIImage):
    """An image editing model on SGLang or vLLM-Omni."""

    default_workers = 2

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:
        """Create the SDK client, raising `MmgrError` unless the server runs this model."""
        super().prepare_run(prompts)
        _require_served_model(self._client, self.model)

    def _get_default_settings(self) -> dict[str, Any]:
        return _get_sampling_defaults(self.model, "1376x768", IMAGE_SAMPLING_FIELDS)

    def _validate_settings(self) -> None:
        super()._validate_settings()
        if config := _get_served_config(self.model):  # Both servers would round another size.
            config.apply_overrides({"size": self.settings["size"]})


def _get_served_config(model: Model) -> PipelineConfig | None:
    """Return the local pipeline's configuration, if the catalog lists the model for this server."""
    entry = model.entry
    return build_entry_config(entry) if entry and entry.pipeline and model.backend in entry.served else None


def _get_sampling_defaults(model: Model, fallback_size: str, fields: tuple[str, ...]) -> dict[str, Any]:
    """Return the local pipeline's values for `fields`. For other checkpoints the server's defaults apply."""
    if not (config := _get_served_config(model)):
        return {"size": fallback_size, **dict.fromkeys(fields)}
    # Both servers accept every field for every model, and ignore those that the model lacks.
    settings = {"lora": None, **config.settings}
    return {name: settings[name] for name in ("size", *fields) if name in settings}


def _require_served_model(client: Any, model: Model) -> None:
    # SGLang ignores a request's `model` field, so another model's outputs would be stored under this name.
    with translate_provider_errors(model):
        served_ids = [served_model.id for served_model in client.models.list()]
    if model.id not in served_ids:
        raise MmgrError(
            f"The {model.backend} server runs {', '.join(served_ids) or 'no model'}, not {model.id}. "
            "Name the model as the server does, or start the server with --served-model-name."
        )
