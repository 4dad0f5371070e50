import json

import numpy as np
import pytest
from PIL import ImageDraw

from mmgr_app.import_hooks import make_import_hooks
from mmgr_core.media.write import Video, write_output
from mmgr_core.run.directory import RunDirectory
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.registry import BENCHMARK_TASK_NAMES, get_task
from mmgr_dataset.release.importer import import_release
from mmgr_dataset.rows import get_row_image, reference_of
from mmgr_generators.session import generate_run
from mmgr_metrics.runs.file_matching import match_run_files
from mmgr_metrics.score_files import load_scored_run
from tests.loopback import Loopback, make_judge_reply
from tests.release.download import (
    MAZES,
    NAVIGATION,
    PUZZLE,
    SOLUTION,
    draw_maze,
    draw_sudoku,
    make_noise_image,
    make_release_files,
    write_files,
)

DFS, WILSON = MAZES.values()


def import_files(tmp_path, files):
    report = import_release(
        write_files(tmp_path / "release", files), tmp_path / "out", make_import_hooks(lambda *_: None)
    )
    return BuiltDirectory(tmp_path / "out"), report


def index_rows_by_name(directory, task):
    return {reference_of(row)["release_name"]: row for row in directory.iter_rows(task)}


@pytest.fixture(scope="module")
def full_import(tmp_path_factory):
    files = {f"data/{name}": content for name, content in make_release_files().items()}
    return import_files(tmp_path_factory.mktemp("whole"), files)


def test_all_tasks_are_imported_and_unused_files_are_reported(full_import):
    directory, report = full_import
    counts = {name: (task_counts.rows, task_counts.by_rule) for name, task_counts in report.tasks.items()}
    assert counts == {
        **{"maze": (2, 2), "sudoku": (1, 1), "arc": (1, 0), "math": (3, 2)},
        **dict.fromkeys(NAVIGATION, (2, 0)),
        **{"physical_concepts": (1, 0), "sports": (1, 0)},
    }
    assert sorted(name.rpartition("/")[2] for name in report.unused) == [
        "README.md",
        *["maze_001_large.png"] * 2,
        *["maze_001_path.npy"] * 2,
        *["maze_001_solution.png"] * 2,
        "overview.png",
        "veo_evaluation_prompt.txt",
    ]
    assert report.notes == {}
    for task in BENCHMARK_TASK_NAMES:
        assert directory.index.tasks[task].origin == "imported"
        for row in directory.iter_rows(task):
            assert "_" not in row["id"]
            assert all(row[f"prompt_{kind}"] for kind in get_task(task).modalities)
            assert not any(mark in str(row["prompt_image"]) for mark in ("$", "{"))


def test_maze_and_sudoku_references_are_parsed_from_images(full_import):
    mazes = index_rows_by_name(full_import[0], "maze")
    for name, lines in MAZES.items():
        reference = reference_of(mazes[name])
        assert reference["grid"] == [line.translate(str.maketrans("SGo", "...")) for line in lines]
        assert (reference["start"], reference["goal"], len(reference["path"])) == ([1, 1], [5, 5], 9)
        assert (mazes[name]["algorithm"], mazes[name]["size"]) == (name.partition("/")[0], 3)
        assert mazes[name]["prompt_video"] == "Their maze prompt."
    (sudoku,) = full_import[0].iter_rows("sudoku")
    assert reference_of(sudoku)["solution"] == [[*map(int, line)] for line in SOLUTION.split()]
    assert (sudoku["difficulty"], sudoku["size"], sudoku["clues"]) == ("hard", 4, 8)
    assert "1 . . 4" in sudoku["prompt_text"]


def test_references_and_axes_are_parsed_from_records_and_paths(full_import):
    directory = full_import[0]
    math = {
        name: (row["source"], reference_of(row)["answer"])
        for name, row in index_rows_by_name(directory, "math").items()
    }
    assert math == {
        "gsm8k/problem_0001": ("gsm8k", "1,200"),
        "aime24/problem_0001": ("aime2024", "33"),
        "omni/T3/applied/omni_17": ("omni_math", "n = 2k"),
    }
    (arc,) = directory.iter_rows("arc")
    assert (arc["version"], arc["shape"], arc["difficulty"]) == ("v1", "mismatch", "easy")
    assert np.array_equal(get_row_image(arc, "solution_image"), make_noise_image(2))
    for task in NAVIGATION:
        marked, described = directory.iter_rows(task)
        assert (marked["goal_type"], described["goal_type"]) == ("color_mark", "description")
        assert (marked["floors"], marked["fidelity"], marked["distance"]) == ("several", 4, "long")
        assert "red region" in marked["prompt_video"]
        assert f"the {task} sofa" in described["prompt_image"]
    assert [*directory.iter_rows("last_mile_nav")][1]["prompt_video"] == "Walk to the last_mile_nav sofa."
    (sport,), (concept,) = directory.iter_rows("sports"), directory.iter_rows("physical_concepts")
    assert (sport["prompt_video"], sport["sport"]) == ("A $5 ballet lesson.", "ballet")
    assert (reference_of(sport)["physics_focus"], concept["interaction"]) == ("balance, spin", "fluid_fluid")


