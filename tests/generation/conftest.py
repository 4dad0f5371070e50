from collections import namedtuple

import pytest

from mmgr_core.providers import retry
from mmgr_generators.hosted import billed_executor

CommandResult = namedtuple("CommandResult", "status output")


@pytest.fixture(autouse=True)
def _in_process_scoring(in_process_scoring):
    pass


@pytest.fixture(scope="session")
def data(built, tmp_path_factory):
    """Six mazes, six Sudokus and two physics prompts."""
    from mmgr_app.building import write_built_directory
    from mmgr_dataset import get_task
    from mmgr_dataset.build import build_rows
    from mmgr_dataset.built_directory import BuiltDirectory

    rows = {task: list(BuiltDirectory(built).iter_rows(task)) for task in ("maze", "sudoku")}
    rows["sports"] = list(build_rows(get_task("sports"), 0, None, workers=1))[:2]
    directory = tmp_path_factory.mktemp("data") / "mmgr"
    write_built_directory(directory, rows, seed=0)
    return directory


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def generate(data, out, monkeypatch, capsys):
    """Run `mmgr generate` in this process with minimal delays, and return its exit status and output."""
    from mmgr_app.cli import main

    for name in ("MIN_BACKOFF_SECONDS", "MAX_BACKOFF_SECONDS"):
        monkeypatch.setattr(retry, name, 0.001)
    for name in ("POLL_INTERVAL_SECONDS", "DISK_RETRY_SECONDS"):
        monkeypatch.setattr(billed_executor, name, 0.001)

    def run_generate(model, options="", *extra_arguments, out=out, data=data):
        arguments = [model, *options.split(), *extra_arguments, "--out", out, "--data", data]
        monkeypatch.setattr("sys.argv", ["mmgr", "generate", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        code, output = exit_info.value.code or 0, "".join(capsys.readouterr())
        return CommandResult(1, output + code) if isinstance(code, str) else CommandResult(code, output)

    return run_generate


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """Return the directory of a real pipeline class with tiny random weights, by name."""
    pytest.importorskip("diffusers")
    from benchmarks.generation_models import save_tiny_pipeline

    root = tmp_path_factory.mktemp("weights")
    return lambda name: root / name if (root / name).exists() else save_tiny_pipeline(name, root / name)


@pytest.fixture
def small_qwen_inputs(monkeypatch):
    """Qwen upscales every input image to a megapixel, which is slow on a CPU."""
    for module in ("pipeline_qwenimage_edit", "pipeline_qwenimage_edit_plus"):
        size = (128, 64) if module.endswith("plus") else (128, 64, None)
        target = f"diffusers.pipelines.qwenimage.{module}.calculate_dimensions"
        monkeypatch.setattr(target, lambda area, ratio, size=size: size)
