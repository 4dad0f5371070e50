"""Seconds per whole output: a stock diffusers loop, mmgr's default engine, and `--fast`.

    python -m benchmarks.generation wan-2.2-5b --results wan.json

All modes get the same random weights, image, prompt, seed and settings. Each first generates an untimed
two-step output from another image and prompt, which excludes compilation and fills no useful cache.
Times are wall-clock, since GPUs are rented by the hour.
"""

import argparse
import gc
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.generation_models import CONFIGS, TINY_SETTINGS, build_random_pipeline
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_core.media.write import Content, Video, write_output
from mmgr_generators.local.calls import build_call_arguments, extract_content
from mmgr_generators.local.engine import Engine
from mmgr_generators.local.hardware import select_fast_method
from mmgr_generators.local.loading import configure_pipeline
from mmgr_generators.local.optimizations import get_denoisers
from mmgr_generators.local.pipeline_configs import PipelineConfig
from mmgr_generators.settings import parse_settings

TARGET_SPEEDUPS = {"stock": None, "default": 1.4, "fast": 4.0}
_WARM_UP_STEP_COUNT = 2
_PROMPT_WORD_COUNT = 200


def read_clock() -> float:
    """Return the wall-clock time after all queued GPU work has finished."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def build_inputs(config: PipelineConfig, seed: int) -> tuple[str, Image.Image, int]:
    """Return a prompt, an image and a seed. Prompt lengths differ between seeds, as they do in a run."""
    cells = np.random.default_rng(seed).integers(0, 256, (9, 16, 3), dtype=np.uint8)
    image = Image.fromarray(cells).resize(config.input_size, Image.Resampling.NEAREST)
    return " ".join(["a"] * (_PROMPT_WORD_COUNT + 7 * seed)), image, seed


def instrument_stages(pipeline: Any) -> Counter[str]:
    """Return a counter that accumulates the seconds spent in each stage of `pipeline`."""
    seconds: Counter[str] = Counter()

    def instrument_method(stage: str, owner: Any, method_name: str) -> None:
        method = getattr(owner, method_name)

        def call_timed(*args: Any, **kwargs: Any) -> Any:
            start = read_clock()
            result = method(*args, **kwargs)
            seconds[stage] += read_clock() - start
            return result

        setattr(owner, method_name, call_timed)

    instrument_method("text_encoder", pipeline, "encode_prompt")
    instrument_method("vae_encode", pipeline.vae, "encode")
    instrument_method("vae_decode", pipeline.vae, "decode")
    for model in get_denoisers(pipeline):
        instrument_method("denoiser", model, "forward")
    return seconds


@contextmanager
def upcast_to_float32(model: Any) -> Iterator[None]:
    """Upcast each module's parameters only while it runs, since a whole float32 model may not fit."""
    originals = {parameter: parameter.data for parameter in model.parameters()}

    def upcast_parameters(module: Any, *_: Any) -> None:
        for parameter in module.parameters(recurse=False):
            parameter.data = parameter.data.float()

    def restore_parameters(module: Any, *_: Any) -> None:
        for parameter in module.parameters(recurse=False):
            parameter.data = originals[parameter]

    hooks = [module.register_forward_pre_hook(upcast_parameters) for module in model.modules()]
    hooks += [module.register_forward_hook(restore_parameters) for module in model.modules()]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()


