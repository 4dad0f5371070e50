import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"


@pytest.fixture
def notebook_runner(built, tmp_path, monkeypatch, subprocesses_without_transformers):
    """A function that executes a notebook beside a built directory, and returns its text output and image
    count.
    """
    (tmp_path / "mmgr").symlink_to(built)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def execute_notebook(number):
        (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
        notebook = nbformat.read(path, as_version=4)
        NotebookClient(notebook, startup_timeout=300).execute(cwd=tmp_path / "notebooks")
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        text = "\n".join(output.get("text") or output.data.get("text/plain", "") for output in outputs)
        return text, sum("image/png" in output.get("data", {}) for output in outputs)

    return execute_notebook


def test_exploration_notebook_shows_problems_and_references(notebook_runner):
    text, image_count = notebook_runner(1)
    assert image_count == 3
    assert all(part in text for part in ("['maze', 'sudoku']", "moves from", "clues_changed must be 0"))


def test_evaluation_notebook_outputs_score_evidence_and_report(notebook_runner, tmp_path):
    text, image_count = notebook_runner(2)
    assert image_count == 2
    assert "'score': 0.0" in text and ", cross_wall: " in text
    assert (tmp_path / "runs" / "straight-line" / "report.html").is_file()


def test_training_notebook_rewards_only_the_solution(notebook_runner):
    text, image_count = notebook_runner(3)
    assert image_count == 1
    assert re.findall(r"reward (\d), progress", text) == ["1", "0", "0", "0"]
