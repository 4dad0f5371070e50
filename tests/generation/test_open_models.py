"""The catalog's open models, through their diffusers classes with tiny weights in an offline Hub cache."""

import json
import shutil
import sys
from collections import defaultdict
from importlib.machinery import ModuleSpec
from types import ModuleType

import av
import numpy as np
import pytest

pytest.importorskip("diffusers")

import accelerate
import diffusers
import huggingface_hub
import torch
from PIL import Image
from safetensors.torch import save_file

from mmgr_core.errors import MmgrError
from mmgr_core.providers.catalog import find_model
from mmgr_core.run.directory import RunDirectory
from mmgr_dataset.rows import get_row_image
from mmgr_generators.inputs import pad_image
from mmgr_generators.local import loading
from mmgr_generators.local.calls import build_call_arguments, extract_content
from mmgr_generators.local.offloading import OffloadMode, apply_offload_mode
from mmgr_generators.local.pipeline_configs import resolve_config
from mmgr_generators.local.prompts import check_prompt_lengths, load_tokenizer
from tests.generation.runs import read_first_sampled_row, read_outputs
from tests.generation.tiny_open_models import COMMIT, get_snapshot_directory, write_hub_cache
from tests.generation.tiny_pipelines import CPU, update_json

pytestmark = pytest.mark.usefixtures("small_qwen_inputs")

ONE_SAMPLE = "--limit 1 --samples 1"
TWO_STEPS = "--set num_inference_steps=2"
NO_SAFETY_CHECKER = "--set enable_safety_checker=false"


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory, tiny_checkpoint):
    directory = tmp_path_factory.mktemp("hub")
    write_hub_cache(directory, tiny_checkpoint)
    return directory


@pytest.fixture(autouse=True)
def offline_hub(cache_directory, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache_directory))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


@pytest.fixture
def model_inputs(monkeypatch):
    """Record each loaded pipeline, the token ids that it embeds, and the pixels that its VAE encodes."""
    inputs, configure_pipeline = defaultdict(list), loading.configure_pipeline

    def configure_and_record(pipeline, config):
        inputs["pipelines"].append(pipeline)
        for module in getattr(pipeline, "text_encoder", pipeline.transformer).modules():
            if isinstance(module, torch.nn.Embedding):
                module.register_forward_pre_hook(lambda _, args: inputs["tokens"].append(args[0].flatten()))
        encode = pipeline.vae.encode
        pipeline.vae.encode = lambda pixels, **options: (
            inputs["pixels"].append(pixels) or encode(pixels, **options)
        )
        return configure_pipeline(pipeline, config)

    monkeypatch.setattr(loading, "configure_pipeline", configure_and_record)
    return inputs


def contains_tokens(sequences, expected):
    return any(
        (sequence.unfold(0, len(expected), 1) == torch.tensor(expected)).all(1).any()
        for sequence in sequences
        if len(sequence) >= len(expected)
    )


def compute_input_correlation(pixels, image):
    """Return the lowest correlation of a channel. Models normalize each channel differently."""
    first_frame = (pixels[0, :, 0] if pixels.ndim == 5 else pixels[0]).float().numpy()
    assert first_frame.shape[1:] == (image.height, image.width)
    channels = zip(first_frame, np.moveaxis(np.asarray(image), -1, 0), strict=True)
    return min(np.corrcoef(actual.ravel(), expected.ravel())[0, 1] for actual, expected in channels)


def read_video_format(path):
    with av.open(path) as container:
        (stream,) = container.streams  # There is no audio stream.
        frames = list(container.decode(stream))
        return len(frames), stream.average_rate, frames[0].width, frames[0].height


def write_lora(path, module_names, features):
    torch.manual_seed(len(str(path)))
    tensors = {}
    for name in module_names:
        tensors[f"{name}.lora_down.weight"] = torch.randn(2, features)
        tensors[f"{name}.lora_up.weight"] = torch.randn(features, 2)
        tensors[f"{name}.alpha"] = torch.tensor(1.0)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path)


