"""Rollouts that are too short or too small to pass are refused, and no others."""

import json
import re
import sys
from contextlib import nullcontext
from functools import cache
from importlib.util import find_spec, module_from_spec
from random import Random
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import mmgr_dataset
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_core.media.write import Video, write_output
from mmgr_dataset import MmgrError
from mmgr_dataset.rows import get_row_image, reference_of
from mmgr_dataset.tasks.maze.drawing import draw_maze
from mmgr_dataset.tasks.maze.layout import Maze
from mmgr_generators.baselines import get_baseline
from mmgr_metrics import check_rollout_shape, compute_rewards, reference_rollouts, rollout_shapes, score
from mmgr_metrics.integrations import flow_grpo
from mmgr_metrics.integrations.records import check_record_shape

SIZE, FPS = (640, 360), 16
NAVIGATION_TASKS = ["last_mile_nav", "top_down_nav", "real_world_3d_nav", "slag"]


@pytest.fixture(autouse=True)
def clear_cache():
    rollout_shapes._accepted_keys.clear()


@cache
def sample_row(task):
    return mmgr_dataset.sample(task, 1 if task in NAVIGATION_TASKS else 0)


def resize_frame(frame, size):
    return cv2.resize(convert_to_rgb(frame), size, interpolation=cv2.INTER_AREA)


def render_oracle(row, size, frame_count=None):
    """Return the oracle at `size` and, for a video, its motion resampled to `frame_count` frames."""
    content = get_baseline("oracle", row["task"])(row, "video" if frame_count else "image", Random(0))
    if not frame_count:
        return resize_frame(content, size)
    frames = [resize_frame(frame, size) for frame in content.frames]
    while np.array_equal(frames[-1], frames[-2]):
        frames.pop()
    return np.stack([frames[round(index)] for index in np.linspace(len(frames) - 1, 0, frame_count)[::-1]])


def parse_requirements(function, *arguments, **options):
    """Return the frame count and size that the error of `function` names, each None if it is sufficient."""
    with pytest.raises(MmgrError, match="No solution can pass") as error:
        function(*arguments, **options)
    requirements = str(error.value).partition("at least")[2]
    frame_count, size = re.search(r"(\d+) frames", requirements), re.search(r"(\d+)x(\d+)", requirements)
    return frame_count and int(frame_count[1]), size and (int(size[1]), int(size[2]))


def make_record(row, directory):
    row["image"].save(directory / "input.png")
    record = {name: row[name] for name in ("id", "task", "reference")}
    return json.loads(json.dumps(record | {"fps": FPS, "input_path": str(directory / "input.png")}))


@pytest.mark.parametrize(
    ("task", "fps"), [("maze", FPS), *((task, FPS) for task in NAVIGATION_TASKS), ("top_down_nav", 4)]
)
def test_stated_frame_count_passes_and_refused_counts_fail(task, fps):
    row = sample_row(task)
    min_count, min_size = parse_requirements(check_rollout_shape, [row], SIZE, 2, fps)
    assert min_size is None
    assert compute_rewards([row], [render_oracle(row, SIZE, min_count)], fps=fps).rewards.tolist() == [1]
    check_rollout_shape([row], SIZE, min_count, fps)
    assert not score(row, render_oracle(row, SIZE, min_count - 1), fps=fps).passed
    bound = reference_rollouts._import_limits(task).compute_min_frame_count(row, fps)
    assert 2 < bound <= min_count
    too_short = render_oracle(row, SIZE, bound - 1)
    assert parse_requirements(compute_rewards, [row], [too_short], fps=fps, layout="BTHWC")[0] >= bound


def test_maze_bound_is_attained_by_agent_with_trail():
    row = sample_row("maze")
    maze, path = Maze.from_reference(reference_of(row)), reference_of(row)["path"]
    trail, frames = np.array(draw_maze(maze, agent=path[0]).convert("RGB")), []
    for distance in np.arange(0, len(path) - 0.9, 0.25):
        position = tuple(np.interp(distance, range(len(path)), axis) for axis in zip(*path, strict=True))
        image = np.asarray(draw_maze(maze, agent=position).convert("RGB"))
        is_agent = (image[..., 1] > 150) & (image[..., 0] < 100)
        trail[is_agent] = image[is_agent]
        if distance % 4 == 0 or distance == len(path) - 1:
            frames.append(resize_frame(trail, SIZE))
    assert score(row, frames, fps=FPS).passed
    with pytest.warns(RuntimeWarning, match="faster .* at least 10 frames"):
        check_rollout_shape([row], SIZE, len(frames), FPS)
    assert parse_requirements(check_rollout_shape, [row], SIZE, len(frames) - 1, FPS) == (10, None)


