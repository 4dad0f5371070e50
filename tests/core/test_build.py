import json
import os
import pickle
import shutil
import subprocess
import sys
from collections import Counter
from itertools import product

import datasets
import pytest

from mmgr_app.building import write_built_directory
from mmgr_dataset import BENCHMARK_TASK_NAMES, MmgrError, get_task
from mmgr_dataset.build import lock_directory
from mmgr_dataset.builder import Mmgr
from mmgr_dataset.built_directory import BuiltDirectory, get_parquet_path
from mmgr_dataset.stratified_sampling import iter_stratified_ids
from mmgr_metrics import get_gate
from mmgr_metrics.cards import render_gate_card


def test_benchmark_has_1853_rows_and_one_config_per_task():
    assert sum(get_task(name).count for name in BENCHMARK_TASK_NAMES) == 1853
    assert tuple(Mmgr.builder_configs) == BENCHMARK_TASK_NAMES


def test_builder_generates_rows_without_the_cli(tmp_path):
    builder = Mmgr(config_name="sports", cache_dir=str(tmp_path))
    builder.download_and_prepare()
    assert len(builder.as_dataset(split="test")) == 25


@pytest.mark.usefixtures("subprocesses_without_transformers")
def test_relative_dataset_and_module_names_load_offline(built, tmp_path):
    script = """
import datasets, evaluate
ds = datasets.load_dataset("mmgr", "sudoku", split="test")
print(evaluate.load("mmgr/sudoku_gate").compute(predictions=ds["solution_image"], references=ds)["score"])
"""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=built.parent, env=environment, capture_output=True
    )
    assert process.stdout.strip() == b"1.0", process.stderr


def test_rebuild_invalidates_the_datasets_cache(built, tmp_path):
    rows = list(BuiltDirectory(built).iter_rows("maze"))
    editions = set()
    for part in (rows[:2], rows[2:4]):
        write_built_directory(tmp_path / "mmgr", {"maze": part})
        loaded = datasets.load_dataset(
            str(tmp_path / "mmgr"), "maze", split="test", cache_dir=tmp_path / "cache"
        )
        assert list(loaded["id"]) == [row["id"] for row in part]
        editions.add(BuiltDirectory(tmp_path / "mmgr").get_edition("maze"))
    assert len(editions) == 2


def test_failed_task_keeps_previous_rows_and_other_tasks_are_built(built, tmp_path):
    def iter_rows_then_fail():
        yield BuiltDirectory(built).read_row("maze", next(iter(BuiltDirectory(built).read_axes("maze"))))
        raise MmgrError("A source is lacking.")

    output_directory = shutil.copytree(built, tmp_path / "mmgr")
    failures = write_built_directory(
        output_directory,
        {"maze": iter_rows_then_fail(), "sudoku": list(BuiltDirectory(built).iter_rows("sudoku"))[:1]},
    )
    assert failures == {"maze": "A source is lacking."}
    assert [len(BuiltDirectory(output_directory).read_axes(task)) for task in ("maze", "sudoku")] == [6, 1]


