"""Hashing a user's function together with the source files that it imports, without importing them."""

import ast
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from mmgr_core.files import hash_file
from mmgr_core.hashing import hash_json

_INSTALL_DIRECTORY_NAMES = ("site-packages", "dist-packages")


def find_top_level_spec(module_name: str) -> ModuleSpec | None:
    """Find the top-level package of `module_name` on `sys.path` or in the working directory."""
    name = module_name.partition(".")[0]
    return find_spec(name) or PathFinder.find_spec(name, [str(Path.cwd())])


def compute_source_version(source: Path | str) -> str | None:
    """Return `sha256:FILE_HASH`, followed by `+IMPORTS_HASH` if the file imports other files of its project.

    Args:
        source: A file or a module name. Its project is the directory that holds the file or the top-level
            package. The project of an installed package is that package alone.

    Returns:
        The version, or None if the module has no source file.
    """
    if isinstance(source, Path):
        entry_path = source.resolve()
        return _hash_sources(entry_path.parent, entry_path, [])
    spec, parts = find_top_level_spec(source), source.split(".")
    for location in (spec.submodule_search_locations or [spec.origin or ""]) if spec else []:
        root = Path(location).parent
        if module_path := _find_module_file(root, parts):
            return _hash_sources(root, module_path, parts)
    return None


def _hash_sources(root: Path, entry_path: Path, entry_parts: list[str]) -> str:
    is_installed = root.name in _INSTALL_DIRECTORY_NAMES
    paths, pending = {entry_path}, [entry_parts, *_iter_imports(root, entry_path)]
    while pending:
        if not (parts := pending.pop()) or (is_installed and parts[:1] != entry_parts[:1]):
            continue
        pending.append(parts[:-1])  # Importing a module runs its parent packages.
        if (path := _find_module_file(root, parts)) and path not in paths:
            paths.add(path)
            pending += _iter_imports(root, path)
    hashes = {path.relative_to(root).as_posix(): hash_file(path) for path in sorted(paths - {entry_path})}
    return f"sha256:{hash_file(entry_path)[:12]}" + (f"+{hash_json(hashes)[:12]}" if hashes else "")


def _find_module_file(root: Path, parts: list[str]) -> Path | None:
    stem = root.joinpath(*parts)
    return next((path for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file()), None)


def _iter_imports(root: Path, path: Path) -> Iterator[list[str]]:
    """Yield the split absolute name of everything that `path` imports, including inside functions."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # Importing the file reports the error.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(root).parts[: -node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*package, *module, alias.name] for alias in node.names)
