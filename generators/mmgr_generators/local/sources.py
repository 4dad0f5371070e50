"""Reading a pipeline's files from a directory or a Hub repository."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from mmgr_core.providers.clients import redact
from mmgr_generators.generator import RunStopped

INDEX_FILES = ("model_index.json", "modular_model_index.json")
_WEIGHT_SUFFIXES = (".safetensors", ".bin")
_MAX_HEADER_BYTES = 100_000_000  # The limit of the safetensors format.
_PROBE_COUNT, _PROBE_BYTES = 64, 16_384


@dataclass(frozen=True)
class ComponentLocation:
    """Where an index says that a component's files are."""

    repository: str
    subdirectory: str
    revision: str | None

    @property
    def file_pattern(self) -> str:
        return str(PurePosixPath(self.subdirectory, "*"))


def is_pipeline_directory(directory: Path) -> bool:
    """Return whether `directory` has the index file of a standard or modular pipeline."""
    return any((directory / name).is_file() for name in INDEX_FILES)


def is_directory_source(source: str) -> bool:
    """Return whether `source` names a directory, which may not exist, as opposed to a Hub id."""
    return source.startswith((".", "/", "~")) or is_pipeline_directory(Path(source))


def read_index(source: str) -> dict[str, Any]:
    """Return the pipeline index of `source`.

    Raises:
        RunStopped: The index is missing, unreadable, or names no class.
    """
    for name in INDEX_FILES:
        if index := read_component_config(source, name):
            if "_class_name" not in index:
                raise RunStopped(f"The {name} of {source} names no pipeline class.")
            return index
    fetch_directory(source, INDEX_FILES)  # This raises if the repository is unreachable and not cached.
    raise RunStopped(f"{source} is not a diffusers pipeline: it has no {INDEX_FILES[0]}.")


def list_components(source: str) -> dict[str, ComponentLocation]:
    """Return the location of each component in the index of `source`, sorted by name."""
    locations = {}
    for name, value in sorted(read_index(source).items()):
        if name.startswith("_") or not isinstance(value, list) or not value:
            continue
        spec = value[-1] if isinstance(value[-1], dict) else {}  # Only a modular index has one.
        repository = spec.get("pretrained_model_name_or_path") or spec.get("repo")
        if value[0] or repository:
            subdirectory = spec.get("subfolder", name) or ""
            locations[name] = ComponentLocation(repository or source, subdirectory, spec.get("revision"))
    return locations


def fetch_directory(source: str, patterns: Sequence[str], revision: str | None = None) -> Path:
    """Return a directory with the files of `source` that match `patterns`: itself, or its cached snapshot.

    Loading from this directory works offline, where loading a Hub id's subdirectory may not.

    Raises:
        RunStopped: The repository is unreachable and not cached.
    """
    if Path(source).is_dir():
        return Path(source)
    with report_load_errors(source):
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(source, revision=revision, allow_patterns=list(patterns)))


def fetch_component(source: str, name: str) -> Path:
    """Return the directory of one component, which a modular index may locate in another repository.

    Raises:
        RunStopped: The repository is unreachable and not cached.
    """
    location = list_components(source)[name]
    patterns = [location.file_pattern]
    if location.subdirectory and (path := fetch_directory(source, patterns) / location.subdirectory).is_dir():
        return path
    return fetch_directory(location.repository, patterns, location.revision) / location.subdirectory


def read_component_config(source: str, relative_path: str) -> dict[str, Any]:
    """Return a JSON file of `source`, or an empty dictionary if the file does not exist.

    Raises:
        RunStopped: The file is unreadable, or access to the repository is denied.
    """
    with report_load_errors(source):
        if Path(source).is_dir():
            path = Path(source, relative_path)
            return json.loads(path.read_bytes()) if path.is_file() else {}
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

        try:
            return json.loads(Path(hf_hub_download(source, relative_path)).read_bytes())
        except (RemoteEntryNotFoundError, LocalEntryNotFoundError):
            return {}  # Offline, a cached repository has every file that exists.


def list_weight_files(directory: Path) -> list[Path]:
    """Return the weight files of all components in a pipeline directory, sorted."""
    return sorted(path for path in directory.glob("*/*") if path.suffix in _WEIGHT_SUFFIXES)


def read_safetensors_header(path: Path) -> dict[str, Any]:
    """Return the description of each tensor in a safetensors file, and any `__metadata__`."""
    with path.open("rb") as file:
        return json.loads(file.read(min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES)))


def compute_fingerprint(directory: Path) -> str:
    """Hash a megabyte of each weight file. That distinguishes checkpoints without reading 100 GB."""
    digest = hashlib.sha256()
    for path in list_weight_files(directory):
        size = path.stat().st_size
        with path.open("rb") as file:
            for probe_index in range(_PROBE_COUNT):
                file.seek(size * probe_index // _PROBE_COUNT)
                digest.update(file.read(_PROBE_BYTES))
    return digest.hexdigest()[:12]


@contextmanager
def report_load_errors(source: str) -> Iterator[None]:
    """Convert any exception to a `RunStopped` that names `source` and the cause in one line."""
    try:
        yield
    except RunStopped:
        raise
    except Exception as error:
        cause = " ".join(redact(str(error)).split())
        raise RunStopped(f"{source} could not be loaded. {type(error).__name__}: {cause}") from None
