"""The gate registry, and scoring outputs by rule or with a judge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.registry import get_gate, register_gate
from mmgr_metrics.results import Evidence, Findings, Score, Violation
from mmgr_metrics.rewards import RewardBatch, compute_rewards
from mmgr_metrics.rollout_shapes import check_rollout_shape
from mmgr_metrics.scoring import score

if TYPE_CHECKING:
    from mmgr_metrics.evaluate_module import GateModule

__all__ = [
    "Criterion",
    "Evidence",
    "Findings",
    "Gate",
    "ReaderOptions",
    "RewardBatch",
    "Score",
    "Violation",
    "check_rollout_shape",
    "compute_rewards",
    "get_gate",
    "load",
    "register_gate",
    "score",
]


def load(task: str, **settings: Any) -> GateModule:
    """Return the module that `evaluate.load("mmgr/<task>_gate")` returns, without a built directory.

    Args:
        task: The task's name, with or without the suffix `_gate`.
        **settings: Defaults for `compute`, such as `fps` or `judge`, and `evaluate.Metric`'s own arguments.

    Raises:
        MmgrError: If there is no such task.
    """
    from mmgr_metrics.cards import get_module_class_name
    from mmgr_metrics.evaluate_module import GateModule

    name = get_gate(task.removesuffix("_gate")).task
    return type(get_module_class_name(name), (GateModule,), {"task": name})(**settings)
