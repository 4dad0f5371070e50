"""Loading and calling the real diffusers pipeline classes, with tiny random weights on the CPU."""

import json
import shutil

import numpy as np
import pytest

pytest.importorskip("diffusers")

import accelerate
import diffusers
import torch
from PIL import Image

from benchmarks import generation
from benchmarks.generation_models import CONFIGS, build_random_pipeline
from mmgr_core.media.outputs import open_output
from mmgr_core.run.directory import RunDirectory
from mmgr_generators.generator import RunStopped
from mmgr_generators.local import hardware, offloading
from mmgr_generators.local.engine import Engine
from mmgr_generators.local.loading import load_pipeline
from mmgr_generators.local.offloading import GIB, OffloadMode, apply_offload_mode, list_feasible_modes
from mmgr_generators.local.pipeline_configs import resolve_config
from tests.generation.runs import format_tiny_options, read_outputs
from tests.generation.tiny_pipelines import (
    CPU,
    SINGLE_OUTPUT_OPTIONS,
    VIDEO_OPTIONS,
    build_engine,
    call_stock_pipeline,
    copy_checkpoint,
    generate_array,
    record_calls,
    update_json,
)

pytestmark = pytest.mark.usefixtures("small_qwen_inputs")


def rewrite_as_released_run(run_directory, removed_name):
    """Give a run the settings that version 0.1.0 stored, and delete its outputs."""
    settings = RunDirectory(run_directory).load_manifest().settings
    del settings[removed_name]
    update_json(run_directory / "run.json", settings=settings)
    for directory in ("maze", "records"):
        shutil.rmtree(run_directory / directory)


@pytest.mark.parametrize("name", CONFIGS)
def test_outputs_equal_the_stock_pipelines_bit_for_bit(name):
    engine, _ = build_engine(name)
    _, stock = build_engine(name)
    # Each call differs from the previous one in one input, which exposes a stale encoding.
    calls = [("a b", "red", 0), ("a b", "red", 1), ("c d", "red", 1), ("c d", "blue", 1)]
    seen = set()
    for call in calls if engine.config.takes_image else calls[:3]:
        expected = call_stock_pipeline(name, stock, *call)
        assert np.array_equal(generate_array(engine, *call), expected)
        assert expected.tobytes() not in seen
        seen.add(expected.tobytes())


@pytest.mark.parametrize("name", ["qwen-image", "qwen-image-edit-2511"])
def test_qwen_text_encoder_gets_the_positions_that_its_processor_defines(name):
    def get_positions(pipeline, encode):
        calls = record_calls(pipeline.text_encoder.model.language_model.rotary_emb)
        encode()
        return calls[0][1]

    image = Image.new("RGB", (112, 56), "red")
    _, pipeline = build_engine(name)
    processor_calls = []
    processor = pipeline.processor
    pipeline.processor = lambda **inputs: processor_calls.append(inputs) or processor(**inputs)
    actual = get_positions(pipeline, lambda: pipeline.encode_prompt("a b", image))

    stock = build_random_pipeline(name, tiny=True)
    inputs = processor(**processor_calls[0], return_mm_token_type_ids=True)
    assert torch.equal(actual, get_positions(stock, lambda: stock.text_encoder(**inputs)))
    assert not torch.equal(actual[1], actual[2])  # Rows and columns of the image differ.


@pytest.mark.parametrize(
    ("available_gib", "expected_mode"),
    [
        (139, OffloadMode.NONE),
        (79, OffloadMode.TEXT_ENCODER),
        (39, OffloadMode.MODEL),
        (23, OffloadMode.SEQUENTIAL),
        (1, OffloadMode.SEQUENTIAL),
    ],
)
def test_the_fastest_offload_mode_that_fits_comes_first(available_gib, expected_mode):
    weight_gib = {"transformer": 26.6, "transformer_2": 26.6, "text_encoder": 10.6, "vae": 0.5}
    weight_bytes = {name: int(size * GIB) for name, size in weight_gib.items()}
    assert list_feasible_modes(weight_bytes, CONFIGS["wan-2.2"], available_gib * GIB)[0] is expected_mode


