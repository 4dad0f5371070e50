"""The outputs that a command must generate, and their prompts."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mmgr_core.errors import MmgrError
from mmgr_core.run.attempt_log import read_attempts
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import MAX_SAMPLES, ExpectedTask, RunManifest
from mmgr_core.run.records import OutputRecord, SampleKey
from mmgr_dataset.built_directory import BuiltDirectory, check_not_built
from mmgr_dataset.registry import BENCHMARK_TASK_NAMES, get_task
from mmgr_dataset.short_prompts import get_short_template
from mmgr_generators.generator import Generator
from mmgr_generators.model_versions import VersionGuard
from mmgr_generators.prompts import (
    DEFAULT_KEY,
    check_templates_state_problems,
    load_prompt_templates,
    read_prompts,
)
from mmgr_generators.run_writer import RunWriter
from mmgr_generators.scheduling import order_sample_keys

DEFAULT_SAMPLES = 5


@dataclass(frozen=True)
class Selection:
    tasks: Sequence[str] = ()  # Empty selects every built task.
    samples: int | None = None  # None selects the run's count, or `DEFAULT_SAMPLES`.
    limit: int | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    prompts: Path | Literal["short"] | None = None  # A file of prompt templates, or the built-in short ones.


@dataclass(frozen=True)
class Plan:
    generator: Generator
    data: BuiltDirectory
    writer: RunWriter
    version_guard: VersionGuard
    ids: dict[str, list[str]]  # Each task's selected instances, in sampling order.
    sample_count: int
    prompts: dict[str, dict[str, str]]  # Keyed by task and id.
    sample_keys: list[SampleKey]  # In generation order.
    pending: dict[SampleKey, OutputRecord | None]  # The last record of each sample without output or refusal.
    notes: list[str]

    @property
    def pending_prompts(self) -> dict[str, dict[str, str]]:
        """The prompts of the pending instances, keyed by task and id."""
        prompts: dict[str, dict[str, str]] = {}
        for task, id_, _ in self.pending:
            prompts.setdefault(task, {})[id_] = self.prompts[task][id_]
        return prompts

    def order_pending(self) -> list[SampleKey]:
        """Return the pending outputs: submitted jobs first, since services expire them, and retries last."""

        def get_priority(sample_key: SampleKey) -> int:
            record = self.pending[sample_key]
            return 1 if record is None else 0 if record.status == "submitted" else 2

        return sorted(self.pending, key=get_priority)


def plan_run(
    generator: Generator,
    data: BuiltDirectory,
    run_path: Path,
    selection: Selection,
    is_same_model: bool = False,
) -> Plan:
    """Compare `selection` with the run at `run_path`, without writing anything.

    With `is_same_model`, the run may hold outputs of another version of the model.

    Returns:
        The selected outputs, and which of them are pending.

    Raises:
        MmgrError: `selection` is invalid or empty, or the run has another model, setting or edition.
    """
    check_not_built(run_path)
    stored = RunDirectory(run_path).load_manifest()
    ids, notes = _select_instances(generator, data, selection)
    samples = _resolve_sample_count(run_path, selection.samples)
    file_templates = {}
    if isinstance(selection.prompts, Path):
        file_templates = load_prompt_templates(selection.prompts, generator.modality)
    templates = {
        task: get_short_template(task, generator.modality)
        if selection.prompts == "short"
        else file_templates.get(task, file_templates.get(DEFAULT_KEY))
        for task in ids
    }
    if selection.prompts and not any(templates.values()):
        raise MmgrError(f"{selection.prompts} has no {generator.modality} template for {', '.join(ids)}.")
    prompts = {task: read_prompts(data, task, generator.modality, templates[task]) for task in ids}
    expected = {
        task: ExpectedTask(
            edition=data.get_edition(task),
            ids=None if len(selected_ids) == len(prompts[task]) else selected_ids,
            prompt_template=templates[task],
        )
        for task, selected_ids in ids.items()
    }
    notes += [
        f"The {task} rows in {data.path} were edited after the build, so they are edition "
        f"{data.get_edition(task)}, and results are not comparable with the original edition's."
        for task in ids
        if data.is_edited(task)
    ]
    requested_manifest = RunManifest(
        model=generator.name,
        modality=generator.modality,
        samples=samples,
        tasks=expected,
        settings=dict(generator.settings),
        baseline=generator.baseline,
        fast=generator.fast,
    )
    if stored:
        data.check_editions({task: stored.tasks[task].edition for task in ids if task in stored.tasks})
    writer = RunWriter(run_path, requested_manifest)
    notes += check_templates_state_problems(data, file_templates, ids)
    if stored and selection.limit:
        _check_limit_order(writer.directory, stored, data, selection, ids)
    version_guard = VersionGuard(writer, is_same_model)
    if generator.model_version:
        version_guard.check_generator(generator.model_version)
    ids = {task: data.order_ids(task, selected_ids) for task, selected_ids in ids.items()}
    secondary_tasks = {task for task in ids if generator.needs_other_weights(get_task(task))}
    sample_keys = order_sample_keys(ids, samples, secondary_tasks)
    records = {
        sample_key: writer.directory.load_record(sample_key)
        for sample_key in sample_keys
        if not writer.directory.find_output(sample_key)
    }
    pending = {
        sample_key: record
        for sample_key, record in records.items()
        if not record or record.status != "refused"
    }
    return Plan(generator, data, writer, version_guard, ids, samples, prompts, sample_keys, pending, notes)


def describe_missing_tasks(data: BuiltDirectory) -> list[str]:
    """Return a note that names the benchmark's tasks which `data` lacks, if there are any."""
    names = [name for name in BENCHMARK_TASK_NAMES if name not in data.index.tasks]
    command = shlex.join(["mmgr", "build", *names, "--out", str(data.path)])
    return [f"{data.path} lacks {', '.join(names)}. To include them, run `{command}`."] if names else []


