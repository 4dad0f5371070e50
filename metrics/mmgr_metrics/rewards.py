"""Rewards for a batch of rollouts."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import ValueRange, ValueRangeError, list_matching_layouts
from mmgr_core.modality import Modality
from mmgr_core.run.ranks import get_current_rank
from mmgr_core.workers import count_usable_cores, map_in_threads
from mmgr_dataset.batches import split_batch
from mmgr_dataset.rows import reference_of
from mmgr_dataset.task import Row
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.registry import get_gate
from mmgr_metrics.results import Score, Status
from mmgr_metrics.rollout_shapes import check_fps, check_scored_rollouts
from mmgr_metrics.scoring import make_blank_score, score

if TYPE_CHECKING:
    from mmgr_metrics.judge.panel import Panel

Shaping = Literal["gate", "progress"]
_MAX_DEFAULT_THREADS = 8


@dataclass(frozen=True)
class RewardBatch:
    """The rewards of a batch of B rollouts.

    Attributes:
        rewards: A float32 array of shape (B,), with values from 0 to 1.
        is_decided: A boolean array of shape (B,). Where it is False, the verdict is open and the reward is 0.
        scores: Each rollout's verdict, criteria and evidence.
    """

    rewards: np.ndarray
    is_decided: np.ndarray
    scores: list[Score]


def compute_rewards(
    rows: Any,
    outputs: Any,
    *,
    fps: float | None = None,
    layout: str | None = None,
    value_range: ValueRange | None = None,
    shaping: Shaping = "gate",
    modality: Modality | None = None,
    judge: str | Sequence[str] | Panel | None = None,
    options: ReaderOptions | None = None,
    workers: int | None = None,
) -> RewardBatch:
    """Score a batch of rollouts in parallel. A broken rollout gets the reward 0 and affects no other.

    Args:
        rows: A list of rows, a dataset or a slice of one in any format, or a collated batch, of any tasks.
        outputs: An array or tensor with a batch axis, or a list of anything that `score` accepts. Tensors may
            have any float type and device, and may carry gradients. Strings are text answers unless
            `modality` is `video` or `image`.
        fps: The frame rate, which videos in memory require.
        layout: `BCHW`, `BHWC`, `BTCHW`, `BTHWC` or `BCTHW`. It may be omitted where only one fits the shape.
        value_range: The float values of black and white. The default is (0, 1).
        shaping: `gate` gives 1 for a pass and 0 otherwise. `progress` gives a dense reward in which every
            pass is above every failure.
        modality: The expected modality; a rollout of another fails.
        judge: The model or models that decide what the rules leave open.
        options: The reader's options.
        workers: The number of threads. The default is this rank's fraction of the cores, up to 8.

    Returns:
        The rewards, whether each verdict is decided, and the scores.

    Raises:
        MmgrError: If an argument is invalid, the lengths differ, a task needs a judge and none is named, or
            even the largest rollout is too short or too small for a row; see `check_rollout_shape`.
    """
    if shaping not in get_args(Shaping):
        raise MmgrError(f"There is no shaping '{shaping}'. Choose from {', '.join(get_args(Shaping))}.")
    check_fps(fps)
    rows = split_batch(rows)
    _check_outputs(outputs, len(rows), layout)
    if judge:
        from mmgr_metrics.judge.panel import resolve_panel

        judge = resolve_panel(judge)
    else:
        _check_no_judge_needed(rows)
    options = options or ReaderOptions()
    range_errors: list[ValueRangeError] = []

    def score_rollout(pair: tuple[Row, Any]) -> Score:
        row, output = pair
        expected_modality = modality or ("text" if isinstance(output, str) else None)
        status: Status = "missing"
        reason = "The output is None."
        try:
            if output is not None:
                return score(
                    row,
                    output,
                    fps=fps,
                    layout=layout,
                    value_range=value_range,
                    modality=expected_modality,
                    judge=judge,
                    options=options,
                )
        except ValueRangeError as error:
            range_errors.append(error)
            status, reason = "unreadable", str(error)
        except MmgrError:
            raise
        except Exception as error:  # A fault in a reader must not end a training run.
            status, reason = "undecided", f"The scorer failed on this output: {type(error).__name__}: {error}"
            warnings.warn(f"{row['id']}: {reason}", RuntimeWarning, stacklevel=1)
        return make_blank_score(row, expected_modality or "video", "verified", options, status, reason)

    core_count = max(count_usable_cores() // get_current_rank().local_size, 1)
    thread_count = workers or min(core_count, _MAX_DEFAULT_THREADS)
    scores = list(map_in_threads(score_rollout, zip(rows, outputs, strict=True), thread_count))
    if range_errors and all(result.status != "scored" for result in scores):
        raise range_errors[0]  # Not one divergent rollout, but the caller's value range.
    check_scored_rollouts(rows, outputs, scores, fps, layout, options, has_judge=bool(judge))
    is_decided = np.array([result.passed is not None for result in scores], bool)
    rewards = [result.reward if shaping == "gate" else result.progress for result in scores]
    return RewardBatch(np.array(rewards, np.float32) * is_decided, is_decided, scores)


def _check_outputs(outputs: Any, row_count: int, layout: str | None) -> None:
    if isinstance(outputs, str) or not hasattr(outputs, "__len__"):
        raise MmgrError(f"`outputs` is a list or a batched array, not {type(outputs).__name__}.")
    if len(outputs) != row_count:
        raise MmgrError(
            f"There are {len(outputs)} outputs for {row_count} rows. Repeat a row for each of its rollouts."
        )
    for shape in {tuple(output.shape) for output in outputs if hasattr(output, "shape")}:
        candidates = list_matching_layouts(shape)
        if len(shape) < 3 or (layout is None and len(candidates) > 1):
            choices = " or ".join(f"B{name}" for name in candidates) or "a batch of RGB images or videos"
            raise MmgrError(
                f"Each output has the shape {shape}. Pass `layout`, with outputs that are {choices}."
            )


def _check_no_judge_needed(rows: Sequence[Row]) -> None:
    for row in rows:
        if get_gate(row["task"]).needs_judge or reference_of(row).get("judge_only"):
            raise MmgrError(
                f"Only a judge can pass {row['id']} of {row['task']}, so every reward would be 0. "
                "Name one with `judge`."
            )