def test_out_of_memory_selects_the_next_offload_mode_with_the_same_output(monkeypatch):
    reference, _ = build_engine("wan-2.2")
    expected, applied_modes = generate_array(reference), []

    def record_mode(pipeline, mode, device):
        apply_offload_mode(pipeline, mode, device)
        applied_modes.append(mode)

    def load_failing_pipeline():
        pipeline = build_engine("wan-2.2")[1]
        pipeline.vae.decoder.register_forward_pre_hook(raise_out_of_memory)
        return pipeline, "random"

    def raise_out_of_memory(*_):
        if applied_modes[-1] < first_feasible_mode:
            raise torch.OutOfMemoryError

    # diffusers requests "cpu:0", which accelerate treats as a different device from "cpu".
    offload = accelerate.cpu_offload
    monkeypatch.setattr(accelerate, "cpu_offload", lambda model, _, **options: offload(model, CPU, **options))
    monkeypatch.setattr(offloading, "apply_offload_mode", record_mode)
    monkeypatch.setattr(Engine, "_list_offload_modes", lambda *_: list(OffloadMode))
    for first_feasible_mode in list(OffloadMode)[1:]:
        engine = Engine(load_failing_pipeline, reference.config, CPU)
        assert np.array_equal(generate_array(engine), expected)
        assert applied_modes[-1] is first_feasible_mode
    first_feasible_mode = len(OffloadMode)
    with pytest.raises(RunStopped, match="too little memory"):
        generate_array(Engine(load_failing_pipeline, reference.config, CPU))


def test_out_of_memory_in_the_decoder_retries_in_tiles_without_denoising_again():
    engine, pipeline = build_engine("wan-2.2-5b")
    pipeline.vae.enable_tiling(64, 64, 32, 32)
    pipeline.vae.disable_tiling()
    denoiser_calls = record_calls(pipeline.transformer)

    def raise_if_untiled(_decoder, args):
        if args[0].shape[-1] > 64 // 16:
            raise torch.OutOfMemoryError

    pipeline.vae.decoder.register_forward_pre_hook(raise_if_untiled)
    result = engine.generate("a b", Image.new("RGB", (96, 64), "red"), 0)
    assert result.content.frames.shape == (9, 64, 96, 3)
    assert result.settings["vae_tiling"] is True
    assert len(denoiser_calls) == 4 * 2  # Steps times guidance branches.


def test_a_second_pipeline_generates_the_tasks_without_an_image(generate, tiny_checkpoint, out):
    options = f"maze sports --limit 1 --samples 1 {VIDEO_OPTIONS}"
    assert "Skipping sports" in generate(tiny_checkpoint("wan-2.2"), options, "--dry-run").output
    result = generate(
        tiny_checkpoint("wan-2.2"), options, "--set", f"text_to_video={tiny_checkpoint('wan-2.2-t2v')}"
    )
    assert result.status == 0, result.output
    calls = {
        r.settings["pipeline"]: (r.settings["flow_shift"], r.input_box)
        for r in RunDirectory(out).load_records()
    }
    assert calls == {"WanImageToVideoPipeline": (5, (0, 5, 96, 59)), "WanPipeline": (12, None)}
    for name in read_outputs(out):
        frames = list(open_output(out / name).iter_frames())
        assert (len(frames), frames[1].time, frames[0].width, frames[0].height) == (9, 1 / 16, 96, 64)


def test_5b_generates_both_task_kinds_in_bfloat16(generate, tiny_checkpoint, out, tmp_path):
    checkpoint = copy_checkpoint(
        tiny_checkpoint("wan-2.2-5b"), tmp_path / "5b", _class_name="WanPipeline"
    )  # As on the Hub.
    options = f"maze sports --limit 1 --samples 1 --fast {VIDEO_OPTIONS.replace('float32', 'bfloat16')}"
    result = generate(checkpoint, options)
    assert result.status == 0 and len(read_outputs(out)) == 2, result.output
    assert RunDirectory(out).load_manifest().fast and RunDirectory(out).load_manifest().settings["fps"] == 24


