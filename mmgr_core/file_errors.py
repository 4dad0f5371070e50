"""Naming the file in the error of a failed write, which the operating system reports without a path."""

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
