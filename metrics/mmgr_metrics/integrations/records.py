"""Rewards for the records that `mmgr export --split train` writes for trainers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_dataset.task import Row
from mmgr_metrics.rewards import RewardBatch, compute_rewards
from mmgr_metrics.rollout_shapes import check_rollout_shape

OPTION_NAMES = ("shaping", "fps", "layout", "value_range", "judge", "workers")


def compute_record_rewards(
    records: Sequence[Mapping[str, Any]], outputs: Any, options: Mapping[str, Any]
) -> RewardBatch:
    """Score `outputs` against exported `records`.

    Args:
        records: Each has `id`, `task`, `reference`, the axes, `input_path` and, for a video, `fps`.
        outputs: As for `compute_rewards`.
        options: A trainer's settings. Those in `OPTION_NAMES` are passed on; `fps` overrides the records'.

    Raises:
        MmgrError: If a record's input image is missing, or the records differ in `fps`.
    """
    arguments = {name: options[name] for name in OPTION_NAMES if options.get(name) is not None}
    if "fps" not in arguments:
        arguments["fps"] = _get_frame_rate(records)
    return compute_rewards([_load_row(record) for record in records], outputs, **arguments)


def check_record_shape(
    records: Sequence[Mapping[str, Any]], size: tuple[int, int], frame_count: int | None, fps: float | None
) -> None:
    """Call `check_rollout_shape` for exported `records`. `fps` overrides the records' frame rate."""
    rows = [_load_row(record) for record in records]
    check_rollout_shape(rows, size, frame_count, _get_frame_rate(records) if fps is None else fps)


def _get_frame_rate(records: Sequence[Mapping[str, Any]]) -> float | None:
    frame_rates = {record["fps"] for record in records if record.get("fps")}
    if len(frame_rates) > 1:
        raise MmgrError(f"The records have the frame rates {sorted(frame_rates)}. Set `fps` to one.")
    return min(frame_rates, default=None)


def _load_row(record: Mapping[str, Any]) -> Row:
    """Read the input image from disk, because a trainer's copy may be resized or cropped."""
    path = Path(record.get("input_path") or "")
    if not path.is_file():
        raise MmgrError(
            f"The input_path of record {record.get('id')} is {record.get('input_path')!r}, which is no file. "
            "Run `mmgr export --split train` to a directory that every reward worker can read at that path."
        )
    return {**record, "image": {"bytes": path.read_bytes()}}
