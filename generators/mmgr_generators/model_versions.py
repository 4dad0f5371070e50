"""Keeping the outputs of different model versions out of one run."""

import re
import threading
from functools import cached_property

from mmgr_dataset.registry import get_task
from mmgr_generators.generator import RunStopped
from mmgr_generators.run_writer import RunWriter

_REMEDY = "Choose another --out. If the change does not affect the outputs, add --same-model."


class VersionGuard:
    """Compares a model's version with those in the run's records. Instances are thread-safe.

    Args:
        writer: The run.
        is_same_model: Whether the user declared all versions equivalent, which is then saved in `run.json`.
    """

    def __init__(self, writer: RunWriter, is_same_model: bool) -> None:
        self._writer = writer
        self._is_same_model = is_same_model
        self._lock = threading.Lock()

    def check_generator(self, version: str) -> None:
        """Raise `RunStopped` if another version than the generator's `version` made an output of the run."""
        if conflict := self._find_conflict(version, set[str]().union(*self._versions.values())):
            raise RunStopped(
                f"{self._writer.manifest.model} has changed: {conflict} generated the outputs in "
                f"{self._writer.path}, and it is now {version}. {_REMEDY}"
            )

    def check_output(self, task: str, version: str) -> None:
        """Record the `version` of a new output of `task`, or raise `RunStopped` if the run has another."""
        with self._lock:
            known_versions = self._versions[get_task(task).has_input_image]
            if conflict := self._find_conflict(version, known_versions):
                raise RunStopped(f"{conflict} generated this run so far, but {version} responded. {_REMEDY}")
            known_versions.add(version)

    @cached_property
    def _versions(self) -> dict[bool, set[str]]:
        """The versions of the stored outputs and refusals, by `has_input_image`, which may select a model."""
        directory, versions = self._writer.directory, {False: set[str](), True: set[str]()}
        for task in self._writer.manifest.tasks:
            for sample_key in directory.list_recorded_keys(task):
                record = directory.load_record(sample_key)
                if not (record and record.model_version):
                    continue
                if record.status == "refused" or directory.find_output(sample_key):
                    versions[get_task(task).has_input_image].add(record.model_version)
        return versions

    def _find_conflict(self, version: str, known_versions: set[str]) -> str | None:
        equivalent_versions = set(self._writer.manifest.equivalent_versions)
        conflicts = {
            known
            for known in known_versions
            if not (_is_same_version(known, version) or {known, version} <= equivalent_versions)
        }
        if conflicts and self._is_same_model:
            self._writer.add_equivalent_versions({*known_versions, version})
            return None
        return min(conflicts, default=None)


def _is_same_version(first: str, second: str) -> bool:
    """Return whether the versions are equal, or one only adds a suffix such as a date or `+IMPORTS_HASH`."""
    shorter, longer = sorted((first, second), key=len)
    return bool(re.match(rf"{re.escape(shorter)}($|[-+@:])", longer))
