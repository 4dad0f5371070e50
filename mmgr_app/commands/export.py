from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, TasksArgument, WorkersOption
from mmgr_core.errors import MmgrError
from mmgr_core.modality import Modality

_TRAINING_DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "modality": "video",
    "format": "hf",
    "size": None,
    "frames": 81,
    "fps": 16,
}
_DEFAULT_COUNT = 1000


def run_export(
    to: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    tasks: TasksArgument = None,
    data: DataOption = DEFAULT_DATA,
    split: Annotated[
        Literal["test", "train"],
        typer.Option(help="The benchmark without answers, or new problems with solutions."),
    ] = "test",
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Test split: only N instances of each task.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Only such problems. Repeatable.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train split: problems per task. Default: 1000.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Train split: selects the problems. Default: 0.")
    ] = None,
    modality: Annotated[Modality | None, typer.Option(help="Train split. Default: video.")] = None,
    format_name: Annotated[
        Literal["hf", "diffsynth", "flow-factory", "flow-grpo", "verl"] | None,
        typer.Option("--format", help="Train split: the trainer's layout. Default: hf."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Train split: of solutions. Default: the input's size.")
    ] = None,
    frames: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Train split: frames per video. Default: 81.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(min=1, max=240, metavar="RATE", help="Train split. Default: 16.")
    ] = None,
    system_prompt: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="For --format verl: the system message. Default: Qwen-Image-Edit's."
        ),
    ] = None,
    workers: WorkersOption = None,
) -> None:
    """Write the benchmark's inputs for your own pipeline, or a training set with solutions."""
    from mmgr_generators.settings import parse_pairs

    task_names, filters = list(dict.fromkeys(tasks or ())), parse_pairs(where or (), "--where")
    values = {
        "seed": seed,
        "modality": modality,
        "format": format_name,
        "size": size,
        "frames": frames,
        "fps": fps,
    }
    options = {
        name: value
        for name, value in (values | {"count": count, "system_prompt": system_prompt}).items()
        if value is not None
    }
    if split == "test":
        if options:
            raise MmgrError(f"--{next(iter(options)).replace('_', '-')} applies only with --split train.")
        _export_test_split(to, data, task_names, limit, filters)
    elif limit:
        raise MmgrError("--limit applies only to the test split. With --split train, use --count.")
    else:
        _export_train_split(to, task_names, filters, options, workers)


def _export_test_split(
    output_directory: Path, data: Path, task_names: list[str], limit: int | None, filters: dict[str, str]
) -> None:
    from mmgr_app.hints import format_score_command
    from mmgr_app.terminal import show_progress
    from mmgr_core.run.directory import RunDirectory
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_dataset.export import export_inputs
    from mmgr_generators.plan import describe_missing_tasks

    built_directory = BuiltDirectory(data)
    with show_progress() as on_progress:
        count = export_inputs(
            built_directory,
            task_names or built_directory.tasks,
            output_directory,
            on_progress,
            limit,
            filters,
        )
    print(f"{RunDirectory(output_directory).prompts_path} lists {count:,} problems.")
    for note in () if task_names else describe_missing_tasks(built_directory):
        print(note)
    print(
        f"Save outputs as {output_directory}/<task>/<id>/<k>.mp4 (or .png, .txt), "
        "and name your model in run.json."
    )
    print(f"Then run: {format_score_command(output_directory, data)}")


def _export_train_split(
    output_directory: Path,
    task_names: list[str],
    filters: dict[str, str],
    options: dict[str, Any],
    workers: int | None,
) -> None:
    from mmgr_app.terminal import show_progress
    from mmgr_core.run.ranks import get_current_rank
    from mmgr_core.workers import count_usable_cores
    from mmgr_dataset import BENCHMARK_TASK_NAMES, get_task
    from mmgr_dataset.training.exporter import export_training_set
    from mmgr_dataset.training.settings import ExportSettings
    from mmgr_generators.settings import parse_size

    options = _TRAINING_DEFAULTS | options
    count = options.pop("count", _DEFAULT_COUNT)
    if options["size"] is not None:
        options["size"] = parse_size(options["size"])
    tasks = [get_task(name) for name in task_names] or [
        task
        for task in map(get_task, BENCHMARK_TASK_NAMES)
        if task.is_sampleable and options["modality"] in task.modalities
    ]
    settings = ExportSettings(
        revisions={task.name: task.revision for task in tasks},
        where={task.name: task.parse_axes(filters) for task in tasks},
        **options,
    )
    rank = get_current_rank()
    workers = workers or max(count_usable_cores() // rank.local_size, 1)
    with show_progress() as on_progress:
        result = export_training_set(
            output_directory, settings, count, workers=workers, rank=rank, on_progress=on_progress
        )
    if result is None:
        print(f"Shard {rank.index + 1} of {rank.world_size} is complete. The last shard writes the metadata.")
        print(rank.describe_launch())
        return
    for task in tasks:
        exported_count, left_out_count = result.exported_counts[task.name], result.left_out_counts[task.name]
        print(f"{task.name:<18} {exported_count:>7,} exported, {left_out_count:,} left out")
    if result.left_out_counts:
        print("A problem is left out if its solution needs more --frames or a larger --size.")
    print(f"Wrote {' and '.join(map(str, result.metadata_paths))}.")
