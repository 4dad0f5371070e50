import gc
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.session_cache import SessionCache

SHARED = Path(__file__).resolve().parents[2] / "shared"

# xdist workers and subprocesses inherit these. There is one worker for each core, so OpenCV's threads would
# only spin. By default, glibc returns each freed frame to the kernel, and the next one causes page faults.
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 * 2**20))


def pytest_configure():
    """Restore the default signal handlers. Commands that tests interrupt would inherit ignored signals from
    `nohup` or a background job.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Exclude the imported modules' objects from garbage collection, which would scan them repeatedly."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """Start the longest file first. Otherwise one worker runs it while the others are already idle."""
    items.sort(key=lambda item: item.path.name != "test_stress.py")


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
def session_cache(tmp_path_factory, pytestconfig):
    directory = tmp_path_factory.getbasetemp()
    is_xdist_worker = hasattr(pytestconfig, "workerinput")
    return SessionCache((directory.parent if is_xdist_worker else directory) / "session-cache")


@pytest.fixture(scope="session")
def maze_jobs(session_cache):
    """Maze's build jobs for seed 0. Listing them selects all 240 mazes, which takes over 10 seconds."""
    from mmgr_dataset import get_task

    return session_cache.load_or_build("maze-jobs", lambda: get_task("maze").list_jobs(0, None))


@pytest.fixture(scope="session")
def built(session_cache, maze_jobs):
    """A built directory with six mazes and six Sudokus. Tests must not modify it."""
    from mmgr_app.building import write_built_directory
    from mmgr_dataset import get_task

    def build_row_subset(jobs):
        rows = [row for job in jobs[::2] for row in job()]
        return [rows[step * len(rows) // 6] for step in range(6)]

    def write_directory():
        jobs = {"maze": maze_jobs, "sudoku": get_task("sudoku").list_jobs(0, None)}
        rows = {name: build_row_subset(task_jobs) for name, task_jobs in jobs.items()}
        directory = session_cache.directory / "built" / "mmgr"
        assert not write_built_directory(directory, rows, seed=0)
        return directory

    return session_cache.load_or_build("built", write_directory)


@pytest.fixture
def in_process_scoring(monkeypatch):
    """Make `score_run` use a thread, because each worker process takes a second to start. The real pool is
    covered by core/test_score_run.py.
    """
    from mmgr_metrics.runs import scoring, worker

    @contextmanager
    def open_thread_pool(workers):
        worker._open_built_directory.cache_clear()  # A new worker process has empty caches.
        worker._load_row.cache_clear()
        with ThreadPoolExecutor(1) as executor:
            yield SimpleNamespace(schedule=lambda function, args, timeout: executor.submit(function, *args))

    monkeypatch.setattr(scoring, "open_worker_pool", open_thread_pool)


@pytest.fixture
def subprocesses_without_transformers(monkeypatch, tmp_path_factory):
    """Hide transformers from subprocesses, as in an install without extras. If it is importable, `evaluate`
    spends seconds importing it and torch.
    """
    directory = tmp_path_factory.mktemp("modules")
    (directory / "transformers.py").write_text("raise ModuleNotFoundError(name='transformers')")
    monkeypatch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)


@pytest.fixture
def bounded_hub_timeout(monkeypatch):
    """Limit `HF_HUB_ETAG_TIMEOUT` to an hour. Above 2**31 ms, opening a connection raises `OverflowError`."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", min(constants.HF_HUB_ETAG_TIMEOUT, 3600))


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