def _select_instances(
    generator: Generator, data: BuiltDirectory, selection: Selection
) -> tuple[dict[str, list[str]], list[str]]:
    if selection.limit is not None and selection.limit < 1:
        raise MmgrError("--limit must be at least 1.")
    ids, notes = {}, [] if selection.tasks else describe_missing_tasks(data)
    for name in dict.fromkeys(selection.tasks or data.tasks):
        if reason := generator.get_skip_reason(get_task(name)):
            notes.append(f"Skipping {name}: {reason}.")
            continue
        if selection.prompts == "short" and not get_short_template(name, generator.modality):
            notes.append(f"Skipping {name}: it has no short {generator.modality} prompt.")
            continue
        try:
            ids[name] = data.select_ids(name, selection.where, selection.limit)
        except MmgrError as error:
            if selection.tasks or not selection.where:
                raise
            notes.append(f"Skipping {name}: {error}")
    if not ids:
        raise MmgrError("\n".join(["There is nothing to generate.", *notes]))
    return ids, notes


def _check_limit_order(
    directory: RunDirectory,
    stored: RunManifest,
    data: BuiltDirectory,
    selection: Selection,
    ids: Mapping[str, Sequence[str]],
) -> None:
    """Refuse a `--limit` that would add its instances to others that release 0.1's order selected."""
    for task, selected_ids in ids.items():
        if not (stored_task := stored.tasks.get(task)) or not stored_task.ids:
            continue
        stored_ids = set(stored_task.ids).intersection(data.select_ids(task, selection.where))
        if stored_ids <= set(selected_ids) or stored_ids >= set(selected_ids):
            continue
        # That release logged no attempts, and its records hold no prompt.
        if not read_attempts(directory) or any(record.prompt is None for record in directory.load_records()):
            raise MmgrError(
                f"{directory.path} holds {task} instances in the --limit order of release 0.1, and --limit "
                f"{selection.limit} now selects others. The run can still be scored. Choose another --out, "
                "or omit --limit to extend it to every instance."
            )


def _resolve_sample_count(run_path: Path, requested_count: int | None) -> int:
    manifest = RunDirectory(run_path).load_manifest()
    stored_count = manifest.samples if manifest else None
    if requested_count is None:
        return stored_count or DEFAULT_SAMPLES
    if not 1 <= requested_count <= MAX_SAMPLES:
        raise MmgrError(f"--samples must be from 1 to {MAX_SAMPLES}.")
    if stored_count and requested_count < stored_count:
        raise MmgrError(
            f"{run_path} expects {stored_count} samples of each instance, and a run's count never shrinks. "
            "Leave out --samples, or choose another --out."
        )
    return requested_count
