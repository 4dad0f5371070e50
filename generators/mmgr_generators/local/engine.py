"""One pipeline on one device, optimized for throughput."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from PIL import Image

from mmgr_generators.generator import Result, RunStopped
from mmgr_generators.local import offloading, optimizations, quantization
from mmgr_generators.local.calls import build_call_arguments, extract_content
from mmgr_generators.local.encoding_cache import EncodingCache, hash_image
from mmgr_generators.local.loading import supports_tiling
from mmgr_generators.local.offloading import OffloadMode
from mmgr_generators.local.pipeline_configs import FP8_FAST_METHOD, PipelineConfig
from mmgr_generators.local.step_cache import StepCache


class Engine:
    """Loads a pipeline on first use, and reloads it with more offloading after an out-of-memory error.

    Args:
        load_pipeline: Returns a configured pipeline and its version.
        config: The settings of every call.
        device: Where to compute.
    """

    def __init__(
        self,
        load_pipeline: Callable[[], tuple[Any, str]],
        config: PipelineConfig,
        device: torch.device,
    ) -> None:
        self.config = config
        self._load_pipeline = load_pipeline
        self._device = device
        self._pipeline: Any = None
        self._offload_modes: list[OffloadMode] = []  # The first is in use.
        self._step_caches: list[StepCache] = []
        self._image_hash: bytes | None = None
        self._attention_backend = "native"
        self._requires_tiled_decode = False

    def generate(self, prompt: str, image: Image.Image | None, seed: int) -> Result:
        """Generate one output.

        Raises:
            RunStopped: The GPU runs out of memory in every offload mode.
        """
        while True:
            try:
                return self._run_pipeline(prompt, image, seed)
            except torch.OutOfMemoryError:
                pass  # Leaving this block frees the tensors that the traceback references.
            self.unload_pipeline()
            del self._offload_modes[:1]
            if not self._offload_modes:
                raise RunStopped(
                    "The GPU has too little memory in every offload mode. Free its memory, or choose a "
                    "smaller size, such as --set size=832x480."
                )

    def unload_pipeline(self) -> None:
        """Free the pipeline and its caches."""
        self._pipeline, self._step_caches, self._requires_tiled_decode = None, [], False
        gc.collect()
        torch.cuda.empty_cache()

    def _run_pipeline(self, prompt: str, image: Image.Image | None, seed: int) -> Result:
        if self._pipeline is None:
            self._pipeline = self._build_pipeline()
        self._image_hash = hash_image(image)
        for step_cache in self._step_caches:
            step_cache.clear_history()
        arguments = build_call_arguments(self.config, prompt, image, seed)
        if self.config.family == "wan":
            arguments["output_type"] = "pt"
        try:
            output = self._pipeline(**arguments)
        except torch.OutOfMemoryError:
            raise
        except Exception:
            if not self.config.is_modular:  # Otherwise diffusers' cache state would reach the next sample.
                self._pipeline.maybe_free_model_hooks()
            raise
        settings = {
            **self.config.settings,
            **({"vae_tiling": True} if self._requires_tiled_decode else {}),
            "pipeline": self.config.pipeline,
            "device": torch.cuda.get_device_name(self._device) if self._device.type == "cuda" else "cpu",
            "offload_mode": self._offload_modes[0].name.lower(),
            "attention": self._attention_backend,
        }
        return Result(extract_content(output, self.config), model_version=self._version, settings=settings)

    def _build_pipeline(self) -> Any:
        pipeline, self._version = self._load_pipeline()
        family, denoisers = self.config.family, optimizations.get_denoisers(pipeline)
        if self.config.settings.get("fast_method") == FP8_FAST_METHOD:
            for model in denoisers:
                quantization.quantize_denoiser(model, self._device)
            if family == "wan":
                quantization.cast_decoder_to_bfloat16(pipeline.vae)
        self._offload_modes = self._offload_modes or self._list_offload_modes(pipeline)
        if self._device.type == "cuda":
            self._optimize_for_gpu(pipeline, denoisers)
        if "fast_method" in self.config.settings:
            self._step_caches = [StepCache(model, pipeline.scheduler) for model in denoisers]
        offloading.apply_offload_mode(pipeline, self._offload_modes[0], self._device)
        if family != "other":  # In other pipelines an encoding may depend on the seed.
            pipeline.vae._encode = EncodingCache(pipeline.vae._encode, lambda: self._image_hash)
            # Qwen encodes the prompt and the image together.
            pipeline.encode_prompt = EncodingCache(
                pipeline.encode_prompt, lambda: self._image_hash if family == "qwen" else None
            )
        if supports_tiling(pipeline) and not pipeline.vae.use_tiling:
            pipeline.vae.decode = partial(self._decode_with_fallback, pipeline.vae, pipeline.vae.decode)
        return pipeline

    def _optimize_for_gpu(self, pipeline: Any, denoisers: list[Any]) -> None:
        family = self.config.family
        if self._offload_modes[0] is not OffloadMode.SEQUENTIAL:
            for model in denoisers:
                optimizations.compile_denoiser(model, family)
            if family == "wan":
                optimizations.optimize_wan_decoder(pipeline.vae)
        if family != "other":
            dtype = getattr(torch, self.config.settings["dtype"])
            self._attention_backend = optimizations.select_attention_backend(
                denoisers[0], dtype, self._device
            )
        if self._attention_backend != "native":
            for model in denoisers:
                model.set_attention_backend(self._attention_backend)

    def _decode_with_fallback(self, vae: Any, decode: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Decode the same latents in tiles after an out-of-memory error, instead of denoising again."""
        if not self._requires_tiled_decode:
            try:
                return decode(*args, **kwargs)
            except torch.OutOfMemoryError:
                self._requires_tiled_decode = True
        vae.enable_tiling()
        try:
            return decode(*args, **kwargs)
        finally:
            vae.disable_tiling()  # The input image is still encoded whole.

    def _list_offload_modes(self, pipeline: Any) -> list[OffloadMode]:
        if self._device.type != "cuda":
            return [OffloadMode.NONE]
        available_bytes = torch.cuda.mem_get_info(self._device)[0] + torch.cuda.memory_reserved(self._device)
        weight_bytes = offloading.count_weight_bytes(pipeline)
        return offloading.list_feasible_modes(weight_bytes, self.config, available_bytes)
