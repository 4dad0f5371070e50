"""Exporting input images, prompts and a `run.json` template for a user's own pipeline, without answers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from mmgr_core.errors import MmgrError
from mmgr_core.files import replace_atomically, write_text
from mmgr_core.modality import MODALITIES
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import ExpectedTask, RunManifest
from mmgr_core.versioned_model import FORMAT_VERSION
from mmgr_core.workers import ProgressCallback
from mmgr_dataset.built_directory import BuiltDirectory, check_not_built
from mmgr_dataset.task import Row

_TEMPLATE_MODEL = "my-model"
_DATASET_CONFIG_FILE = ".huggingface.yaml"  # `datasets` reads it like the header of a dataset card.


def export_inputs(
    built_directory: BuiltDirectory,
    tasks: Sequence[str],
    output_directory: Path,
    on_progress: ProgressCallback,
    limit: int | None = None,
    where: Mapping[str, str] | None = None,
) -> int:
    """Write the input images and prompts of `tasks` to `output_directory`, and return the problem count.

    `limit` and `where` select instances as in `BuiltDirectory.select_ids`, and the run expects only those.

    Raises:
        MmgrError: If `output_directory` is a built dataset, or has another run's manifest or prompts.
    """
    ids = {task: built_directory.select_ids(task, where, limit) for task in tasks}
    template = RunManifest(model=_TEMPLATE_MODEL)
    for task in tasks:
        is_complete = len(ids[task]) == built_directory.index.tasks[task].rows
        template.tasks[task] = ExpectedTask(
            edition=built_directory.get_edition(task), ids=None if is_complete else ids[task]
        )
    run_directory = RunDirectory(output_directory)
    check_not_built(output_directory)
    template_text = template.model_dump_json(indent=1)
    manifest = (
        None
        if is_truncated_copy(run_directory.manifest_path, template_text)
        else run_directory.load_manifest()
    )
    if manifest and manifest.tasks != template.tasks:
        raise MmgrError(
            f"{run_directory.manifest_path} lists other tasks, editions or instances. "
            "Export to another directory."
        )
    if not manifest and run_directory.prompts_path.exists():
        rows = (row for task in tasks for row in built_directory.iter_rows(task, ids[task]))
        prompts_text = "".join(_format_prompt_line(row, run_directory) for row in rows)
        if not prompts_text.startswith(run_directory.prompts_path.read_text("utf-8", "replace")):
            raise MmgrError(
                f"{run_directory.prompts_path} was not made by this `mmgr export` command. "
                "Export to another directory."
            )
    lines = []
    for task in tasks:
        for exported_count, row in enumerate(built_directory.iter_rows(task, ids[task]), 1):
            if row["image"]:
                with replace_atomically(run_directory.get_input_path(task, row["id"])) as temporary_path:
                    temporary_path.write_bytes(row["image"]["bytes"])
            lines.append(_format_prompt_line(row, run_directory))
            on_progress(task, exported_count, len(ids[task]))
    if not manifest:
        template.save(run_directory.manifest_path)
    write_text(run_directory.prompts_path, "".join(lines))
    write_data_files(output_directory, {"test": run_directory.prompts_path.name})
    return len(lines)


def write_data_files(directory: Path, file_names: Mapping[str, str]) -> None:
    """Declare each split's file for `datasets.load_dataset`, which otherwise loads an image folder."""
    data_files = [{"split": split, "path": name} for split, name in file_names.items()]
    config = {"configs": [{"config_name": "default", "data_files": data_files}]}
    write_text(directory / _DATASET_CONFIG_FILE, yaml.safe_dump(config))


def is_truncated_copy(path: Path, text: str) -> bool:
    """Return whether the file at `path` holds a proper prefix of `text`."""
    if not path.is_file():
        return False
    content = path.read_bytes().replace(b"\r\n", b"\n")
    return content != text.encode() and text.encode().startswith(content)


def _format_prompt_line(row: Row, run_directory: RunDirectory) -> str:
    image_path = run_directory.get_input_path(row["task"], row["id"]).relative_to(run_directory.path)
    line = {name: row[name] for name in ("id", "task", "difficulty")}
    line["image"] = image_path.as_posix() if row["image"] else None
    line |= {f"prompt_{modality}": row[f"prompt_{modality}"] for modality in MODALITIES}
    return json.dumps({**line, "format_version": FORMAT_VERSION}) + "\n"
