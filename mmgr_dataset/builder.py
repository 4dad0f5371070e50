"""The `datasets` builder, with a config for each task."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets

from mmgr_core.modality import MODALITIES
from mmgr_dataset.registry import get_task, list_task_names
from mmgr_dataset.rows import IMAGE_COLUMNS, Row
from mmgr_dataset.task import Task

_DTYPES = {str: "string", int: "int32", bool: "bool"}


def build_features(task: Task) -> datasets.Features:
    text = datasets.Value("string")
    return datasets.Features(
        {
            **dict.fromkeys(("id", "task", "domain"), text),
            "abilities": datasets.Sequence(text),
            "difficulty": text,
            **{column: datasets.Image() for column in IMAGE_COLUMNS},
            **{f"prompt_{modality}": text for modality in MODALITIES},
            "reference": text,
            **{axis.name: datasets.Value(_DTYPES[axis.kind]) for axis in task.axes},
        }
    )


@dataclass
class MmgrConfig(datasets.BuilderConfig):
    seed: int = 0
    sources: Path | None = None


class Mmgr(datasets.GeneratorBasedBuilder):
    """Generates a config's rows, or takes them from `rows` if the caller generates them in parallel."""

    BUILDER_CONFIG_CLASS = MmgrConfig
    BUILDER_CONFIGS = [MmgrConfig(name=name) for name in list_task_names()]
    DEFAULT_WRITER_BATCH_SIZE = 2  # Small row groups, so that scoring can read one row alone.

    def __init__(self, *args: Any, rows: Iterable[Row] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._rows = rows

    def _info(self) -> datasets.DatasetInfo:
        task = get_task(self.config.name)
        return datasets.DatasetInfo(description=task.summary, features=build_features(task))

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name="test")]

    def _generate_examples(self) -> Iterator[tuple[str, Row]]:
        rows = self._rows
        if rows is None:
            task = get_task(self.config.name)
            jobs = task.list_jobs(self.config.seed, self.config.sources)
            rows = (row for job in jobs for row in job())
        return ((row["id"], row) for row in rows)