class Benchmark:
    """Measures one mode at a time. The stock mode runs first, and provides the references."""

    def __init__(self, model_name: str, config: PipelineConfig, is_tiny: bool) -> None:
        self._model_name, self._config, self._is_tiny = model_name, config, is_tiny
        self._device = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
        self._denoiser_inputs: dict[str, Any] = {}
        self._float32_prediction = torch.empty(0)
        self._stock_pixels = np.empty(0)

    @torch.no_grad()
    def measure_mode(self, mode: str) -> dict[str, Any]:
        """Return the timings, peak memory and numerical errors of one whole output in `mode`."""
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
        config = self._config
        if mode == "fast":
            config = replace(config, settings={**config.settings, "fast_method": select_fast_method()})
        dtype = getattr(torch, config.settings["dtype"])
        pipeline = build_random_pipeline(self._model_name, self._is_tiny, dtype, str(self._device))
        configure_pipeline(pipeline, config)  # The stock mode also gets Qwen's position fix.

        def get_pipeline() -> tuple[Any, str]:
            if engine.fallback_reasons:
                raise SystemExit(f"An optimization failed in the mode {mode}: {engine.fallback_reasons}")
            return pipeline, "random"

        engine = Engine(get_pipeline, config, self._device)

        def generate(call_config: PipelineConfig, seed: int) -> Content:
            inputs = build_inputs(call_config, seed)
            if mode == "stock":
                return extract_content(pipeline(**build_call_arguments(call_config, *inputs)), call_config)
            engine.config = call_config
            return engine.generate(*inputs).content

        start = read_clock()
        hook = pipeline.transformer.register_forward_pre_hook(self._capture_inputs, with_kwargs=True)
        generate(config.apply_overrides({"num_inference_steps": _WARM_UP_STEP_COUNT}), 1)
        hook.remove()
        result = {"warm_up_seconds": read_clock() - start}
        result["denoiser_relative_error"] = self._measure_denoiser_error(pipeline.transformer, mode)
        result["check_errors"] = engine.check_errors
        return result | self._measure_output(pipeline, lambda: generate(config, 0), mode)

    def _capture_inputs(self, _model: Any, _args: Any, kwargs: dict[str, Any]) -> None:
        self._denoiser_inputs = self._denoiser_inputs or kwargs

    def _measure_denoiser_error(self, model: Any, mode: str) -> float:
        """Return the relative L2 error of one pass against the stock model in float32."""
        inputs = self._denoiser_inputs
        if mode == "stock":
            upcast_inputs = {
                name: inputs[name].float() for name in ("hidden_states", "encoder_hidden_states")
            }
            with upcast_to_float32(model):
                self._float32_prediction = model(**inputs | upcast_inputs)[0]
        elif mode == "fast":
            model.forward.clear_history()  # Otherwise the step cache would extrapolate this pass.
        prediction = model(**inputs)[0]
        return ((prediction - self._float32_prediction).norm() / self._float32_prediction.norm()).item()

    def _measure_output(self, pipeline: Any, generate: Callable[[], Content], mode: str) -> dict[str, Any]:
        stage_seconds, is_gpu = instrument_stages(pipeline), self._device.type == "cuda"
        if is_gpu:
            torch.cuda.reset_peak_memory_stats()
        start = read_clock()
        content = generate()
        generated = read_clock()
        with tempfile.TemporaryDirectory() as directory:
            write_output(content, Path(directory, "output"))
            written = read_clock()
        frames = content.frames if isinstance(content, Video) else [content]
        pixels = np.stack([convert_to_rgb(frame) for frame in frames])
        if mode == "stock":
            self._stock_pixels = pixels
        return {
            "generate_seconds": generated - start,
            "write_seconds": written - generated,
            "stage_seconds": {**stage_seconds, "other": generated - start - stage_seconds.total()},
            "peak_gib": torch.cuda.max_memory_allocated() / 1024**3 if is_gpu else None,
            "mean_pixel_difference": float(np.abs(pixels.astype(np.int16) - self._stock_pixels).mean()),
            "pixel_standard_deviation": float(pixels[:, ::4, ::4].std()),
        }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=[name for name, config in CONFIGS.items() if config.takes_image])
    parser.add_argument("--results", type=Path, help="A JSON file, rewritten after each mode.")
    parser.add_argument("--set", action="append", default=[], help="NAME=VALUE, as for mmgr generate.")
    parser.add_argument("--tiny", action="store_true", help="Tiny weights: this only shows that it runs.")
    options = parser.parse_args(arguments)
    if not (options.tiny or torch.cuda.is_available()):
        parser.error("Full-size weights require a GPU. Add --tiny to run on the CPU.")
    config = CONFIGS[options.model]
    overrides = (TINY_SETTINGS[config.modality] if options.tiny else {}) | parse_settings(options.set)
    config = config.apply_overrides(overrides)
    device_name = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    results = {
        "model": options.model,
        "device": device_name,
        "torch": torch.__version__,
        "tiny": options.tiny,
    }
    results["settings"] = dict(config.settings)
    print(json.dumps(results), flush=True)
    benchmark = Benchmark(options.model, config, options.tiny)
    for mode, target in TARGET_SPEEDUPS.items():
        result = results[mode] = benchmark.measure_mode(mode)
        # Writing is excluded on both sides: mmgr overlaps it with the next output, and any loop could.
        result["speedup"] = results["stock"]["generate_seconds"] / result["generate_seconds"]
        if target and not options.tiny:
            result["meets_target"] = result["speedup"] >= target
        print(mode, json.dumps(result), flush=True)
        if options.results:
            options.results.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