@pytest.mark.parametrize("name", ["README.md", ".git/HEAD"])
def test_build_rejects_unrelated_nonempty_directory(mmgr, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    status, _ = mmgr("build", "sports", "--out", tmp_path)
    assert "was not made by mmgr" in status
    assert len(list(tmp_path.iterdir())) == 1


def test_concurrent_build_is_rejected(tmp_path):
    with lock_directory(tmp_path, "built"), pytest.raises(MmgrError, match="Another command"):
        write_built_directory(tmp_path, {})


def test_export_omits_answers_and_preserves_edited_manifest(mmgr, built, tmp_path):
    assert mmgr("export", "maze", "--to", tmp_path, "--data", built)[0] == 0
    lines = [json.loads(line) for line in (tmp_path / "prompts.jsonl").read_text().splitlines()]
    for line, row in zip(lines, BuiltDirectory(built).iter_rows("maze"), strict=True):
        assert (tmp_path / line["image"]).read_bytes() == row["image"]["bytes"]
        assert line["prompt_video"] == row["prompt_video"]
        assert not {"reference", "solution_image"} & line.keys()
    manifest = tmp_path / "run.json"
    manifest.write_text(manifest.read_text().replace("my-model", "mine"))
    assert mmgr("export", "maze", "--to", tmp_path, "--data", built)[0] == 0
    assert "other tasks" in mmgr("export", "sudoku", "--to", tmp_path, "--data", built)[0]
    assert json.loads(manifest.read_text())["model"] == "mine"


@pytest.mark.parametrize("task", BENCHMARK_TASK_NAMES)
def test_gate_card_lists_every_criterion_and_task_sections(task):
    card = render_gate_card(task)
    assert all(f"| `{criterion.name}` |" in card for criterion in get_gate(task).criteria)
    assert card.count("\n## ") > 2


def test_unknown_task_error_suggests_closest_name(mmgr):
    assert "Did you mean 'sudoku'?" in mmgr("build", "soduku")[0]


@pytest.mark.usefixtures("subprocesses_without_transformers")
def test_missing_package_error_does_not_suggest_pip_install(built):
    program = "import sys, evaluate; sys.modules['mmgr_metrics'] = None; evaluate.load(sys.argv[1])"
    process = subprocess.run(
        [sys.executable, "-c", program, built / "maze_gate"], capture_output=True, text=True
    )
    assert "from its repository or wheel" in process.stderr
    assert "pip install" not in process.stderr


def test_stratified_prefix_is_balanced_on_every_axis():
    combinations = product(("one", "several"), (3, 4, 5), ("short", "long"), ("mark", "words"), range(5))
    axes = {str(combination): dict(zip("abcd", combination, strict=False)) for combination in combinations}
    order = list(iter_stratified_ids(axes))
    assert sorted(order) == sorted(axes)
    for limit in (3, 6, 12, 24):
        for name, levels in zip("abcd", (2, 3, 2, 2), strict=True):
            counts = Counter(axes[id_][name] for id_ in order[:limit])
            assert len(counts) == levels
            assert max(counts.values()) - min(counts.values()) <= 1


def test_write_error_reports_root_cause_and_keeps_previous_rows(built, maze_jobs, tmp_path):
    output_directory = shutil.copytree(built, tmp_path / "mmgr")
    script = """
import pickle, resource, sys
from mmgr_app.cli import main
from mmgr_dataset.tasks.maze import instances
instances.list_jobs = lambda *_: pickle.load(sys.stdin.buffer)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
main()
"""
    command = [sys.executable, "-c", script, "build", "maze", "--out", output_directory, "--workers", "1"]
    process = subprocess.run(command, input=pickle.dumps(maze_jobs), capture_output=True)
    parquet_path = output_directory / "data" / "maze" / "test.parquet"
    assert (process.returncode, process.stderr.decode()) == (1, f"mmgr: File too large: {parquet_path}\n")
    assert len(list(BuiltDirectory(output_directory).iter_rows("maze"))) == 6


def test_truncated_parquet_error_names_the_file(mmgr, built, tmp_path):
    output_directory = shutil.copytree(built, tmp_path / "mmgr")
    os.truncate(get_parquet_path(output_directory, "maze"), 1000)
    message, _ = mmgr("export", "maze", "--data", output_directory, "--to", tmp_path / "run")
    assert "test.parquet is truncated or damaged. Run `mmgr build maze" in message


@pytest.mark.parametrize("command", [("export", "--to"), ("generate", "oracle", "--out")])
def test_built_directory_is_rejected_as_run_directory(mmgr, built, tmp_path, command):
    output_directory = shutil.copytree(built, tmp_path / "mmgr")
    assert "is a built dataset" in mmgr(*command, output_directory, "--data", output_directory)[0]
    assert {path.name for path in output_directory.iterdir()} == {path.name for path in built.iterdir()}
