"""Helpers for tests of the real Wan and Qwen pipeline classes, with tiny random weights on the CPU."""

import json
import shutil
from dataclasses import replace

import numpy as np
import torch
from PIL import Image

from benchmarks.generation_models import CONFIGS, TINY_SETTINGS, build_random_pipeline
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_generators.local.engine import Engine
from mmgr_generators.local.loading import configure_pipeline, load_pipeline
from tests.generation.runs import format_tiny_options

CPU = torch.device("cpu")
VIDEO_OPTIONS = format_tiny_options("video")
SINGLE_OUTPUT_OPTIONS = f"maze --limit 1 --samples 1 {VIDEO_OPTIONS}"


def build_engine(name, fast_method=None, checkpoint=None, **settings):
    config = CONFIGS[name].apply_overrides(TINY_SETTINGS[CONFIGS[name].modality] | settings)
    if fast_method:
        config = replace(config, settings={**config.settings, "fast_method": fast_method})
    if checkpoint:  # Memory-mapped weights have a different alignment, which can change the last bit.
        pipeline, _ = load_pipeline(str(checkpoint), config)
    else:
        pipeline = configure_pipeline(build_random_pipeline(name, tiny=True), config)
    return Engine(lambda: (pipeline, "random"), config, CPU), pipeline


def convert_to_pixels(frames):
    frames = np.asarray(frames)
    return (
        np.stack([convert_to_rgb(frame) for frame in frames]) if frames.ndim == 4 else convert_to_rgb(frames)
    )


def generate_array(engine, prompt="a b", color="red", seed=0):
    """Return uint8 frames for a video, and floats for an image."""
    image = Image.new("RGB", engine.config.size, color) if engine.config.takes_image else None
    content = engine.generate(prompt, image, seed).content
    return getattr(content, "frames", content)


def call_stock_pipeline(name, pipeline, prompt="a b", color="red", seed=0):
    """Call `pipeline` with literal arguments, and return the format of `generate_array`."""
    arguments = {"width": 96, "height": 64, "num_frames": 9, "num_inference_steps": 4}
    if name.startswith("qwen"):
        arguments = {"width": 128, "height": 64, "num_inference_steps": 2}
    arguments |= {
        "wan-2.2": {"guidance_scale": 3.5},
        "wan-2.2-t2v": {"guidance_scale": 4.0, "guidance_scale_2": 3.0},
        "wan-2.2-5b": {"guidance_scale": 5.0},
    }.get(name, {"true_cfg_scale": 4.0, "negative_prompt": " "})
    if name != "wan-2.2-t2v":
        arguments["image"] = Image.new("RGB", (arguments["width"], arguments["height"]), color)
    generator = torch.Generator().manual_seed(seed)
    output = pipeline(prompt=prompt, generator=generator, output_type="np", **arguments)[0][0]
    return output if name.startswith("qwen") else (output * 255 + 0.5).astype(np.uint8)


def record_calls(module):
    calls = []
    module.register_forward_pre_hook(lambda _module, args: calls.append(args))
    return calls


def update_json(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def copy_checkpoint(source, destination, **index_entries):
    update_json(shutil.copytree(source, destination) / "model_index.json", **index_entries)
    return destination
