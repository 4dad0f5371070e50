"""A broken optimization is detected and reported, and the run still gives the stock output."""

from functools import cache

import numpy as np
import pytest

pytest.importorskip("diffusers")

import torch
from diffusers.models.attention_dispatch import AttentionBackendName, _AttentionBackendRegistry

from mmgr_core.run.directory import RunDirectory
from mmgr_generators.local import attention_processors, encoding_cache, optimizations
from mmgr_generators.local.engine import Engine
from tests.generation.runs import read_outputs
from tests.generation.tiny_pipelines import (
    CPU,
    VIDEO_OPTIONS,
    build_engine,
    call_stock_pipeline,
    convert_to_pixels,
    generate_array,
)

pytestmark = pytest.mark.usefixtures("small_qwen_inputs")

BACKEND = "_native_math"
OPTIMIZATIONS = {
    "wan-2.2": {"attention", "compilation", "decoder", "encoding_cache"},
    "qwen-image": {"attention", "compilation", "encoding_cache"},
}


@pytest.fixture(autouse=True)
def enable_gpu_optimizations(monkeypatch):
    """Apply the optimizations on the CPU. Their modules run uncompiled, which is quicker to start."""
    monkeypatch.setattr(optimizations, "supports_device", lambda _: True)
    monkeypatch.setattr(optimizations, "select_attention_backend", lambda *_: BACKEND)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)


def load_pipeline(name):
    return build_engine(name)[1], "random"


def create_engine(name):
    return Engine(lambda: load_pipeline(name), build_engine(name)[0].config, CPU)


@cache
def generate_stock_pixels(name):
    return convert_to_pixels(call_stock_pipeline(name, load_pipeline(name)[0]))


def assert_stock_output(engine, name):
    difference = convert_to_pixels(generate_array(engine)).astype(int) - generate_stock_pixels(name)
    assert np.abs(difference).max() <= 1  # The remaining optimizations round differently.


def break_optimization(monkeypatch, optimization, corrupt):
    """Pass the result of the part that only `optimization` uses through `corrupt`."""

    def wrap_function(function):
        return lambda *args, **kwargs: corrupt(function(*args, **kwargs))

    if optimization == "attention":
        backends, key = _AttentionBackendRegistry._backends, AttentionBackendName(BACKEND)
        monkeypatch.setitem(backends, key, wrap_function(backends[key]))
    elif optimization == "encoding_cache":
        store = encoding_cache.EncodingCache._store_encoding
        monkeypatch.setattr(
            encoding_cache.EncodingCache,
            "_store_encoding",
            lambda self, key, value: store(
                self, key, encoding_cache.tree_map_only(torch.Tensor, corrupt, value)
            ),
        )
    else:
        module, name = {
            "compilation": (attention_processors, "dispatch_attention_fn"),
            "decoder": (optimizations, "_run_causal_convolution"),
        }[optimization]
        monkeypatch.setattr(module, name, wrap_function(getattr(module, name)))


def raise_kernel_error(*_args, **_kwargs):
    raise RuntimeError("no kernel image is available")


@pytest.mark.parametrize("name", OPTIMIZATIONS)
def test_working_optimizations_pass_their_checks(name):
    engine = create_engine(name)
    assert_stock_output(engine, name)
    assert engine.check_errors.keys() == OPTIMIZATIONS[name] and not engine.fallback_reasons


@pytest.mark.parametrize(
    ("corrupt", "expected_reason"),
    [
        (raise_kernel_error, "no kernel image"),
        (lambda tensor: -3 * tensor, "relative error is"),
        (lambda tensor: tensor * torch.nan, "relative error is nan"),
    ],
    ids=["error", "mismatch", "nan"],
)
@pytest.mark.parametrize(
    ("name", "optimization"), [(name, key) for name, keys in OPTIMIZATIONS.items() for key in sorted(keys)]
)
def test_only_the_broken_optimization_falls_back(monkeypatch, name, optimization, corrupt, expected_reason):
    break_optimization(monkeypatch, optimization, corrupt)
    engine = create_engine(name)
    assert_stock_output(engine, name)
    assert expected_reason in engine.fallback_reasons[optimization]
    assert engine.check_errors.keys() == OPTIMIZATIONS[name] - {optimization}


@pytest.mark.parametrize("corrupt", [None, raise_kernel_error, lambda tensor: 1.2 * tensor])
def test_a_broken_fp8_kernel_falls_back_to_full_precision(monkeypatch, corrupt):
    if corrupt:
        multiply = torch._scaled_mm
        monkeypatch.setattr(torch, "_scaled_mm", lambda *args, **kwargs: corrupt(multiply(*args, **kwargs)))
    config = build_engine("qwen-image", "step_cache+fp8")[0].config  # Its two steps are never cached.
    engine = Engine(lambda: load_pipeline("qwen-image"), config, CPU)
    if corrupt:
        assert_stock_output(engine, "qwen-image")
        assert list(engine.fallback_reasons) == ["fp8"]
    else:
        generate_array(engine)
        assert engine.check_errors["fp8"] > 0.01 and not engine.fallback_reasons


def test_an_error_after_the_check_also_falls_back(monkeypatch):
    engine = create_engine("wan-2.2")
    generate_array(engine, "c d e")
    break_optimization(monkeypatch, "compilation", raise_kernel_error)
    assert_stock_output(engine, "wan-2.2")
    assert list(engine.fallback_reasons) == ["compilation"]


def test_a_run_reports_a_fallback_once_and_records_it(monkeypatch, generate, tiny_checkpoint, out):
    monkeypatch.setattr(torch, "compile", raise_kernel_error)
    result = generate(tiny_checkpoint("wan-2.2-5b"), f"maze --limit 1 --samples 2 {VIDEO_OPTIONS}")
    assert result.status == 0 and len(read_outputs(out)) == 2, result.output
    assert result.output.count("'compilation' failed its check") == 1
    for record in RunDirectory(out).load_records():
        assert record.settings["fallbacks"] == {"compilation": "RuntimeError: no kernel image is available"}
        assert record.settings["optimizations"] == ["attention", "decoder", "encoding_cache"]
