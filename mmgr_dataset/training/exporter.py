"""Exporting a training set in worker processes, resumably and in shards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mmgr_core.run.ranks import Rank
from mmgr_core.workers import ProgressCallback, run_in_processes
from mmgr_dataset.training.formats import write_dataset_config, write_metadata
from mmgr_dataset.training.limits import check_export_shape
from mmgr_dataset.training.samples import write_sample
from mmgr_dataset.training.settings import ExportDirectory, ExportSettings, Record, SampleKey, Split


@dataclass
class ExportResult:
    """The metadata files of a complete training set, and its training problem counts by task."""

    metadata_paths: list[Path] = field(default_factory=list)
    exported_counts: Counter[str] = field(default_factory=Counter)
    left_out_counts: Counter[str] = field(default_factory=Counter)


def export_training_set(
    output_directory: Path,
    settings: ExportSettings,
    count: int,
    *,
    workers: int = 1,
    rank: Rank | None = None,
    on_progress: ProgressCallback = lambda stage, completed_count, total: None,
) -> ExportResult | None:
    """Write the missing or damaged problems of this rank's shard and, if the set is complete, its metadata.

    Args:
        output_directory: A new or empty directory, or a training set with the same `settings`.
        settings: The tasks, modality and format.
        count: The number of problems to sample for each task.
        workers: The number of worker processes.
        rank: This process's rank under a launcher. The files depend on neither this nor `workers`.
        on_progress: Receives the stage name, the completed count and the total.

    Returns:
        The result, or None if another rank's shard is still incomplete.

    Raises:
        MmgrError: If the settings are invalid or differ from the stored ones, or no problem fits them.
    """
    settings.check_tasks()
    check_export_shape(settings, count)
    directory, split_counts = ExportDirectory(output_directory), settings.compute_split_counts(count)
    directory.initialize_settings(settings)

    def iter_missing_keys(shard: Rank) -> Iterator[SampleKey]:
        for split, split_count in split_counts.items():
            for key in settings.iter_keys(split, split_count):
                is_in_shard = key.sample_index % shard.world_size == shard.index
                if is_in_shard and not directory.is_complete(key, settings):
                    yield key

    missing_count = sum(1 for _ in iter_missing_keys(rank or Rank()))
    jobs = (partial(write_sample, directory, settings, key) for key in iter_missing_keys(rank or Rank()))
    for completed_count, _ in enumerate(run_in_processes(jobs, max(min(workers, missing_count), 1)), 1):
        on_progress("export", completed_count, missing_count)
    if any(iter_missing_keys(Rank())):
        return None

    directory.remove_partial_files()
    result = ExportResult()

    def iter_records(split: Split) -> Iterator[Record]:
        for key in settings.iter_keys(split, split_counts[split]):
            record = directory.load_record(key)
            if split == "train":
                (result.exported_counts if record else result.left_out_counts)[key.task] += 1
            if record:
                yield record

    result.metadata_paths = [
        write_metadata(output_directory, settings, split, iter_records(split)) for split in split_counts
    ]
    write_dataset_config(
        output_directory, settings, dict(zip(split_counts, result.metadata_paths, strict=True))
    )
    return result
