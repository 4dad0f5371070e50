"""How checkpoints are called, resolved from the catalog or from their index files without weights."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmgr_app.commands.models import run_models
from mmgr_core.errors import MmgrError
from mmgr_core.providers.catalog import find_model, load_catalog
from mmgr_dataset import get_task
from mmgr_generators.local.model import LocalModel
from mmgr_generators.local.pipeline_classes import get_call_parameters
from mmgr_generators.local.pipeline_configs import ENGINE_SETTINGS, resolve_checkpoint, resolve_config

pytest.importorskip("diffusers")

from mmgr_generators.local.calls import build_call_arguments, extract_content

ENTRY_IDS = [id_ for id_, entry in load_catalog().models.items() if entry.pipeline]


@pytest.fixture
def write_index(tmp_path):
    def write(class_name):
        (tmp_path / "model_index.json").write_text(json.dumps({"_class_name": class_name}))
        return str(tmp_path)

    return write


def list_supported_tasks(model):
    return [name for name in ("maze", "sports") if not model.get_skip_reason(get_task(name))]


def test_planning_any_entry_needs_neither_torch_nor_the_hub():
    program = f"""
import sys
from mmgr_generators.local.model import LocalModel, resolve_checkpoint
for id_ in {ENTRY_IDS}:
    config = resolve_checkpoint(id_).config
    model = LocalModel(id_, id_, {{}}, fast=config.family != "other")
    assert model.describe_resources({{"maze" if config.takes_image else "sports": 5}})
assert not {{"torch", "huggingface_hub"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.parametrize("id_", ENTRY_IDS)
def test_every_setting_of_an_entry_is_applied(id_):
    config = resolve_config(id_)
    loader_settings = {*ENGINE_SETTINGS, "fps", "enable_safety_checker"}
    loader_settings |= {"guidance_scale"} if "Hunyuan" in id_ else set()
    assert config.settings.keys() - loader_settings <= get_call_parameters(config.pipeline).keys()


@pytest.mark.parametrize(
    ("class_name", "expected_fps"),
    [
        ("AllegroPipeline", 15),
        ("CogVideoXImageToVideoPipeline", 8),
        ("CosmosVideoToWorldPipeline", 30),
        ("HeliosPipeline", 24),
        ("HunyuanVideoImageToVideoPipeline", 24),
        ("HunyuanVideoFramepackPipeline", 30),
        ("Kandinsky5I2VPipeline", 24),
        ("LTXPipeline", 25),
        ("MiniMaxH3ModularPipeline", 24),
        ("MochiPipeline", 30),
        ("SkyReelsV2ImageToVideoPipeline", 24),
        ("WanImageToVideoPipeline", 16),
    ],
)
def test_a_class_has_its_native_frame_rate(write_index, class_name, expected_fps):
    assert resolve_config(write_index(class_name)).settings["fps"] == expected_fps


def test_cogvideox_1_5_has_twice_the_frame_rate(write_index, tmp_path):
    (tmp_path / "transformer").mkdir()
    (tmp_path / "transformer" / "config.json").write_text('{"patch_size_t": 2}')
    assert resolve_config(write_index("CogVideoXPipeline")).settings["fps"] == 16


def test_an_unknown_frame_rate_must_be_set(write_index):
    source = write_index("LattePipeline")
    with pytest.raises(MmgrError, match="--set fps=N"):
        LocalModel("latte", source, {}, False)
    model = LocalModel("latte", source, {"fps": 12.5}, False)
    assert (model.modality, model.settings["fps"]) == ("video", 12.5)


@pytest.mark.parametrize(
    ("class_name", "parameter"),
    [("LTX2Pipeline", "frame_rate"), ("Cosmos3OmniPipeline", "fps"), ("I2VGenXLPipeline", "target_fps")],
)
def test_a_pipeline_that_takes_a_frame_rate_receives_it(write_index, class_name, parameter):
    config = resolve_config(write_index(class_name)).apply_overrides({"fps": 12})
    assert build_call_arguments(config, "prompt", None, 0)[parameter] == 12


@pytest.mark.parametrize(
    ("class_name", "overrides", "expected_tasks"),
    [
        ("LTX2Pipeline", {}, ["maze", "sports"]),
        ("LTXPipeline", {}, ["maze", "sports"]),
        ("LTXImageToVideoPipeline", {}, ["maze", "sports"]),
        ("MotifVideoPipeline", {}, ["maze", "sports"]),
        ("SanaVideoPipeline", {}, ["maze", "sports"]),
        ("SkyReelsV2DiffusionForcingPipeline", {}, ["maze", "sports"]),
        ("HeliosPipeline", {}, ["maze", "sports"]),
        ("HunyuanVideo15Pipeline", {}, ["sports"]),
        ("HunyuanVideo15ImageToVideoPipeline", {}, ["maze"]),
        ("CogVideoXPipeline", {}, ["sports"]),
        ("LTX2Pipeline", {"pipeline": "LTX2Pipeline"}, ["sports"]),
        ("LTXPipeline", {"pipeline": "LTXConditionPipeline"}, ["maze", "sports"]),
    ],
)
def test_a_checkpoint_runs_the_tasks_that_its_weights_allow(
    write_index, class_name, overrides, expected_tasks
):
    assert (
        list_supported_tasks(LocalModel("model", write_index(class_name), overrides, False)) == expected_tasks
    )


@pytest.mark.parametrize("has_batch_axis", [False, True])
@pytest.mark.parametrize("container", ["array", "arrays", "images", "tensor"])
def test_an_output_is_read_with_or_without_a_batch_axis(container, has_batch_axis):
    import torch

    frames = np.zeros((5, 4, 6, 3), np.uint8)
    clip = {
        "array": frames,
        "arrays": list(frames),
        "images": [Image.fromarray(frame) for frame in frames],
        "tensor": torch.zeros(5, 3, 4, 6),
    }[container]
    batch = [clip] if isinstance(clip, list) else clip[None]
    video = extract_content([batch if has_batch_axis else clip], resolve_config("Lightricks/LTX-2"))
    assert np.shape(video.frames) == frames.shape
    image = extract_content([clip if has_batch_axis else clip[0]], resolve_config("Qwen/Qwen-Image-Edit"))
    assert np.shape(image) == frames.shape[1:]


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("ltx-2", "--set num_frames=85", "8k+1"),
        ("ltx-2", "--set size=1280x720", "multiple of 32"),
        ("minimax-h3", "--set num_frames=121", "17k+5 from 124 to 345"),
        ("minimax-h3", "--set num_frames=362", "17k+5 from 124 to 345"),
        ("minimax-h3", "--set guidance_scale=3", "no setting 'guidance_scale'"),
        ("ltx-2", "--set pipeline=AbsentPipeline", "no pipeline class AbsentPipeline"),
        ("ltx-2", "--set pipeline=AutoencoderKL", "no pipeline class AutoencoderKL"),
        ("ltx-2", "--set pipeline=Flux2Pipeline", "does not generate video"),
        ("wan-2.2-4step", "--set pipeline=Wan22Image2VideoModularPipeline", "cannot be loaded into"),
    ],
)
def test_a_setting_that_the_pipeline_would_not_apply_is_rejected(generate, name, options, expected_message):
    result = generate(name, f"--dry-run {options}")
    assert result.status == 1 and expected_message in result.output


