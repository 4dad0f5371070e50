"""Grouping of comparable entries into boards, and their ranking on one task or on a mean of tasks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from mmgr_app.submission.entry import Entry
from mmgr_dataset.registry import BENCHMARK_TASK_NAMES
from mmgr_dataset.short_prompts import SHORT_PROMPTS_NAME
from mmgr_metrics.intervals import compute_difference_interval
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.registry import get_gate
from mmgr_metrics.results import PROTOCOLS, Protocol
from mmgr_metrics.scoring import get_scorer_version
from mmgr_metrics.summary import Estimate, average_estimates


class TaskKey(NamedTuple):
    """The settings that must be equal for results on a task to be ranked together, besides the judge."""

    task: str
    edition: str | None
    protocol: Protocol
    scorer_version: str
    prompt_id: str | None
    deviations: tuple[str, ...]


class Standing(NamedTuple):
    """An entry's scores on the tasks of a board."""

    entry: Entry
    score: Estimate  # The unweighted mean of `task_scores`.
    task_scores: dict[str, Estimate]
    rates: dict[str, dict[str, float]]  # The pass rate by task and instance id.


class RankedEntry(NamedTuple):
    rank: int
    tied: bool
    entry: Entry
    standing: Standing


@dataclass(frozen=True)
class Board:
    keys: tuple[TaskKey, ...]
    judge: str | None
    ranked_entries: list[RankedEntry]

    @property
    def tasks(self) -> list[str]:
        return [key.task for key in self.keys]

    @property
    def deviations(self) -> list[str]:
        prompt_ids = dict.fromkeys(key.prompt_id for key in self.keys if key.prompt_id)
        labels = (
            "short prompts" if id_ == SHORT_PROMPTS_NAME else f"other prompts {id_}" for id_ in prompt_ids
        )
        return [*self.keys[0].deviations, *labels]

    def list_best_models(self) -> list[Entry]:
        """Return the entries that rank first without the baselines, if at least two models compete."""
        models = [
            ranked.standing
            for ranked in self.ranked_entries
            if not ranked.entry.declaration.manifest.baseline
        ]
        return [ranked.entry for ranked in _rank_standings(models) if ranked.rank == 1 and len(models) > 1]


def build_boards(task: str, entries: Iterable[Entry]) -> list[Board]:
    """Rank the complete results on `task`, with one board per key and judge, standard settings first."""
    return _build_boards([task], list(entries), by_rule=False)


def build_mean_boards(tasks: Iterable[str], entries: Iterable[Entry], by_rule: bool = False) -> list[Board]:
    """Rank `entries` by their mean score, with one board for each set of `tasks` that an entry completed.

    Args:
        tasks: The candidate tasks. Plug-in tasks are ignored.
        entries: The entries. Each appears on every board whose tasks it completed with the same keys.
        by_rule: Whether to ignore the tasks that need a judge, and leave every judged verdict open.

    Returns:
        The boards, with standard settings and larger sets of tasks first.
    """
    names = [task for task in tasks if task in BENCHMARK_TASK_NAMES]
    return _build_boards(list_rule_scored_tasks(names) if by_rule else names, list(entries), by_rule)


def list_rule_scored_tasks(tasks: Iterable[str]) -> list[str]:
    return [task for task in tasks if get_gate(task).rule_protocols and not get_gate(task).needs_judge]


def _build_boards(tasks: Sequence[str], entries: Sequence[Entry], by_rule: bool) -> list[Board]:
    entry_keys = [tuple(_iter_task_keys(entry, tasks, by_rule)) for entry in entries]
    boards = []
    for keys in dict.fromkeys(entry_keys):
        if not keys or len(keys) == 1 < len(tasks):  # The task's own board already shows a single task.
            continue
        board_tasks = [key.task for key in keys]
        members = [
            (
                _build_standing(entry, board_tasks, by_rule),
                None if by_rule else _get_judge(entry, board_tasks),
            )
            for entry, own_keys in zip(entries, entry_keys, strict=True)
            if set(keys) <= set(own_keys)
        ]
        judges: list[str | None] = [*sorted({judge for _, judge in members if judge})]
        for judge in judges or [None]:
            # A result without a judge is valid under every judge, possibly as a range.
            standings = [standing for standing, own_judge in members if own_judge in (None, judge)]
            boards.append(Board(keys, judge, _rank_standings(standings)))
    current_versions = {task: get_scorer_version(task, ReaderOptions()) for task in tasks}
    return sorted(boards, key=lambda board: _get_display_order(board, current_versions))


def _get_display_order(board: Board, current_versions: Mapping[str, str]) -> tuple[int, ...]:
    return (
        bool(board.deviations),
        PROTOCOLS.index(board.keys[0].protocol),
        any(key.scorer_version != current_versions[key.task] for key in board.keys),
        -len(board.keys),
        -len(board.ranked_entries),
    )


def _iter_task_keys(entry: Entry, tasks: Sequence[str], by_rule: bool) -> Iterator[TaskKey]:
    for task in tasks:
        result = entry.results.get(task)
        if result is None or result.summary.partial:
            continue
        if not by_rule or entry.protocol in get_gate(task).rule_protocols:
            yield TaskKey(
                task,
                result.summary.edition,
                entry.protocol,
                result.summary.scorer_version,
                entry.get_prompt_id(task),
                entry.generation_deviations,
            )


def _get_judge(entry: Entry, tasks: Sequence[str]) -> str | None:
    judges = {task: judge for task in tasks if (judge := entry.results[task].summary.judge)}
    if len(set(judges.values())) > 1:
        return ", ".join(f"{judge} for {task}" for task, judge in judges.items())
    return next(iter(judges.values()), None)


def _build_standing(entry: Entry, tasks: Sequence[str], by_rule: bool) -> Standing:
    results = {task: entry.results[task] for task in tasks}
    scores = {
        task: result.rule_score if by_rule else result.summary.score for task, result in results.items()
    }
    rates = {task: result.rule_rates if by_rule else result.rates for task, result in results.items()}
    return Standing(entry, average_estimates(list(scores.values())), scores, rates)


def _rank_standings(standings: Sequence[Standing]) -> list[RankedEntry]:
    """Sort by each score's lower bound. An entry ties with the preceding group unless that group's best entry
    is significantly better.
    """
    tie_groups: list[list[Standing]] = []
    for standing in sorted(standings, key=lambda item: (-item.score.value, item.entry.name, item.entry.id)):
        if not tie_groups or _is_significantly_better(tie_groups[-1][0], standing):
            tie_groups.append([])
        tie_groups[-1].append(standing)
    ranked_entries: list[RankedEntry] = []
    for tie_group in tie_groups:
        rank = len(ranked_entries) + 1
        ranked_entries += [RankedEntry(rank, len(tie_group) > 1, item.entry, item) for item in tie_group]
    return ranked_entries


def _is_significantly_better(first: Standing, second: Standing) -> bool:
    """Return whether the 95% interval of the mean of the tasks' paired differences is above 0."""
    estimates = []
    for task, rates in first.rates.items():
        differences = [rate - second.rates[task][id_] for id_, rate in rates.items()]
        cluster_keys = first.entry.results[task].cluster_keys
        low, high = compute_difference_interval(differences, [cluster_keys[id_] for id_ in rates])
        mean = fmean(differences)
        estimates.append(Estimate(value=mean, upper=mean, low=low, high=high, instances=len(rates)))
    return average_estimates(estimates).low > 0
