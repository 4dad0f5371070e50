"""Compilation, encoding caches, step caching and fp8, on tiny random weights."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("diffusers")

import torch

from benchmarks.generation_models import CONFIGS, build_random_pipeline
from mmgr_generators.local import hardware, optimizations
from mmgr_generators.local.encoding_cache import EncodingCache
from mmgr_generators.local.quantization import Fp8Linear, quantize_denoiser, quantize_rows
from mmgr_generators.local.step_cache import StepCache, list_full_steps
from tests.generation.tiny_pipelines import CPU, build_engine, generate_array, record_calls

pytestmark = pytest.mark.usefixtures("small_qwen_inputs")


def record_predictions(pipeline):
    predictions = []
    for model in optimizations.get_denoisers(pipeline):
        model.register_forward_hook(lambda _model, _args, output: predictions.append(output[0]))
    return predictions


@pytest.mark.parametrize(
    ("name", "fast_method"),
    [("wan-2.2", None), ("wan-2.2", "step_cache"), ("wan-2.2-5b", None), ("qwen-image", None)],
)
def test_one_compiled_graph_serves_all_blocks_and_prompts_and_matches_stock(monkeypatch, name, fast_method):
    torch.compiler.reset()
    graphs = []

    def record_graph(graph, inputs):
        graphs.append(graph)
        return graph.forward

    (engine, pipeline), (reference, stock) = build_engine(name, fast_method), build_engine(name, fast_method)
    actual, expected = record_predictions(pipeline), record_predictions(stock)
    generate_array(reference)
    monkeypatch.setattr(optimizations, "supports_device", lambda _: True)
    monkeypatch.setattr(optimizations, "select_attention_backend", lambda *_: "native")
    monkeypatch.setattr(
        optimizations, "compile_denoiser", partial(optimizations.compile_denoiser, backend=record_graph)
    )
    generate_array(engine)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-5)
    generate_array(engine, "c d e", "blue")
    assert len(graphs) == 1 and "compilation" in engine.check_errors and not engine.fallback_reasons


def test_5b_embeds_only_the_distinct_timesteps():
    engine, pipeline = build_engine("wan-2.2-5b")
    optimizations.compile_denoiser(pipeline.transformer, "wan", "eager")
    calls = record_calls(pipeline.transformer.condition_embedder.time_embedder)
    generate_array(engine)
    assert {args[0].shape[1] for args in calls} == {2}


@pytest.mark.parametrize("name", ["wan-2.2", "wan-2.2-5b"])
@torch.no_grad()
def test_the_optimized_decoder_matches_stock(name):
    vae = build_random_pipeline(name, tiny=True).vae
    latents = torch.randn(1, vae.config.z_dim, 3, 4, 6)
    expected = vae.decode(latents).sample
    optimizations.optimize_wan_decoder(vae)
    torch.testing.assert_close(vae.decode(latents).sample, expected, atol=1e-4, rtol=1e-4)


def test_an_unavailable_attention_backend_is_not_selected():
    model = build_random_pipeline("wan-2.2-t2v", tiny=True).transformer
    backends = ("_flash_3", "_native_cudnn", "_native_math")
    assert optimizations.select_attention_backend(model, torch.float32, CPU, backends, 64) == "_native_math"


@pytest.mark.parametrize("name", ["wan-2.2", "qwen-image"])
def test_encodings_are_reused_after_another_instance(name):
    engine, pipeline = build_engine(name)
    calls = record_calls(pipeline.text_encoder), record_calls(pipeline.vae.encoder)
    expected = generate_array(engine)
    generate_array(engine, "c d", "blue")
    call_counts = list(map(len, calls))
    assert np.array_equal(generate_array(engine), expected)
    assert list(map(len, calls)) == call_counts and all(call_counts)


def test_a_full_encoding_cache_keeps_its_oldest_and_two_newest_entries():
    encoded = []
    cache = EncodingCache(lambda index: encoded.append(index) or torch.zeros(1), max_bytes=3 * 4)
    for index in [*range(8), 7, 6, 0, 1, 2, 3]:
        cache(index)
    assert encoded == [*range(8), 3]


def test_the_step_schedule_starts_and_ends_on_full_steps():
    assert list_full_steps(50) == [0, 1, 2, 5, 8, 11, 14, 17, 20, 23, 27, 31, 35, 39, 43, 47, 48, 49]
    assert list_full_steps(8) == list(range(8))
    assert all(list_full_steps(count)[-2:] == [count - 2, count - 1] for count in range(2, 100))


def test_step_cache_extrapolates_each_guidance_branch_linearly():
    scheduler, computed_steps = SimpleNamespace(timesteps=range(20), step_index=None), set()

    def predict_noise(slope):
        computed_steps.add(scheduler.step_index)
        return (torch.tensor(slope * scheduler.step_index + 1.0),)

    model = SimpleNamespace(forward=predict_noise)
    StepCache(model, scheduler)
    for step_index in range(6, 20):  # The second expert starts mid-schedule.
        scheduler.step_index = step_index
        for slope in (2, -5):
            assert model.forward(slope)[0].item() == pytest.approx(slope * step_index + 1)
    assert computed_steps == {6, 7, 8, 12, 16, 18, 19}


@pytest.mark.parametrize(
    ("name", "fast_method"), [("wan-2.2", "step_cache"), ("qwen-image", "step_cache+fp8")]
)
def test_fast_computes_under_half_the_steps_and_keeps_no_state_between_samples(name, fast_method):
    step_count = CONFIGS[name].settings["num_inference_steps"]
    engine, pipeline = build_engine(name, fast_method, num_inference_steps=step_count)
    models = optimizations.get_denoisers(pipeline)
    layers = [m.blocks[0].ffn if name == "wan-2.2" else m.transformer_blocks[0].img_mlp for m in models]
    calls = [record_calls(layer) for layer in layers]
    expected = generate_array(engine)
    assert 0 < sum(map(len, calls)) < step_count  # Guidance makes two calls per step.

    hook = models[-1].register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        generate_array(engine, seed=1)
    hook.remove()
    assert np.array_equal(generate_array(engine), expected)


@torch.no_grad()
def test_fp8_error_is_independent_of_token_magnitude():
    torch.manual_seed(0)
    linear = torch.nn.Linear(256, 256, bias=False)
    states = torch.randn(1, 4, 256) * torch.tensor([1e-4, 1, 1e4, 0]).view(1, 4, 1)
    actual, expected = Fp8Linear(linear, CPU)(states)[0], linear(states)[0]
    errors = (actual - expected)[:3].norm(dim=1) / expected[:3].norm(dim=1)
    assert ((errors > 0.01) & (errors < 0.05)).all() and not actual[3].any()


def test_a_quantized_checkpoint_is_not_quantized_again():
    model = build_random_pipeline("wan-2.2-5b", tiny=True).transformer
    model.is_quantized = True
    errors = {}
    quantize_denoiser(model, CPU, 0.1, errors)
    assert not errors
    assert not any(isinstance(module, Fp8Linear) for module in model.modules())


@torch.no_grad()
def test_the_fp8_kernel_multiplies_the_rounded_operands():
    device = torch.device("cuda") if hardware.select_fast_method() == "step_cache+fp8" else CPU
    torch.manual_seed(0)
    linear = torch.nn.Linear(64, 32, dtype=torch.bfloat16, device=device)
    states = torch.randn(1, 7, 64, dtype=torch.bfloat16, device=device)
    rows, weight = (
        values.float() * scales for values, scales in map(quantize_rows, (states[0], linear.weight))
    )
    expected = (rows @ weight.T + linear.bias).bfloat16()
    torch.testing.assert_close(Fp8Linear(linear, device)(states)[0], expected, atol=0.02, rtol=0.02)
