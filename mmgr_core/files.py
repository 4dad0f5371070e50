"""Atomic file writes, and file hashes."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def name_file_in_errors(path: Path) -> Iterator[None]:
    """Give an `OSError` that has no `filename`, such as that of a full disk, the name `path`."""
    try:
        yield
    except OSError as error:
        if error.filename or error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def replace_atomically(target: Path) -> Iterator[Path]:
    """Yield a hidden temporary path, and rename it to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with name_file_in_errors(target):
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    """Write `text` to `target` atomically as UTF-8, creating its parent directories."""
    with replace_atomically(target) as partial:
        partial.write_text(text, encoding="utf-8")


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
