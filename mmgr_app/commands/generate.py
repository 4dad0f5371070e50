"""`mmgr generate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, TasksArgument


def run_generate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="What to run; see above.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run directory. The same command resumes it.")],
    tasks: TasksArgument = None,
    modality: Annotated[
        Literal["video", "image", "text"] | None,
        typer.Option(help="For baselines and functions, where the default is video, and for unlisted ids."),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Outputs for each instance: 5, or the run's own count.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only N instances of each task.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Only such instances. Repeatable.")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS", help="Stop each task once its 95% interval is within ±POINTS, or nearly final."
        ),
    ] = None,
    prompts: Annotated[
        str | None,
        typer.Option(
            metavar="short|FILE", help="Prompts of 128 tokens, or templates in YAML. Ranked separately."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting, such as size=832x480. Repeatable."),
    ] = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Wan and Qwen: fp8 and step caching. Ranked separately.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="The model name to use in reports.")] = None,
    same_model: Annotated[
        bool,
        typer.Option(
            "--same-model", help="Resume after an edit of the model that changes no output. Recorded."
        ),
    ] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=256, help="Concurrent calls: 4 for a hosted model.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the count and the cost, and stop.")
    ] = False,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="USD", help="The run's cost limit, including earlier attempts."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Accept the cost without being asked.")] = False,
    repeat_unknown: Annotated[
        bool,
        typer.Option("--repeat-unknown", help="Send again the requests that may have been billed already."),
    ] = False,
    data: DataOption = DEFAULT_DATA,
) -> None:
    """Run a generator on the problems.

    \b
    MODEL is one of:
      a name from `mmgr models`, BACKEND:ID, or a plug-in's NAME or NAME:ID
      a diffusers pipeline's Hub id or directory
      FILE.py:FUNCTION or MODULE:FUNCTION, called with (prompt, image, seed)
      oracle, static, cheat or blind: baselines, drawn by rule
    """
    from mmgr_app.generating import CostOptions, run_generation
    from mmgr_dataset.built_directory import BuiltDirectory
    from mmgr_generators.model_names import create_generator
    from mmgr_generators.plan import Selection, plan_run
    from mmgr_generators.registry import GeneratorOptions
    from mmgr_generators.settings import parse_pairs, parse_settings

    templates: Path | Literal["short"] | None = (
        "short" if prompts == "short" else Path(prompts) if prompts else None
    )
    selection = Selection(tasks or (), samples, limit, parse_pairs(where or (), "--where"), templates)
    generator = create_generator(
        model, GeneratorOptions(modality, parse_settings(settings or ()), workers, fast, name)
    )
    plan = plan_run(generator, BuiltDirectory(data), out, selection, same_model)
    run_generation(plan, CostOptions(dry_run, max_cost, yes, repeat_unknown), precision)
