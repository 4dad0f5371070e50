"""Scoring all outputs of a run directory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pebble import ProcessExpired

from mmgr_core.errors import MmgrError, UnreadableOutput
from mmgr_core.files import hash_file
from mmgr_core.hashing import hash_json
from mmgr_core.media.outputs import open_output
from mmgr_core.modality import Modality
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.ranks import get_current_rank
from mmgr_core.run.records import SampleKey
from mmgr_core.workers import ProgressCallback, count_usable_cores, map_in_threads, open_worker_pool
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.rows import Row
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.results import Protocol, Score, Status
from mmgr_metrics.runs.fair_sample import exclude_unattempted_outputs
from mmgr_metrics.runs.inventory import build_inventory
from mmgr_metrics.runs.journal import Journal, JournalEntry, read_file_signature
from mmgr_metrics.runs.worker import Scorer
from mmgr_metrics.score_files import ScoredRun, format_scores_name, save_scored_run
from mmgr_metrics.scoring import get_scorer_version, make_blank_score
from mmgr_metrics.summary import Summary, summarize_abilities, summarize_tasks


@dataclass(frozen=True)
class RunSettings:
    protocol: Protocol = "verified"
    judges: Sequence[str] = ()
    judge_fps: float | None = None
    max_cost: float | None = None
    options: ReaderOptions = field(default_factory=ReaderOptions)
    samples: int | None = None
    only_present: bool = False
    workers: int | None = None
    timeout: float = 300  # Seconds for one output.

    @property
    def custom_ocr(self) -> str | None:
        """The name of the OCR reader, or None for the default."""
        return None if self.options.ocr == ReaderOptions.ocr else self.options.ocr


def compute_setup_key(
    built_directory: BuiltDirectory, task: str, modality: Modality, options: ReaderOptions
) -> str:
    """Return the journal's key for everything besides the file on which a rule-based score depends."""
    return hash_json([built_directory.get_edition(task), get_scorer_version(task, options), modality])[:12]


def get_journal_directory(directory: RunDirectory, settings: RunSettings) -> Path:
    return (
        directory.score_cache_directory
        / f"rows-{format_scores_name(settings.protocol, (), settings.custom_ocr)}"
    )


def score_run(
    run: Path,
    built_directory: BuiltDirectory,
    settings: RunSettings | None = None,
    on_progress: ProgressCallback = lambda phase, completed_count, total: None,
) -> ScoredRun | None:
    """Score this rank's shard of the outputs in `run`, and save the scores once all shards are complete.

    Args:
        run: The run directory.
        built_directory: The dataset from which the run was generated.
        settings: The protocol, judges and limits.
        on_progress: Called after each output.

    Returns:
        The saved scores, or None if another rank has not finished.

    Raises:
        MmgrError: If the run has no outputs or does not match `built_directory`, or a judge is misconfigured.
    """
    scoring = _RunScoring(run, built_directory, settings or RunSettings(), on_progress)
    scoring.apply_rules()
    scoring.apply_judges()
    return scoring.save_scores()


