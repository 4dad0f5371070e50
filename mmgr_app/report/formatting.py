"""Formatting of numbers and names for pages and exports."""

import re
from collections.abc import Iterable
from datetime import datetime

from mmgr_dataset.registry import get_task
from mmgr_dataset.short_prompts import SHORT_PROMPTS_NAME, name_prompt_tracks
from mmgr_metrics.blind_rates import BlindRates
from mmgr_metrics.gate import Criterion
from mmgr_metrics.results import NO_OUTPUT_STATUSES, OPEN_STATUSES
from mmgr_metrics.summary import Estimate, Summary, TaskSummary
from mmgr_metrics.versions import is_earlier_version

PAPER_DISCLAIMER = (
    "Built instances follow the design of the MMGR paper (arXiv 2512.14691) but are not its files, and "
    "these scorers are not its own, so these results are not comparable with the paper's."
)
SCORING_METHOD_NOTE = (
    "A score is the mean over instances of the mean over samples. Its 95% interval treats an instance's "
    "samples as one cluster, and likewise the rows of one house or one repeated ARC puzzle. Missing, refused "
    "and unreadable outputs count as failures."
)
BLIND_RATES_NOTE = (
    "Blind is the percent that the strongest known policy passes without solving the problem, and chance is "
    "that of random guessing. They are shown only for the problem design and scorer they were measured on."
)
PROGRESS_NOTE = (
    "Progress is the mean percent of a problem that was solved legally. A pass counts as 100, and a failure "
    "as at most 90."
)
_TITLES = {"spatial_2d": "2D spatial", "spatial_3d": "3D spatial"}


def format_title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def format_percent(rate: float, signed: bool = False) -> str:
    """Format `rate` in percent with one decimal, or two if one would round it to 0 or 100."""
    decimals = 2 if 0 < abs(rate) < 1 and round(abs(rate), 3) in (0, 1) else 1
    sign = "−" if rate < 0 else "+" if signed and rate > 0 else ""
    return f"{sign}{100 * abs(rate):.{decimals}f}"


def format_estimate(estimate: Estimate, signed: bool = False) -> str:
    """Format the value of `estimate`, or its range if there are open verdicts."""
    bounds = dict.fromkeys(format_percent(bound, signed) for bound in (estimate.value, estimate.upper))
    return (" to " if signed else "–").join(bounds)


def format_interval(estimate: Estimate, signed: bool = False) -> str:
    return f"[{format_percent(estimate.low, signed)}, {format_percent(estimate.high, signed)}]"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_date(timestamp: datetime) -> str:
    return timestamp.date().isoformat()


def format_status_counts(task: TaskSummary) -> list[str]:
    """Format the count of each missing-output or open status in `task`, such as `3 missing`."""
    return [
        f"{task.statuses[status]:,} {status.replace('_', ' ')}"
        for status in (*NO_OUTPUT_STATUSES, *OPEN_STATUSES)
        if task.statuses.get(status)
    ]


def format_blind_rates(rates: BlindRates | None) -> str:
    """Return the rates in percent, such as `blind 2.5, chance 0.4`, or an empty string."""
    return ", ".join(f"{name} {format_percent(rate)}" for name, rate in rates or () if rate is not None)


def describe_earlier_scorers(summary: Summary) -> str:
    """Return a notice that names the tasks which an earlier scorer version scored, or an empty string."""
    tasks = [
        get_task(name)
        for name, task in summary.tasks.items()
        if is_earlier_version(name, task.scorer_version)
    ]
    if not tasks:
        return ""
    has_clusters = any(task.cluster_key and summary.tasks[task.name].scorer_version == "1" for task in tasks)
    return (
        f"An earlier scorer version scored {', '.join(task.title for task in tasks)}"
        f"{', and its intervals ignore shared houses and repeated puzzles' if has_clusters else ''}. "
        "Run `mmgr score` on the run again to compare it with current results."
    )


def list_run_flags(summary: Summary) -> list[str]:
    """Return the flags among `baseline`, `partial`, `fast` and the prompts' that apply to `summary`."""
    partial = bool(summary.unattempted_count) or any(task.partial for task in summary.tasks.values())
    flags = {
        "baseline": summary.baseline,
        "partial": partial,
        "fast": summary.fast,
    }
    tracks = name_prompt_tracks(summary.prompt_hashes, summary.modality)
    return [*(flag for flag, applies in flags.items() if applies), *list_prompt_flags(tracks.values())]


def list_prompt_flags(tracks: Iterable[str | None]) -> list[str]:
    """Return `short prompts` and `other prompts`, as far as they occur in the prompt `tracks` of tasks."""
    flags = ("short prompts" if track == SHORT_PROMPTS_NAME else "other prompts" for track in tracks if track)
    return list(dict.fromkeys(flags))


def format_requirement(criterion: Criterion) -> str:
    if criterion.is_fraction:
        return f"full {criterion.name}"
    return criterion.name if criterion.good else f"not {criterion.name}"


def format_scoring_config(edition: str | None, protocol: str, scorer_version: str, judge: str | None) -> str:
    """Format the settings that must be equal for results to be comparable."""
    judge_text = f", judge {judge}" if judge else ""
    return f"edition {edition or 'unknown'}, protocol {protocol}, scorer {scorer_version}{judge_text}"


def slugify_name(name: str) -> str:
    """Convert `name` to a lowercase ASCII string that is safe in a file name."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "unnamed"
