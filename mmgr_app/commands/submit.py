import json
from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, ScoresOption
from mmgr_dataset import MmgrError


def run_submit(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A scored run directory.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip file to write.")] = Path(
        "submission.zip"
    ),
    outputs: Annotated[
        bool, typer.Option("--outputs", help="Pack the outputs too, so that they can be scored again.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="The model's name, if not the run's own.")] = None,
    by: Annotated[str, typer.Option(help="Who submits it.")] = "",
    notes: Annotated[str, typer.Option(help="What readers should know.")] = "",
    trained: Annotated[
        bool, typer.Option("--trained-on-tasks", help="Declare that the model was trained on these tasks.")
    ] = False,
    other_prompts: Annotated[
        bool, typer.Option("--other-prompts", help="Declare that the prompts were not the dataset's.")
    ] = False,
    to: Annotated[
        str | None,
        typer.Option(metavar="REPO", help="Open a pull request on this Hub dataset of submissions."),
    ] = None,
    data: DataOption = DEFAULT_DATA,
    scores: ScoresOption = None,
) -> None:
    """Check a scored run and pack it for a leaderboard."""
    if out.suffix != ".zip" or out.is_dir():
        raise MmgrError(f"--out names a .zip file, such as submission.zip, not {out}.")

    from mmgr_app.hints import require_scores
    from mmgr_app.publishing.hub import propose_entry
    from mmgr_app.submission.archive import Declaration
    from mmgr_app.submission.catalog import Catalog
    from mmgr_app.submission.packing import build_manifest, describe_contents, pack_submission
    from mmgr_app.submission.tokens import TOKEN_NOTICE, format_token, generate_secret, hash_secret
    from mmgr_app.terminal import show_progress
    from mmgr_core.redaction import redact_text
    from mmgr_core.run.stored_secrets import read_stored_secrets
    from mmgr_dataset.built_directory import BuiltDirectory

    scored = require_scores(run, scores, data)
    built_directory, secrets = BuiltDirectory(data), read_stored_secrets(run)
    built_directory.check_editions({name: task.edition for name, task in scored.summary.tasks.items()})
    token_secret = generate_secret()  # An upload gets its token from the leaderboard instead.
    fields = {
        "manifest": build_manifest(scored, name).model_dump(),
        "trained_on_tasks": trained,
        "other_prompts": other_prompts,
        "with_outputs": outputs,
        "by": redact_text(by, secrets),
        "notes": redact_text(notes, secrets),
        "token_hash": hash_secret(token_secret) if to else None,
    }
    declaration = Declaration.parse(json.dumps(fields).encode(), "The submission")
    with show_progress() as on_progress:
        entry = pack_submission(
            scored, declaration, Catalog.from_built_directory(built_directory), out, on_progress
        )
    print(describe_contents(scored, declaration))
    print(entry.status_message)
    print(f"Submission: {out}")
    if to:
        # The file already declares this token, so it is printed even if the pull request fails.
        print(f"Token: {format_token(entry.id, token_secret)}\n{TOKEN_NOTICE}")
        print(f"Pull request: {propose_entry(to, entry)}")
