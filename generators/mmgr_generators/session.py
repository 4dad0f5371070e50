"""Planning and executing a run from Python."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mmgr_core.errors import MmgrError
from mmgr_core.modality import Modality
from mmgr_core.run.ranks import Rank
from mmgr_core.workers import ProgressCallback
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_generators.attempts import Executor
from mmgr_generators.generator import Generator
from mmgr_generators.hosted.base import HostedGenerator
from mmgr_generators.hosted.billed_executor import BilledExecutor, SpendingPolicy
from mmgr_generators.model_names import create_generator
from mmgr_generators.plan import Plan, Selection, plan_run
from mmgr_generators.registry import GeneratorOptions
from mmgr_generators.runner import Listener, Runner, RunResult


def get_billed_generator(generator: Generator) -> HostedGenerator | None:
    """Return `generator` if it is a hosted generator whose requests may be billed, and otherwise None."""
    return generator if isinstance(generator, HostedGenerator) and generator.model.is_hosted else None


def execute_plan(
    plan: Plan, rank: Rank, listener: Listener, spending: SpendingPolicy | None = None
) -> RunResult:
    """Generate the pending outputs of `plan`.

    Args:
        plan: The run and its pending outputs.
        rank: This process's rank, which selects its shard.
        listener: Receives progress and messages.
        spending: The spending that the user authorized. A hosted model requires it.

    Returns:
        The count of each status, and the exception that stopped the run, if any.

    Raises:
        MmgrError: Spending is not authorized, or another command is spending on the run.
    """
    billed_generator = get_billed_generator(plan.generator)
    if billed_generator is None:
        return Runner(plan, Executor(plan, listener.on_message), rank, listener).execute_plan()
    if spending is None:
        raise MmgrError(
            f"{billed_generator.name} costs money, so it needs a cap: use `mmgr generate --max-cost`."
        )
    if spending.cost_limit is not None:
        billed_generator.model.require_price()
    lock = plan.writer.try_lock("spending")
    if lock is None:
        raise MmgrError(f"Another command is spending on {plan.writer.path}. Wait for it, or stop it.")
    try:
        return Runner(
            plan, BilledExecutor(plan, billed_generator, spending, listener.on_message), rank, listener
        ).execute_plan()
    finally:
        lock.release()


def generate_run(
    model: str,
    out: Path,
    *,
    data: Path,
    tasks: Sequence[str] = (),
    modality: Modality | None = None,
    samples: int | None = None,
    limit: int | None = None,
    where: Mapping[str, str] | None = None,
    on_progress: ProgressCallback = Listener.on_progress,
    on_message: Callable[[str], None] = Listener.on_message,
) -> RunResult:
    """Run `mmgr generate` in this process, for a model that costs nothing. The arguments are its options.

    Returns:
        The count of each status.

    Raises:
        MmgrError: An argument is invalid, the model costs money, or the run was stopped.
    """
    generator = create_generator(model, GeneratorOptions(modality))
    plan = plan_run(generator, BuiltDirectory(data), out, Selection(tasks, samples, limit, where or {}))
    for note in plan.notes:
        on_message(note)
    result = execute_plan(plan, Rank(), Listener(on_progress, on_message))
    if result.stopped_by:
        raise result.stopped_by
    return result
