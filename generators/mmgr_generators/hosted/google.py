"""Google's generators: Veo on Vertex, Gemini Omni, and the Gemini image models."""

import re
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PIL import Image

from mmgr_core.errors import MmgrError
from mmgr_core.providers.catalog import Price
from mmgr_core.providers.clients import create_google_client
from mmgr_core.providers.errors import translate_provider_errors
from mmgr_generators.generator import Request, Result, Size
from mmgr_generators.hosted.base import (
    HostedGenerator,
    JobFailed,
    encode_png,
    encode_png_base64,
    identify_media,
)
from mmgr_generators.inputs import compute_enclosing_size

_ASPECT = (16, 9)
_ASPECT_NAME = "16:9"
_RESOLUTION = "720p"  # Other resolutions have other prices.
_OVERLOAD_CODES = (8, 14)  # The gRPC codes RESOURCE_EXHAUSTED and UNAVAILABLE.
_SINGLE_SHOT_INSTRUCTION = " Show everything in one continuous shot, with no cuts."
_SINGLE_SHOT_PATTERN = re.compile(r"\bno\s+cuts\b|\bone\s+continuous\s+shot\b", re.IGNORECASE)
# Gemini bills these tokens beside the image or the video.
_TYPICAL_INPUT_TOKENS, _MAX_IMAGE_TOKENS = 1500, 3000
_TYPICAL_THINKING_TOKENS, _MAX_OUTPUT_TOKENS = 300, 65_536
# The tokens that the price of an image or a second covers, for a response that does not itemize them.
_TOKENS_PER_IMAGE, _TOKENS_PER_SECOND = 1120, 5792


class _GoogleGenerator(HostedGenerator):
    def compute_max_cost(self, price: Price, prompt: str) -> float:
        """See `HostedGenerator.compute_max_cost`."""
        input_tokens = len(prompt.encode()) + _MAX_IMAGE_TOKENS
        return self._compute_cost(price, 1, input_tokens, _MAX_OUTPUT_TOKENS)

    def estimate_cost(self, price: Price, prompt: str) -> float:
        """See `HostedGenerator.estimate_cost`."""
        return self._compute_cost(price, 1, _TYPICAL_INPUT_TOKENS, _TYPICAL_THINKING_TOKENS)

    def get_input_size(self, size: Size) -> Size:
        """Return the smallest 16:9 size that contains `size`. The service would crop any other shape."""
        return compute_enclosing_size(size, _ASPECT)

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:
        """Create the client, raising `MmgrError` if an environment variable is missing."""
        self._client = create_google_client(self.model)

    def _compute_cost(self, price: Price, output_count: int, input_tokens: int, text_tokens: int) -> float:
        """Return the price of `output_count` images or videos, plus the prompt, text and thinking tokens."""
        return price.compute_cost(
            seconds=output_count * self.settings.get("seconds", 0),
            images=output_count if self.modality == "image" else 0,
            input_tokens=input_tokens,
            output_tokens=text_tokens,
        )


class _GoogleVideo(_GoogleGenerator):
    modality = "video"
    bills_filtered_requests = False

    def _get_default_settings(self) -> dict[str, Any]:
        return {"seconds": 8}


class Veo(_GoogleVideo):
    """Veo on Vertex, which bills only jobs that produce a video."""

    def _validate_settings(self) -> None:
        if self.model.backend != "vertex":
            raise MmgrError(f"Only Vertex serves Veo. Name it vertex:{self.model.id}.")
        self._require_choice("seconds", (4, 6, 8))

    def generate(self, request: Request) -> Result:
        """Submit a job for `request` and return its id, raising `ProviderError` on failure."""
        from google.genai import types

        image = None
        if request.image:
            image = types.Image(image_bytes=encode_png(request.image), mime_type="image/png")
        source = types.GenerateVideosSource(prompt=request.prompt, image=image)
        config = types.GenerateVideosConfig(
            number_of_videos=1,
            duration_seconds=self.settings["seconds"],
            aspect_ratio=_ASPECT_NAME,
            resolution=_RESOLUTION,
            seed=request.seed,
            generate_audio=False,  # No gate uses audio, which doubles the price.
        )
        with translate_provider_errors(self.model):
            operation = self._client.models.generate_videos(model=self.model.id, source=source, config=config)
            return replace(Result.from_job_id(operation.name), settings={"generate_audio": False})

    def poll_job(self, job_id: str) -> Result | None:
        """See `HostedGenerator.poll_job`."""
        from google.genai import types

        with translate_provider_errors(self.model):
            operation = self._client.operations.get(
                types.GenerateVideosOperation.model_validate({"name": job_id})
            )
        if not operation.done:
            return None
        version, response = self.model.id, operation.response  # Veo reports no model version.
        if operation.error:
            message = str(operation.error.get("message", operation.error))
            if operation.error.get("code") in _OVERLOAD_CODES:
                raise JobFailed(message, is_overloaded=True)
            return self._handle_job_error(message, version, may_be_billed=False)
        if response and response.generated_videos:
            video = response.generated_videos[0].video
            return Result(identify_media(video.video_bytes if video else None), model_version=version)
        if response and response.rai_media_filtered_count:
            reasons = " ".join(response.rai_media_filtered_reasons or ["The clip was filtered."])
            return self._build_refusal(reasons, version)
        raise JobFailed("it ended without a video", may_be_billed=False)


