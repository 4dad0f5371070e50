"""Values that are built once for each pytest session, and shared by its xdist workers."""

import pickle
from pathlib import Path

from filelock import FileLock


class SessionCache:
    def __init__(self, directory: Path):
        self.directory = directory
        directory.mkdir(exist_ok=True)

    def load_or_build(self, key, build_value):
        """Return a copy of the picklable `build_value()`, which only the first caller with `key` runs."""
        path = self.directory / f"{key}.pickle"
        with FileLock(self.directory / f"{key}.lock"):
            if not path.exists():
                path.write_bytes(pickle.dumps(build_value()))
            return pickle.loads(path.read_bytes())
