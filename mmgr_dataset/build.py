"""Writing tasks into a built directory. After a crash, each task is either complete or absent."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import datasets
from filelock import FileLock, Timeout

from mmgr_core.errors import MmgrError
from mmgr_core.files import name_file_in_errors, write_text
from mmgr_core.hashing import hash_json
from mmgr_core.workers import ProgressCallback, run_in_processes
from mmgr_dataset.builder import Mmgr
from mmgr_dataset.built_directory import (
    INDEX_FILE,
    PREVIOUS_DIRECTORY,
    BuildIndex,
    BuiltTask,
    Origin,
    compute_edition,
    get_parquet_path,
    hash_row,
)
from mmgr_dataset.card import render_dataset_card
from mmgr_dataset.registry import check_tasks_installed
from mmgr_dataset.rows import Row
from mmgr_dataset.task import Task

_LOCK_FILE = ".lock"
_IGNORED_FILE_NAMES = (_LOCK_FILE, ".DS_Store")
_TEMPORARY_DIRECTORY = ".building"


def build_rows(
    task: Task,
    seed: int,
    sources: Path | None,
    workers: int,
    max_jobs: int | None = None,
    settings: Mapping[str, str | int] | None = None,
) -> Iterator[Row]:
    """Yield the rows of `task` in dataset order.

    Args:
        task: The task to build.
        seed: The build's seed.
        sources: A directory of upstream files to read instead of downloading them.
        workers: The number of worker processes.
        max_jobs: If given, only this many evenly spaced jobs are run.
        settings: Values of `task.settings`, for a test set other than the benchmark's.
    """
    jobs = list(
        task.list_variant_jobs(seed, sources, **settings) if settings else task.list_jobs(seed, sources)
    )
    if max_jobs and max_jobs < len(jobs):
        jobs = [jobs[step * len(jobs) // max_jobs] for step in range(max_jobs)]
    for rows in run_in_processes(jobs, min(workers, len(jobs))):
        yield from rows


@contextmanager
def lock_directory(directory: Path, origin: Origin) -> Iterator[BuildIndex]:
    """Lock `directory` for writing, and yield its index.

    Raises:
        MmgrError: If it is locked, contains files that mmgr did not create, or has tasks of another `origin`.
    """
    index_path = directory / INDEX_FILE
    if (
        not index_path.is_file()
        and directory.exists()
        and (
            not directory.is_dir()
            or any(entry.name not in _IGNORED_FILE_NAMES for entry in directory.iterdir())
        )
    ):
        raise MmgrError(
            f"{directory} exists and was not made by mmgr, so it is left alone. Choose another --out."
        )
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / _LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise MmgrError(f"Another command is writing {directory}. Wait for it to finish.") from None
    with lock:
        index = BuildIndex.load(index_path) if index_path.is_file() else BuildIndex()
        if other_origins := {task.origin for task in index.tasks.values()} - {origin}:
            raise MmgrError(
                f"{directory} holds {other_origins.pop()} tasks, so it is left alone. Choose another --out."
            )
        check_tasks_installed(index.tasks, directory)  # The dataset card describes all of them.
        index.save(index_path)
        yield index


def write_task(
    directory: Path,
    index: BuildIndex,
    task: Task,
    rows: Iterable[Row],
    *,
    seed: int | None,
    origin: Origin,
    on_progress: ProgressCallback,
    before_replace: Callable[[], object],
    settings: Mapping[str, str | int] | None = None,
) -> None:
    """Write one task's rows, and call `before_replace` first if they replace another edition."""
    hashes: dict[str, str] = {}

    def iter_hashed_rows() -> Iterator[Row]:
        for row in rows:
            if row["id"] in hashes:
                raise MmgrError(f"{task.name} has two rows with the id {row['id']}.")
            hashes[row["id"]] = hash_row(row)
            on_progress(task.name, len(hashes), task.count)
            yield row

    temporary_directory = directory.absolute() / _TEMPORARY_DIRECTORY
    shutil.rmtree(temporary_directory, ignore_errors=True)
    target = get_parquet_path(directory, task.name)
    try:
        with name_file_in_errors(target):
            parquet_path = _run_builder(task, iter_hashed_rows(), temporary_directory)
        edition = compute_edition(hashes.values())
        if task.name in index.tasks and index.tasks[task.name].edition != edition:
            before_replace()
        index.tasks.pop(task.name, None)
        index.save(directory / INDEX_FILE)
        target.parent.mkdir(parents=True, exist_ok=True)
        parquet_path.replace(target)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    index.tasks[task.name] = BuiltTask(
        edition=edition,
        rows=len(hashes),
        seed=seed,
        origin=origin,
        revision=task.revision,
        settings=dict(settings or {}),
    )
    index.save(directory / INDEX_FILE)


def preserve_editions(directory: Path, index: BuildIndex) -> Path:
    """Keep the current editions as a built directory of their own, because existing runs need them.

    Args:
        directory: A built directory that the caller has locked.
        index: Its index.

    Returns:
        The directory that keeps them. Its data files are hard links where the file system allows.
    """
    tasks = {name: task for name, task in index.tasks.items() if get_parquet_path(directory, name).is_file()}
    editions = {name: task.edition for name, task in tasks.items()}
    target = directory / PREVIOUS_DIRECTORY / hash_json(editions)[:12]
    if not (target / INDEX_FILE).is_file():
        shutil.rmtree(target, ignore_errors=True)  # An interrupted call leaves it without an index.
        for name in tasks:
            source_path, target_path = get_parquet_path(directory, name), get_parquet_path(target, name)
            target_path.parent.mkdir(parents=True)
            try:
                target_path.hardlink_to(source_path)
            except OSError:
                shutil.copyfile(source_path, target_path)
        preserved_index = BuildIndex(tasks=tasks)
        write_text(target / "README.md", render_dataset_card(preserved_index))
        preserved_index.save(target / INDEX_FILE)
    return target


def _run_builder(task: Task, rows: Iterable[Row], temporary_directory: Path) -> Path:
    builder = Mmgr(config_name=task.name, cache_dir=str(temporary_directory / "cache"), rows=rows)
    was_progress_enabled = datasets.is_progress_bar_enabled()
    datasets.disable_progress_bars()
    try:
        builder.download_and_prepare(
            str(temporary_directory / "out"), file_format="parquet", max_shard_size="1000GB"
        )
    except datasets.exceptions.DatasetGenerationError as error:
        raise _find_root_cause(error) from None
    finally:
        if was_progress_enabled:
            datasets.enable_progress_bars()
    return next((temporary_directory / "out").glob("*.parquet"))


def _find_root_cause(error: BaseException) -> BaseException:
    """Return the original error, such as a full disk. `datasets` continues after a failed write, which raises
    further errors.
    """
    cause = error.__cause__ or error
    while not isinstance(cause, MmgrError | OSError) and cause.__context__:
        cause = cause.__context__
    return cause
