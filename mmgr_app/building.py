"""Writing of a built directory: the tasks' rows, the dataset card and the evaluate modules."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from mmgr_app.terminal import messages
from mmgr_core.errors import MmgrError
from mmgr_core.files import write_text
from mmgr_core.workers import ProgressCallback
from mmgr_dataset.build import lock_directory, preserve_editions, write_task
from mmgr_dataset.built_directory import Origin
from mmgr_dataset.card import render_dataset_card
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import Row
from mmgr_metrics.cards import write_gate_module


def write_built_directory(
    output_directory: Path,
    rows: Mapping[str, Iterable[Row]],
    *,
    seed: int | None = None,
    origin: Origin = "built",
    settings: Mapping[str, Mapping[str, str | int]] | None = None,
    on_progress: ProgressCallback = lambda stage, done, total: None,
) -> dict[str, str]:
    """Write each task's rows and evaluate module to `output_directory`.

    Args:
        output_directory: The built directory to create or update.
        rows: The rows of each task, by task name. They may be lazy.
        seed: The seed that is recorded for seeded tasks.
        origin: Whether the rows were built or imported.
        settings: The values of `Task.settings` with which the rows were built, by task name.
        on_progress: Receives the stage name, the completed count and the total.

    Returns:
        The error message of each task that could not be written.
    """
    failures = {}
    with lock_directory(output_directory, origin) as index:

        @cache  # The first call keeps every task, so one directory serves a run of several tasks.
        def preserve_previous_build() -> None:
            path = preserve_editions(output_directory, index)
            messages.print(f"The replaced editions are kept in {path}. Pass it as --data for existing runs.")

        for name, task_rows in rows.items():
            task = get_task(name)
            try:
                write_task(
                    output_directory,
                    index,
                    task,
                    task_rows,
                    seed=seed if task.seeded else None,
                    origin=origin,
                    on_progress=on_progress,
                    before_replace=preserve_previous_build,
                    settings=(settings or {}).get(name),
                )
            except MmgrError as error:
                failures[name] = str(error)
                continue
            write_gate_module(output_directory, name)
            write_text(output_directory / "README.md", render_dataset_card(index))
    return failures
