"""Terminal interaction of `mmgr generate`: the plan, the cost confirmation and the final status."""

import math
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import typer

from mmgr_app.hints import format_score_command
from mmgr_app.terminal import messages, show_progress
from mmgr_core.errors import MmgrError
from mmgr_core.redaction import redact_settings
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.ranks import Rank, get_current_rank
from mmgr_core.run.records import Status
from mmgr_core.workers import open_worker_pool
from mmgr_dataset.short_prompts import SHORT_PROMPTS_NAME, name_prompt_tracks
from mmgr_generators.hosted.base import HostedGenerator
from mmgr_generators.hosted.billed_executor import SpendingPolicy
from mmgr_generators.hosted.budget import CostEstimate, estimate_run_cost
from mmgr_generators.plan import Plan
from mmgr_generators.runner import Listener, RunResult
from mmgr_generators.session import execute_plan, get_billed_generator

_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_INTERRUPTED_EXIT_CODE = 130
_MAX_PRECISION_POINTS = 50
_STATUS_LABELS: dict[Status, str] = {
    "done": "made",
    "refused": "refused",
    "failed": "failed",
    "submitted": "still to collect",
    "unknown": "of unknown fate",
}


@dataclass(frozen=True)
class CostOptions:
    dry_run: bool
    max_cost: float | None
    yes: bool
    repeat_unknown: bool


def run_generation(plan: Plan, options: CostOptions, precision: float | None = None) -> None:
    """Print `plan`, confirm its cost according to `options`, and execute it unless this is a dry run.

    With `precision`, a task stops once the half-width of its interval is within that many points.
    """
    rank, hosted_generator = get_current_rank(), get_billed_generator(plan.generator)
    if options.max_cost is not None and not 0 <= options.max_cost < math.inf:
        raise MmgrError("--max-cost is a number of US dollars, zero or more.")
    if precision is not None and not 0 < precision < _MAX_PRECISION_POINTS:
        raise MmgrError(
            f"--precision must be between 0 and {_MAX_PRECISION_POINTS} percentage points, such as 5."
        )
    if hosted_generator and rank.world_size > 1:
        raise MmgrError(f"A hosted model needs no launcher: it has --workers. {rank.describe_launch()}")
    cost = estimate_run_cost(plan, hosted_generator, options.repeat_unknown) if hosted_generator else None
    lines = list(_describe_plan(plan, cost, precision)) if rank.index == 0 or options.dry_run else []
    for line in [*lines, rank.describe_launch()] if rank.world_size > 1 else lines:
        (print if options.dry_run else messages.print)(line)
    if options.dry_run:
        return
    spending = _confirm_spending(hosted_generator, cost, options) if hosted_generator and cost else None
    with (
        _monitor_precision(plan, precision) as find_stop_reason,
        show_progress() as on_progress,
        _handle_stop_signals(),
    ):
        result = execute_plan(plan, rank, Listener(on_progress, messages.print, find_stop_reason), spending)
    _report_run_result(plan, result, rank)


def _describe_plan(plan: Plan, cost: CostEstimate | None, precision: float | None) -> Iterator[str]:
    generator, expected, pending = plan.generator, len(plan.sample_keys), len(plan.pending)
    yield from plan.notes
    yield (
        f"{generator.name}{' (fast)' if generator.fast else ''}: {expected:,} {generator.modality} outputs "
        f"in {plan.writer.path}; {expected - pending:,} are done and {pending:,} to make."
    )
    if settings := redact_settings(generator.settings):
        yield "Settings: " + ", ".join(f"{name}={value!r}" for name, value in settings.items())
    tracks = name_prompt_tracks(plan.writer.manifest.prompt_hashes, generator.modality)
    if custom_tasks := [task for task in plan.ids if task in tracks]:
        kind = "Short" if all(tracks[task] == SHORT_PROMPTS_NAME for task in custom_tasks) else "Other"
        yield f"{kind} prompts for {', '.join(custom_tasks)}, which are ranked apart."
    if precision is not None:
        yield f"The figures are for a full run. Rule-scored tasks stop at about ±{precision:g} points."
    yield from generator.describe_resources(Counter(sample_key.task for sample_key in plan.pending))
    if cost is None:
        return
    if cost.typical_cost is None or cost.max_cost is None:
        yield f"{cost.request_count:,} paid requests, at a price that is not known."
    elif cost.request_count and cost.max_cost == 0:
        yield f"{cost.request_count:,} requests, at no cost."
    else:
        max_cost_text = f", and at most ${cost.max_cost:,.2f}" if cost.max_cost > cost.typical_cost else ""
        yield f"{cost.request_count:,} paid requests: about ${cost.typical_cost:,.2f}{max_cost_text}."
    if cost.incurred_cost:
        yield f"The run has cost ${cost.incurred_cost:,.2f} so far."
    if cost.job_count:
        yield f"{cost.job_count:,} jobs are paid for, and will be collected."
    if cost.skipped_count:
        yield f"{cost.skipped_count:,} requests of unknown outcome are repeated only with --repeat-unknown."


