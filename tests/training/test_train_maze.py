import csv
import importlib
import sys
from pathlib import Path

import pytest
import torch

import mmgr_dataset
from mmgr_app.building import write_built_directory
from mmgr_dataset.rows import reference_of

EXAMPLE_DIRECTORY = Path(__file__).resolve().parents[2] / "examples" / "train_maze"


@pytest.fixture
def import_example(monkeypatch):
    """A function that imports a module of the example. Its generic names are released after the test."""
    monkeypatch.syspath_prepend(EXAMPLE_DIRECTORY)
    for path in EXAMPLE_DIRECTORY.glob("*.py"):
        monkeypatch.delitem(sys.modules, path.stem, raising=False)
    yield importlib.import_module
    for path in EXAMPLE_DIRECTORY.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.usefixtures("in_process_scoring")
def test_script_trains_scores_and_reports_each_checkpoint(import_example, mmgr, monkeypatch, tmp_path):
    def run_in_process(*arguments):
        workers = ("--workers", 1) if arguments[0] in ("export", "score") else ()
        assert mmgr(*arguments, *workers)[0] == 0

    row = mmgr_dataset.get_task("maze").sample_row(7, size=5)
    assert not write_built_directory(tmp_path / "mmgr", {"maze": [row]}, seed=0)
    train = import_example("train")
    monkeypatch.setattr(train, "run_mmgr", run_in_process)
    arguments = ["--data", str(tmp_path / "mmgr"), "--out", str(tmp_path / "out"), "--solved-count=2"]
    train.main([*arguments, "--steps=1", "--rounds=1", "--round-problems=1", "--round-steps=1"])

    with (tmp_path / "out" / "report" / "comparison.csv").open(encoding="utf-8") as file:
        cells = [cell for cell in csv.DictReader(file) if cell["table"] == "checkpoints"]
    assert [cell["item"] for cell in cells if cell["column"] == "Score"] == [
        *(f"supervised (step={step})" for step in (0, 1, 2)),
        "rewarded (step=2)",
    ]
    assert {cell["note"] for cell in cells} <= {"", "partial"}  # No output is missing or unreadable.
    outputs = {path.read_bytes() for path in (tmp_path / "out" / "runs").glob("*/maze/**/*.png")}
    assert len(outputs) == 4
    with pytest.raises(SystemExit, match="2"):  # The output directory exists.
        train.main(arguments)


def test_reward_stage_keeps_only_rollouts_that_pass(import_example):
    model, stages = import_example("model"), import_example("stages")
    rows = [mmgr_dataset.sample("maze", seed, size=5) for seed in (0, 1)]
    assert tuple(reference_of(rows[0])["box"]) == model.CROP_BOX
    pair = torch.stack([model.encode_image(rows[1][key]) for key in ("image", "solution_image")])
    variants = [stages.apply_symmetry(pair, index) for index in range(stages.SYMMETRY_COUNT)]
    assert all(torch.equal(stages.invert_symmetry(item, index), pair) for index, item in enumerate(variants))

    class SingleMazeModel:
        def sample_images(self, inputs, generator):
            solutions = {problem.numpy().tobytes(): solution for problem, solution in variants}
            return torch.stack([solutions.get(image.numpy().tobytes(), image) for image in inputs])

    assert torch.equal(stages.collect_rewarded_pairs(SingleMazeModel(), rows), pair[None])