@pytest.mark.usefixtures("in_process_scoring")
def test_outputs_with_release_file_names_are_scored(full_import, tmp_path, mmgr):
    subset = "floor02plus/quality04/oneturn"
    outputs = {
        "maze/dfs/easy/maze_001_solution.png": draw_maze(DFS, "blue"),
        "maze/wilson/easy/maze_001_solution.png": draw_maze(WILSON),
        "maze/maze_001_solution.png": draw_maze(DFS),
        "sudoku/4x4/hard/puzzle_007_solution.png": draw_sudoku(SOLUTION),
        "arc/v1/mismatch/easy/00576224_solution.png": make_noise_image(2),
        "math/gsm8k/problem_0001_solution.png": make_noise_image(30),
        "math/aime24/problem_0001_solution.png": make_noise_image(31),
        "math/omni/T3/applied/omni_17_solution.png": make_noise_image(32),
        f"slag/{subset}/color/scene_3_solution.png": make_noise_image(33),
        f"slag/{subset}/object/scene_3_solution.png": make_noise_image(34),
    }
    run = write_files(tmp_path, outputs)
    command = ("score", run, "--data", full_import[0].path, "--workers", 1)
    status, printed = mmgr(*command)
    assert status == 0
    assert "maze/maze_001_solution.png: 2 instances have this name" in printed
    assert [score.passed for score in load_scored_run(run).scores] == [True, False, True, *[None] * 6]
    with Loopback(make_judge_reply({"object_semantic": False}, answer="1200")) as server:
        assert mmgr(*command, "--judge", "compatible:vlm")[0] == 0
    passed = {score.file for score in load_scored_run(run).scores if score.passed}
    assert passed == {[*outputs][n] for n in (0, 3, 4, 5, 7)}
    assert "drawn by another hand" in server.requests[0].body.decode()
    assert (run / "report.html").is_file()


def test_video_of_imported_maze_is_scored_by_rule(full_import, tmp_path, mmgr):
    def iter_frames():
        for y, x in (
            np.array([(1, 1)] * 2 + [(1, n) for n in range(2, 6)] + [(n, 5) for n in range(2, 6)]) * 60
        ):
            image = draw_maze([line.replace("S", ".") for line in DFS])
            ImageDraw.Draw(image).rectangle((x, y, x + 59, y + 59), "#00ff00")
            yield image

    clip = write_output(Video(iter_frames(), 8, "ultrafast"), tmp_path / "clip")
    for name, verdict in zip(MAZES, ("PASS", "FAIL"), strict=True):
        id_ = index_rows_by_name(full_import[0], "maze")[name]["id"]
        assert mmgr("check", "maze", clip, "--id", id_, "--data", full_import[0].path)[1].startswith(verdict)


@pytest.mark.parametrize(
    ("file", "name", "sample"),
    [
        ("maze/veo3/Wilson/easy/MAZE_001.mp4", "wilson/easy/maze_001", 0),
        ("maze/dfs/maze_001_3.mp4", "dfs/easy/maze_001", 3),
        ("maze/dfs/easy/maze_001/sample_2.mp4", "dfs/easy/maze_001", 2),
        ("maze/dfs/easy/maze_001_solution_4.png", "dfs/easy/maze_001", 4),
        ("maze/dfs/hard/maze_001.mp4", None, None),
        ("arc/00576224.mp4", "v1/mismatch/easy/00576224", 0),
        ("arc/00576224/1.mp4", "v1/mismatch/easy/00576224", 1),
        ("sports/ballet_01.mp4", "ballet_01", 0),
    ],
)
def test_output_file_names_match_instances(full_import, tmp_path, file, name, sample):
    task = file.partition("/")[0]
    found = match_run_files(write_files(tmp_path, {file: b"."}), full_import[0])
    expected = [((task, index_rows_by_name(full_import[0], task)[name]["id"], sample), file)] if name else []
    assert (found.matched, list(found.unmatched)) == (expected, [] if name else [file])


