"""Print the editions of a sample of each generated task, and the verdicts of its baselines.

`make test-lowest` compares this output between the lowest and the latest dependency versions.
"""

import tempfile
from pathlib import Path
from random import Random

from mmgr_app.building import write_built_directory
from mmgr_core.media.write import write_output
from mmgr_dataset import get_task
from mmgr_dataset.build import build_rows
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_metrics import score

JOB_COUNTS = {"maze": 1, "sudoku": 1, "arc": 1, "top_down_nav": 1}


def print_results(directory: Path) -> None:
    for name, job_count in JOB_COUNTS.items():
        task = get_task(name)
        rows = list(build_rows(task, 0, None, workers=1, max_jobs=job_count))
        assert not write_built_directory(directory / "mmgr", {name: rows}, seed=0)
        built_directory = BuiltDirectory(directory / "mmgr")
        print(name, len(rows), built_directory.get_edition(name))
        row = next(built_directory.iter_rows(name))
        for baseline in ("oracle", "cheat"):
            for modality in task.modalities:
                output = task.get_baselines()[baseline](row, modality, Random(0))
                result = score(row, write_output(output, directory / "output"))
                print(row["id"], baseline, modality, result.passed, result.criteria)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_results(Path(temporary_directory))
