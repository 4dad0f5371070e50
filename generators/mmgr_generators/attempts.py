"""One attempt at one output: calling the generator, and saving its result."""

import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import ValueRangeError
from mmgr_core.media.write import Content, write_output
from mmgr_core.providers.clients import redact
from mmgr_core.run.records import OutputRecord, SampleKey
from mmgr_generators.generator import Refused, Request, Result, RunStopped
from mmgr_generators.plan import Plan

_MAX_REASON_LENGTH = 1000
_PACKAGE_DIRECTORY = Path(__file__).parent


@dataclass
class Attempt:
    sample_key: SampleKey
    request: Request
    record: OutputRecord  # Created by the runner, and updated during the attempt.
    previous_record: OutputRecord | None
    content: Content | None = None

    def update_record(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)

    def store_result(self, result: Result) -> None:
        self.content = result.content
        self.update_record(
            status="refused" if result.content is None else "done",
            reason=redact(result.reason)[:_MAX_REASON_LENGTH],
            model_version=result.model_version,
            seconds=round((datetime.now(UTC) - self.record.started_at).total_seconds(), 3)
            if self.record.started_at
            else None,
            settings={**self.record.settings, **result.settings},
        )


class Executor:
    """Executes calls that cost nothing, so a lost call is simply repeated."""

    def __init__(self, plan: Plan, on_message: Callable[[str], None]) -> None:
        self._generator = plan.generator
        self._writer = plan.writer
        self._version_guard = plan.version_guard
        self._on_message = on_message
        self._printed_notes: set[str] = set()
        self._notes_lock = threading.Lock()

    def execute_attempt(self, attempt: Attempt) -> None:
        """Call the generator and store the outcome in `attempt`. Only `RunStopped` propagates."""
        try:
            self._store_result(attempt, self._generator.generate(attempt.request))
        except Refused as refusal:
            self._store_result(attempt, Result(None, reason=str(refusal)))
        except RunStopped:
            raise
        except Exception as error:
            # The remedy is a setting, which a run cannot change once it has a manifest.
            if isinstance(error, ValueRangeError) and not self._writer.directory.manifest_path.exists():
                raise RunStopped(str(error)) from None
            attempt.update_record(status="failed", reason=format_error(error))

    def cancel_waiting(self) -> None:
        """Cancel any waiting that a later command can resume."""

    def save_attempt(self, attempt: Attempt) -> None:
        """Save the record of `attempt`, then its output. An `OSError` propagates and ends the run."""
        self._writer.save_record(attempt.sample_key, attempt.record)
        if attempt.content is None:
            return
        try:
            write_output(attempt.content, self._writer.directory.get_output_stem(attempt.sample_key))
        except OSError:
            raise
        except Exception as error:
            attempt.update_record(status="failed", reason=format_error(error))
            self._writer.save_record(attempt.sample_key, attempt.record)

    def _store_result(self, attempt: Attempt, result: Result) -> None:
        """Print the new notes of `result` and store it, raising `RunStopped` if it is another model's."""
        with self._notes_lock:
            for note in result.notes:
                if note not in self._printed_notes:
                    self._printed_notes.add(note)
                    self._on_message(redact(note))
        if version := result.model_version or self._generator.model_version:
            self._version_guard.check_output(attempt.sample_key.task, version)
        attempt.store_result(replace(result, model_version=version))


def format_error(error: Exception) -> str:
    """Format `error` as one line, with its location in the model's code and where it was raised."""
    if isinstance(error, MmgrError):
        return redact(str(error))[:_MAX_REASON_LENGTH]
    frames = traceback.extract_tb(error.__traceback__)
    external_frames = [
        frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE_DIRECTORY)
    ]
    locations = dict.fromkeys(
        f"{Path(s.filename).name}:{s.lineno}" for s in (*external_frames[:1], frames[-1])
    )
    message = " ".join(redact(str(error)).split())[:_MAX_REASON_LENGTH]
    return f"{type(error).__name__}: {message} (at {', then '.join(locations)})"
