"""One pipeline on one device, optimized for throughput."""

import gc
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from diffusers.models.attention_dispatch import attention_backend
from PIL import Image

from mmgr_generators.generator import Result, RunStopped
from mmgr_generators.local import offloading, optimizations, quantization
from mmgr_generators.local.calls import build_call_arguments, extract_content
from mmgr_generators.local.encoding_cache import EncodingCache, hash_image
from mmgr_generators.local.loading import supports_tiling
from mmgr_generators.local.offloading import OffloadMode
from mmgr_generators.local.pipeline_configs import FP8_FAST_METHOD, PipelineConfig
from mmgr_generators.local.self_check import Function, Optimization, OptimizationError, optimize_function
from mmgr_generators.local.step_cache import StepCache

# The relative L2 error up to which an optimization passes its check. docs/benchmarks.md has measured errors.
_TOLERANCES = {"float32": 0.01, "float16": 0.05, "bfloat16": 0.05, "fp8": 0.1}
_CHECKED_LATENT_FRAME_COUNT = 3  # The third is the first that is decoded with a full cache of earlier frames.


class Engine:
    """Loads a pipeline on first use, and checks each optimization against the stock result.

    It reloads the pipeline without an optimization that fails, and with more offloading after an
    out-of-memory error.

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
        self.check_errors: dict[str, float] = {}  # The relative error of each optimization in use.
        self.fallback_reasons: dict[str, str] = {}  # By the name of each optimization that failed.
        self._load_pipeline = load_pipeline
        self._device = device
        self._pipeline: Any = None
        self._offload_modes: list[OffloadMode] = []  # The first is in use.
        self._step_caches: list[StepCache] = []
        self._image_hash: bytes | None = None
        self._attention_backend: str | None = None
        self._requires_tiled_decode = False

    def generate(self, prompt: str, image: Image.Image | None, seed: int) -> Result:
        """Generate one output.

        Raises:
            RunStopped: The GPU runs out of memory in every offload mode.
        """
        is_exhausted = False
        while not is_exhausted:
            try:
                return self._run_pipeline(prompt, image, seed)
            except OptimizationError as error:
                self.fallback_reasons[error.name] = error.reason
            except torch.OutOfMemoryError:
                del self._offload_modes[:1]
                is_exhausted = not self._offload_modes
            self.unload_pipeline()  # After the handlers, whose tracebacks reference tensors.
        raise RunStopped(
            "The GPU has too little memory in every offload mode. Free its memory, or choose a smaller size, "
            "such as --set size=832x480."
        )

    def unload_pipeline(self) -> None:
        """Free the pipeline and its caches."""
        self._pipeline, self._step_caches, self._requires_tiled_decode = None, [], False
        self.check_errors, self._attention_backend = {}, None
        gc.collect()
        torch.cuda.empty_cache()

    @property
    def _uses_fp8(self) -> bool:
        return (
            self.config.settings.get("fast_method") == FP8_FAST_METHOD and "fp8" not in self.fallback_reasons
        )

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
            "attention": self._attention_backend or "native",
            "optimizations": sorted(self.check_errors),
            **({"fallbacks": dict(self.fallback_reasons)} if self.fallback_reasons else {}),
        }
        notes = [
            f"The optimization '{name}' failed its check, so the slower stock path is used: {reason}"
            for name, reason in self.fallback_reasons.items()
        ]
        content = extract_content(output, self.config)
        return Result(content, model_version=self._version, settings=settings, notes=notes)

    def _build_pipeline(self) -> Any:
        pipeline, self._version = self._load_pipeline()
        family, denoisers = self.config.family, optimizations.get_denoisers(pipeline)
        if self._uses_fp8:
            for model in denoisers:
                quantization.quantize_denoiser(model, self._device, _TOLERANCES["fp8"], self.check_errors)
            if family == "wan":
                quantization.cast_decoder_to_bfloat16(pipeline.vae)
        self._offload_modes = self._offload_modes or self._list_offload_modes(pipeline)
        if optimizations.supports_device(self._device):
            self._optimize_for_gpu(pipeline, denoisers)
        if "fast_method" in self.config.settings:
            self._step_caches = [StepCache(model, pipeline.scheduler) for model in denoisers]
        offloading.apply_offload_mode(pipeline, self._offload_modes[0], self._device)
        if family != "other":  # In other pipelines an encoding may depend on the seed.
            self._cache_encodings(pipeline)
        if supports_tiling(pipeline) and not pipeline.vae.use_tiling:
            pipeline.vae.decode = partial(self._decode_with_fallback, pipeline.vae, pipeline.vae.decode)
        return pipeline

    def _optimize_for_gpu(self, pipeline: Any, denoisers: list[Any]) -> None:
        family, settings = self.config.family, self.config.settings
        has_resident_layers = self._offload_modes[0] is not OffloadMode.SEQUENTIAL

        def compile_blocks(model: Any, forward: Function) -> Function:
            optimizations.compile_denoiser(model, family)
            return forward

        def optimize_decoder(decode: Function) -> Function:
            optimizations.optimize_wan_decoder(pipeline.vae)
            return decode

        for model in denoisers:
            steps: dict[str, Optimization] = {}
            if family != "other":
                steps["attention"] = partial(self._apply_attention_backend, model)
            if has_resident_layers and optimizations.get_repeated_blocks(model):
                steps["compilation"] = partial(compile_blocks, model)
            model.forward = self._optimize_function(
                model.forward, steps, "fp8" if self._uses_fp8 else settings["dtype"]
            )
        if family == "wan" and has_resident_layers:
            pipeline.vae.decode = self._optimize_function(
                pipeline.vae.decode,
                {"decoder": optimize_decoder},
                "fp8" if self._uses_fp8 else "float32",
                lambda latents: latents[:, :, :_CHECKED_LATENT_FRAME_COUNT],
            )

    def _apply_attention_backend(self, model: Any, forward: Function) -> Function:
        dtype = getattr(torch, self.config.settings["dtype"])
        backend = self._attention_backend or optimizations.select_attention_backend(
            model, dtype, self._device
        )
        self._attention_backend = backend
        return attention_backend(backend)(forward)

    def _cache_encodings(self, pipeline: Any) -> None:
        encodes_image_with_prompt = self.config.family == "qwen"
        for owner, name, get_context_key in (
            (pipeline.vae, "_encode", lambda: self._image_hash),
            (pipeline, "encode_prompt", lambda: self._image_hash if encodes_image_with_prompt else None),
        ):
            steps = {"encoding_cache": partial(EncodingCache, get_context_key=get_context_key)}
            setattr(
                owner,
                name,
                self._optimize_function(getattr(owner, name), steps, self.config.settings["dtype"]),
            )

    def _optimize_function(
        self,
        function: Function,
        steps: Mapping[str, Optimization],
        precision: str,
        shorten_input: Callable[[Any], Any] | None = None,
    ) -> Function:
        enabled = {name: step for name, step in steps.items() if name not in self.fallback_reasons}
        return optimize_function(function, enabled, _TOLERANCES[precision], self.check_errors, shorten_input)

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