class Omni(_GoogleVideo):
    """Gemini Omni, through the interactions API."""

    takes_seed = False

    def _validate_settings(self) -> None:
        self._require_choice("seconds", range(3, 16))

    def generate(self, request: Request) -> Result:
        """Submit a job for `request` and return its id, raising `ProviderError` on failure."""
        # Omni cuts between shots unless the prompt forbids it.
        prompt_suffix = "" if _SINGLE_SHOT_PATTERN.search(request.prompt) else _SINGLE_SHOT_INSTRUCTION
        parts: list[Any] = [{"type": "text", "text": request.prompt + prompt_suffix}]
        if request.image:
            data = encode_png_base64(request.image)
            parts.insert(0, {"type": "image", "data": data, "mime_type": "image/png"})
        body: dict[str, Any] = {
            "input": parts,
            "background": True,
            "generation_config": {
                "video_config": {"task": "image_to_video" if request.image else "text_to_video"}
            },
            "response_format": {
                "type": "video",
                "aspect_ratio": _ASPECT_NAME,
                "resolution": _RESOLUTION,
                "duration": f"{self.settings['seconds']}s",
            },
        }
        with translate_provider_errors(self.model):
            interaction: Any = self._client.interactions.create(model=self.model.id, **body)
            return replace(Result.from_job_id(interaction.id), settings={"prompt_suffix": prompt_suffix})

    def poll_job(self, job_id: str) -> Result | None:
        """See `HostedGenerator.poll_job`."""
        with translate_provider_errors(self.model):
            interaction: Any = self._client.interactions.get(job_id)
            if interaction.status in ("queued", "in_progress"):
                return None
            if interaction.status == "completed" and (video := interaction.output_video):
                content = identify_media(b64decode(video.data or ""))
                cost = self._compute_actual_cost(interaction.usage, video_count=1)
                return Result(content, model_version=interaction.model, cost_usd=cost)
        token_cost = self._compute_actual_cost(interaction.usage, video_count=0)
        errors = [*(interaction.errors or ()), *(getattr(s, "error", None) for s in interaction.steps or ())]
        message = " ".join(f"{error.code or ''} {error.message}".strip() for error in errors if error)
        if interaction.status == "completed" and not message:
            refusal = f"The response contained no video. {interaction.output_text or ''}"
            return Result(None, refusal.strip(), interaction.model, token_cost)
        result = self._handle_job_error(message or interaction.status, interaction.model)
        return replace(result, cost_usd=token_cost or result.cost_usd)

    def _compute_actual_cost(self, usage: Any, video_count: int) -> float | None:
        if not (usage and usage.total_input_tokens and self.model.price):
            return None
        tokens = {part.modality: part.tokens or 0 for part in usage.output_tokens_by_modality or ()}
        video_tokens = tokens.get("video", video_count * self.settings["seconds"] * _TOKENS_PER_SECOND)
        text_tokens = max(tokens.get("text", 0), (usage.total_output_tokens or 0) - video_tokens)
        text_tokens += usage.total_thought_tokens or 0
        return self._compute_cost(self.model.price, video_count, usage.total_input_tokens, text_tokens)


class GeminiImage(_GoogleGenerator):
    """A Gemini image model."""

    modality = "image"

    def generate(self, request: Request) -> Result:
        """Return the image for `request`, or a refusal, raising `ProviderError` on failure."""
        from google.genai import types

        assert isinstance(request.image, Image.Image)
        image_part = types.Part.from_bytes(data=encode_png(request.image), mime_type="image/png")
        content = types.Content(role="user", parts=[image_part, types.Part(text=request.prompt)])
        config = types.GenerateContentConfig(
            response_modalities=["IMAGE"],
            image_config=types.ImageConfig(aspect_ratio=_ASPECT_NAME),
            seed=request.seed,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        with translate_provider_errors(self.model):
            response = self._client.models.generate_content(
                model=self.model.id, contents=content, config=config
            )
        # Drafts come first, marked as thoughts.
        images = [
            part.inline_data.data for part in response.parts or () if part.inline_data and not part.thought
        ]
        version, cost = (
            response.model_version,
            self._compute_actual_cost(response.usage_metadata, len(images)),
        )
        if images:
            return Result(identify_media(images[-1]), model_version=version, cost_usd=cost)
        blocked = response.prompt_feedback and response.prompt_feedback.block_reason
        finish_reason = blocked or (response.candidates[0].finish_reason if response.candidates else None)
        if not finish_reason:  # A response with neither an image nor a finish reason is malformed.
            return Result(identify_media(None))
        return Result(None, f"The response contained no image ({finish_reason.name}).", version, cost)

    def _compute_actual_cost(self, usage: Any, image_count: int) -> float | None:
        if not (usage and usage.prompt_token_count and self.model.price):
            return None
        # The details may list only the image tokens, so the text tokens are the remainder of the total.
        tokens = {part.modality: part.token_count or 0 for part in usage.candidates_tokens_details or ()}
        image_tokens = tokens.get("IMAGE", image_count * _TOKENS_PER_IMAGE)
        text_tokens = max(tokens.get("TEXT", 0), (usage.candidates_token_count or 0) - image_tokens)
        text_tokens += usage.thoughts_token_count or 0
        return self._compute_cost(self.model.price, image_count, usage.prompt_token_count, text_tokens)
