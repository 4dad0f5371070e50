"""Refusing rollouts that are too short or too small for any solution to pass."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, TypeVar

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import resolve_layout
from mmgr_core.media.outputs import open_output
from mmgr_dataset.batches import split_batch
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import reference_of
from mmgr_dataset.task import Row
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.reference_rollouts import ReferenceRollout, RolloutShape, Size
from mmgr_metrics.registry import get_gate
from mmgr_metrics.results import Score

_Result = TypeVar("_Result")

_MAX_MEASURED_ROWS = 4  # Of each task in one call. Each costs at least one scoring.
_MAX_CACHED_KEYS = 200_000
# Of the reference solution's smallest passing size. A sharper or bolder solution may pass down to here.
_MARGINAL_SIZE_FRACTION = 0.6
_DEFAULT_MAX_SPEEDUP = 3  # Over the shortest passing oracle, for a gate that states no lower bound.
_accepted_keys: set[Hashable] = set()


def check_rollout_shape(
    rows: Any, size: tuple[int, int], frame_count: int | None = None, fps: float | None = None
) -> None:
    """Check, before any rollout is generated, that a solution of this shape can pass each row's gate.

    A video is refused below the frame count that the gate's speed limit requires, and a size below 60% of
    the smallest at which the reference solution passes. Between those bounds and what the reference solution
    needs, this warns with a `RuntimeWarning`. That solution is scored only for each task's hardest rows.

    Args:
        rows: As for `compute_rewards`.
        size: The width and height of each rollout.
        frame_count: The length of each video. None or 1 for images.
        fps: The frame rate, which a video requires.

    Raises:
        MmgrError: If an argument is invalid, or a row cannot pass. The message names the smallest frame
            count and size at which that row's reference solution passes.
    """
    if not (isinstance(size, Sequence) and len(size) == 2 and all(map(_is_positive_integer, size))):
        raise MmgrError(f"`size` is a width and a height in pixels, such as (832, 480), not {size!r}.")
    if frame_count is not None and not _is_positive_integer(frame_count):
        raise MmgrError(f"`frame_count` is a positive integer, or None for images, not {frame_count!r}.")
    check_fps(fps)
    shape = RolloutShape((int(size[0]), int(size[1])))
    if frame_count is not None and frame_count > 1:
        if fps is None:
            raise MmgrError("A video needs `fps`: some rules count seconds.")
        shape = replace(shape, frame_count=int(frame_count), fps=fps)
    rows = split_batch(rows)
    for task in map(get_task, {row["task"] for row in rows}):
        if shape.modality not in task.modalities:
            raise MmgrError(f"{task.name} takes {' or '.join(task.modalities)}, not {shape.modality}.")
    _check_rows(rows, shape, ReaderOptions(), has_judge=False)


def check_fps(fps: Any) -> None:
    """Raise `MmgrError` unless `fps` is None or a positive, finite number."""
    is_number = isinstance(fps, Real) and not isinstance(fps, bool)
    if fps is not None and not (is_number and 0 < fps < math.inf):
        raise MmgrError(f"`fps` is a positive number of frames per second, such as 16, not {fps!r}.")


def check_scored_rollouts(
    rows: Sequence[Row],
    outputs: Iterable[Any],
    scores: Sequence[Score],
    fps: float | None,
    layout: str | None,
    options: ReaderOptions,
    has_judge: bool,
) -> None:
    """Raise `MmgrError` if the trainer's shape is too short or too small for a row without a pass.

    The trainer's shape is the largest among the batch's readable rollouts of its majority modality, so a
    truncated rollout among complete ones is only a failure.
    """
    readable = [
        (row, output, result)
        for row, output, result in zip(rows, outputs, scores, strict=True)
        if result.status in ("scored", "undecided")
    ]
    modality_counts = Counter(result.modality for *_, result in readable)
    modality = next((name for name in ("video", "image") if 2 * modality_counts[name] > len(readable)), None)
    readable = [item for item in readable if item[2].modality == modality]
    passed_ids = {result.id for result in scores if result.passed}
    failed_rows = [row for row, *_ in readable if row["id"] not in passed_ids]
    shape: RolloutShape | None = None
    for _, output, _ in readable if failed_rows else ():
        measured = _call_or_none(_measure_shape, output, modality, fps, layout)
        if measured and (merged := _merge_shapes(shape or measured, measured)) != shape:
            shape = merged
            if not _list_unverified(failed_rows, shape, options, has_judge):
                return  # The other files need not be decoded again.
    if shape:
        _check_rows(failed_rows, shape, options, has_judge)


def _check_rows(rows: Sequence[Row], shape: RolloutShape, options: ReaderOptions, has_judge: bool) -> None:
    unverified = _list_unverified(rows, shape, options, has_judge)
    for task in dict.fromkeys(reference.row["task"] for reference in unverified.values()):
        references = {key: item for key, item in unverified.items() if item.row["task"] == task}
        bounds = {
            key: None
            if item.is_length_exportable(shape)
            else _call_or_none(item.compute_frame_count_bound, shape.fps)
            for key, item in references.items()
        }
        ranked = sorted(references, key=lambda key: references[key].exportable_size, reverse=True)
        longest = sorted(ranked, key=lambda key: bounds[key] or 0, reverse=True)
        for key in list(dict.fromkeys([longest[0], ranked[0], *longest]))[:_MAX_MEASURED_ROWS]:
            _check_row(references[key], shape, bounds[key])
            if len(_accepted_keys) >= _MAX_CACHED_KEYS:
                _accepted_keys.clear()
            _accepted_keys.add(key)


def _list_unverified(
    rows: Sequence[Row], shape: RolloutShape, options: ReaderOptions, has_judge: bool
) -> dict[Hashable, ReferenceRollout]:
    """Return, by cache key, the rule-scored rows for which `shape` is neither exportable nor accepted."""

    def create_if_unverified(row: Row) -> ReferenceRollout | None:
        if get_gate(row["task"]).needs_judge or reference_of(row).get("judge_only"):
            return None
        reference = ReferenceRollout(row, options, has_judge)
        checks = reference.is_size_exportable(shape.size), reference.is_length_exportable(shape)
        return None if all(checks) else reference

    rows_by_key = {(row["id"], hash(row["reference"]), shape, options, has_judge): row for row in rows}
    return {
        key: reference
        for key, row in rows_by_key.items()
        if key not in _accepted_keys and (reference := _call_or_none(create_if_unverified, row))
    }


def _check_row(reference: ReferenceRollout, shape: RolloutShape, frame_count_bound: int | None) -> None:
    min_size = _call_or_none(_find_required_size, reference, shape)
    min_frame_count = _call_or_none(
        _find_required_frame_count, reference, replace(shape, size=min_size or shape.size)
    )
    if not (min_size or min_frame_count):
        return
    length = f"{shape.frame_count} frames at {shape.fps:g} fps and " if shape.frame_count else ""
    subject = f"{reference.row['id']} of {reference.row['task']} at {length}{_format_size(shape.size)} pixels"
    requirements = [f"{min_frame_count} frames at that rate"] if min_frame_count else []
    requirements += [f"{_format_size(min_size)} pixels"] if min_size else []
    remedy = (
        f"Its reference solution needs at least {' and '.join(requirements)}. Generate such rollouts, and "
        "give `mmgr export` the same --frames and --size, so that it leaves out the problems that need more."
    )
    bound = frame_count_bound or (min_frame_count or 0) / _DEFAULT_MAX_SPEEDUP
    is_too_small = min_size and _compute_size_fraction(shape.size, min_size) < _MARGINAL_SIZE_FRACTION
    if is_too_small or (shape.frame_count or 0) < bound:
        raise MmgrError(f"No solution can pass {subject}. {remedy}")
    qualities = " and ".join(["faster"] * bool(min_frame_count) + ["sharper"] * bool(min_size))
    message = f"Only a solution {qualities} than the reference can pass {subject}. {remedy}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def _find_required_size(reference: ReferenceRollout, shape: RolloutShape) -> Size | None:
    """Return the smallest passing size if `shape.size` is too small, and None otherwise."""
    if reference.is_size_exportable(shape.size):
        return None
    shape = reference.find_sufficient_shape(shape)
    if reference.is_passing(shape) or not (min_size := reference.find_min_size(shape)):
        return None
    return min_size if _compute_size_fraction(shape.size, min_size) < 1 else None


def _compute_size_fraction(size: Size, min_size: Size) -> float:
    return min(size[0] / min_size[0], size[1] / min_size[1])


def _find_required_frame_count(reference: ReferenceRollout, shape: RolloutShape) -> int | None:
    """Return the smallest passing frame count if `shape` is too short, and None otherwise."""
    if reference.is_length_exportable(shape) or reference.is_passing(shape):
        return None
    return reference.find_min_frame_count(shape)


def _measure_shape(output: Any, modality: Any, fps: float | None, layout: str | None) -> RolloutShape:
    """Return the shape of a readable `output`. Only a file is decoded."""
    if modality == "video" and getattr(output, "ndim", None) == 4:
        axes = dict(zip(resolve_layout(tuple(output.shape), layout), output.shape, strict=True))
        return RolloutShape((axes["W"], axes["H"]), axes["T"], fps or 0)
    if modality == "image" and getattr(output, "ndim", None) == 3:
        axes = dict(zip(resolve_layout(tuple(output.shape), layout), output.shape, strict=True))
        return RolloutShape((axes["W"], axes["H"]))
    # The range of float values has no effect on the shape.
    opened: Any = open_output(output, fps, modality, layout, value_range=(-255, 255))
    frames = opened.iter_frames()
    last = next(frames)
    size = last.width, last.height
    if modality == "image":
        return RolloutShape(size)
    if isinstance(output, list | tuple):
        return RolloutShape(size, len(output), fps or 0)
    frame_count = 1
    for last in frames:  # noqa: B007
        frame_count += 1
    return RolloutShape(size, frame_count, round((frame_count - 1) / last.time, 3) if last.time else fps or 1)


def _merge_shapes(first: RolloutShape, second: RolloutShape) -> RolloutShape:
    longer = max(first, second, key=lambda shape: shape.frame_count or 0)
    return replace(longer, size=(max(first.size[0], second.size[0]), max(first.size[1], second.size[1])))


def _call_or_none(function: Callable[..., _Result], *arguments: Any) -> _Result | None:
    """Return None if `function` fails, as it does without an oracle. Such a failure refutes no shape."""
    try:
        return function(*arguments)
    except Exception:
        return None


def _is_positive_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _format_size(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