def test_unreadable_or_unverified_puzzle_is_judge_only(tmp_path):
    directory, report = import_files(
        tmp_path,
        {
            "image/maze/unread.png": make_noise_image(0),
            "solution/maze/unread.png": make_noise_image(1),
            "image/maze/stray.png": make_noise_image(2),
            "image/sudoku/misread.png": draw_sudoku(PUZZLE),
            "solution/sudoku/misread.png": draw_sudoku("2134 3421 1243 4312"),
        },
    )
    assert [reference_of(*directory.iter_rows(task))["judge_only"] for task in directory.tasks] == [
        True,
        True,
    ]
    assert "no green agent" in report.notes["image/maze/unread.png"]
    assert "fail its own solution" in report.notes["image/sudoku/misread.png"]
    assert list(report.unused) == ["image/maze/stray.png"]
    generate_run("oracle", tmp_path / "run", data=directory.path, modality="image", samples=1)
    assert [
        "without ground truth" in record.reason for record in RunDirectory(tmp_path / "run").load_records()
    ] == [True] * 2


def test_solved_maze_is_skipped_regardless_of_file_name(tmp_path):
    solved = draw_maze(DFS)
    ImageDraw.Draw(solved).line([(150, 90), (330, 90), (330, 270)], "blue", 5)
    directory, report = import_files(
        tmp_path, {"image/maze/a/1.png": solved, "image/maze/b/1.png": draw_maze(DFS)}
    )
    assert (list(index_rows_by_name(directory, "maze")), list(report.unused)) == (
        ["b/1"],
        ["image/maze/a/1.png"],
    )


@pytest.mark.parametrize(
    "records",
    [
        [{"id": 0, "answer": "5"}, {"id": 1, "answer": "6"}],
        [{"id": "p_1", "answer": "5"}, {"id": "p_1", "answer": "6"}],
        [{"image": "aime25/p_1.png", "answer": "5"}],
        [{"id": "p_1", "question": "No answer?"}],
        [{"answer": "5"}, {"answer": "6"}],
        '[{"id": "p_1", "answer": "5"',
    ],
    ids=["off by one", "two answers", "another source", "no answer", "only an order", "truncated"],
)
def test_ambiguous_record_is_not_imported(tmp_path, records):
    files = {f"image/math/gsm8k/p_{number}.png": make_noise_image(number) for number in (1, 2)}
    files["solution/math/solutions.json"] = records
    directory, report = import_files(tmp_path, files)
    assert (directory.tasks, set(report.unused)) == ([], set(files))


def test_solution_does_not_match_same_stem_in_other_directory(tmp_path):
    files = {
        "image/arc/v1/a.png": make_noise_image(0),
        "image/arc/v2/a.png": make_noise_image(1),
        "solution/arc/v2/a.png": make_noise_image(2),
    }
    directory, report = import_files(tmp_path, files)
    assert (list(index_rows_by_name(directory, "arc")), list(report.unused)) == (
        ["v2/a"],
        ["image/arc/v1/a.png"],
    )


def test_navigation_goal_requires_marker_or_description(tmp_path):
    marked = make_noise_image(0)
    ImageDraw.Draw(marked).rectangle((5, 5, 15, 15), "#ff0000")
    directory, report = import_files(
        tmp_path, {"image/task02/a.png": marked, "image/task02/b.png": make_noise_image(1)}
    )
    assert (list(index_rows_by_name(directory, "top_down_nav")), list(report.unused)) == (
        ["a"],
        ["image/task02/b.png"],
    )


def test_import_command_reports_invalid_files(tmp_path, mmgr, built):
    files = {
        "image/arc/a.png": make_noise_image(0),
        "solution/arc/a.png": make_noise_image(1),
        "image/arc/b.png": "version https://git-lfs.github.com/spec/v1",
        "image/arc/c.png": b"\x89PNG",
        "image/maze.zip": b"PK",
    }
    release = write_files(tmp_path / "ré lease", files)
    for _ in range(2):  # The output directory is inside the download, and must be ignored.
        status, printed = mmgr("import", release, "--out", release / "out")
    assert "not the paper's for: maze, arc" in status
    assert all(words in printed for words in ("git lfs pull", "not an image", "Unpack it", "not used: 3"))
    assert json.loads((release / "out/import-report.json").read_text())["tasks"]["arc"]["rows"] == 1
    assert "not a download" in mmgr("import", built, "--out", tmp_path / "other")[0]
    assert "no directory" in mmgr("import", tmp_path / "absent", "--out", tmp_path / "other")[0]
    assert "left alone" in mmgr("import", release, "--out", built)[0]
    assert not (tmp_path / "other").exists()
