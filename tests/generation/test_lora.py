"""`--set lora=SOURCE` against diffusers' own LoRA loading, on tiny random weights."""

import hashlib
from functools import partial

import huggingface_hub
import numpy as np
import pytest

pytest.importorskip("diffusers")
pytest.importorskip("peft")

import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from benchmarks.generation_models import CONFIGS, TINY_SETTINGS, build_random_pipeline
from mmgr_core.run.directory import RunDirectory
from mmgr_generators.generator import Request
from mmgr_generators.local.lora import resolve_loras
from mmgr_generators.local.model import LocalModel
from tests.generation.runs import read_outputs
from tests.generation.tiny_pipelines import (
    SINGLE_OUTPUT_OPTIONS,
    build_engine,
    call_stock_pipeline,
    copy_checkpoint,
    generate_array,
)

pytestmark = pytest.mark.usefixtures("small_qwen_inputs")


def save_lora(path, name, seed=0):
    model, generator = build_random_pipeline(name, tiny=True).transformer, torch.Generator().manual_seed(seed)
    tensors = {}
    for layer_name, layer in model.named_modules():
        if layer_name.endswith(("to_q", "to_v", "net.2")):
            for part, shape in {"A": (2, layer.in_features), "B": (layer.out_features, 2)}.items():
                tensors[f"transformer.{layer_name}.lora_{part}.weight"] = (
                    torch.randn(shape, generator=generator) / 2
                )
    save_file(tensors, path)
    return path


def generate_with_model(checkpoint, name, fast=False, **settings):
    model = LocalModel(name, str(checkpoint), TINY_SETTINGS[CONFIGS[name].modality] | settings, fast)
    model.prepare_run({})
    size = (128, 64) if name.startswith("qwen") else (96, 64)
    content = model.generate(Request("a b", Image.new("RGB", size, "red"), 0, {})).content
    return getattr(content, "frames", content)


@pytest.mark.parametrize("name", ["wan-2.2", "wan-2.2-5b", "qwen-image"])
def test_outputs_equal_the_stock_pipeline_with_the_lora(tiny_checkpoint, tmp_path, name):
    path = save_lora(tmp_path / "first.safetensors", name)
    settings = {"lora": str(path), "lora_scale": 0.7}
    _, stock = build_engine(name, checkpoint=tiny_checkpoint(name))
    without_lora = call_stock_pipeline(name, stock)
    stock.load_lora_weights(str(path), adapter_name="first")
    scales = {"first": 0.7}
    if name == "wan-2.2":
        second_path = save_lora(tmp_path / "second.safetensors", name, seed=1)
        stock.load_lora_weights(str(second_path), adapter_name="second", load_into_transformer_2=True)
        settings |= {"lora_2": str(second_path), "lora_scale_2": 1.5}
        scales["second"] = 1.5
    stock.set_adapters(list(scales), list(scales.values()))
    expected = call_stock_pipeline(name, stock)
    assert np.array_equal(generate_with_model(tiny_checkpoint(name), name, **settings), expected)
    assert not np.array_equal(expected, without_lora)


@pytest.mark.parametrize("name", ["wan-2.2", "qwen-image"])
def test_fast_merges_the_lora_into_every_expert_before_quantizing(
    tiny_checkpoint, tmp_path, monkeypatch, name
):
    monkeypatch.setattr("mmgr_generators.local.hardware.has_fp8_kernels", lambda _: True)
    monkeypatch.setattr("mmgr_generators.local.hardware.list_gpu_capabilities", lambda: [(9, 0)])
    path = save_lora(tmp_path / "lora.safetensors", name)
    engine, stock = build_engine(name, fast_method="step_cache+fp8", checkpoint=tiny_checkpoint(name))
    components = ["transformer", "transformer_2"] if name == "wan-2.2" else ["transformer"]
    stock.load_lora_weights(str(path))
    if name == "wan-2.2":
        stock.load_lora_weights(str(path), adapter_name="second", load_into_transformer_2=True)
    stock.fuse_lora(components=components, lora_scale=0.5)
    stock.unload_lora_weights()
    actual = generate_with_model(tiny_checkpoint(name), name, fast=True, lora=str(path), lora_scale=0.5)
    assert np.array_equal(actual, generate_array(engine))
    assert not np.array_equal(actual, generate_with_model(tiny_checkpoint(name), name, fast=True))


