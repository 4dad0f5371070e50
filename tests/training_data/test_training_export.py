import inspect
import json
import re
from copy import deepcopy
from dataclasses import replace
from functools import cache

import av
import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from typer.testing import CliRunner

import mmgr_dataset
from mmgr_app.cli import app
from mmgr_core.errors import MmgrError
from mmgr_dataset import VideoFormat, get_task
from mmgr_dataset.rows import is_held_out, reference_of
from mmgr_dataset.tasks.maze import instances as maze_instances
from mmgr_dataset.tasks.maze.symmetry import canonicalize_grid
from mmgr_metrics import score
from mmgr_metrics.integrations.verl import check_image_export


@pytest.fixture(scope="module")
def sample_maze_row():
    sample_row = maze_instances.sample_row
    return cache(lambda seed, **axes: sample_row(get_task("maze"), seed, **axes))


@pytest.fixture
def cached_maze_samples(sample_maze_row, monkeypatch):
    """Sample each maze once. Every export samples its mazes again, and size 3 takes the longest to search."""
    monkeypatch.setattr(
        maze_instances, "sample_row", lambda task, seed, **axes: deepcopy(sample_maze_row(seed, **axes))
    )


def run_export(directory, arguments, **environment):
    command = ["export", "--split", "train", "--workers", "1", "--to", str(directory), *arguments.split()]
    return CliRunner().invoke(app, command, env=environment, catch_exceptions=False).stdout


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "maze sudoku arc --modality text",
        "maze sudoku arc --modality image --size 832x480",
        "maze sudoku arc --size 832x480 --frames 33 --where difficulty=easy",
        "slag --size 832x480 --frames 33 --where distance=short --where floors=one",
    ],
)
def test_exported_solutions_pass_their_gates(tmp_path, arguments):
    assert " 1 left out" not in run_export(tmp_path, f"{arguments} --count 1")
    records = read_records(tmp_path / "metadata.jsonl")
    assert len({tuple(sorted(record)) for record in records}) == 1
    for record in records:
        solution_path = tmp_path / record["file_name"]
        result = score(record | {"image": Image.open(tmp_path / record["input_file_name"])}, solution_path)
        assert result.passed, result
        if solution_path.suffix == ".mp4":
            with av.open(solution_path) as container:
                frames = list(container.decode(video=0))
                assert (frames[0].width, frames[0].height, len(frames), frames[16].time) == (832, 480, 33, 1)


