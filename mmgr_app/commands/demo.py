from pathlib import Path
from typing import Annotated

import typer

from mmgr_dataset import MmgrError

# The tasks that rules score without a download, and how many of each one's build jobs to run.
_JOB_COUNTS = {"maze": 2, "sudoku": 2, "arc": 1, "top_down_nav": 1, "real_world_3d_nav": 1}
_INSTANCE_COUNT = 8
_BASELINES = ("oracle", "static", "blind", "cheat")


def run_demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("mmgr-demo"),
) -> None:
    """Build a small set, run the baselines, score them and write reports, offline."""
    from mmgr_app.building import write_built_directory
    from mmgr_app.printing import print_summary
    from mmgr_app.report.page import write_report
    from mmgr_app.terminal import messages, show_progress
    from mmgr_core.run.ranks import get_current_rank
    from mmgr_core.workers import count_usable_cores
    from mmgr_dataset import get_task
    from mmgr_dataset.build import build_rows
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_generators.session import generate_run
    from mmgr_metrics.runs.scoring import score_run

    if (rank := get_current_rank()).world_size > 1:
        raise MmgrError(f"The demo runs in one process, without a launcher. {rank.describe_launch()}")
    data = out / "mmgr"
    rows = {
        name: build_rows(get_task(name), 0, None, count_usable_cores(), jobs)
        for name, jobs in _JOB_COUNTS.items()
    }
    messages.print(f"Building a few problems in {data}")
    for name, reason in write_built_directory(data, rows, seed=0).items():
        messages.print(f"{name} is left out. {reason}")
    built_directory = BuiltDirectory(data)
    for baseline in _BASELINES:
        run = out / "runs" / baseline
        with show_progress() as on_progress:
            generate_run(
                baseline,
                run,
                data=data,
                modality="video",
                samples=1,
                limit=_INSTANCE_COUNT,
                on_progress=on_progress,
            )
            scored = score_run(run, built_directory, on_progress=on_progress)
            assert scored
            report = write_report(scored, built_directory, on_progress)
        print_summary(scored)
        print(f"Report: {report}\n")
    print("Baselines are drawn by rule, not by a model. The last report shows failures with their evidence.")