@pytest.mark.parametrize("task", ["sudoku", "arc"])
def test_task_without_speed_limit_passes_in_two_frames(task):
    row = sample_row(task)
    check_rollout_shape([row], SIZE, 2, 60)
    assert compute_rewards([row], [render_oracle(row, SIZE, 2)], fps=60).rewards.tolist() == [1]


@pytest.mark.parametrize("task", ["maze", "sudoku", "slag"])  # A reader takes seconds on a tiny frame.
def test_stated_image_size_passes_and_refused_size_fails(task):
    row = sample_row(task)
    min_count, min_size = parse_requirements(check_rollout_shape, [row], (32, 18))
    assert min_count is None
    assert compute_rewards([row], [render_oracle(row, min_size)]).rewards.tolist() == [1]
    check_rollout_shape([row], min_size)
    assert not score(row, render_oracle(row, (min_size[0] * 3 // 4, min_size[1] * 3 // 4))).passed


def test_size_at_which_only_a_sharper_solution_passes_is_not_refused():
    row, size = mmgr_dataset.sample("sudoku", 1), (320, 176)
    assert score(row, row["solution_image"].resize(size)).passed
    with pytest.warns(RuntimeWarning, match="sharper .* at least 352x198"):
        assert compute_rewards([row], [row["image"].resize(size)]).rewards.tolist() == [0]


def test_video_that_is_too_short_and_too_small_names_both():
    row = sample_row("maze")
    min_count, min_size = parse_requirements(check_rollout_shape, [row], (32, 18), 5, FPS)
    assert score(row, render_oracle(row, min_size, min_count), fps=FPS).passed


def test_requirement_suffices_for_longest_route():
    rows = [mmgr_dataset.sample("maze", seed, size=size) for seed, size in enumerate([3, 4, 5, 4, 3, 13, 4])]
    min_count, _ = parse_requirements(check_rollout_shape, rows, SIZE, 3, FPS)
    check_rollout_shape(rows, SIZE, min_count, FPS)


def test_passing_rollout_is_never_refused(monkeypatch):
    row = sample_row("maze")
    monkeypatch.setattr(rollout_shapes, "_check_row", lambda *_: pytest.fail("The row has a pass."))
    solution = render_oracle(row, SIZE, 10)
    assert compute_rewards([row, row], [solution[:5], solution], fps=FPS).rewards.tolist() == [0, 1]


@pytest.mark.parametrize("break_rollout", [lambda video: video[:2], lambda video: video[0, ::4, ::4]])
def test_one_truncated_rollout_only_fails(break_rollout):
    rows = [sample_row("maze"), *[mmgr_dataset.sample("maze", 1, size=5)] * 2]
    static = [np.stack([resize_frame(row["image"], SIZE)] * 49) for row in rows]
    outputs = [break_rollout(static[0]), *static[1:]]
    assert compute_rewards(rows, outputs, fps=FPS).rewards.tolist() == [0, 0, 0]


def test_unreadable_rollout_has_no_shape():
    outputs = [np.full((2, 36, 64, 3), np.nan, np.float32)]
    assert compute_rewards([sample_row("maze")], outputs, fps=FPS).rewards.tolist() == [0]


@pytest.mark.parametrize("container", ["file", "list", "BCTHW"])
def test_shape_is_read_from_any_container(container, tmp_path):
    row = sample_row("maze")
    video, options = render_oracle(row, SIZE, 5), {"fps": FPS}
    if container == "file":
        outputs, options = [write_output(Video(video, FPS), tmp_path / "short")], {}
    else:
        outputs = [list(video / 127.5 - 1)] if container == "list" else video.transpose(3, 0, 1, 2)[None]
    with pytest.raises(MmgrError, match=r"at 5 frames at 16 fps and 640x360 pixels.* at least 10 frames"):
        compute_rewards([row], outputs, value_range=(-1, 1), shaping="progress", **options)


@pytest.mark.parametrize("task", ["maze", "top_down_nav"])
def test_records_without_solution_images_are_checked(task, tmp_path):
    row = sample_row(task)
    record = make_record(row, tmp_path)
    min_count, _ = parse_requirements(check_record_shape, [record], SIZE, 3, None)
    assert score(row, render_oracle(row, SIZE, min_count), fps=FPS).passed
    video = np.stack([resize_frame(get_row_image(row), SIZE)] * 3)
    assert parse_requirements(flow_grpo.create_reward_function(), [video], [""], [record])[0] == min_count


def test_gate_without_limits_is_measured_with_its_oracle(monkeypatch):
    row = sample_row("maze")
    monkeypatch.setattr(reference_rollouts, "_import_limits", lambda task: None)
    monkeypatch.delattr(type(mmgr_dataset.get_task("maze")), "render_solution_frames")
    monkeypatch.delattr(type(mmgr_dataset.get_task("maze")), "compute_min_scale")
    assert parse_requirements(check_rollout_shape, [row], SIZE, 3, FPS) == (10, None)
    with pytest.warns(RuntimeWarning, match="at least 10 frames"):
        check_rollout_shape([row], SIZE, 9, FPS)
    check_rollout_shape([row], SIZE, 10, FPS)
    monkeypatch.setattr(type(mmgr_dataset.get_task("maze")), "get_baselines", lambda _: {})
    check_rollout_shape([row], SIZE, 2, FPS)


def test_exportable_shape_scores_nothing(monkeypatch):
    monkeypatch.setattr(rollout_shapes, "_check_row", lambda *_: pytest.fail("The shape is exportable."))
    rows = [sample_row(task) for task in ("maze", "sudoku", "arc", "slag")]
    check_rollout_shape(rows, (1280, 720), 81, FPS)
    check_rollout_shape(rows, (1280, 720))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SIZE, 49), "needs `fps`"),
        *(((SIZE, 49, fps), "`fps` is a positive") for fps in (0, -1, np.nan, np.inf, "16")),
        ((SIZE, 0, FPS), "`frame_count`"),
        (("640x360",), "`size`"),
        (((640, 0),), "`size`"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(MmgrError, match=message):
        check_rollout_shape([sample_row("maze")], *arguments)


def test_compute_rewards_refuses_invalid_frame_rate():
    with pytest.raises(MmgrError, match="`fps` is a positive"):
        compute_rewards([sample_row("maze")], np.zeros((1, 9, 36, 64, 3), np.uint8), fps=np.nan)


@pytest.mark.parametrize(
    ("train_count", "eval_count", "stage"), [(5, 49, "train"), (49, 5, "eval"), (49, 49, None)]
)
def test_flow_factory_reward_checks_config_when_constructed(
    train_count, eval_count, stage, tmp_path, monkeypatch
):
    for split in ("train", "test"):
        (tmp_path / f"{split}.jsonl").write_text(json.dumps(make_record(sample_row("maze"), tmp_path)))
    reward, size = SimpleNamespace(name="mmgr"), {"width": SIZE[0], "height": SIZE[1]}
    train, validation = (
        SimpleNamespace(enabled=True, split=split, max_dataset_size=None) for split in ("train", "test")
    )
    validation.get_merged_eval_kwargs = lambda _: size | {"num_frames": eval_count}
    dataset = SimpleNamespace(name="maze", dataset_dir=str(tmp_path), train=train, eval=validation)
    arguments = SimpleNamespace(
        model_args=SimpleNamespace(model_type="wan2_i2v"),
        data_args=SimpleNamespace(datasets=[dataset]),
        training_args=size | {"num_frames": train_count},
        eval_args=SimpleNamespace(eval_freq=20),
        reward_args=[reward],
        eval_reward_args=None,
    )
    base_class = type("PointwiseRewardModel", (), {"__init__": lambda *_: None})
    stub = SimpleNamespace(PointwiseRewardModel=base_class, RewardModelOutput=dict)
    monkeypatch.setitem(sys.modules, "flow_factory.rewards.abc", stub)
    spec = find_spec("mmgr_metrics.integrations.flow_factory")
    adapter = module_from_spec(spec)  # Outside `sys.modules`, so that the stub does not outlive the test.
    spec.loader.exec_module(adapter)
    adapter._load_trainer_arguments = lambda: arguments
    with pytest.raises(MmgrError, match=f"under `{stage}`.* at least 10 frames") if stage else nullcontext():
        adapter.MmgrRewardModel(reward, None)