def test_another_pipeline_uses_its_own_defaults_and_accepts_vae_tiling(
    generate, tiny_checkpoint, out, tmp_path
):
    checkpoint = copy_checkpoint(tiny_checkpoint("wan-2.2"), tmp_path / "wan-2.1", boundary_ratio=None)
    assert "--fast is for" in generate(checkpoint, "maze --fast").output
    result = generate(checkpoint, f"{SINGLE_OUTPUT_OPTIONS} --set vae_tiling=true")
    assert result.status == 0 and len(read_outputs(out)) == 1, result.output
    assert "flow_shift" not in RunDirectory(out).load_manifest().settings


@pytest.mark.parametrize(
    ("scheduler", "key"),
    [
        (diffusers.UniPCMultistepScheduler(use_flow_sigmas=True, flow_shift=8.0), "flow_shift"),
        (diffusers.FlowMatchEulerDiscreteScheduler(shift=8.0), "shift"),
    ],
)
def test_a_checkpoint_keeps_its_scheduler_unless_overridden(tiny_checkpoint, tmp_path, scheduler, key):
    checkpoint = copy_checkpoint(
        tiny_checkpoint("wan-2.2-5b"),
        tmp_path / "distilled",
        scheduler=["diffusers", type(scheduler).__name__],
    )
    scheduler.save_pretrained(checkpoint / "scheduler")
    config = resolve_config(str(checkpoint))
    assert config.settings["flow_shift"] == 8
    for overrides, expected_shift in [({}, 8), ({"flow_shift": 2}, 2)]:
        loaded = load_pipeline(str(checkpoint), config.apply_overrides(overrides))[0].scheduler
        assert (type(loaded), loaded.config[key]) == (type(scheduler), expected_shift)


def test_cogvideox_defaults_to_its_native_size(tmp_path):
    (tmp_path / "model_index.json").write_text('{"_class_name": "CogVideoXImageToVideoPipeline"}')
    with torch.device("meta"):
        diffusers.CogVideoXTransformer3DModel(num_layers=1).save_config(tmp_path / "transformer")
        diffusers.AutoencoderKLCogVideoX().save_config(tmp_path / "vae")
    assert resolve_config(str(tmp_path)).size == (720, 480)


def test_a_modular_repository_generates(generate, tiny_checkpoint, out, tmp_path):
    pipeline = diffusers.ModularPipeline.from_pretrained(str(tiny_checkpoint("wan-2.2")))
    pipeline.load_components()
    pipeline.save_pretrained(str(tmp_path / "modular"))
    assert not (tmp_path / "modular" / "model_index.json").exists()
    result = generate(tmp_path / "modular", SINGLE_OUTPUT_OPTIONS)
    assert result.status == 0 and len(read_outputs(out)) == 1, result.output
    assert len(list(open_output(out / next(iter(read_outputs(out)))).iter_frames())) == 9


def test_different_weights_in_the_same_directory_are_a_different_model(generate, tiny_checkpoint, tmp_path):
    checkpoint = copy_checkpoint(tiny_checkpoint("wan-2.2"), tmp_path / "final")
    assert generate(checkpoint, SINGLE_OUTPUT_OPTIONS).status == 0
    assert "fast is False" in generate(checkpoint, SINGLE_OUTPUT_OPTIONS, "--fast").output
    shutil.copytree(checkpoint / "transformer_2", checkpoint / "transformer", dirs_exist_ok=True)
    assert "'weights'" in generate(checkpoint, SINGLE_OUTPUT_OPTIONS).output


