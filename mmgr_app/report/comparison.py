"""The tables that compare runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations

from mmgr_app.report import formatting
from mmgr_app.report.checkpoints import Point, SettingAxis, read_setting
from mmgr_app.report.tables import Cell, Table, TableRow
from mmgr_app.review.labels import read_label_files
from mmgr_core.errors import MmgrError
from mmgr_dataset.registry import get_task, sort_task_names
from mmgr_dataset.short_prompts import name_prompt_tracks
from mmgr_dataset.task import ABILITIES, DIFFICULTIES
from mmgr_metrics.blind_rates import get_blind_rates
from mmgr_metrics.registry import get_gate
from mmgr_metrics.score_files import ScoredRun
from mmgr_metrics.summary import (
    Estimate,
    TaskSummary,
    estimate_paired_difference,
    estimate_rate,
    group_scores,
    summarize_abilities,
)

_NOT_COMPARABLE = "not comparable"


class Comparison:
    """Compares `runs`. With `x_setting`, they are also ordered and plotted by that run setting."""

    def __init__(self, runs: Sequence[ScoredRun], x_setting: str | None = None) -> None:
        self.runs = dict(zip(_make_unique_names(runs, x_setting), runs, strict=True))
        self.axis = SettingAxis(x_setting, self.runs) if x_setting else None
        if self.axis:
            self.runs = {name: self.runs[name] for names in self.axis.lines.values() for name in names}
        self.tasks = sort_task_names(task for run in runs for task in run.summary.tasks)
        self._incomparable_tasks = [
            task for task in self.tasks if not are_comparable(self._list_runs_with_task(task), task)
        ]

    def build_tables(self) -> list[Table]:
        tables = [
            *([self._build_checkpoint_table(self.axis)] if self.axis else []),
            self._build_task_table(),
            self._build_progress_table(),
            self._build_ability_table(),
            self._build_difference_table(),
            self._build_difficulty_table(),
            self._build_criteria_table(),
            self._build_outcome_table(),
        ]
        return [table for table in tables if table.rows]

    @property
    def protocol(self) -> str:
        """The protocol of the scores, or all of them if the runs differ."""
        return " and ".join(dict.fromkeys(run.summary.protocol for run in self.runs.values()))

    def build_source_table(self) -> Table:
        rows = [
            TableRow(
                (get_task(task).title,),
                [
                    Cell(note=_describe_scoring_config(run, task) if task in run.summary.tasks else "")
                    for run in self.runs.values()
                ],
            )
            for task in self.tasks
        ]
        rows.append(TableRow(("Scores file",), [Cell(note=run.name) for run in self.runs.values()]))
        note = "What each figure was computed from."
        return Table("sources", "Sources", note, ("Task",), list(self.runs), rows, has_run_columns=True)

    def list_warnings(self) -> list[str]:
        mixed_task_warnings = [
            f"{get_task(task).title} was not scored alike, so its figures cannot be ranked together. "
            + "; ".join(
                f"{name}: {_describe_scoring_config(run, task)}"
                for name, run in self.runs.items()
                if task in run.summary.tasks
            )
            + "."
            for task in self._incomparable_tasks
        ]
        label_warnings = [
            f"{name}: {warning}"
            for name, run in self.runs.items()
            for warning in read_label_files(run).warnings
        ]
        return (
            mixed_task_warnings
            + label_warnings
            + [
                f"{name}: {notice}"
                for name, run in self.runs.items()
                if (notice := formatting.describe_earlier_scorers(run.summary))
            ]
        )

    def get_difficulty_curves(self, task: str) -> list[list[Estimate | None]]:
        summaries = (run.summary.tasks.get(task) for run in self.runs.values())
        return [
            [_get_level_estimate(summary, level) if summary else None for level in DIFFICULTIES]
            for summary in summaries
        ]

    def get_checkpoint_curves(self, task: str) -> dict[str, list[list[Point]]]:
        """Return the lines of `task` by measure, or {} if there is no axis or its runs are not comparable."""
        if not self.axis or task in self._incomparable_tasks:
            return {}
        progress = self._progress_estimates[task]
        scores = {name: self.runs[name].summary.tasks[task].score for name in progress}
        return {"Score": self.axis.build_lines(scores), "Progress": self.axis.build_lines(progress)}

    @cached_property
    def _progress_estimates(self) -> dict[str, dict[str, Estimate]]:
        """The mean progress by task, and then by the name of each run that has the task."""
        estimates: dict[str, dict[str, Estimate]] = {task: {} for task in self.tasks}
        for name, run in self.runs.items():
            for task, scores in group_scores(run.scores, lambda score: score.task).items():
                estimates[task][name] = estimate_rate(scores, lambda score: score.progress)
        return estimates

    def _build_progress_cells(self, task: str) -> list[Cell]:
        score_cells = self._build_cells(task, lambda summary: summary.score)
        return [
            cell._replace(estimate=self._progress_estimates[task].get(name))
            for name, cell in zip(self.runs, score_cells, strict=True)
        ]

    def _build_progress_table(self) -> Table:
        rows = [TableRow((get_task(task).title,), self._build_progress_cells(task)) for task in self.tasks]
        note = formatting.PROGRESS_NOTE
        return Table("progress", "Progress", note, ("Task",), list(self.runs), rows, has_run_columns=True)

    def _build_checkpoint_table(self, axis: SettingAxis) -> Table:
        rows = [
            TableRow((get_task(task).title, name), [score, progress])
            for task in self.tasks
            for name, score, progress in zip(
                self.runs,
                self._build_cells(task, lambda summary: summary.score, with_counts=True),
                self._build_progress_cells(task),
                strict=True,
            )
            if score.estimate
        ]
        note = f"Score is the percent passed. {formatting.PROGRESS_NOTE}"
        return Table("checkpoints", f"By {axis.setting}", note, ("Task", "Run"), ["Score", "Progress"], rows)

    def _build_task_table(self) -> Table:
        rows = [
            TableRow(
                (get_task(task).title,),
                self._build_cells(task, lambda summary: summary.score, with_counts=True),
            )
            for task in self.tasks
        ]
        note = "Percent passed, with 95% intervals. A range holds outputs that have no verdict yet."
        if any(cell.blind_rates for row in rows for cell in row.cells):
            note += f" {formatting.BLIND_RATES_NOTE}"
        return Table("tasks", "By task", note, ("Task",), list(self.runs), rows, has_run_columns=True)

    def _build_ability_table(self) -> Table:
        shared = [
            task
            for task in self.tasks
            if len(self._list_runs_with_task(task)) == len(self.runs) and task not in self._incomparable_tasks
        ]
        columns = []
        for run in self.runs.values():
            tasks = {task: run.summary.tasks[task] for task in shared}
            note = "partial" if any(summary.partial for summary in tasks.values()) else ""
            columns.append({name: Cell(mean, note=note) for name, mean in summarize_abilities(tasks).items()})
        rows = [
            TableRow((formatting.format_title(name),), [column[name] for column in columns])
            for name in ABILITIES
            if name in columns[0]
        ]
        titles = ", ".join(get_task(task).title for task in shared)
        note = f"The mean over the tasks that probe each ability, among those that all runs share: {titles}."
        return Table(
            "abilities", "By ability", note, ("Ability",), list(self.runs), rows, has_run_columns=True
        )

    def _build_difference_table(self) -> Table:
        scores = {name: group_scores(run.scores, lambda score: score.task) for name, run in self.runs.items()}
        rows = []
        for task in self.tasks:
            for first, second in combinations([name for name in self.runs if task in scores[name]], 2):
                cells = [Cell(note=_NOT_COMPARABLE), Cell()]
                first_scores, second_scores = scores[first][task], scores[second][task]
                if {score.id for score in first_scores}.isdisjoint(score.id for score in second_scores):
                    cells = [Cell(note="no shared instance"), Cell(number=0)]
                elif are_comparable([self.runs[first], self.runs[second]], task):
                    difference = estimate_paired_difference(first_scores, second_scores)
                    note = "" if difference.low > 0 or difference.high < 0 else "not told apart"
                    cells = [Cell(difference, signed=True, note=note), Cell(number=difference.instances)]
                rows.append(TableRow((get_task(task).title, f"{first} − {second}"), cells))
        note = (
            "Percentage points, on the instances that both runs have, with 95% intervals for each pair alone."
        )
        return Table(
            "differences", "Paired differences", note, ("Task", "Runs"), ["Difference", "Instances"], rows
        )

    def _build_difficulty_table(self) -> Table:
        def iter_rows(task: str) -> Iterator[tuple[str, list[Cell]]]:
            for level in DIFFICULTIES:
                yield level, self._build_cells(task, partial(_get_level_estimate, level=level))

        return self._build_grouped_table(
            "difficulty", "By difficulty", "Percent passed at each level.", "Level", iter_rows
        )

    def _build_criteria_table(self) -> Table:
        def iter_rows(task: str) -> Iterator[tuple[str, list[Cell]]]:
            for criterion in get_gate(task).criteria:
                cells = []
                for run in self.runs.values():
                    summary = run.summary.tasks.get(task)
                    estimate = summary.holds.get(criterion.name) if summary else None
                    drop = _format_drop(estimate, summary.score) if summary and estimate else ""
                    cells.append(Cell(estimate, note=drop))
                yield formatting.format_requirement(criterion), cells
            yield "Gate", self._build_cells(task, lambda summary: summary.score)

        note = (
            "Percent of outputs that meet each requirement, and the drop in points from there to the gate. "
            "Open verdicts make both a range."
        )
        return self._build_grouped_table("criteria", "From criteria to gate", note, "Requirement", iter_rows)

    def _build_outcome_table(self) -> Table:
        def iter_rows(task: str) -> Iterator[tuple[str, list[Cell]]]:
            summaries = [run.summary.tasks[task] for run in self._list_runs_with_task(task)]
            if any(summary.outcome and summary.process for summary in summaries):
                yield "Right outcome", self._build_cells(task, lambda summary: summary.outcome)
                yield "Legal process", self._build_cells(task, lambda summary: summary.process)
                yield "Both", self._build_cells(task, lambda summary: summary.score)

        note = (
            "Percent of outputs that end right by any means, that break no rule on the way, and that do both."
        )
        return self._build_grouped_table("outcome", "Outcome against process", note, "Measure", iter_rows)

    def _build_grouped_table(
        self,
        name: str,
        title: str,
        note: str,
        key: str,
        rows: Callable[[str], Iterator[tuple[str, list[Cell]]]],
    ) -> Table:
        table_rows = [
            TableRow((get_task(task).title, label), cells)
            for task in self.tasks
            for label, cells in rows(task)
            if any(cell.estimate for cell in cells)
        ]
        return Table(name, title, note, ("Task", key), list(self.runs), table_rows, has_run_columns=True)

    def _build_cells(
        self, task: str, get_estimate: Callable[[TaskSummary], Estimate | None], with_counts: bool = False
    ) -> list[Cell]:
        cells = []
        for run in self.runs.values():
            summary = run.summary.tasks.get(task)
            if summary is None or get_estimate(summary) is None:
                cells.append(Cell())
                continue
            flags = {_NOT_COMPARABLE: task in self._incomparable_tasks, "partial": summary.partial}
            notes = [flag for flag, applies in flags.items() if applies]
            blind_rates = None
            if with_counts:
                notes += formatting.format_status_counts(summary)
                blind_rates = get_blind_rates(task, summary, run.summary.modality, run.summary.protocol)
            cells.append(Cell(get_estimate(summary), note=", ".join(notes), blind_rates=blind_rates))
        return cells

    def _list_runs_with_task(self, task: str) -> list[ScoredRun]:
        return [run for run in self.runs.values() if task in run.summary.tasks]


def _get_level_estimate(task: TaskSummary, level: str) -> Estimate | None:
    return task.axes["difficulty"].get(level)


def _format_drop(requirement: Estimate, gate: Estimate) -> str:
    """Format the bounds of `requirement` minus `gate` over all outcomes of the open verdicts."""
    bounds = max(requirement.value - gate.upper, 0), max(requirement.upper - gate.value, 0)
    return f"drop {'–'.join(dict.fromkeys(formatting.format_percent(round(bound, 9)) for bound in bounds))}"


def are_comparable(runs: Sequence[ScoredRun], task: str) -> bool:
    """Return whether `runs` share the edition, protocol, scorer version, prompts and judge on `task`."""
    summaries = [run.summary.tasks[task] for run in runs]
    configs = {
        (
            task_summary.edition,
            run.summary.protocol,
            task_summary.scorer_version,
            _get_prompt_track(run, task),
        )
        for run, task_summary in zip(runs, summaries, strict=True)
    }
    return len(configs) == 1 and len({task_summary.judge for task_summary in summaries} - {None}) <= 1


def _describe_scoring_config(run: ScoredRun, task: str) -> str:
    summary = run.summary.tasks[task]
    config = formatting.format_scoring_config(
        summary.edition, run.summary.protocol, summary.scorer_version, summary.judge
    )
    track = _get_prompt_track(run, task)
    return f"{config}, prompts {track}" if track else config


def _get_prompt_track(run: ScoredRun, task: str) -> str | None:
    return name_prompt_tracks(run.summary.prompt_hashes, run.summary.modality).get(task)


def _make_unique_names(runs: Sequence[ScoredRun], x_setting: str | None) -> list[str]:
    """Name each run by its model and `x_setting`, adding its modality and directory where names collide."""
    if len({run.path.resolve() for run in runs}) < len(runs):
        raise MmgrError("A run is named twice. Name each run once.")
    has_mixed_modalities = len({run.summary.modality for run in runs}) > 1
    names = []
    for run in runs:
        tags = [flag for flag in formatting.list_run_flags(run.summary) if flag != "partial"]
        tags += [run.summary.modality] if has_mixed_modalities else []
        tags += [f"{x_setting}={read_setting(run, x_setting)}"] if x_setting else []
        names.append(f"{run.summary.model} ({', '.join(tags)})" if tags else run.summary.model)
    name_counts = Counter(names)
    return [
        name if name_counts[name] == 1 else f"{name} in {run.path}"
        for name, run in zip(names, runs, strict=True)
    ]