def test_a_run_records_the_hash_and_rejects_another_lora(generate, tiny_checkpoint, out, tmp_path):
    path = save_lora(tmp_path / "lora.safetensors", "wan-2.2-5b")
    sha256, options = hashlib.sha256(path.read_bytes()).hexdigest(), f"{SINGLE_OUTPUT_OPTIONS} --name tuned"
    result = generate(tiny_checkpoint("wan-2.2-5b"), options, "--set", f"lora={path}")
    assert result.status == 0, result.output
    assert "10 adapted layers" in " ".join(result.output.split())
    manifest = RunDirectory(out).load_manifest()
    assert (manifest.model, manifest.settings["lora"]) == ("tuned", f"sha256:{sha256}")
    assert generate(tiny_checkpoint("wan-2.2-5b"), options, "--set", f"lora={tmp_path}").status == 0
    save_lora(path, "wan-2.2-5b", seed=1)
    assert "'lora'" in generate(tiny_checkpoint("wan-2.2-5b"), options, "--set", f"lora={path}").output


def test_a_lora_is_refused_for_an_unknown_model_with_two_denoisers(generate, tiny_checkpoint, tmp_path):
    checkpoint = copy_checkpoint(tiny_checkpoint("wan-2.2"), tmp_path / "other", boundary_ratio=None)
    path = save_lora(tmp_path / "lora.safetensors", "wan-2.2")
    result = generate(checkpoint, SINGLE_OUTPUT_OPTIONS, "--set", f"lora={path}")
    assert result.status == 1 and "only one of the two denoisers" in result.output


def test_a_hub_model_with_a_lora_is_not_reported_as_the_base_model(generate, tmp_path):
    path = save_lora(tmp_path / "lora.safetensors", "wan-2.2")
    message = generate("wan-2.2", "--dry-run --set", f"lora={path}").output
    assert f"+lora:{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}" in message
    assert "Skipping sports" in message


@pytest.mark.parametrize("member", ["", "/step-9", "/step-9/lora.safetensors"])
@pytest.mark.parametrize("is_offline", [False, True])
def test_a_hub_source_names_a_repository_and_optionally_a_path(monkeypatch, tmp_path, member, is_offline):
    repository, commit = tmp_path / "models--owner--repository", "0" * 40
    files = {
        "step-9/lora.safetensors": "\2" + "\0" * 7 + "{}",
        "step-9/adapter_config.json": '{"lora_alpha": 3}',
    }
    for name, text in {f"snapshots/{commit}/{name}": text for name, text in files.items()}.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", is_offline)
    if not is_offline:
        download = partial(huggingface_hub.hf_hub_download, local_files_only=True)
        monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _: ["README.md", *files])
        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    (lora,) = resolve_loras({"lora": f"owner/repository{member}"}, CONFIGS["qwen-image"])
    assert (lora.sha256, lora.peft_config) == (
        hashlib.sha256(files["step-9/lora.safetensors"].encode()).hexdigest(),
        {"lora_alpha": 3},
    )


@pytest.mark.parametrize("defect", ["other_model", "extra_layer", "truncated"])
def test_an_unusable_lora_stops_the_run(generate, tiny_checkpoint, out, tmp_path, defect):
    path = save_lora(tmp_path / "lora.safetensors", "qwen-image" if defect == "other_model" else "wan-2.2-5b")
    if defect == "extra_layer":
        tensors = {
            key.replace("blocks.1.", "blocks.7."): value.clone() for key, value in load_file(path).items()
        }
        save_file(tensors, path)
    elif defect == "truncated":
        path.write_bytes(path.read_bytes()[:100])
    result = generate(tiny_checkpoint("wan-2.2-5b"), SINGLE_OUTPUT_OPTIONS, "--set", f"lora={path}")
    assert result.status == 1 and "The LoRA" in result.output and not read_outputs(out)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        (["lora=missing.safetensors"], "does not exist"),
        (["lora={}"], "has 2 .safetensors files"),
        (["lora_scale=0.5"], "requires --set lora"),
        (["lora={}/a.safetensors", "lora_scale=half"], "takes a number"),
        (["lora_2={}/a.safetensors"], "has one denoiser"),
    ],
)
def test_invalid_lora_settings_are_rejected(generate, tmp_path, settings, expected_message):
    for name in "ab":
        (tmp_path / f"{name}.safetensors").touch()
    result = generate("wan-2.2-5b", "--dry-run", *(f"--set={text.format(tmp_path)}" for text in settings))
    assert result.status == 1 and expected_message in result.output