@pytest.mark.parametrize(
    ("name", "options", "frame_count", "classes"),
    [
        ("cosmos-3", f"--set num_frames=9 {NO_SAFETY_CHECKER}", 9, ["Cosmos3OmniPipeline"]),
        ("cosmos-3-nano", f"--set num_frames=5 {NO_SAFETY_CHECKER}", 5, ["Cosmos3OmniPipeline"]),
        ("minimax-h3", "", 124, ["MiniMaxH3ModularPipeline"]),
        (
            "hunyuanvideo-1.5",
            "--set num_frames=5",
            5,
            ["HunyuanVideo15ImageToVideoPipeline", "HunyuanVideo15Pipeline"],
        ),
        ("ltx-2", "--set num_frames=9 --set image_crf=0", 9, ["LTX2ImageToVideoPipeline", "LTX2Pipeline"]),
        ("flux-2", "", None, ["Flux2Pipeline"]),
    ],
)
def test_an_entry_receives_its_inputs_and_writes_its_native_format(
    generate, data, out, model_inputs, name, options, frame_count, classes
):
    tasks = "maze sports" if frame_count else "maze"
    result = generate(name, f"{tasks} {ONE_SAMPLE} {TWO_STEPS} --set size=96x64 {options}")
    records, model_id = RunDirectory(out).load_records(), find_model(name).id
    assert result.status == 0 and len(read_outputs(out)) == len(records) == len(tasks.split()), result.output
    assert RunDirectory(out).load_manifest().model == model_id
    assert [type(pipeline).__name__ for pipeline in model_inputs["pipelines"]] == classes
    assert all(pipeline.transformer.dtype == torch.bfloat16 for pipeline in model_inputs["pipelines"])

    tokenizer = load_tokenizer(model_id, "text_tokenizer" if "cosmos" in name else "tokenizer")
    for record in records:
        assert contains_tokens(model_inputs["tokens"], tokenizer(record.prompt).input_ids)
    (maze_record,) = (record for record in records if record.input_box)
    assert maze_record.model_version == f"{model_id}@{COMMIT}"
    image = pad_image(Image.fromarray(get_row_image(read_first_sampled_row(data))), (96, 64))[0]
    assert compute_input_correlation(model_inputs["pixels"][0], image) > 0.999

    for path in read_outputs(out):
        if frame_count:
            assert read_video_format(out / path) == (frame_count, 24, 96, 64)
        else:
            assert Image.open(out / path).size == (96, 64)


@pytest.mark.parametrize(
    ("name", "tasks", "options", "expected_timesteps"),
    [
        ("wan-2.2-4step", "maze sports", "--set size=96x64 --set num_frames=5", [1000, 937.5, 833.33, 625]),
        ("qwen-image-4step", "maze", "--set size=128x64", [1000, 900, 750, 500]),
    ],
)
def test_a_distilled_entry_loads_its_loras_and_runs_its_four_steps(
    generate, out, cache_directory, model_inputs, monkeypatch, name, tasks, options, expected_timesteps
):
    is_wan, entries = name.startswith("wan"), [find_model(name).entry.pipeline]
    if is_wan:
        entries.append(find_model(entries[0].text_to_video).entry.pipeline)
    for source in (source for entry in entries for source in entry.loras.values()):
        owner, repository, file_name = source.split("/", 2)
        path = get_snapshot_directory(cache_directory, f"{owner}/{repository}") / file_name
        module_name = "diffusion_model.blocks.0.self_attn.q" if is_wan else "transformer_blocks.0.attn.to_q"
        write_lora(path, [module_name], 24 if is_wan else 16)

    result = generate(name, f"{tasks} {ONE_SAMPLE} {options}")
    assert result.status == 0 and len(read_outputs(out)) == len(entries), result.output
    manifest = RunDirectory(out).load_manifest()
    assert (manifest.model, manifest.settings["base_loras"]) == (name, entries[0].loras)
    for pipeline in model_inputs["pipelines"]:
        assert type(pipeline.scheduler) is diffusers.FlowMatchEulerDiscreteScheduler
        assert pipeline.scheduler.timesteps.tolist() == pytest.approx(expected_timesteps, abs=0.01)
        for denoiser_name in ("transformer", "transformer_2") if is_wan else ("transformer",):
            assert sum("lora_A" in key for key in getattr(pipeline, denoiser_name).state_dict()) == 1
    for path in read_outputs(out) if is_wan else ():
        assert read_video_format(out / path) == (5, 16, 96, 64)


