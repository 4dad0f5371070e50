"""Measuring the shapes at which a row's reference solution passes its gate."""

from __future__ import annotations

import sys
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from math import ceil
from random import Random
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_core.modality import Modality
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import IMAGE_COLUMNS, get_row_image, open_row_images
from mmgr_dataset.task import Row, VideoFormat
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.registry import get_gate
from mmgr_metrics.scoring import score

Size = tuple[int, int]

_LIMITS_MODULE_NAME = "rollout_limits"
_MAX_FRAME_COUNT = 1024
_WIDTH_MULTIPLE, _WIDTH_FACTOR = 16, 0.9
# A reader can fail at one size and pass at the next smaller one, so a search continues past a failure.
_MAX_CONSECUTIVE_FAILURES = 2


@dataclass(frozen=True)
class RolloutShape:
    """A rollout's width and height and, for a video, its frame count and frame rate."""

    size: Size
    frame_count: int | None = None
    fps: float = 0.0

    @property
    def modality(self) -> Modality:
        return "image" if self.frame_count is None else "video"


class ReferenceRollout:
    """The reference solution of `row`, at any shape.

    A shape is exportable if `mmgr export --split train` renders the solution at it, which has a margin.

    Args:
        row: A row with an input image.
        options: The reader's options.
        has_judge: Whether an open verdict counts as a pass, because a judge can decide it.
    """

    def __init__(self, row: Row, options: ReaderOptions, has_judge: bool) -> None:
        self.row = {**dict.fromkeys(IMAGE_COLUMNS), **row}
        self._options, self._has_judge = options, has_judge
        self._task, self._limits = get_task(row["task"]), _import_limits(row["task"])

    @cached_property
    def input_size(self) -> Size:
        image = self.row["image"]
        if isinstance(image, np.ndarray):
            return image.shape[1], image.shape[0]
        return open_row_images({**dict.fromkeys(IMAGE_COLUMNS), "image": image})["image"].size

    @cached_property
    def exportable_size(self) -> Size:
        """The smallest exportable size; the input's size if the task states no minimum."""
        scale = self._task.compute_min_scale(self.row) or 1
        return ceil(self.input_size[0] * scale), ceil(self.input_size[1] * scale)

    def is_size_exportable(self, size: Size) -> bool:
        return size[0] >= self.exportable_size[0] and size[1] >= self.exportable_size[1]

    def is_length_exportable(self, shape: RolloutShape) -> bool:
        return shape.frame_count is None or self._render_exported_frames(shape) is not None

    def compute_frame_count_bound(self, fps: float) -> int | None:
        """Return the gate's lower bound on the frame count at `fps`, or None if it states none."""
        compute_bound = getattr(self._limits, "compute_min_frame_count", None)
        return compute_bound(self.row, fps) if compute_bound else None

    def find_sufficient_shape(self, shape: RolloutShape) -> RolloutShape:
        """Return `shape` with the fewest exportable frames, or else as many as the oracle has."""
        if shape.frame_count is None:
            return shape
        counts = range(1, _MAX_FRAME_COUNT)
        index = bisect_left(
            counts, True, key=lambda count: self.is_length_exportable(replace(shape, frame_count=count))
        )
        return replace(shape, frame_count=counts[index] if index < len(counts) else len(self._motion_indices))

    def is_passing(self, shape: RolloutShape) -> bool:
        """Return whether the solution passes at `shape`, as exported or as the resampled oracle."""
        for rollout in self._iter_rollouts(shape):
            passed = score(
                self.row, rollout, fps=shape.fps or None, modality=shape.modality, options=self._options
            ).passed
            if passed or (passed is None and self._has_judge):
                return True
        return False

    def find_min_size(self, shape: RolloutShape) -> Size | None:
        """Return the smallest passing size with the input's aspect ratio, or None if the solution fails.

        The search descends, because the readers are slow on frames that are far too small.
        """
        width = ceil(self.exportable_size[0] / _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE
        min_size, failure_count = None, 0
        while width > 0 and failure_count < _MAX_CONSECUTIVE_FAILURES:
            size = width, 2 * ceil(width * self.input_size[1] / self.input_size[0] / 2)
            is_passing = self.is_passing(replace(shape, size=size))
            min_size, failure_count = (size, 0) if is_passing else (min_size, failure_count + 1)
            width = int(width * _WIDTH_FACTOR / _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE
        return min_size

    def find_min_frame_count(self, shape: RolloutShape) -> int | None:
        """Return the smallest passing frame count above that of `shape`, or None if the solution fails."""
        counts = range((shape.frame_count or 0) + 1, (self.find_sufficient_shape(shape).frame_count or 0) + 1)
        index = bisect_left(
            counts, True, key=lambda count: self.is_passing(replace(shape, frame_count=count))
        )
        return counts[index] if index < len(counts) else None

    def _iter_rollouts(self, shape: RolloutShape) -> Iterator[Any]:
        if shape.frame_count is None:
            image = self._draw_oracle("image")
            yield cv2.resize(convert_to_rgb(image), shape.size, interpolation=cv2.INTER_AREA)
            return
        # Descending, so that a single frame is the last one.
        positions = np.linspace(len(self._motion_indices) - 1, 0, shape.frame_count)[::-1]
        indices = [self._motion_indices[round(position)] for position in positions]
        frames = {
            index: cv2.resize(convert_to_rgb(frame), shape.size, interpolation=cv2.INTER_AREA)
            for index, frame in enumerate(self._draw_oracle("video").frames)
            if index in indices
        }
        yield [frames[index] for index in indices]
        with suppress(Exception):  # A renderer may need `solution_image`, or an exportable size.
            if exported := self._render_exported_frames(shape):
                yield list(exported)

    @cached_property
    def _motion_indices(self) -> list[int]:
        """The indices of the oracle's frames that differ from the previous one."""
        frames = self._draw_oracle("video").frames
        checksums = [zlib.crc32(np.ascontiguousarray(convert_to_rgb(frame)).data) for frame in frames]
        return [index for index, value in enumerate(checksums) if not index or value != checksums[index - 1]]

    def _draw_oracle(self, modality: Modality) -> Any:
        draw_oracle = getattr(self._limits, "draw_oracle", None) or self._task.get_baselines().get("oracle")
        if draw_oracle:
            return draw_oracle(self.row, modality, Random(0))
        if modality == "image":
            return get_row_image(self.row, "solution_image")
        raise MmgrError(f"{self._task.name} has no oracle baseline.")

    def _render_exported_frames(self, shape: RolloutShape) -> Any:
        video_format = VideoFormat(shape.size, shape.frame_count or 1, shape.fps)
        try:
            return self._task.render_solution_frames(self.row, video_format)
        except MmgrError:  # The task has no solution videos.
            return None


def _import_limits(task: str) -> ModuleType | None:
    """Return the module `rollout_limits` beside the module of the gate's class, if there is one.

    Its functions are no methods of `Gate`, whose module is part of every scorer's fingerprint.
    """
    package = getattr(sys.modules.get(type(get_gate(task)).__module__), "__package__", None)
    name = f"{package}.{_LIMITS_MODULE_NAME}"
    return import_module(name) if package and find_spec(name) else None
