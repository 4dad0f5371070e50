import os
import signal
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure():
    """Restore the default signal handlers. Commands that tests interrupt would inherit ignored signals from
    `nohup` or a background job.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def get_scheduling_policy():
    return os.sched_getscheduler(0) if hasattr(os, "sched_getscheduler") else None


@pytest.fixture(autouse=True)
def unchanged_scheduling_policy():
    """Fail a test that changes the scheduling policy, which later tests and their subprocesses inherit."""
    expected = get_scheduling_policy()
    yield
    assert get_scheduling_policy() == expected, "The test changed the main thread's scheduling policy."


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the shared directory beside the project")
    return SHARED


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A built directory with six mazes and six Sudokus. Tests must not modify it."""
    from mmgr_app.building import write_built_directory
    from mmgr_dataset import get_task
    from mmgr_dataset.build import build_rows

    def build_row_subset(task):
        rows = list(build_rows(task, 0, None, workers=1, max_jobs=3))
        return [rows[step * len(rows) // 6] for step in range(6)]

    directory = tmp_path_factory.mktemp("built") / "mmgr"
    assert not write_built_directory(
        directory, {name: build_row_subset(get_task(name)) for name in ("maze", "sudoku")}, seed=0
    )
    return directory


@pytest.fixture
def mmgr(monkeypatch, capsys):
    """A function that runs the command in this process, and returns its exit status (0 or the error message)
    and stdout.
    """
    from mmgr_app.cli import main

    def run_command(*arguments):
        monkeypatch.setattr("sys.argv", ["mmgr", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code or 0, capsys.readouterr().out

    return run_command
