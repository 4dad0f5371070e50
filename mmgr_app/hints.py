"""Suggesting the next command, with the options that it needs."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from mmgr_app.commands import DEFAULT_DATA
from mmgr_core.errors import MmgrError
from mmgr_core.run.directory import RunDirectory

if TYPE_CHECKING:
    from mmgr_metrics.score_files import ScoredRun


def format_score_command(run: Path, data: Path) -> str:
    """Return the shell command that scores `run` against the built directory `data`."""
    return shlex.join(["mmgr", "score", str(run), *([] if data == DEFAULT_DATA else ["--data", str(data)])])


def require_scores(run: Path, name: str | None, data: Path) -> ScoredRun:
    """Call `load_scored_run`, raising `MmgrError` with the command to run first if `run` has no scores."""
    from mmgr_metrics.score_files import load_scored_run

    if not RunDirectory(run).list_scores_names():
        raise MmgrError(f"{run} has no scores. Run `{format_score_command(run, data)}` first.")
    return load_scored_run(run, name)
