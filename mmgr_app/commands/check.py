import os
import sys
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
)
from mmgr_dataset import MmgrError


def run_check(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="A video, an image or a .txt answer.")],
    id_: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="The instance that it answers. Default: the id in its path."),
    ] = None,
    input_: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="IMAGE", help="The maze or Sudoku; by default the clip's first frame."
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="COLOR", help="The agent's color. Default: green.")
    ] = None,
    goal: Annotated[str | None, typer.Option(metavar="COLOR", help="The goal's color. Default: red.")] = None,
    annotate: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the output with what was read drawn on it, as .mp4, .gif, .png or .jpg.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the row of scores.")] = False,
    data: DataOption = DEFAULT_DATA,
    protocol: ProtocolOption = "verified",
    judges: JudgesOption = None,
    ocr: OcrOption = "builtin",
    ocr_model: OcrModelOption = None,
) -> None:
    """Score one file, and explain why it passes or fails."""
    if id_ and (input_ or agent or goal):
        raise MmgrError("--id names a built instance, so --input, --agent and --goal do not apply.")

    from mmgr_app.printing import print_score
    from mmgr_core.files import hash_file, name_file_in_errors
    from mmgr_metrics import ReaderOptions, score
    from mmgr_metrics.problem_from_image import read_problem_row

    if annotate:
        from mmgr_app.report.annotated_file import check_annotation_path, write_annotated_file

        check_annotation_path(annotate, [output, *([input_] if input_ else [])])
    if not (id_ or input_ or agent or goal):
        id_ = _find_instance_id(task, output, data)
    options = ReaderOptions(ocr=ocr, ocr_model=ocr_model, agent=agent, goal=goal)
    edition = None
    if id_:
        from mmgr_dataset.built_directory import BuiltDirectory

        built_directory = BuiltDirectory(data)
        row, edition = built_directory.read_row(task, id_.lower()), built_directory.get_edition(task)
    else:
        row = read_problem_row(task, output, input_, options)
    result = score(row, output, protocol=protocol, judge=judges, options=options)
    result.edition = edition
    if result.status != "unreadable":
        result.output_hash = hash_file(output)
    if as_json:
        print(result.model_dump_json())
    else:
        print_score(result)
    if annotate:
        with name_file_in_errors(annotate):
            write_annotated_file(row, result, output, annotate)
        print(f"Wrote {annotate}.", file=sys.stderr)


def _find_instance_id(task: str, output_path: Path, data: Path) -> str | None:
    """Return the id in `output_path`, if the built directory `data` exists and has that instance."""
    from mmgr_dataset import get_task
    from mmgr_dataset.built_directory import INDEX_FILE, BuiltDirectory
    from mmgr_metrics.runs.file_matching import find_id_in_path

    if not (data / INDEX_FILE).is_file():
        return None
    built_directory = BuiltDirectory(data)
    if get_task(task).name not in built_directory.index.tasks:
        return None
    ids = [row["id"] for row in built_directory.read_columns(get_task(task).name, "id")]
    # Unlike `resolve`, this keeps the name of a symbolic link.
    id_ = find_id_in_path(Path(os.path.normpath(output_path.absolute())), ids)
    if id_:
        print(f"The path names the instance {id_}.", file=sys.stderr)
    return id_