def test_fast_uses_fp8_only_with_fp8_kernels_and_methods_are_never_mixed(
    generate, tiny_checkpoint, out, tmp_path, monkeypatch
):
    checkpoint, options = tiny_checkpoint("wan-2.2"), f"{SINGLE_OUTPUT_OPTIONS} --fast"
    monkeypatch.setattr(hardware, "list_gpu_capabilities", lambda: [(8, 0)])
    result = generate(checkpoint, f"{options} --set fast_method=step_cache+fp8")
    assert result.status == 1 and "compute capability 8.9" in result.output and not out.exists()
    assert generate(checkpoint, options).status == 0
    assert RunDirectory(out).load_manifest().settings["fast_method"] == "step_cache"

    monkeypatch.setattr(hardware, "list_gpu_capabilities", lambda: [(9, 0)])
    monkeypatch.setattr(hardware, "has_fp8_kernels", lambda _: True)
    result = generate(checkpoint, options)
    assert result.status == 1 and "fast_method" in result.output
    assert generate(checkpoint, options, out=tmp_path / "fp8").status == 0
    assert RunDirectory(tmp_path / "fp8").load_manifest().settings["fast_method"] == "step_cache+fp8"


@pytest.mark.parametrize(
    ("output", "uses_fp8"),
    [("8.0", False), ("8.9", True), ("9.0 12.0", True), ("9.0 8.0", False), ("Failed", False)],
)
def test_the_default_fast_method_follows_the_weakest_gpu(monkeypatch, tmp_path, output, uses_fp8):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '%s\\n' {output}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert hardware.select_fast_method() == ("step_cache+fp8" if uses_fp8 else "step_cache")


@pytest.mark.parametrize(
    ("name", "option", "removed_name"),
    [("wan-2.2", "--fast", "fast_method"), ("qwen-image", "", "text_positions")],
)
def test_a_run_of_a_removed_method_is_not_resumed(generate, tiny_checkpoint, out, name, option, removed_name):
    options = f"maze --limit 1 --samples 1 {format_tiny_options(CONFIGS[name].modality)} {option}"
    assert generate(tiny_checkpoint(name), options).status == 0
    rewrite_as_released_run(out, removed_name)
    result = generate(tiny_checkpoint(name), options)
    assert result.status == 1 and removed_name in result.output and not read_outputs(out)


def test_a_prompt_that_would_be_truncated_stops_the_run(generate, tiny_checkpoint, out):
    result = generate(tiny_checkpoint("wan-2.2"), f"maze {VIDEO_OPTIONS} --set max_sequence_length=64")
    assert result.status == 1 and "reads only 64" in result.output and not out.exists()


def test_damaged_weights_stop_the_run_immediately(generate, tiny_checkpoint, out, tmp_path):
    checkpoint = copy_checkpoint(tiny_checkpoint("wan-2.2"), tmp_path / "damaged")
    next(checkpoint.glob("transformer/*.safetensors")).write_bytes(b"truncated")
    result = generate(checkpoint, f"maze {VIDEO_OPTIONS}")
    assert (
        result.status == 1 and "could not be loaded" in result.output and not RunDirectory(out).load_records()
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--set size=1280x700", "multiple of 16"),
        ("--set num_frames=80", "4k+1"),
        ("--set num_inference_steps=many", "a value like 40"),
        ("--set steps=20", "no setting 'steps'"),
        ("--set fast_method=step_cache", "requires --fast"),
        ("--fast --set fast_method=int4", "must be one of"),
    ],
)
def test_an_invalid_setting_is_rejected(generate, options, expected_message):
    result = generate("wan-2.2", f"--dry-run {options}")
    assert result.status == 1 and expected_message in result.output


def test_the_benchmark_saves_every_mode(tmp_path):
    generation.main(
        [
            "qwen-image",
            "--tiny",
            "--set",
            "num_inference_steps=13",
            "--results",
            str(tmp_path / "results.json"),
        ]
    )
    results = json.loads((tmp_path / "results.json").read_text())
    assert all(results[mode]["stage_seconds"]["denoiser"] > 0 for mode in generation.TARGET_SPEEDUPS)
    assert results["default"]["mean_pixel_difference"] == 0 < results["fast"]["mean_pixel_difference"]
