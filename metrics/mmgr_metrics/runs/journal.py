"""An append-only log of scores, so that a killed process loses none and no unchanged output is rescored.

Each process appends to its own file, so ranks and concurrent commands need no lock.
"""

import uuid
from contextlib import suppress
from pathlib import Path

from mmgr_core.errors import MmgrError
from mmgr_core.files import name_file_in_errors, write_text
from mmgr_core.run.records import SampleKey
from mmgr_core.versioned_model import VersionedModel
from mmgr_metrics.results import Score

FileSignature = tuple[int, int, int]


def read_file_signature(path: Path) -> FileSignature:
    """Return the size, mtime and ctime of `path`, which detect a change without reading it. A copy cannot
    preserve the ctime.
    """
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class JournalEntry(VersionedModel):
    score: Score
    stamp: FileSignature
    setup: str  # A key for everything besides the file on which the score depends.
    final: bool = True  # If False, the next command retries.


class Journal:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._own_path = directory / f"{uuid.uuid4().hex}.jsonl"
        self._read_offsets: dict[Path, int] = {}
        self._entries: dict[SampleKey, list[JournalEntry]] = {}
        self.read_new_entries()

    def read_new_entries(self) -> None:
        """Read the entries that other processes have appended."""
        for path in self._directory.glob("*.jsonl"):
            if path == self._own_path:
                continue
            with suppress(FileNotFoundError), path.open("rb") as lines:  # Another may have just merged it.
                lines.seek(self._read_offsets.setdefault(path, 0))
                for line in lines:
                    if not line.endswith(b"\n"):  # Still being written, or truncated by a killed process.
                        break
                    self._read_offsets[path] += len(line)
                    with suppress(MmgrError):
                        self._index_entry(JournalEntry.parse(line, path))

    def find_entries(
        self, sample_key: SampleKey, setup: str, signature: FileSignature | None = None
    ) -> list[JournalEntry]:
        """Return the entries that match `sample_key`, `setup` and any `signature`: final entries first, then
        newest first.
        """
        matches = [
            entry
            for entry in reversed(self._entries.get(sample_key, ()))
            if entry.setup == setup and signature in (None, entry.stamp)
        ]
        return sorted(matches, key=lambda entry: not entry.final)

    def append_entry(self, entry: JournalEntry) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        with name_file_in_errors(self._own_path), self._own_path.open("a", encoding="utf-8") as file:
            file.write(entry.model_dump_json() + "\n")
        self._index_entry(entry)

    def compact_files(self, signatures: dict[SampleKey, FileSignature]) -> None:
        """Merge all journal files into one, dropping the entries that do not match `signatures`."""
        paths = [path for path in (*self._read_offsets, self._own_path) if path.exists()]
        if len(paths) > 1:
            current = [
                self.find_entries(sample_key, setup, signature)[0]
                for sample_key, signature in signatures.items()
                for setup in {
                    entry.setup for entry in self._entries.get(sample_key, ()) if entry.stamp == signature
                }
            ]
            merged = self._directory / f"{uuid.uuid4().hex}.jsonl"
            write_text(merged, "".join(entry.model_dump_json() + "\n" for entry in current))
            for path in paths:
                path.unlink(missing_ok=True)

    def _index_entry(self, entry: JournalEntry) -> None:
        self._entries.setdefault(entry.score.sample_key, []).append(entry)
