"""Finding a LoRA's files in a trainer's checkpoint directory or a Hub repository."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from mmgr_generators.generator import RunStopped
from mmgr_generators.local.sources import read_component_config, report_load_errors

EXPERTS = ("transformer", "transformer_2")  # The high-noise and low-noise denoisers of Wan-2.2 A14B.
_NOISE_LEVEL_PATTERNS = (r"(?i)high.?noise", r"(?i)(?<![a-z])low.?noise")
_MANIFEST_FILE = "manifest.json"
_BASE_WEIGHTS_PREFIX = "diffusion_pytorch_model"
_SUFFIX = ".safetensors"


class LoraFile(NamedTuple):
    path: Path
    peft_config: Mapping[str, Any]


def locate_lora_files(source: str) -> dict[str | None, LoraFile]:
    """Return the weight files of `source`, downloading any from the Hub.

    Args:
        source: A file, a directory, or OWNER/REPOSITORY with an optional file or directory after it.

    Returns:
        The files by the component that they were trained for, or one under None if `source` does not say.

    Raises:
        RunStopped: `source` is missing, unreadable or ambiguous.
    """
    root, member = _split_source(source)
    with report_load_errors(f"The LoRA {source}"):
        names: Mapping[str | None, PurePosixPath] = {None: member}
        if member.suffix != _SUFFIX:
            candidates = [
                name.relative_to(member)
                for name in map(PurePosixPath, _list_files(root))
                if name.suffix == _SUFFIX and name.is_relative_to(member)
            ]
            manifest = read_component_config(root, str(member / _MANIFEST_FILE))
            names = {key: member / name for key, name in _select_files(source, candidates, manifest).items()}
        return {
            component: LoraFile(
                _fetch_file(root, name),
                read_component_config(root, str(name.with_name("adapter_config.json"))),
            )
            for component, name in names.items()
        }


def find_named_expert(path: Path) -> str | None:
    """Return the expert that a manifest beside the file `path` names, or its own name or directory."""
    if directories := _read_manifest_directories(read_component_config(str(path.parent), _MANIFEST_FILE)):
        return next((component for component, directory in directories.items() if not directory.parts), None)
    for name in reversed(path.absolute().parts[-3:]):
        levels = zip(EXPERTS, _NOISE_LEVEL_PATTERNS, strict=True)
        if (
            len(experts := [expert for expert, level in levels if name == expert or re.search(level, name)])
            == 1
        ):
            return experts[0]
    return None


def _read_manifest_directories(manifest: Mapping[str, Any]) -> dict[str, PurePosixPath]:
    """Return each component's directory in a Flow-Factory manifest. A lone component is at the top."""
    entries = manifest["entries"] if "base_role" in manifest else []
    return {
        entry["component"]: PurePosixPath(entry["path"])
        for entry in entries
        if entry["role"] == manifest["base_role"]
    }


def _split_source(source: str) -> tuple[str, PurePosixPath]:
    """Return a directory or a repository's id, and the path inside it."""
    path = Path(source).expanduser()
    if source and path.is_dir():
        return str(path), PurePosixPath()
    if path.is_file():
        if path.suffix != _SUFFIX:
            raise RunStopped(f"The LoRA {source} must be a {_SUFFIX} file.")
        return str(path.parent), PurePosixPath(path.name)
    segments = PurePosixPath(source).parts
    is_local = len(segments) < 2 or source.startswith((".", "/", "~")) or Path(segments[0]).is_dir()
    if is_local or (len(segments) == 2 and source.endswith(_SUFFIX)):
        raise RunStopped(
            f"The LoRA '{source}' does not exist. Name a file, a directory or OWNER/REPOSITORY[/FILE]."
        )
    return "/".join(segments[:2]), PurePosixPath(*segments[2:])


def _list_files(root: str) -> list[str]:
    directory = Path(root)
    if not directory.is_dir():
        import huggingface_hub

        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            return huggingface_hub.list_repo_files(root)
        directory = Path(huggingface_hub.snapshot_download(root))
    return [path.relative_to(directory).as_posix() for path in directory.rglob(f"*{_SUFFIX}")]


def _fetch_file(root: str, name: PurePosixPath) -> Path:
    if Path(root).is_dir():
        return Path(root, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(root, str(name)))


def _select_files(
    source: str, names: Sequence[PurePosixPath], manifest: Mapping[str, Any]
) -> Mapping[str | None, PurePosixPath]:
    names = [name for name in names if not name.name.startswith(_BASE_WEIGHTS_PREFIX)] or names
    top_names = [name for name in names if len(name.parts) == 1]
    if not (directories := _read_manifest_directories(manifest)):
        directories = {
            name: PurePosixPath(name) for name in EXPERTS if any(n.parts[0] == name for n in names)
        }
        if directories and top_names:
            return {None: _select_file(source, names)}  # Ambiguous, so this raises.
    if directories:
        return {
            component: _select_file(source, [name for name in names if name.parent == directory])
            for component, directory in directories.items()
        }
    high, low = ([name for name in names if re.search(level, str(name))] for level in _NOISE_LEVEL_PATTERNS)
    if high and low and len(high) + len(low) == len(names):
        return {EXPERTS[0]: _select_file(source, high), EXPERTS[1]: _select_file(source, low)}
    return {None: _select_file(source, top_names or names)}


def _select_file(source: str, names: Sequence[PurePosixPath]) -> PurePosixPath:
    if len(names) != 1:
        advice = f" Name one, such as {source.rstrip('/')}/{min(names)}." if names else ""
        raise RunStopped(f"The LoRA {source} has {len(names)} {_SUFFIX} files.{advice}")
    return names[0]
