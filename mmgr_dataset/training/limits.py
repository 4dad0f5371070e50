"""Refusing a size or frame count that leaves out a task's problems, before anything is written."""

from math import ceil

from mmgr_core.errors import MmgrError
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import open_row_images
from mmgr_dataset.task import Row, Task, VideoFormat
from mmgr_dataset.training.samples import render_solution
from mmgr_dataset.training.settings import ExportSettings, SampleKey

_MAX_SAMPLE_COUNT, _MAX_FRAME_COUNT = 100, 4096


def check_export_shape(settings: ExportSettings, count: int) -> None:
    """Raise `MmgrError` if `settings` leave out each of the first problems of a task."""
    for task in map(get_task, settings.revisions):
        rows = []
        for index in range(min(count, _MAX_SAMPLE_COUNT)):
            seed = settings.compute_sample_seed(SampleKey("train", task.name, index))
            rows.append(task.sample_row(seed, **settings.where[task.name]))
            if render_solution(task, rows[-1], settings) is not None:
                break
        else:
            raise MmgrError(
                f"The first {len(rows)} problems of {task.name} would all be left out. The first needs "
                f"{_format_requirements(task, rows[0], settings)}. Raise that, or select others with --where."
            )


def _format_requirements(task: Task, row: Row, settings: ExportSettings) -> str:
    input_size = open_row_images(row)["image"].size
    size, scale = settings.size or input_size, task.compute_min_scale(row)
    width, height = (2 * ceil(side * scale / 2) for side in input_size)
    requirements = [f"--size {width}x{height}"] if size[0] < width or size[1] < height else []
    frame_count = settings.frames
    while settings.modality == "video" and frame_count < _MAX_FRAME_COUNT:
        if task.render_solution_frames(row, VideoFormat(size, frame_count, settings.fps)) is not None:
            break
        frame_count += 1
    if frame_count > settings.frames:
        requirements.append(f"--frames {frame_count} at --fps {settings.fps:g}")
    return " and ".join(requirements)
