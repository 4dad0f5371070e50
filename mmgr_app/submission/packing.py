"""Packing of a scored run into a submission archive."""

import json
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from mmgr_app.report.formatting import format_count
from mmgr_app.report.gallery import is_safe_relative_path
from mmgr_app.submission.archive import (
    DECLARATION_FILE,
    MAX_BYTES,
    SCORES_FILE,
    SUMMARY_FILE,
    Declaration,
    get_output_member_name,
)
from mmgr_app.submission.catalog import Catalog
from mmgr_app.submission.entry import Entry, read_entry
from mmgr_core.errors import MmgrError
from mmgr_core.files import replace_atomically
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import ExpectedTask, RunManifest
from mmgr_core.workers import ProgressCallback
from mmgr_metrics.score_files import ScoredRun


def build_manifest(run: ScoredRun, name: str | None = None) -> RunManifest:
    """Build a fully specified manifest of `run` as it was scored. `name` overrides the model name."""
    summary, stored = run.summary, RunDirectory(run.path).load_manifest()
    templates = {name: task.prompt_template for name, task in stored.tasks.items()} if stored else {}
    tasks = {
        task: ExpectedTask(
            edition=task_summary.edition or "",
            ids=sorted({score.id for score in run.scores if score.task == task})
            if task_summary.partial
            else None,
            prompt_template=templates.get(task),
        )
        for task, task_summary in summary.tasks.items()
    }
    return RunManifest(
        model=name or summary.model,
        modality=summary.modality,
        samples=max((task_summary.samples for task_summary in summary.tasks.values()), default=None),
        tasks=tasks,
        settings=stored.settings if stored else {},
        baseline=summary.baseline,
        fast=summary.fast,
        equivalent_versions=stored.equivalent_versions if stored else [],
    )


def pack_submission(
    run: ScoredRun,
    declaration: Declaration,
    catalog: Catalog,
    output_path: Path,
    on_progress: ProgressCallback = lambda stage, completed_count, total: None,
) -> Entry:
    """Write the submission of `run` to `output_path`, and return its validated entry.

    Raises:
        MmgrError: A leaderboard with `catalog` would reject it. Nothing is written.
    """
    outputs = _collect_outputs(run) if declaration.with_outputs else {}
    # Unmatched files do not affect the result, and their names may be private.
    summary = run.summary.model_copy(update={"model": declaration.manifest.model, "unmatched": {}})
    with replace_atomically(output_path) as temporary_path:
        with ZipFile(temporary_path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(DECLARATION_FILE, declaration.model_dump_json(indent=1))
            archive.writestr(SUMMARY_FILE, summary.model_dump_json(indent=1))
            archive.writestr(SCORES_FILE, "".join(f"{score.model_dump_json()}\n" for score in run.scores))
            for completed_count, (name, path) in enumerate(outputs.items(), 1):
                archive.write(path, name, ZIP_STORED)
                on_progress("Packing", completed_count, len(outputs))
        return replace(read_entry(temporary_path, catalog), path=output_path)


def _collect_outputs(run: ScoredRun) -> dict[str, Path]:
    outputs = {
        name: run.path / score.file
        for score in run.scores
        if (name := get_output_member_name(score)) and score.file and is_safe_relative_path(score.file)
    }
    size = sum(path.stat().st_size for path in outputs.values())
    if size > MAX_BYTES:
        raise MmgrError(
            f"The outputs have {size:,} bytes, past the limit of {MAX_BYTES:,}. Leave out --outputs."
        )
    return outputs


def describe_contents(run: ScoredRun, declaration: Declaration) -> str:
    """Return the list of everything that the submission of `run` publishes, for the submitter to check."""
    manifest = declaration.manifest
    output_count = len(_collect_outputs(run)) if declaration.with_outputs else 0
    contents = {
        "Model": manifest.model,
        "By": declaration.by,
        "Notes": declaration.notes,
        "Settings": json.dumps(manifest.settings, ensure_ascii=False) if manifest.settings else "",
        "Prompt templates": ", ".join(manifest.prompt_hashes),
        "Scores": f"{format_count(len(run.scores), 'row')} of {', '.join(manifest.tasks)}, "
        "with their file names, evidence and error messages",
        "Outputs": format_count(output_count, "file") if output_count else "",
    }
    lines = (f"  {label}: {text or 'none'}" for label, text in contents.items())
    return "\n".join(["The submission publishes:", *lines])
