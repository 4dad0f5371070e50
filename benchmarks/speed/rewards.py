"""The cost of `compute_rewards` on frames in memory, against decoding the same frames as H.264."""

import resource
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

import cv2
import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.measurement import Measurement
from benchmarks.timing import measure_decode_ratio
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_core.media.write import Video, write_output
from mmgr_core.workers import count_usable_cores
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.registry import get_task
from mmgr_generators.baselines import get_baseline
from mmgr_metrics import compute_rewards

_SIZE, _FRAME_COUNT, _FPS = (832, 480), 81, 16
_BATCH_SIZE, _BATCH_COUNT = 8, 10


def measure_rewards(
    built_directory: BuiltDirectory, tasks: Sequence[str], work_directory: Path
) -> Iterator[Measurement]:
    for task in tasks:
        row = inputs.select_row(built_directory, task, longest=False)
        solution = get_baseline("oracle", task)(row, "video", Random(0))
        frames = [cv2.resize(convert_to_rgb(f), _SIZE, interpolation=cv2.INTER_AREA) for f in solution.frames]
        video = np.stack([frames[index * len(frames) // _FRAME_COUNT] for index in range(_FRAME_COUNT)])
        path = write_output(Video(video, _FPS), work_directory / f"rewards-{task}")
        float_video = np.ascontiguousarray(video.transpose(3, 0, 1, 2)) / np.float32(127.5) - 1
        calls = {
            name: partial(compute_rewards, [row], [output], fps=_FPS, value_range=(-1, 1), workers=1)
            for name, output in (("uint8", video), ("float", float_video))
        }
        if not all(call().rewards[0] for call in calls.values()):
            raise SystemExit(f"The solution of {row['id']} should pass.")
        ratios = {name: measure_decode_ratio(call, path) for name, call in calls.items()}
        target = 1 if get_task(task).domain != "embodied_navigation" else 2
        yield Measurement(
            f"{task}: compute_rewards, 81 frames of 832×480", {"uint8": ratios["uint8"]}, "× floor", target
        )
        yield Measurement(
            "  added by float frames", {"float": ratios["float"] - ratios["uint8"]}, "× floor", 1
        )
        if task == tasks[0]:
            yield from _measure_batches(
                partial(compute_rewards, [row] * _BATCH_SIZE, [video] * _BATCH_SIZE, fps=_FPS)
            )


def _measure_batches(compute_batch: partial) -> Iterator[Measurement]:
    serial_seconds = _measure_wall_seconds(partial(compute_batch, workers=1))
    parallel_seconds = _measure_wall_seconds(compute_batch)
    core_count = count_usable_cores()
    speedup = {"wall": serial_seconds / parallel_seconds}
    yield Measurement(f"  speed-up on {core_count} cores", speedup, "×", 0.9 * core_count, True)
    peak_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(_BATCH_COUNT):
        compute_batch()
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_before) / 1024
    yield Measurement(f"  growth of peak memory over {_BATCH_COUNT} more batches", {"RSS": growth}, " MB")


def _measure_wall_seconds(function: partial) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
