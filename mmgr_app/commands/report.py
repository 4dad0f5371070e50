from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import DEFAULT_DATA, DataOption, ScoresOption


def run_report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Scored run directories.")],
    paper: Annotated[
        bool, typer.Option("--paper", help="Also write a results table and a figure for a paper.")
    ] = False,
    problems: Annotated[
        list[str] | None,
        typer.Option("--problem", metavar="ID[:SAMPLE]", help="A problem for the figure. Implies --paper."),
    ] = None,
    data: DataOption = DEFAULT_DATA,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("comparison"),
    scores: ScoresOption = None,
    x_setting: Annotated[
        str | None,
        typer.Option(
            "--x", metavar="SETTING", help="Plot score and progress against a setting, such as step."
        ),
    ] = None,
) -> None:
    """Compare scored runs, as a page and as Markdown, CSV and LaTeX."""
    from rich.console import Console
    from rich.table import Table

    from mmgr_app.hints import require_scores
    from mmgr_app.report.comparison import Comparison
    from mmgr_app.report.exports import format_text_rows
    from mmgr_app.report.page import write_comparison
    from mmgr_app.terminal import messages

    scored_runs = [require_scores(run, scores, data) for run in runs]
    page_path, main_table = write_comparison(scored_runs, out, x_setting)
    headings, *rows = format_text_rows(main_table)
    table = Table(box=None, caption=f"Protocol: {main_table.protocol}", caption_justify="left")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False).print(table)
    for warning in Comparison(scored_runs, x_setting).list_warnings():
        messages.print(warning)
    messages.print(f"Open {page_path}. The same tables are beside it as .md, .csv and .tex.")
    if paper or problems:
        from mmgr_app.report.paper_files import write_paper_files
        from mmgr_core.files import name_file_in_errors
        from mmgr_dataset.built_directory import BuiltDirectory

        with name_file_in_errors(out):
            write_paper_files(Comparison(scored_runs), BuiltDirectory(data), problems or [], out)
        messages.print(f"paper-table and paper-figure are in {out}, as .tex, .pdf and .png.")
