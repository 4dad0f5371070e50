"""The DiffSynth-Studio and Flow-Factory recipes agree with their READMEs and with mmgr."""

import ast
import os
import re
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

import mmgr_dataset
from mmgr_generators.local.lora import LORA_SETTINGS
from mmgr_generators.local.pipeline_configs import resolve_config
from mmgr_generators.settings import parse_size
from mmgr_metrics import check_rollout_shape
from mmgr_metrics.integrations.records import OPTION_NAMES

DIRECTORY = Path(__file__).parents[2] / "examples/trainers"
SCRIPTS = sorted(DIRECTORY.glob("diffsynth/*.sh"))
CONFIGS = sorted(DIRECTORY.glob("flow_factory/*.yaml"))


def get_option(command, name):
    return command[command.index(name) + 1] if name in command else None


def read_commands(recipe):
    """Return the export command of `recipe` in its README, and the `--set` values of its evaluation."""
    blocks = re.findall(r"```bash\n(.*?)```", (recipe.parent / "README.md").read_text(), re.S)
    (block,) = [block for block in blocks if recipe.name in block]
    export, _, generate, _ = map(shlex.split, block.replace("\\\n", "").splitlines())
    return export, dict(word.split("=") for word in generate if "=" in word)


@pytest.mark.parametrize("recipe", SCRIPTS + CONFIGS, ids=lambda path: path.name)
def test_evaluation_has_exported_shape_which_can_pass(recipe):
    export, settings = read_commands(recipe)
    size, frames, fps = (get_option(export, name) for name in ("--size", "--frames", "--fps"))
    assert (settings["size"], settings.get("num_frames")) == (size, frames)
    assert settings.keys() <= {"size", "num_frames", *LORA_SETTINGS}
    rows = [mmgr_dataset.sample("maze", seed, difficulty="hard") for seed in range(3)]
    check_rollout_shape(rows, parse_size(size), frames and int(frames), fps and float(fps))


@pytest.mark.skipif(os.name != "posix", reason="The recipes are bash scripts.")
@pytest.mark.parametrize("recipe", SCRIPTS, ids=lambda path: path.name)
def test_script_reads_export_and_writes_evaluated_checkpoints(recipe):
    export, settings = read_commands(recipe)
    source = 'accelerate() { echo "$@"; }; source "$0"'
    output = subprocess.check_output(["bash", "-c", source, recipe], text=True)
    commands = [line.split() for line in output.splitlines()]
    for command in commands:
        assert get_option(command, "--dataset_base_path") == get_option(export, "--to")
        assert f"{get_option(command, '--width')}x{get_option(command, '--height')}" == settings["size"]
        assert get_option(command, "--num_frames") == settings.get("num_frames")
    checkpoints = [f"{get_option(command, '--output_path')}/epoch-0.safetensors" for command in commands]
    assert checkpoints == [settings[name] for name in ("lora", "lora_2") if name in settings]


@pytest.mark.parametrize("recipe", CONFIGS, ids=lambda path: path.name)
def test_config_reads_export_and_writes_evaluated_checkpoint(recipe):
    export, settings = read_commands(recipe)
    config = yaml.safe_load(recipe.read_text())
    assert [dataset["dataset_dir"] for dataset in config["data"]["datasets"]] == [get_option(export, "--to")]
    pipeline = resolve_config(config["model"]["model_name_or_path"])
    for stage in (config["train"], config["eval"]):
        assert tuple(stage["resolution"][::-1]) == parse_size(settings["size"])
        assert stage.get("num_frames", 0) == int(settings.get("num_frames", 0))
    assert float(get_option(export, "--fps") or 0) == pipeline.settings.get("fps", 0)
    log, epoch_count = config["log"], config["train"]["max_epochs"]
    assert settings["lora"] == f"{log['save_dir']}/{log['run_name']}/checkpoints/checkpoint-{epoch_count}"

    (reward,) = config["rewards"]
    assert reward.keys() <= {"name", "reward_model", "device", "batch_size", *OPTION_NAMES}
    module, _, class_name = reward["reward_model"].rpartition(".")
    tree = ast.parse(Path(find_spec(module).origin).read_text())  # Importing it requires Flow-Factory.
    assert class_name in [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