def test_the_models_command_lists_each_entry_with_its_defaults(capsys):
    run_models()
    output = capsys.readouterr().out
    assert all(f"  {id_}" in output for id_ in ENTRY_IDS)
    assert "1344x768, 124 frames, 24 fps, 50 steps" in output


def test_a_directory_named_like_a_distilled_entry_uses_its_own_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qwen-image-4step").mkdir()  # As `--out qwen-image-4step` would create.
    assert resolve_checkpoint("qwen-image-4step").source == "Qwen/Qwen-Image-Edit"
    (tmp_path / "qwen-image-4step" / "model_index.json").write_text(
        '{"_class_name": "QwenImageEditPipeline"}'
    )
    assert resolve_checkpoint("qwen-image-4step").source == "qwen-image-4step"


def test_flux_input_stays_within_a_megapixel():
    config = resolve_config(find_model("flux-2").id)
    assert config.input_size == config.size == (1360, 768)
    assert config.apply_overrides({"size": "2048x2048"}).input_size == (1024, 1024)


def test_a_users_entry_keeps_the_built_in_pipeline_or_defines_one(tmp_path, monkeypatch):
    entry = {"modality": "video", "served": {"diffusers": None}}
    pipeline = {"text_class": "MochiPipeline", "settings": {"size": "848x480", "fps": 15}}
    expected = resolve_config("Lightricks/LTX-2")
    models = {"Lightricks/LTX-2": entry, "owner/model": entry | {"pipeline": pipeline}}
    (tmp_path / "models.yaml").write_text(json.dumps({"models": models}))
    monkeypatch.setenv("MMGR_MODELS", str(tmp_path / "models.yaml"))
    assert resolve_config("Lightricks/LTX-2") == expected
    assert LocalModel("model", "owner/model", {}, False).settings["fps"] == 15
