"""A validated submission, with all statistics recomputed from its rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from mmgr_app.report.formatting import format_count, list_prompt_flags
from mmgr_app.submission.archive import Declaration, open_archive
from mmgr_app.submission.catalog import Catalog
from mmgr_app.submission.validation import validate_submission
from mmgr_core.hashing import hash_json
from mmgr_dataset.short_prompts import name_prompt_tracks
from mmgr_metrics.blind_rates import BlindRates, get_blind_rates
from mmgr_metrics.results import NO_OUTPUT_STATUSES, Protocol, Score
from mmgr_metrics.summary import Estimate, TaskSummary, estimate_rate, get_cluster_keys, group_scores

STANDARD_SAMPLE_COUNT = 5
RescoringStatus = Literal["pending", "done", "failed"]


@dataclass(frozen=True)
class TaskResult:
    summary: TaskSummary
    rates: dict[str, float]  # The pass rate by instance id, for paired comparisons.
    rule_score: Estimate  # The score if every verdict that a judge was asked for stays open.
    rule_rates: dict[str, float]  # `rates` under the same condition.
    cluster_keys: dict[str, str]  # By instance id.
    rescored: bool = False  # The leaderboard itself reached every verdict, by rule.
    overturned: int = 0  # Submitted verdicts that it changed.


class Fingerprint(BaseModel):
    """The identity of a submission's outputs, independent of its names, notes and scorer versions."""

    protocol: Protocol
    judges: list[str]
    task_hashes: list[str]

    def includes_outputs(self, other: "Fingerprint") -> bool:
        """Return whether this has all outputs of `other`, under a protocol and judge that rank together."""
        has_other_judge = self.judges and other.judges and self.judges != other.judges
        return (
            self.protocol == other.protocol
            and not has_other_judge
            and set(other.task_hashes) <= set(self.task_hashes)
        )


@dataclass(frozen=True)
class Entry:
    """A submission. A leaderboard overrides `id`, `name`, `token_hash` and the dates from its own record."""

    id: str
    name: str
    archive_id: str
    path: Path
    declaration: Declaration
    fingerprint: Fingerprint
    results: dict[str, TaskResult]
    omitted_count: int  # The outputs of partial tasks that have no row.
    token_hash: str | None
    submitted_at: datetime
    updated_at: datetime | None = None
    rescoring_status: RescoringStatus | None = None  # None without outputs.

    @property
    def protocol(self) -> Protocol:
        return self.fingerprint.protocol

    @property
    def stored_name(self) -> str:
        """The relative path in a leaderboard's directory or in a submissions dataset."""
        return f"entries/{self.archive_id}.zip"

    def get_blind_rates(self, task: str) -> BlindRates | None:
        """Return the blind and chance rates that apply to this entry's result on `task`, if any do."""
        modality = self.declaration.manifest.modality
        assert modality  # The checks require it.
        return get_blind_rates(task, self.results[task].summary, modality, self.protocol)

    def get_prompt_id(self, task: str) -> str | None:
        """Return what identifies the prompts of `task`, or None for the dataset's prompts.

        Prompts that are declared but not recorded cannot be matched, so their id is unique to this entry.
        """
        unrecorded_id = f"of {self.id}" if self.declaration.other_prompts else None
        return self._prompt_tracks.get(task, unrecorded_id)

    @cached_property
    def _prompt_tracks(self) -> dict[str, str]:
        return name_prompt_tracks(self.declaration.manifest.prompt_hashes, self.declaration.manifest.modality)

    @property
    def generation_deviations(self) -> tuple[str, ...]:
        """The deviations from the standard setting that apply to every task."""
        samples = self.declaration.manifest.samples or 0
        flags = {
            "trained on the tasks": self.declaration.trained_on_tasks,
            format_count(samples, "sample"): samples != STANDARD_SAMPLE_COUNT,
            "generated with shortcuts": self.declaration.manifest.fast,
        }
        return tuple(deviation for deviation, applies in flags.items() if applies)

    @property
    def deviations(self) -> tuple[str, ...]:
        """All deviations from the standard setting, for display."""
        return (*self.generation_deviations, *list_prompt_flags(map(self.get_prompt_id, self.results)))

    @property
    def status_message(self) -> str:
        """The acceptance message that both `mmgr submit` and the leaderboard show."""
        partial = [task for task, result in self.results.items() if result.summary.partial]
        complete = [task for task in self.results if task not in partial]
        parts = {
            "Ranked on": complete,
            "Partial, so not ranked": partial,
            "Listed apart for": self.deviations,
        }
        sentences = (f"{label}: {', '.join(names)}." for label, names in parts.items() if names)
        return " ".join([f"{self.name} passes the checks.", *sentences, self._describe_missing_outputs()])

    def _describe_missing_outputs(self) -> str:
        counts = sum((Counter(result.summary.statuses) for result in self.results.values()), Counter[str]())
        listed_statuses = [status for status in NO_OUTPUT_STATUSES if counts[status] or status == "missing"]
        text = f"Of {format_count(counts.total(), 'output')}: " + ", ".join(
            f"{counts[status]:,} {status}" for status in listed_statuses
        )
        text += "; these count as failures." if any(map(counts.get, NO_OUTPUT_STATUSES)) else "."
        if self.omitted_count:
            text += f" The partial tasks lack {format_count(self.omitted_count, 'more output')}."
        return text


