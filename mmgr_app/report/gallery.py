"""A run's gallery of failures. Images are cached, so that an unchanged run is not decoded again."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from mmgr_app.report.failure_media import FailureMedia, build_overlay, render_failure
from mmgr_app.report.failures import Failure, group_by_cause, sample_failures
from mmgr_core.errors import MmgrError
from mmgr_core.files import hash_file
from mmgr_core.hashing import hash_json
from mmgr_core.media.outputs import Output, open_output
from mmgr_core.workers import ProgressCallback
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_metrics.results import Score
from mmgr_metrics.score_files import ScoredRun
from mmgr_metrics.summary import group_scores

FAILURES_PER_TASK = 6
_DRAWING_VERSION = 2  # Increment it whenever the rendering of a row changes.


class Gallery(NamedTuple):
    causes: dict[str, int]
    cards: list[tuple[Failure, FailureMedia]]


def build_galleries(
    run: ScoredRun, built_directory: BuiltDirectory, on_progress: ProgressCallback
) -> dict[str, Gallery]:
    cache = run.directory.get_gallery_directory(run.name)
    galleries_by_task, failures_by_path = {}, {}
    for task, scores in group_scores(run.scores, lambda score: score.task).items():
        causes = group_by_cause(scores)
        galleries_by_task[task] = Gallery({cause: len(failed) for cause, failed in causes.items()}, [])
        for failure in sample_failures(causes, FAILURES_PER_TASK):
            # The row holds the output's hash, the scorer's version and all that is drawn.
            key = hash_json([_DRAWING_VERSION, failure.cause, failure.score.model_dump_json()])
            failures_by_path[cache / f"{key[:24]}.json"] = failure
    cached_paths = set(cache.glob("*.json"))
    for completed_count, (path, failure) in enumerate(failures_by_path.items(), 1):
        galleries_by_task[failure.score.task].cards.append(
            (failure, _load_or_render_failure(path, failure, run, built_directory))
        )
        if path not in cached_paths:
            on_progress("Drawing failures", completed_count, len(failures_by_path))
    for stale in cached_paths - failures_by_path.keys():
        stale.unlink(missing_ok=True)
    return galleries_by_task


def is_safe_relative_path(name: str) -> bool:
    """Return whether `name` is a relative path without parent references on every platform."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts


def open_scored_output(root: Path, score: Score) -> Output | None:
    """Open the output of `score` under `root`, or return None if it is missing, modified or unreadable."""
    if not score.file or not is_safe_relative_path(score.file) or score.status == "unreadable":
        return None
    path = root / score.file
    with suppress(MmgrError, FileNotFoundError):
        if score.output_hash in (None, hash_file(path)):
            return open_output(path)
    return None


def _load_or_render_failure(
    path: Path, failure: Failure, run: ScoredRun, built_directory: BuiltDirectory
) -> FailureMedia:
    with suppress(FileNotFoundError, MmgrError):
        return FailureMedia.load(path)
    row = built_directory.read_row(failure.score.task, failure.score.id)
    output = open_scored_output(run.path, failure.score)
    media = render_failure(row, failure, build_overlay(row, failure), output)
    if output is not None:
        media.save(path)
    return media
