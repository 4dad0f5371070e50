"""The log of attempted outputs, which distinguishes a deleted output from one that was never attempted."""

from mmgr_core.files import name_file_in_errors
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.records import SampleKey


def append_attempt(directory: RunDirectory, log_name: str, sample_key: SampleKey) -> None:
    """Append `sample_key` to the log `log_name`. Each process has its own log, so no lock is needed."""
    path = directory.get_attempt_log_path(log_name)
    with name_file_in_errors(path), path.open("a", encoding="utf-8") as log:
        log.write("\t".join(map(str, sample_key)) + "\n")


def read_attempts(directory: RunDirectory) -> set[SampleKey]:
    """Return the outputs in all logs of the run, ignoring any line that a killed process truncated."""
    sample_keys = set()
    for path in directory.list_attempt_log_paths():
        for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
            if len(fields := line.split("\t")) == len(SampleKey._fields) and fields[2].isdecimal():
                sample_keys.add(SampleKey(fields[0], fields[1], int(fields[2])))
    return sample_keys