class _RunScoring:
    def __init__(
        self, run: Path, built_directory: BuiltDirectory, settings: RunSettings, on_progress: ProgressCallback
    ) -> None:
        self.run, self.built_directory, self.settings, self.on_progress = (
            run,
            built_directory,
            settings,
            on_progress,
        )
        self.rank = get_current_rank()
        self.inventory = build_inventory(run, built_directory, settings.samples)
        if not settings.only_present:
            exclude_unattempted_outputs(self.inventory, RunDirectory(run), built_directory)
        self.files = {
            sample_key: file
            for sample_key, file in self.inventory.expected.items()
            if file and (run / file).is_file()
        }
        self.signatures = {
            sample_key: read_file_signature(run / file) for sample_key, file in self.files.items()
        }
        self.shard = self.rank.select_shard(list(self.files))
        tasks = dict.fromkeys(sample_key.task for sample_key in self.inventory.expected)
        self.axes = {task: built_directory.read_axes(task) for task in tasks}
        options = settings.options
        self.setups = {
            task: compute_setup_key(built_directory, task, self.inventory.modality, options) for task in tasks
        }
        self.name = format_scores_name(settings.protocol, settings.judges, settings.custom_ocr)
        self.cache_directory = RunDirectory(run).score_cache_directory
        self.journal = Journal(get_journal_directory(RunDirectory(run), settings))
        self.panel = None
        if settings.judges:  # Created first, so that an invalid name fails before any scoring.
            from mmgr_metrics.judge.panel import Panel

            cost_limit = None if settings.max_cost is None else settings.max_cost / self.rank.world_size
            self.panel = Panel(
                settings.judges, cache=self.cache_directory, max_cost=cost_limit, fps=settings.judge_fps
            )

    def apply_rules(self) -> None:
        pending = [sample_key for sample_key in self.shard if not self._reuse_cached_score(sample_key)]
        for completed_count, (sample_key, future) in enumerate(self._score_in_workers(pending), 1):
            try:
                result = future.result()
            except MmgrError:
                raise
            except Exception as error:  # A scorer error leaves one verdict open instead of failing it.
                result = self._make_blank_score(sample_key, "undecided", self._describe_error(error))
            self._record_score(sample_key, result, self.setups[sample_key.task], final=not future.exception())
            self.on_progress("Scoring", completed_count, len(pending))

    def apply_judges(self) -> None:
        panel = self.panel
        if panel is None:
            return

        def judge_entry(item: tuple[Row, JournalEntry]) -> Score:
            row, entry = item
            result = entry.score.model_copy(deep=True)
            try:
                return panel.judge_output(row, open_output(self.run / self.files[result.sample_key]), result)
            except UnreadableOutput as error:
                return self._make_blank_score(result.sample_key, "unreadable", str(error))

        pending = [
            entry
            for sample_key in self.shard
            if (entry := self._find_entry(sample_key, self.setups[sample_key.task])) and _needs_judge(entry)
            if not (
                (judged := self._find_entry(sample_key, self._get_judge_setup(sample_key))) and judged.final
            )
        ]
        items = (
            (self.built_directory.read_row(entry.score.task, entry.score.id), entry) for entry in pending
        )
        for completed_count, result in enumerate(map_in_threads(judge_entry, items, panel.concurrency), 1):
            self._record_score(
                result.sample_key,
                result,
                self._get_judge_setup(result.sample_key),
                final=result.passed is not None,
            )
            self.on_progress("Judging", completed_count, len(pending))

    def save_scores(self) -> ScoredRun | None:
        self.cache_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache_directory / ".lock"):
            self.journal.read_new_entries()
            scores = []
            cluster_ids = {task: self.built_directory.read_cluster_ids(task) for task in self.axes}
            for sample_key in self.inventory.expected:
                result = (
                    self._find_score(sample_key)
                    if sample_key in self.files
                    else self._score_missing_output(sample_key)
                )
                if result is None:
                    return None
                result.cluster = cluster_ids[sample_key.task].get(sample_key.id)
                if not (self.settings.only_present and result.status == "missing"):
                    scores.append(result)
            if not scores:
                raise MmgrError(f"{self.run} has no outputs yet.")
            scored = ScoredRun(self.run, self.name, self._build_summary(scores), scores)
            save_scored_run(scored)
            self.journal.compact_files(self.signatures)
            return scored

    def _score_in_workers(self, sample_keys: list[SampleKey]) -> Iterator[tuple[SampleKey, Future[Score]]]:
        if not sample_keys:
            return
        scorer = Scorer(
            self.built_directory.path, self.inventory.modality, self.settings.protocol, self.settings.options
        )
        workers = self.settings.workers or max(count_usable_cores() // self.rank.local_size, 1)
        with open_worker_pool(min(workers, len(sample_keys))) as pool:
            futures: dict[Future[Score], SampleKey] = {
                pool.schedule(
                    scorer, [sample_key, self.run / self.files[sample_key]], timeout=self.settings.timeout
                ): sample_key
                for sample_key in sample_keys
            }
            yield from ((futures[future], future) for future in as_completed(futures))

    def _describe_error(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"Scoring took more than {self.settings.timeout:g} s, the limit that --timeout sets."
        if isinstance(error, ProcessExpired):
            return f"The scoring process died on this output (exit code {error.exitcode})."
        return f"The scorer failed on this output: {type(error).__name__}: {error}"

    def _reuse_cached_score(self, sample_key: SampleKey) -> bool:
        """Return whether a final rule-based score exists for this file's content, re-recording it if the run
        was copied.
        """
        setup = self.setups[sample_key.task]
        if entry := self._find_entry(sample_key, setup):
            return entry.final
        earlier = [
            candidate
            for candidate in self.journal.find_entries(sample_key, setup)
            if candidate.final and candidate.stamp[0] == self.signatures[sample_key][0]
        ]
        if earlier and earlier[0].score.output_hash == hash_file(self.run / self.files[sample_key]):
            self._record_score(sample_key, earlier[0].score, setup, final=True)
            return True
        return False

    def _get_judge_setup(self, sample_key: SampleKey) -> str:
        return f"{self.setups[sample_key.task]} {self.name} {self.settings.judge_fps}"

    def _find_entry(self, sample_key: SampleKey, setup: str) -> JournalEntry | None:
        return next(iter(self.journal.find_entries(sample_key, setup, self.signatures[sample_key])), None)

    def _record_score(self, sample_key: SampleKey, result: Score, setup: str, final: bool) -> None:
        result.sample, result.edition = sample_key.sample, self.built_directory.get_edition(sample_key.task)
        result.file = self.files[sample_key]
        self.journal.append_entry(
            JournalEntry(score=result, stamp=self.signatures[sample_key], setup=setup, final=final)
        )

    def _find_score(self, sample_key: SampleKey) -> Score | None:
        entry = self._find_entry(sample_key, self.setups[sample_key.task])
        if entry and self.panel and _needs_judge(entry):
            entry = self._find_entry(sample_key, self._get_judge_setup(sample_key))
        if entry:
            entry.score.file = self.files[sample_key]
        return entry.score if entry else None

    def _score_missing_output(self, sample_key: SampleKey) -> Score:
        record = RunDirectory(self.run).load_record(sample_key)
        if record and record.status == "refused":
            return self._make_blank_score(sample_key, "refused", record.reason)
        if link := self.inventory.expected[sample_key]:
            return self._make_blank_score(
                sample_key, "unreadable", f"{link} is a broken link, or not a plain file."
            )
        reason = "There is no file."
        if record and record.reason:
            reason += f" Generating it ended with: {record.reason}"
        elif near := self.inventory.near_matches.get((sample_key.task, sample_key.id)):
            reason += f" {near} may be misnamed."
        return self._make_blank_score(sample_key, "missing", reason)

    def _make_blank_score(self, sample_key: SampleKey, status: Status, reason: str) -> Score:
        row = {"id": sample_key.id, "task": sample_key.task, **self.axes[sample_key.task][sample_key.id]}
        result = make_blank_score(
            row, self.inventory.modality, self.settings.protocol, self.settings.options, status, reason
        )
        result.sample, result.edition = sample_key.sample, self.built_directory.get_edition(sample_key.task)
        return result

    def _build_summary(self, scores: list[Score]) -> Summary:
        manifest = self.inventory.manifest
        tasks = summarize_tasks(scores, {task: len(ids) for task, ids in self.axes.items()})
        for task, summary in tasks.items():
            summary.revision = self.built_directory.get_revision(task)
            summary.partial |= self.settings.only_present or task in self.inventory.excluded_counts
        return Summary(
            model=manifest.model,
            modality=self.inventory.modality,
            protocol=self.settings.protocol,
            judge=self.panel.name if self.panel else None,
            baseline=manifest.baseline,
            fast=manifest.fast,
            prompt_hashes={task: value for task, value in manifest.prompt_hashes.items() if task in tasks},
            unattempted_count=sum(self.inventory.excluded_counts.values()),
            tasks=tasks,
            abilities=summarize_abilities(tasks),
            unmatched=self.inventory.unmatched,
        )


def _needs_judge(entry: JournalEntry) -> bool:
    """Return whether the verdict of `entry` is open. A non-final entry crashed a worker, so its output must
    not be opened in this process.
    """
    return entry.final and entry.score.passed is None
