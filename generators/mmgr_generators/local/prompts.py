"""Rejecting prompts that a pipeline would silently truncate, which would hide rules from the model."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_generators.local.pipeline_classes import get_call_parameters
from mmgr_generators.local.pipeline_configs import PipelineConfig
from mmgr_generators.local.sources import fetch_component, list_components, report_load_errors

_HUNYUAN_PREFIX = "HunyuanVideo15"


def list_tokenizer_names(source: str) -> list[str]:
    """Return the sorted component names of the tokenizers in the index of `source`."""
    return [name for name in list_components(source) if re.fullmatch(r"(text_)?tokenizer(_\d)?", name)]


def load_tokenizer(source: str, name: str) -> Any:
    """Load the tokenizer component `name` of `source`, raising `RunStopped` on failure."""
    from transformers import AutoTokenizer

    with report_load_errors(source):
        return AutoTokenizer.from_pretrained(fetch_component(source, name))


def count_tokens(tokenizer: Any, prompt: str, class_name: str = "WanPipeline") -> int:
    """Return the token count of the text that the pipeline `class_name` builds from `prompt`."""
    if messages := _build_chat_messages(prompt, class_name):
        encoding = tokenizer.apply_chat_template(
            messages, add_generation_prompt=class_name != "Flux2Pipeline", enable_thinking=False
        )
        return len(encoding["input_ids"])
    text = " ".join(prompt.split()) if class_name.startswith("Wan") else prompt
    return len(tokenizer(text, verbose=False).input_ids)


def check_prompt_lengths(source: str, config: PipelineConfig, prompts: Mapping[str, str]) -> None:
    """Check `prompts`, keyed by instance id, against the pipeline's token limit. This loads no weights.

    Raises:
        MmgrError: A prompt exceeds the limit.
    """
    # Qwen's editing pipelines never truncate.
    if config.family == "qwen" or not (names := list_tokenizer_names(source)):
        return
    parameters = {**get_call_parameters(config.pipeline), **config.settings}
    if config.pipeline.startswith(_HUNYUAN_PREFIX):  # Its second encoder reads only the quoted text.
        tokenizer, defaults = load_tokenizer(source, names[0]), _get_hunyuan_encoder_defaults()
        max_tokens = defaults["tokenizer_max_length"] + defaults["crop_start"]
    else:  # Of several text encoders, the last has the highest limit.
        tokenizer = load_tokenizer(source, names[-1])
        max_tokens = parameters.get("max_sequence_length") or tokenizer.model_max_length
    for prompt, instance_id in {prompt: instance_id for instance_id, prompt in prompts.items()}.items():
        if (token_count := count_tokens(tokenizer, prompt, config.pipeline)) > max_tokens:
            is_adjustable = "max_sequence_length" in parameters
            raise MmgrError(
                f"The prompt of {instance_id} has {token_count} tokens, and {config.pipeline} reads only "
                f"{max_tokens}. Add --prompts short, or omit that task."
                + (" If the model allows it, --set max_sequence_length=N raises the limit." * is_adjustable)
            )


def _build_chat_messages(prompt: str, class_name: str) -> list[dict[str, Any]] | None:
    """Return the conversation of a pipeline whose token limit includes a chat template."""
    if class_name == "Flux2Pipeline":
        from diffusers.pipelines.flux2.pipeline_flux2 import format_input

        return format_input([prompt])[0]
    user_message = {"role": "user", "content": prompt}
    if class_name.startswith(_HUNYUAN_PREFIX):
        return [
            {"role": "system", "content": _get_hunyuan_encoder_defaults()["system_message"]},
            user_message,
        ]
    return [user_message] if class_name.startswith("Flux2Klein") else None


def _get_hunyuan_encoder_defaults() -> dict[str, Any]:
    from diffusers import HunyuanVideo15Pipeline

    parameters = inspect.signature(HunyuanVideo15Pipeline._get_mllm_prompt_embeds).parameters
    return {name: parameter.default for name, parameter in parameters.items()}
