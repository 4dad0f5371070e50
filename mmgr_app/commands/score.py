from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import (
    DEFAULT_DATA,
    DataOption,
    JudgesOption,
    OcrModelOption,
    OcrOption,
    ProtocolOption,
    WorkersOption,
)


def run_score(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The directory of a model's outputs.")],
    data: DataOption = DEFAULT_DATA,
    protocol: ProtocolOption = "verified",
    judges: JudgesOption = None,
    judge_fps: Annotated[
        float | None, typer.Option(min=0.1, metavar="FPS", help="Frames per second sent to a judge.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(min=0, metavar="USD", help="The cost limit for judges.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Samples expected for each instance.")
    ] = None,
    only_present: Annotated[
        bool, typer.Option("--only-present", help="Score a partial run: skip missing outputs.")
    ] = False,
    ocr: OcrOption = "builtin",
    ocr_model: OcrModelOption = None,
    workers: WorkersOption = None,
    timeout: Annotated[float, typer.Option(min=1, metavar="SECONDS", help="The timeout per output.")] = 300,
) -> None:
    """Score a run, print the table and write its report."""
    from mmgr_app.printing import print_summary
    from mmgr_app.report.page import write_report
    from mmgr_app.terminal import messages, show_progress
    from mmgr_core.run.ranks import get_current_rank
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_metrics.options import ReaderOptions
    from mmgr_metrics.runs.scoring import RunSettings, score_run

    built_directory = BuiltDirectory(data)
    settings = RunSettings(
        protocol=protocol,
        judges=judges or (),
        judge_fps=judge_fps,
        max_cost=max_cost,
        options=ReaderOptions(ocr=ocr, ocr_model=ocr_model),
        samples=samples,
        only_present=only_present,
        workers=workers,
        timeout=timeout,
    )
    with show_progress() as on_progress:
        scored = score_run(run, built_directory, settings, on_progress)
    if scored is None:
        messages.print(
            "This rank's shard is scored. No scores or report are written until the last rank finishes.\n"
            + get_current_rank().describe_launch()
        )
        return
    print_summary(scored)
    with show_progress() as on_progress:
        report = write_report(scored, built_directory, on_progress)
    print(f"Report: {report}")
