"""The settings of a training set, and the paths of its files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mmgr_core.errors import MmgrError
from mmgr_core.files import write_text
from mmgr_core.hashing import hash_json
from mmgr_core.modality import Modality
from mmgr_core.versioned_model import VersionedModel
from mmgr_dataset.export import is_truncated_copy
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import open_row_images

FormatName = Literal["hf", "diffsynth", "flow-factory", "flow-grpo", "verl"]
Split = Literal["train", "test"]
Record = dict[str, Any]

_STATE_DIRECTORY = ".mmgr-export"  # Hidden, so that dataset loaders do not read it as data.
_FILES_PER_DIRECTORY = 1000
_VALIDATION_FRACTION, _MAX_VALIDATION_COUNT = 0.05, 64


class SampleKey(NamedTuple):
    """Identifies one problem of a training set."""

    split: Split
    task: str
    sample_index: int

    @property
    def relative_stem(self) -> str:
        """The problem's path without a suffix, relative to the directory of inputs, solutions or records."""
        prefix = "" if self.split == "train" else "validation-"
        return f"{self.task}/{self.sample_index // _FILES_PER_DIRECTORY:03}/{prefix}{self.sample_index:06}"


class ExportSettings(VersionedModel):
    """Everything but the count that determines a training set's files.

    Attributes:
        revisions: The `Task.revision` of each exported task.
        where: The axis and setting values that every problem has, by task.
        size: The width and height of solutions; None for the size of the input image.
        system_prompt: The system message of each prompt in the `verl` format; None for the default.
    """

    revisions: dict[str, int]
    where: dict[str, dict[str, str | int]]
    seed: int
    modality: Modality
    format: FormatName
    size: tuple[int, int] | None
    frames: int
    fps: float
    system_prompt: str | None = None

    @property
    def has_solutions(self) -> bool:
        """Whether the format is for supervised training. The others need only problems."""
        return self.format in ("hf", "diffsynth")

    def compute_hash(self) -> str:
        return hash_json(self.model_dump())[:12]

    def compute_split_counts(self, count: int) -> dict[Split, int]:
        """Return the problems per task in each split. Reward-based trainers also need a validation file."""
        if self.has_solutions:
            return {"train": count}
        return {"train": count, "test": min(ceil(count * _VALIDATION_FRACTION), _MAX_VALIDATION_COUNT)}

    def iter_keys(self, split: Split, count: int) -> Iterator[SampleKey]:
        """Yield the keys of `count` problems per task, with the tasks interleaved."""
        return (SampleKey(split, task, index) for index in range(count) for task in self.revisions)

    def compute_sample_seed(self, key: SampleKey) -> int:
        """Return a seed for `Task.sample_row` that is unique to `key` and `seed`, and at least 2**32."""
        return (2 * self.seed + 1 + (key.split == "test")) << 32 | key.sample_index

    def check_tasks(self) -> None:
        """Raise `MmgrError` if a task cannot be exported with these settings."""
        if self.format == "diffsynth" and self.modality == "text":
            raise MmgrError("DiffSynth trains on videos and images. Use --format hf for --modality text.")
        if self.system_prompt is not None and self.format != "verl":
            raise MmgrError("--system-prompt applies only to --format verl.")
        if self.modality == "video" and self.size and (self.size[0] % 2 or self.size[1] % 2):
            raise MmgrError(f"H.264 needs an even width and height, not {self.size[0]}x{self.size[1]}.")
        for task in map(get_task, self.revisions):
            if not task.is_sampleable:
                raise MmgrError(f"{task.name} has a fixed set of problems, so it has no training split.")
            if self.modality not in task.modalities:
                raise MmgrError(
                    f"{task.name} has no {self.modality} modality. Choose from {', '.join(task.modalities)}."
                )
            if self.where[task.name]:  # Only sampling shows whether the values contradict each other.
                task.sample_row(self.seed, **self.where[task.name])
            if self.format == "verl" and self.modality == "image" and self.size:
                row = task.sample_row(self.seed, **self.where[task.name])
                check_aspect_ratio(open_row_images(row)["image"].size, self.size)


def check_aspect_ratio(input_size: tuple[int, int], rollout_size: tuple[int, int]) -> None:
    """Raise `MmgrError` unless both sizes have one aspect ratio, which verl-omni's image editor needs."""
    (input_width, input_height), (width, height) = input_size, rollout_size
    if width * input_height != height * input_width:
        raise MmgrError(
            f"verl-omni needs rollouts in the aspect ratio of the input, {input_width}x{input_height}, "
            f"not {width}x{height}."
        )


@dataclass(frozen=True)
class ExportDirectory:
    """The paths of a training set. Each problem has a record file, which is written after its other files."""

    path: Path

    def get_record_path(self, key: SampleKey) -> Path:
        return self.path / _STATE_DIRECTORY / "records" / f"{key.relative_stem}.json"

    def save_record(self, key: SampleKey, settings: ExportSettings, record: Record | None) -> None:
        """Store `record` with the sizes of the files that it names. None marks a problem that is left out."""
        names = [value for column, value in (record or {}).items() if column.endswith("file_name")]
        file_sizes = {name: (self.path / name).stat().st_size for name in names}
        state = {"settings": settings.compute_hash(), "file_sizes": file_sizes, "record": record}
        write_text(self.get_record_path(key), json.dumps(state))

    def load_record(self, key: SampleKey) -> Record | None:
        return json.loads(self.get_record_path(key).read_bytes())["record"]

    def is_complete(self, key: SampleKey, settings: ExportSettings) -> bool:
        """Return whether `key` has a valid record for `settings`, and its files have their recorded sizes."""
        try:
            state = json.loads(self.get_record_path(key).read_bytes())
            return state["settings"] == settings.compute_hash() and all(
                (self.path / name).stat().st_size == size for name, size in state["file_sizes"].items()
            )
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return False

    def remove_partial_files(self) -> None:
        """Delete the temporary files of problems that a killed process was writing."""
        for path in self.path.glob("*/**/.*.partial"):
            if path.parent.name.isdecimal():  # Other ranks may be writing the metadata or settings.
                path.unlink(missing_ok=True)

    def initialize_settings(self, settings: ExportSettings) -> None:
        """Store `settings` in a new training set, or check that an existing one has them.

        Raises:
            MmgrError: If the directory contains other files, or a training set with other settings.
        """
        settings_path = self.path / _STATE_DIRECTORY / "settings.json"
        if settings_path.is_file() and not is_truncated_copy(
            settings_path, settings.model_dump_json(indent=1)
        ):
            stored = ExportSettings.load(settings_path).model_dump()
            for name, value in settings.model_dump().items():
                if stored[name] != value:
                    raise MmgrError(
                        f"{self.path} was exported with {name}={stored[name]}, not {value}. "
                        "Repeat those settings to resume it, or export to another directory."
                    )
            return
        has_files = self.path.exists() and any(entry.name != ".DS_Store" for entry in self.path.iterdir())
        if has_files and not settings_path.parent.is_dir():  # Another rank may just have created it.
            raise MmgrError(f"{self.path} is not empty and is not a training set. Choose another --to.")
        settings.save(settings_path)