def test_wan_runs_offline_from_the_hub_cache(generate, out):
    result = generate("wan-2.2", f"maze {ONE_SAMPLE} {TWO_STEPS} --set size=96x64 --set num_frames=5")
    assert result.status == 0 and len(read_outputs(out)) == 1, result.output


def test_an_uncached_repository_is_reported_as_unreachable(generate):
    result = generate("owner/absent", "--dry-run")
    assert result.status == 1 and "owner/absent could not be loaded" in result.output


def test_a_modular_tokenizer_loads_offline_from_another_repository(tmp_path):
    location = {"pretrained_model_name_or_path": "Wan-AI/Wan2.2-T2V-A14B-Diffusers", "subfolder": "tokenizer"}
    index = {"_class_name": "WanModularPipeline", "tokenizer": [None, None, location]}
    (tmp_path / "modular_model_index.json").write_text(json.dumps(index))
    with pytest.raises(MmgrError, match="reads only 512"):
        check_prompt_lengths(str(tmp_path), resolve_config(str(tmp_path)), {"long": "a " * 600})


@pytest.mark.parametrize("name", ["cosmos-3", "minimax-h3", "hunyuanvideo-1.5", "ltx-2", "flux-2"])
def test_a_directory_is_called_like_its_entry(cache_directory, name):
    model_id = find_model(name).id
    actual = resolve_config(str(get_snapshot_directory(cache_directory, model_id)))
    expected = resolve_config(model_id)
    assert actual.settings == expected.settings
    assert (actual.pipeline, actual.text_pipeline) == (expected.pipeline, expected.text_pipeline)


def test_a_hunyuan_variant_keeps_its_size_and_guidance_unless_overridden(cache_directory, tmp_path):
    snapshot = get_snapshot_directory(cache_directory, find_model("hunyuanvideo-1.5").id)
    directory = shutil.copytree(snapshot, tmp_path / "480p-distilled")
    update_json(directory / "transformer" / "config.json", target_size=640)
    update_json(directory / "guider" / "guider_config.json", guidance_scale=1.0)
    config = resolve_config(str(directory))
    assert (config.size, config.settings["guidance_scale"]) == ((848, 480), 1)
    pipeline, _ = loading.load_pipeline(str(directory), config.apply_overrides({"guidance_scale": 3.0}))
    assert pipeline.guider.guidance_scale == 3


def test_cosmos_gets_its_authors_schedule():
    config = resolve_config("nvidia/Cosmos3-Nano").apply_overrides({"enable_safety_checker": False})
    scheduler = loading.load_pipeline("nvidia/Cosmos3-Nano", config)[0].scheduler
    scheduler.set_timesteps(2)
    assert scheduler.sigmas.tolist() == pytest.approx([1, 10 / 11, 0], abs=1e-3)


