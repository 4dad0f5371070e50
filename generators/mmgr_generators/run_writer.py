"""Writing to a run directory, which several processes may do concurrently."""

import json
import shlex
from collections.abc import Iterable, Iterator
from glob import escape
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from mmgr_core.redaction import REDACTED
from mmgr_core.run.attempt_log import append_attempt, read_attempts
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import MANIFEST_FILE, RunManifest
from mmgr_core.run.records import OutputRecord, SampleKey
from mmgr_core.run.stored_secrets import remove_stored_secrets
from mmgr_dataset.registry import list_task_names
from mmgr_generators.generator import RunStopped

# What generated a run that lacks one of these settings.
_REMOVED_METHODS = {
    "fast_method": "TaylorSeer caching",
    "text_positions": "1-D positions in Qwen's text encoder",
}


class RunWriter:
    """Writes only locks until there is a record to save, so a failed start leaves the directory reusable."""

    def __init__(self, path: Path, requested: RunManifest) -> None:
        self.path = path
        self.directory = RunDirectory(path)
        self._requested_manifest = requested
        self._is_manifest_saved = False
        self._log_name = uuid4().hex
        self._logged_keys = read_attempts(self.directory)
        self.manifest = self._merge_manifests()

    def save_manifest(self) -> None:
        """Add this command's tasks to `run.json`."""
        if not self._is_manifest_saved:
            with self._create_lock("manifest"):
                remove_stored_secrets(self.path)
                self.manifest = self._merge_manifests()
                if self.manifest != self.directory.load_manifest():
                    self.manifest.save(self.directory.manifest_path)
            self._is_manifest_saved = True

    def add_equivalent_versions(self, versions: Iterable[str]) -> None:
        """Add `versions` to the manifest's `equivalent_versions`, which the next save writes."""
        self._requested_manifest.equivalent_versions += versions
        self.manifest = self._merge_manifests()
        self._is_manifest_saved = False

    def try_lock(self, name: str) -> BaseFileLock | None:
        """Acquire the lock `name`, or return None if it is held. Process exit releases it."""
        lock = self._create_lock(name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def claim_output(self, sample_key: SampleKey) -> BaseFileLock | None:
        """Lock the output `sample_key` and delete its partial files, or return None if it is locked."""
        lock = self.try_lock(f"{sample_key.task}.{sample_key.id}.{sample_key.sample}")
        if lock:
            stem = self.directory.get_output_stem(sample_key)
            for partial_path in stem.parent.glob(f".{escape(stem.name)}.*.partial"):
                partial_path.unlink()
        return lock

    def save_record(self, sample_key: SampleKey, record: OutputRecord) -> None:
        self.save_manifest()
        record.save(self.directory.get_record_path(sample_key))
        if sample_key not in self._logged_keys:
            append_attempt(self.directory, self._log_name, sample_key)
            self._logged_keys.add(sample_key)

    def _create_lock(self, name: str) -> BaseFileLock:
        return FileLock(self.directory.get_lock_path(name), thread_local=False)

    def _merge_manifests(self) -> RunManifest:
        if self.path.exists() and not self.path.is_dir():
            raise RunStopped(f"{self.path} is a file. --out must be a directory.")
        # In this order, since another rank writes run.json first and outputs after it.
        has_tasks = any((self.path / task).exists() for task in list_task_names())
        stored, requested = self.directory.load_manifest(), self._requested_manifest
        if stored is None:
            if has_tasks:
                raise self._build_mismatch_error(f"outputs and no {MANIFEST_FILE} that names their model")
            return requested
        self._check_identity(stored, requested)
        tasks = dict(stored.tasks)
        for task, expected in requested.tasks.items():
            stored_task = tasks.get(task, expected)
            if stored_task.edition != expected.edition:
                raise self._build_mismatch_error(
                    f"edition {stored_task.edition} of {task}, and --data has {expected.edition} "
                    "because its rows were edited after the build"
                )
            if stored_task.prompt_template != expected.prompt_template:
                source = "another template" if stored_task.prompt_template else "the dataset's prompts"
                raise self._build_mismatch_error(f"{task} outputs for {source}, and --prompts differs")
            ids = (
                None if stored_task.ids is None or expected.ids is None else [*stored_task.ids, *expected.ids]
            )
            tasks[task] = expected.model_copy(update={"ids": ids and list(dict.fromkeys(ids))})
        samples = max(stored.samples or 1, requested.samples or 1)
        versions = sorted({*stored.equivalent_versions, *requested.equivalent_versions})
        return stored.model_copy(update={"tasks": tasks, "samples": samples, "equivalent_versions": versions})

    def _check_identity(self, stored: RunManifest, requested: RunManifest) -> None:
        for name in ("model", "modality", "baseline", "fast"):
            if (stored_value := getattr(stored, name)) != (requested_value := getattr(requested, name)):
                raise self._build_mismatch_error(_describe_difference(name, stored_value, requested_value))
        differences = list(
            _iter_differences(_drop_secrets(stored.settings), _drop_secrets(requested.settings))
        )
        for name, stored_value, _ in differences:
            if name in _REMOVED_METHODS and stored_value is None and "function" not in stored.settings:
                raise self._build_mismatch_error(
                    f"a run without the setting '{name}'. Release 0.1 generated it with "
                    f"{_REMOVED_METHODS[name]}, so it can be scored but not resumed"
                )
        for name, stored_value, requested_value in differences:
            description = _describe_difference(f"setting '{name}'", stored_value, requested_value)
            if stored_value is None:
                raise self._build_mismatch_error(f"{description}. To resume it, omit any --set {name}")
            text = stored_value if isinstance(stored_value, str) else json.dumps(stored_value)
            option = f"--set {shlex.quote(f'{name}={text}')}"
            raise self._build_mismatch_error(
                f"{description}. If it is a --set value, {option} resumes the run"
            )

    def _build_mismatch_error(self, description: str) -> RunStopped:
        return RunStopped(
            f"{self.path} holds {description}. Runs are never mixed: for a new one, choose another --out."
        )


def _iter_differences(stored: dict[str, Any], requested: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name and both values of each setting that differs, including a second pipeline's."""
    for name in stored | requested:
        stored_value, requested_value = stored.get(name), requested.get(name)
        if name == "text_to_video" and isinstance(stored_value, dict) and isinstance(requested_value, dict):
            yield from _iter_differences(stored_value, requested_value)
        elif stored_value != requested_value:
            yield name, stored_value, requested_value


def _describe_difference(name: str, stored_value: object, requested_value: object) -> str:
    stored_text, requested_text = (
        "not set" if value is None else repr(value) for value in (stored_value, requested_value)
    )
    return f"a run whose {name} is {stored_text}, and this command's is {requested_text}"


def _drop_secrets(settings: dict[str, Any]) -> dict[str, Any]:
    """Remove redacted values: credentials do not identify a run, and may change when it resumes."""
    return {
        name: _drop_secrets(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if value != REDACTED
    }
