"""Writing one problem of a training set: its input image, its solution and its record."""

from random import Random

from mmgr_core.errors import MmgrError
from mmgr_core.files import replace_atomically
from mmgr_core.media.write import Content, Video, write_output
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import get_row_image, open_row_images
from mmgr_dataset.solution_video import resize_image
from mmgr_dataset.task import Row, Task, VideoFormat
from mmgr_dataset.training.formats import INPUT_DIRECTORY
from mmgr_dataset.training.settings import ExportDirectory, ExportSettings, Record, SampleKey

_SOLUTION_DIRECTORY = "solutions"


def write_sample(directory: ExportDirectory, settings: ExportSettings, key: SampleKey) -> None:
    """Write the files of the problem `key`. Its record comes last, and is null if the problem is left out."""
    task = get_task(key.task)
    row = task.sample_row(settings.compute_sample_seed(key), **settings.where[key.task])
    record: Record | None = None
    if (solution := render_solution(task, row, settings)) is not None:
        # The hash in a row's id has 24 bits, which is not unique in a large set.
        record = {"id": f"{key.split}{key.sample_index}-{row['id']}", "task": key.task}
        record["prompt"] = row[f"prompt_{settings.modality}"]
        if settings.has_solutions:
            solution_path = write_output(solution, directory.path / _SOLUTION_DIRECTORY / key.relative_stem)
            record["file_name"] = solution_path.relative_to(directory.path).as_posix()
        record["input_file_name"] = f"{INPUT_DIRECTORY}/{key.relative_stem}.png"
        with replace_atomically(directory.path / record["input_file_name"]) as temporary_path:
            temporary_path.write_bytes(row["image"]["bytes"])
        columns = {name: row[name] for name in ("reference", *(axis.name for axis in task.all_axes))}
        record |= {**columns, "fps": settings.fps}
    directory.save_record(key, settings, record)


def render_solution(task: Task, row: Row, settings: ExportSettings) -> Content | None:
    """Return the solution of `row`, or None if it is illegible at the size or illegal in the frame count.

    Raises:
        MmgrError: If `task` cannot render solutions of the modality.
    """
    if row["image"] is None:
        raise MmgrError(f"{task.name} has no input images, which a training set requires.")
    input_width, input_height = input_size = open_row_images(row)["image"].size
    width, height = size = settings.size or input_size
    scale = min(width / input_width, height / input_height)
    if settings.modality != "text" and scale < task.compute_min_scale(row):
        return None
    if settings.modality == "video":
        frames = task.render_solution_frames(row, VideoFormat(size, settings.frames, settings.fps))
        return None if frames is None else Video(frames, settings.fps)
    if settings.modality == "image" and row["solution_image"] is not None:
        return resize_image(get_row_image(row, "solution_image"), size)
    draw_oracle = task.get_baselines().get("oracle")
    if settings.modality == "image" or draw_oracle is None:
        source = "a solution_image" if settings.modality == "image" else "an oracle baseline"
        raise MmgrError(f"{task.name} needs {source} to export {settings.modality} solutions.")
    return draw_oracle(row, "text", Random(0))