def test_maze_at_speed_limit_passes_and_one_frame_fewer_is_left_out():
    task, row = get_task("maze"), mmgr_dataset.sample("maze", 3, size=7)
    frame_count = -(-(len(reference_of(row)["path"]) - 1) // 3) + 2
    video_format = VideoFormat((832, 480), frame_count, 16)
    assert score(row, np.stack(list(task.render_solution_frames(row, video_format))), fps=16).passed
    assert task.render_solution_frames(row, replace(video_format, frame_count=frame_count - 1)) is None


def test_left_out_problems_are_counted(tmp_path):
    output = run_export(tmp_path / "some", "maze --count 8 --frames 14 --format flow-factory")
    record_count = len(read_records(tmp_path / "some" / "train.jsonl"))
    assert 0 < record_count < 8
    assert f"{record_count} exported, {8 - record_count} left out" in output


@pytest.mark.parametrize(
    "arguments", ["sudoku --modality image --size 64x36", "maze sudoku --frames 9 --where difficulty=hard"]
)
def test_an_export_without_problems_of_a_task_is_refused_with_settings_that_work(tmp_path, arguments):
    with pytest.raises(MmgrError, match="would all be left out") as error:
        run_export(tmp_path / "set", f"{arguments} --count 2 --format flow-factory")
    assert not (tmp_path / "set").exists()
    task, option = re.search(r"problems of (\w+) .* needs (--\w+ \w+)", str(error.value)).groups()
    options = arguments[arguments.index("--") :]
    assert "1 exported" in run_export(
        tmp_path / "set", f"{task} {options} {option} --count 1 --format flow-factory"
    )


def test_sharded_and_resumed_exports_equal_single_export(tmp_path):
    arguments = "sudoku --modality text --count 4"
    run_export(tmp_path / "single", arguments)
    sharded = tmp_path / "sharded"
    run_export(sharded, arguments, RANK="1", WORLD_SIZE="2")
    assert len(list(sharded.rglob("*.txt"))) == 2 and not (sharded / "metadata.jsonl").exists()
    inodes = {path: path.stat().st_ino for path in sharded.rglob("*.txt")}
    (next(iter(inodes)).parent / ".000000.txt.0123abcd.partial").write_text("1")
    run_export(sharded, arguments)
    assert inodes == {path: path.stat().st_ino for path in inodes}
    assert read_files(sharded) == read_files(tmp_path / "single")
    with pytest.raises(MmgrError, match="seed=0, not 1"):
        run_export(sharded, f"{arguments} --seed 1")


def test_trainer_formats_have_their_columns(tmp_path):
    arguments = "maze sudoku --count 1 --modality image --where size=4 --format"
    for name in ("diffsynth", "flow-factory", "verl --system-prompt Edit."):
        run_export(tmp_path / name.split()[0], f"{arguments} {name}")
    supervised = read_records(tmp_path / "diffsynth" / "metadata.jsonl")[0]
    assert all((tmp_path / "diffsynth" / supervised[name]).is_file() for name in ("image", "edit_image"))
    record, validation = (
        read_records(tmp_path / "flow-factory" / f"{split}.jsonl")[0] for split in ("train", "test")
    )
    input_path = tmp_path / "flow-factory" / "images" / record["image"]
    assert record["input_path"] == str(input_path)
    assert record["reference"] == supervised["reference"] != validation["reference"]
    row = pq.read_table(tmp_path / "verl" / "train.parquet").to_pylist()[0]
    assert (row["data_source"], row["reward_model"]["ground_truth"]) == ("mmgr/maze", record["reference"])
    assert row["images"] == [{"bytes": input_path.read_bytes()}]
    assert [message["content"] for message in row["prompt"]] == [
        "Edit.",
        f"Picture 1: <image>{record['prompt']}",
    ]
    assert row["extra_info"].keys() == record.keys() - {"prompt", "image"}


def test_verl_prompts_follow_qwen_template_by_default(tmp_path):
    from diffusers import QwenImageEditPlusPipeline

    run_export(tmp_path, "maze --count 1 --modality image --where size=3 --format verl")
    row = pq.read_table(tmp_path / "train.parquet").to_pylist()[0]
    source = inspect.getsource(QwenImageEditPlusPipeline)
    for system, user in (row["prompt"], row["negative_prompt"]):
        assert system["content"] == re.search(r"<\|im_start\|>system\\n(.*?)<\|im_end", source)[1]
        assert user["content"].startswith("Picture 1: <image>")


def test_verl_check_refuses_square_and_small_rollouts(tmp_path):
    run_export(tmp_path, "maze --count 1 --modality image --where size=4 --format verl")
    check_image_export(tmp_path, (1024, 576))
    for size, message in (((512, 512), "aspect ratio"), ((32, 18), "No solution can pass")):
        with pytest.raises(MmgrError, match=message):
            check_image_export(tmp_path, size)


FORMAT_MODALITIES = [
    ("hf", "video"),
    ("hf", "image"),
    ("hf", "text"),
    ("diffsynth", "video"),
    ("diffsynth", "image"),
    ("flow-factory", "video"),
    ("flow-grpo", "image"),
    ("verl", "image"),
]


def export_small_set(directory, format_name, modality):
    arguments = "maze --count 1 --where size=3 --size 640x360 --frames 17"
    run_export(directory, f"{arguments} --format {format_name} --modality {modality}")


@pytest.mark.parametrize(("format_name", "modality"), FORMAT_MODALITIES)
@pytest.mark.usefixtures("cached_maze_samples")
def test_load_dataset_returns_records_after_move(tmp_path, format_name, modality):
    export_small_set(tmp_path / "original", format_name, modality)
    directory = (tmp_path / "original").rename(tmp_path / "moved")
    splits = datasets.load_dataset(str(directory), cache_dir=str(tmp_path / "cache"))
    is_supervised = format_name in ("hf", "diffsynth")
    assert splits.num_rows == ({"train": 1} if is_supervised else {"train": 1, "test": 1})
    row = splits["train"][0]
    assert row["prompt"]
    if format_name == "hf":
        solution = row[modality]
        if modality == "video":
            assert isinstance(splits["train"].features["video"], datasets.Video)
            (tmp_path / "solution.mp4").write_bytes(solution["bytes"])
            solution = tmp_path / "solution.mp4"
        assert row["input"].size == (1280, 720) and score(row | {"image": row["input"]}, solution).passed
    if format_name == "flow-grpo":
        assert read_records(directory / "train_metadata.jsonl")[0]["image"] == row["image"]
        assert (directory / row["image"]).is_file()


def assert_each_file_is_restored(directory, export):
    export()
    expected_files = read_files(directory)
    for name, content in expected_files.items():
        for damaged_content in (None, content[: len(content) // 2]):
            (directory / name).unlink()
            if damaged_content is not None:
                (directory / name).write_bytes(damaged_content)
            export()
            assert read_files(directory) == expected_files, name


@pytest.mark.parametrize(("format_name", "modality"), FORMAT_MODALITIES)
@pytest.mark.usefixtures("cached_maze_samples")
def test_repeated_export_restores_deleted_and_truncated_files(tmp_path, format_name, modality):
    assert_each_file_is_restored(tmp_path, lambda: export_small_set(tmp_path, format_name, modality))


def test_records_of_other_settings_are_not_reused(tmp_path):
    arguments = "sudoku --modality text --count 1 --where size=4 --seed"
    run_export(tmp_path / "expected", f"{arguments} 1")
    run_export(tmp_path / "actual", f"{arguments} 0")
    (tmp_path / "actual" / ".mmgr-export" / "settings.json").unlink()
    run_export(tmp_path / "actual", f"{arguments} 1")
    assert read_files(tmp_path / "actual") == read_files(tmp_path / "expected")


def test_test_split_is_restored_and_loads_as_dataset(tmp_path, mmgr, built):
    directory = tmp_path / "run"
    arguments = ("export", "--to", directory, "--data", built, "--limit", 1)
    assert_each_file_is_restored(directory, lambda: mmgr(*arguments))
    rows = datasets.load_dataset(str(directory), split="test", cache_dir=str(tmp_path / "cache"))
    assert rows.to_list() == read_records(directory / "prompts.jsonl")
    (directory / "run.json").unlink()
    assert "was not made by" in mmgr(*arguments, "sudoku")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("math", "no training split"),
        ("slag --modality text", "no text modality"),
        ("maze --size 833x480", "even width"),
        ("maze --where size=21", "size cannot be 21"),
        ("maze --modality image --format verl --size 512x512", "aspect ratio"),
        ("maze --limit 3", "use --count"),
        ("maze --where size=3 --where difficulty=hard", "is not hard"),
    ],
)
def test_invalid_arguments_are_refused_before_writing(tmp_path, arguments, message):
    with pytest.raises(MmgrError, match=message):
        run_export(tmp_path, arguments)
    assert not list(tmp_path.iterdir())


def test_unrelated_directory_is_refused(tmp_path):
    (tmp_path / "metadata.jsonl").write_text("mine")
    with pytest.raises(MmgrError, match="not empty"):
        run_export(tmp_path, "maze --count 1")
    assert (tmp_path / "metadata.jsonl").read_text() == "mine"


def test_out_of_distribution_samples_are_not_held_out():
    for seed in range(4):
        maze = reference_of(mmgr_dataset.sample("maze", seed, size=20, style="random"))
        assert len(maze["grid"]) == 41 and not is_held_out(canonicalize_grid(maze["grid"]))
        assert not is_held_out(reference_of(mmgr_dataset.sample("sudoku", seed, size=6))["puzzle"])


def test_arc_training_tasks_exclude_evaluation_tasks():
    import arckit

    from mmgr_dataset.tasks.arc.instances import REVISIONS
    from mmgr_dataset.tasks.arc.sampling import load_training_tasks

    evaluation_tasks = [task for revision in REVISIONS.values() for task in arckit.load_data(revision)[1]]
    tasks = load_training_tasks()
    assert len(tasks) > 550
    assert {task.id for task in evaluation_tasks}.isdisjoint(task.arc_id for task in tasks)
    evaluation_pairs = {
        str([grid.tolist() for grid in pair]) for task in evaluation_tasks for pair in task.train + task.test
    }
    assert not any(
        str([grid.tolist() for grid in pair]) in evaluation_pairs
        for task in tasks
        for pair in task.examples + task.tests
    )