def _confirm_spending(
    hosted_generator: HostedGenerator, cost: CostEstimate, options: CostOptions
) -> SpendingPolicy:
    if options.max_cost is not None:
        return SpendingPolicy(options.max_cost, options.repeat_unknown)
    if cost.request_count and cost.max_cost != 0 and not options.yes:
        if not sys.stdin.isatty():
            raise MmgrError(
                f"{hosted_generator.name} costs money. Add --max-cost USD, or --yes to accept the cost."
            )
        typer.confirm("Go on?", abort=True, err=True)
    # The confirmed maximum becomes the cost limit.
    return SpendingPolicy(
        None if cost.max_cost is None else cost.incurred_cost + cost.max_cost, options.repeat_unknown
    )


@contextmanager
def _monitor_precision(plan: Plan, precision: float | None) -> Iterator[Callable[[str], str | None]]:
    """Yield the runner's `find_stop_reason` callback, which scores outputs in a worker process."""
    if precision is None:
        yield Listener.find_stop_reason
        return
    from mmgr_metrics.runs.precision_monitor import PrecisionMonitor

    with open_worker_pool(1) as pool:
        yield PrecisionMonitor(
            plan.writer.directory,
            plan.data,
            plan.generator.modality,
            plan.ids,
            plan.sample_count,
            precision,
            pool,
        ).find_stop_reason


@contextmanager
def _handle_stop_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt on the first stop signal, so that in-flight work is saved.

    A second signal terminates the process immediately, which corrupts no file.
    """

    def handle_signal(*_: object) -> None:
        for number in previous_handlers:
            if signal.Signals(number).name != "SIGHUP":  # A closing terminal sends it twice.
                signal.signal(number, signal.SIG_DFL)
            else:
                signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    # nohup and background jobs ignore some signals, which must stay ignored.
    previous_handlers = {
        n: signal.signal(n, handle_signal) for n in _STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _report_run_result(plan: Plan, result: RunResult, rank: Rank) -> None:
    counts, run_directory = result.counts, plan.writer.path
    parts = [f"{counts[status]:,} {word}" for status, word in _STATUS_LABELS.items() if counts[status]]
    parts += [f"{result.locked_count:,} left to other processes"] if result.locked_count else []
    rank_prefix = f"Rank {rank.index} of {rank.world_size}: " if rank.world_size > 1 else ""
    messages.print(f"{rank_prefix}{', '.join(parts) or 'Nothing made'}.")
    for task, reason in result.stop_reasons.items():
        messages.print(f"{rank_prefix}{task} stopped early. {reason}")
    if result.stop_reasons:
        messages.print("To complete the run, repeat the command without --precision.")
    if get_billed_generator(plan.generator) and (
        total_cost := sum(record.cost_usd for record in RunDirectory(run_directory).load_records())
    ):
        messages.print(f"The run has cost up to ${total_cost:,.2f}.")
    if isinstance(result.stopped_by, KeyboardInterrupt):
        messages.print("Stopped. The same command resumes.")
        raise typer.Exit(_INTERRUPTED_EXIT_CODE)
    if result.stopped_by:
        # A launcher kills every rank when one fails, and the others can still finish this rank's shard.
        if rank.world_size > 1 and counts["done"] and isinstance(result.stopped_by, MmgrError):
            messages.print(f"{rank_prefix}stopped. {result.stopped_by}")
            return
        raise result.stopped_by
    if counts["unknown"]:
        raise MmgrError(
            f"{counts['unknown']:,} requests may have been billed without giving an output; their records in "
            f"{run_directory} say why. To send them again, and perhaps pay twice, add --repeat-unknown."
        )
    if counts["failed"] or counts["submitted"]:
        messages.print("The same command tries the rest again.")
        if rank.world_size == 1 and not (counts["done"] or counts["refused"]):
            raise typer.Exit(1)
    elif rank.index == 0:
        messages.print(f"Next: {format_score_command(run_directory, plan.data.path)}")
