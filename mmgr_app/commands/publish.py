from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption


def run_publish(
    org: Annotated[str, typer.Option(metavar="NAME", help="The Hub user or organization to publish under.")],
    public: Annotated[
        bool, typer.Option("--public", help="Make it all public. It is private otherwise.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="dataset|gates|leaderboard",
            help="Publish this part; repeat it for two. Only the leaderboard needs a paid Hub plan.",
        ),
    ] = None,
    gate_apps: Annotated[
        bool,
        typer.Option("--gate-apps", help="Give each gate a page that scores one output. Needs a paid plan."),
    ] = False,
    dry_run: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the repositories' files here, and upload nothing."),
    ] = None,
    data: DataOption = DEFAULT_DATA,
) -> None:
    """Upload the dataset, the gates and the leaderboard to the Hugging Face Hub."""
    from tempfile import TemporaryDirectory

    from mmgr_app.publishing.hub import upload_repos
    from mmgr_app.publishing.repositories import PARTS, write_repos
    from mmgr_app.terminal import messages, show_progress
    from mmgr_core.errors import MmgrError
    from mmgr_core.files import name_file_in_errors
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_dataset.registry import BENCHMARK_TASK_NAMES

    parts = only or PARTS
    if unknown_parts := [part for part in parts if part not in PARTS]:
        raise MmgrError(
            f"--only takes one of {', '.join(PARTS)}, not '{unknown_parts[0]}'. Repeat it for two."
        )
    if set(parts) != {"gates"}:
        built_tasks = BuiltDirectory(data).tasks
        if missing_tasks := [task for task in BENCHMARK_TASK_NAMES if task not in built_tasks]:
            messages.print(
                f"{data} lacks {', '.join(missing_tasks)}, so the dataset and the leaderboard will too."
            )
    if dry_run:
        with name_file_in_errors(dry_run):
            repos = write_repos(data, org, dry_run, parts, gate_apps)
        for repo in repos:
            print(f"{repo.kind} {repo.id}: {repo.directory}")
        return
    with TemporaryDirectory() as temporary_directory, show_progress() as on_progress:
        with name_file_in_errors(Path(temporary_directory)):
            repos = write_repos(data, org, Path(temporary_directory), parts, gate_apps)
        upload_repos(repos, public, on_progress)
    for repo in repos:
        print(f"{repo.kind} {repo.id}: {'public' if public else 'private'}")
    if "leaderboard" in parts:
        submissions, leaderboard = repos[-2:]
        messages.print(
            f"Now give {leaderboard.id} a secret called HF_TOKEN, in its settings, that can read the dataset "
            f"and write to {submissions.id}."
        )
    if gate_apps and "gates" in parts:
        messages.print("While the dataset is private, each gate Space needs an HF_TOKEN that can read it.")
