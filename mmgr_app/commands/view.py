from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, PortOption, ScoresOption


def run_view(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Scored run directories.")],
    port: PortOption = 7871,
    data: DataOption = DEFAULT_DATA,
    scores: ScoresOption = None,
) -> None:
    """Browse, play and compare every output, with what the scorer read drawn on it."""
    from mmgr_app.hints import require_scores
    from mmgr_app.player.server import PageServer
    from mmgr_app.terminal import messages
    from mmgr_app.viewer.session import ViewerSession
    from mmgr_dataset.built_directory import BuiltDirectory

    scored_runs = [require_scores(run, scores, data) for run in runs]
    with (
        PageServer(ViewerSession(scored_runs, BuiltDirectory(data)), port) as server,
        suppress(KeyboardInterrupt),
    ):
        output_count = sum(len(run.scores) for run in scored_runs)
        messages.print(f"View {output_count:,} outputs at {server.url} and press Ctrl-C to stop.")
        server.serve_forever()
