"""What `--dry-run` estimates for a local model."""

import re

import pytest

from mmgr_generators.local.estimates import estimate_seconds, estimate_weight_bytes
from mmgr_generators.local.model import LocalModel
from mmgr_generators.local.pipeline_configs import QWEN_EDIT, WAN_5B, Checkpoint, resolve_config


def parse_hours(message):
    return float(re.search(r"Estimated time: ([\d.]+) GPU-hours", message)[1])


def test_dry_run_reports_time_and_memory_and_writes_nothing(generate, out):
    message = generate("wan-2.2", "maze --dry-run").output
    assert re.search(r"GPU memory: \d+ GiB", message) and "64 GiB per process" in message
    half = parse_hours(generate("wan-2.2", "maze --dry-run --limit 3").output)
    assert parse_hours(message) == pytest.approx(2 * half, abs=0.15)
    assert not out.exists()


def test_each_suggested_setting_is_valid_and_costs_what_was_stated(generate):
    message = generate("wan-2.2", "maze sports --dry-run").output
    suggestions = re.findall(r"(--fast|--set \S+) (\d+\.\d)", message)
    assert len(suggestions) == 4
    for option, hours in suggestions:
        actual_hours = parse_hours(generate("wan-2.2", f"maze sports --dry-run {option}").output)
        assert actual_hours == float(hours) < parse_hours(message)


@pytest.mark.parametrize(("config", "name"), [(WAN_5B, "guidance_scale"), (QWEN_EDIT, "true_cfg_scale")])
def test_disabling_guidance_nearly_halves_the_time(config, name):
    assert 0.5 < estimate_seconds(config.apply_overrides({name: 1})) / estimate_seconds(config) < 0.56


def test_a_directorys_weight_sizes_equal_those_of_the_loaded_pipeline(tiny_checkpoint):
    from mmgr_generators.local.loading import load_pipeline
    from mmgr_generators.local.offloading import count_weight_bytes

    source = str(tiny_checkpoint("qwen-image"))
    config = resolve_config(source)  # Stored in float32, loaded in bfloat16.
    expected = count_weight_bytes(load_pipeline(source, config)[0])
    assert estimate_weight_bytes(Checkpoint(source, config)) == expected


def test_step_setting_is_recorded_without_changing_other_settings():
    plain, labeled = (
        LocalModel("qwen", "Qwen/Qwen-Image-Edit", extra, False) for extra in ({}, {"step": 200})
    )
    assert labeled.settings == {**plain.settings, "step": 200}
