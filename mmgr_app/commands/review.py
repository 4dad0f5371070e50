from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, PortOption, ScoresOption, TasksArgument


def run_review(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A scored run directory.")],
    tasks: TasksArgument = None,
    count: Annotated[int, typer.Option(min=1, help="Outputs to review in each task.")] = 48,
    seed: Annotated[
        int, typer.Option(help="Chooses the outputs. Raters who share it see the same ones.")
    ] = 0,
    port: PortOption = 7870,
    data: DataOption = DEFAULT_DATA,
    scores: ScoresOption = None,
) -> None:
    """Label a run's outputs in the browser, to check the scorers against people."""
    from mmgr_app.hints import require_scores
    from mmgr_app.player.server import PageServer
    from mmgr_app.report.page import write_report
    from mmgr_app.review.labels import read_label_files
    from mmgr_app.review.sampling import sample_for_review
    from mmgr_app.review.session import ReviewSession
    from mmgr_app.terminal import messages
    from mmgr_core.run.directory import RunDirectory
    from mmgr_dataset import MmgrError, get_task
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_metrics.score_files import load_scored_run

    scored, built_directory = require_scores(run, scores, data), BuiltDirectory(data)
    selected_tasks = {get_task(task).name for task in tasks or scored.summary.tasks}
    if missing_tasks := selected_tasks - scored.summary.tasks.keys():
        raise MmgrError(
            f"{run} has no scores for {min(missing_tasks)}. It has: {', '.join(scored.summary.tasks)}."
        )
    items = sample_for_review([score for score in scored.scores if score.task in selected_tasks], count, seed)
    with (
        PageServer(ReviewSession(scored, built_directory, items), port) as server,
        suppress(KeyboardInterrupt),
    ):
        messages.print(
            f"Review {len(items)} outputs at {server.url} and press Ctrl-C when you have finished."
        )
        server.serve_forever()
    for warning in read_label_files(scored).warnings:
        messages.print(warning)
    report = write_report(load_scored_run(run, scored.name), built_directory)
    messages.print(
        f"The labels are in {RunDirectory(run).labels_directory}, and the agreement is in {report}."
    )
