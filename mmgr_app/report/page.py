"""Writing of reports as self-contained HTML pages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mmgr_app.report import formatting
from mmgr_app.report.comparison import Comparison
from mmgr_app.report.exports import format_csv, format_latex, format_markdown
from mmgr_app.report.gallery import build_galleries
from mmgr_app.report.output_list import build_output_list
from mmgr_app.report.rendering import render_template
from mmgr_app.report.tables import Table
from mmgr_app.review.agreement import build_agreement_tables
from mmgr_app.review.labels import read_label_files
from mmgr_core.files import write_text
from mmgr_core.workers import ProgressCallback
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.task import DIFFICULTIES
from mmgr_metrics.score_files import ScoredRun


def write_report(
    run: ScoredRun,
    built_directory: BuiltDirectory,
    on_progress: ProgressCallback = lambda stage, done, total: None,
) -> Path:
    """Write report.html into the directory of `run`, reading inputs from `built_directory`, and return its
    path.
    """
    path = run.directory.report_path
    parts = {
        "galleries": build_galleries(run, built_directory, on_progress),
        "agreement": build_agreement_tables(run),
        "labels": read_label_files(run),
        "output_list": build_output_list(run),
    }
    write_text(path, render_template("report", "run.html", name=run.name, summary=run.summary, **parts))
    return path


def write_comparison(
    runs: Sequence[ScoredRun], output_directory: Path, x_setting: str | None = None
) -> tuple[Path, Table]:
    """Write comparison.html, .md, .csv and .tex to `output_directory`. Return the HTML path and the first
    table, which lists the tasks or, with `x_setting`, the runs by that setting.
    """
    comparison = Comparison(runs, x_setting)
    tables = comparison.build_tables()
    for name, run in comparison.runs.items():
        tables += build_agreement_tables(run, name)
    tables.append(comparison.build_source_table())
    tables = [replace(table, protocol=comparison.protocol) for table in tables]
    notes = [*comparison.list_warnings(), formatting.PAPER_DISCLAIMER]
    texts = {
        "html": render_template(
            "report", "comparison.html", comparison=comparison, tables=tables, levels=DIFFICULTIES
        ),
        "md": format_markdown(tables, notes),
        "csv": format_csv(tables),
        "tex": format_latex(tables, notes),
    }
    for suffix, text in texts.items():
        write_text(output_directory / f"comparison.{suffix}", text)
    return output_directory / "comparison.html", tables[0]