def test_cosmos_safety_checker_is_required_by_default_and_its_rejection_is_a_refusal(
    generate, out, monkeypatch
):
    class RejectingChecker(torch.nn.Module):
        device, dtype = CPU, torch.float32

        def check_text_safety(self, prompt):
            return False

    options, module = f"maze {ONE_SAMPLE} --set size=96x64", ModuleType("cosmos_guardrail")
    monkeypatch.setitem(sys.modules, module.__name__, None)
    result = generate("cosmos-3", options)
    assert result.status == 1 and "pip install cosmos_guardrail" in result.output and not out.exists()

    module.__spec__ = ModuleSpec(module.__name__, None)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(
        "diffusers.pipelines.cosmos.pipeline_cosmos3_omni.CosmosSafetyChecker", RejectingChecker
    )
    result = generate("cosmos-3", options)
    assert [record.status for record in RunDirectory(out).load_records()] == ["refused"], result.output


@pytest.mark.parametrize(
    ("name", "max_tokens"), [("flux-2", 512), ("hunyuanvideo-1.5", 1108), ("ltx-2", 1024)]
)
def test_the_longest_accepted_prompt_is_encoded_whole(model_inputs, name, max_tokens):
    model_id = find_model(name).id
    config = resolve_config(model_id)
    with pytest.raises(MmgrError, match=f"reads only {max_tokens}. Add --prompts short") as error:
        check_prompt_lengths(model_id, config, {"long": "the " * 2000})
    template_token_count = int(str(error.value).split()[5]) - 2000
    prompt = "the " * (max_tokens - template_token_count - 1) + "green"
    check_prompt_lengths(model_id, config, {"longest": prompt})
    pipeline, _ = loading.load_pipeline(model_id, config)
    pipeline.encode_prompt(prompt, **({"do_classifier_free_guidance": False} if name == "ltx-2" else {}))
    assert model_inputs["tokens"][0][-1] == pipeline.tokenizer.convert_tokens_to_ids("green")


def test_the_pipeline_setting_selects_another_class_and_is_recorded(generate, out, model_inputs):
    options = f"maze sports {ONE_SAMPLE} {TWO_STEPS} --set size=96x64 --set num_frames=9"
    result = generate("ltx-2", f"{options} --set pipeline=LTX2ModularPipeline")
    assert result.status == 0 and len(read_outputs(out)) == 2, result.output
    assert [type(pipeline).__name__ for pipeline in model_inputs["pipelines"]] == ["LTX2ModularPipeline"]
    assert RunDirectory(out).load_manifest().settings["pipeline"] == "LTX2ModularPipeline"
    result = generate("ltx-2", options)
    assert result.status == 1 and "pipeline" in result.output


@pytest.mark.parametrize(
    ("name", "mode", "overrides"),
    [
        ("minimax-h3", OffloadMode.MODEL, {}),
        ("minimax-h3", OffloadMode.SEQUENTIAL, {}),
        ("cosmos-3", OffloadMode.SEQUENTIAL, {"num_frames": 5, "enable_safety_checker": False}),
        (
            "hunyuanvideo-1.5",
            OffloadMode.SEQUENTIAL,
            {"num_frames": 1, "num_inference_steps": 1, "guidance_scale": 1},
        ),
    ],
)
def test_an_offloaded_pipeline_gives_the_same_output(monkeypatch, name, mode, overrides):
    model_id = find_model(name).id
    config = resolve_config(model_id).apply_overrides(
        {"size": "64x64", "num_inference_steps": 2, **overrides}
    )
    pipeline, image = loading.load_pipeline(model_id, config)[0], Image.new("RGB", config.size, "red")

    def generate_frames():
        return extract_content(pipeline(**build_call_arguments(config, "the", image, 0)), config).frames

    expected = generate_frames()
    # diffusers requires a device that reports its free memory, and requests "cpu:0" from accelerate.
    monkeypatch.setattr(torch.cpu, "mem_get_info", lambda *_: (0, 0), raising=False)
    offload = accelerate.cpu_offload
    monkeypatch.setattr(accelerate, "cpu_offload", lambda model, _, **options: offload(model, CPU, **options))
    apply_offload_mode(pipeline, mode, CPU)
    assert hasattr(pipeline.transformer, "_hf_hook") and hasattr(pipeline.vae, "_hf_hook")
    assert np.array_equal(generate_frames(), expected)