def read_entry(path: Path, catalog: Catalog) -> Entry:
    """Read the submission at `path`, dated by when it was packed.

    Raises:
        MmgrError: It fails validation against `catalog`.
    """
    with open_archive(path) as archive:
        scores, tasks = validate_submission(archive, catalog)
        manifest = archive.declaration.manifest
        instance_count = sum(len(catalog.tasks[task].axes) for task in tasks)
        return Entry(
            id=archive.id,
            name=manifest.model,
            archive_id=archive.id,
            path=path,
            declaration=archive.declaration,
            fingerprint=_compute_fingerprint(scores),
            results=build_task_results(scores, tasks),
            omitted_count=instance_count * (manifest.samples or 0) - len(scores),
            token_hash=archive.declaration.token_hash,
            submitted_at=archive.packed_at,
        )


def build_task_results(scores: Sequence[Score], tasks: Mapping[str, TaskSummary]) -> dict[str, TaskResult]:
    scores_by_task = group_scores(scores, lambda score: score.task)
    return {task: _build_task_result(scores_by_task[task], summary) for task, summary in tasks.items()}


def _build_task_result(scores: Sequence[Score], summary: TaskSummary) -> TaskResult:
    instances = group_scores(scores, lambda score: score.id).items()
    return TaskResult(
        summary=summary,
        rates={id_: fmean(score.reward for score in samples) for id_, samples in instances},
        rule_score=estimate_rate(scores, _get_rule_verdict),
        rule_rates={
            id_: fmean(_get_rule_verdict(score) is True for score in samples) for id_, samples in instances
        },
        cluster_keys=get_cluster_keys(scores),
    )


def _get_rule_verdict(score: Score) -> bool | None:
    return None if score.judge else score.passed


def _compute_fingerprint(scores: Sequence[Score]) -> Fingerprint:
    """Hash each task's outputs in any sample order. A row without an output hash contributes its result."""

    def hash_task(rows: list[Score]) -> str:
        contents = [(row.id, row.output_hash or hash_json([row.status, row.criteria])) for row in rows]
        return hash_json([rows[0].task, rows[0].edition, sorted(contents)])

    return Fingerprint(
        protocol=scores[0].protocol,
        judges=sorted({score.judge for score in scores if score.judge}),
        task_hashes=sorted(map(hash_task, group_scores(scores, lambda score: score.task).values())),
    )
