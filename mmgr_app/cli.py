"""The `mmgr` command."""

import os
import sys
from collections.abc import Callable

import typer

from mmgr_app.commands.build import run_build
from mmgr_app.commands.check import run_check
from mmgr_app.commands.demo import run_demo
from mmgr_app.commands.export import run_export
from mmgr_app.commands.generate import run_generate
from mmgr_app.commands.import_ import run_import
from mmgr_app.commands.leaderboard import run_leaderboard
from mmgr_app.commands.models import run_models
from mmgr_app.commands.publish import run_publish
from mmgr_app.commands.report import run_report
from mmgr_app.commands.review import run_review
from mmgr_app.commands.score import run_score
from mmgr_app.commands.serve_rewards import run_serve_rewards
from mmgr_app.commands.submit import run_submit
from mmgr_app.commands.view import run_view
from mmgr_core.errors import MmgrError
from mmgr_core.redaction import redact_text

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": run_demo,
    "build": run_build,
    "import": run_import,
    "export": run_export,
    "models": run_models,
    "generate": run_generate,
    "score": run_score,
    "check": run_check,
    "report": run_report,
    "view": run_view,
    "review": run_review,
    "submit": run_submit,
    "leaderboard": run_leaderboard,
    "publish": run_publish,
    "serve-rewards": run_serve_rewards,
}

app = typer.Typer(
    help="MMGR: can image and video generators reason? Start with `mmgr demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)


def main() -> None:
    # Arrow's own allocator keeps what it frees from the readers, in this process and in each worker.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        app(prog_name="mmgr")
    except MmgrError as error:
        sys.exit(redact_text(f"mmgr: {error}"))
    except OSError as error:
        filename = f": {error.filename}" if error.filename else ""
        sys.exit(redact_text(f"mmgr: {error.strerror or error}{filename}"))
