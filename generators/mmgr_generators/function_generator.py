"""A user's function from a prompt, an image and a seed to frames, an image or text."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import ValueRangeError, convert_to_rgb
from mmgr_core.media.outputs import ImageOutput, VideoOutput, open_output, resolve_output_path
from mmgr_core.media.write import Content, EncodedFile, Video
from mmgr_core.modality import Modality
from mmgr_core.redaction import redact_assignments, redact_output, redact_settings, redact_text
from mmgr_generators.generator import Generator, Request, Result, RunStopped, Size
from mmgr_generators.registry import GeneratorFactory, GeneratorOptions, register_generator
from mmgr_generators.settings import parse_layout, parse_size, parse_value_range
from mmgr_generators.source_hash import compute_source_version, find_top_level_spec

DEFAULT_FPS = 16
_FRAME_SETTING_PARSERS: dict[str, Callable[[object], Any]] = {
    "layout": parse_layout,
    "value_range": parse_value_range,
}
_RUNNER_SETTINGS = ("fps", "size", *_FRAME_SETTING_PARSERS)
_ROW_ARGUMENTS = ("task", "id")  # The other columns of a row may reveal the answer.
_POSITIONAL_ARGUMENTS = ("prompt", "image", "seed")


class FunctionGenerator(Generator):
    """Calls a function with the settings as keyword arguments.

    It gets `_RUNNER_SETTINGS` and `_ROW_ARGUMENTS` only if it declares them by name.
    """

    def __init__(self, target: str, modality: Modality, settings: Mapping[str, Any], workers: int | None):
        self._source, _, self._function_name = target.rpartition(":")
        self._file = Path(self._source).expanduser() if self._source.endswith(".py") else None
        if self._file and not self._file.is_file():
            raise MmgrError(f"There is no file {self._file}.")
        if not self._file and not is_module_function(target):
            raise MmgrError(f"'{target}' is neither FILE.py:FUNCTION nor an installed MODULE:FUNCTION.")
        self.name = f"{self._file.name if self._file else self._source}:{self._function_name}"
        self.modality = modality
        self.workers = workers
        self._arguments = {"fps": DEFAULT_FPS, **settings} if modality == "video" else dict(settings)
        self._frame_settings: dict[str, Any] = {}
        self._setting_errors: dict[str, MmgrError] = {}  # The function may have its own use for these names.
        for name in _FRAME_SETTING_PARSERS.keys() & settings.keys():
            try:
                self._frame_settings[name] = _FRAME_SETTING_PARSERS[name](settings[name])
            except MmgrError as error:
                self._setting_errors[name] = error
        self.settings = {"function": self.name, **redact_settings(self._arguments | self._frame_settings)}
        self.model_version = compute_source_version(self._file or self._source)
        self._size = parse_size(settings["size"]) if "size" in settings else None
        self._fps = self._arguments.get("fps", DEFAULT_FPS)
        if not isinstance(self._fps, int | float) or self._fps <= 0:
            raise MmgrError(f"fps is a positive number, not {self._fps!r}.")

    def get_input_size(self, size: Size) -> Size:
        return self._size or size

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:
        module = _import_source(self._file or self._source)
        self._function: Any = getattr(module, self._function_name, None)
        if not callable(self._function):
            raise MmgrError(f"{self._source} has no function '{self._function_name}'.")
        signature = inspect.signature(self._function)
        for name, setting_error in self._setting_errors.items():
            if name not in signature.parameters:
                raise setting_error
        self._keywords = {
            name: value
            for name, value in self._arguments.items()
            if name not in _RUNNER_SETTINGS or name in signature.parameters
        }
        self._row_arguments = [
            name
            for index, (name, parameter) in enumerate(signature.parameters.items())
            if name in _ROW_ARGUMENTS and name not in self._keywords
            if index >= len(_POSITIONAL_ARGUMENTS) or parameter.kind is parameter.KEYWORD_ONLY
        ]
        try:
            signature.bind(*_POSITIONAL_ARGUMENTS, **dict.fromkeys(self._row_arguments), **self._keywords)
        except TypeError as error:
            expected = ", ".join([*_POSITIONAL_ARGUMENTS, *self._row_arguments, *self._keywords])
            actual = redact_assignments(f"{self._function_name}{signature}")
            raise MmgrError(f"{actual} must take ({expected}): {error}.") from None

    def generate(self, request: Request) -> Result:
        keywords = {name: request.row[name] for name in self._row_arguments} | self._keywords
        try:
            return_value = self._function(request.prompt, request.image, request.seed, **keywords)
            return Result(self._copy_content(return_value))
        except ValueRangeError as error:
            raise ValueRangeError(f"{error} On the command line, add --set value_range=-1,1.") from None
        except (RunStopped, SystemExit) as error:
            if isinstance(error, SystemExit) and isinstance(error.code, int | None):
                raise
            raise RunStopped(redact_text(str(error))) from None

    def _copy_content(self, return_value: Any) -> Content:
        """Copy `return_value`, since the function may reuse its buffer or file while the output is
        written.
        """
        layout, value_range = self._frame_settings.get("layout"), self._frame_settings.get("value_range")
        value_range = tuple(value_range) if value_range else None
        if isinstance(return_value, Iterator):
            return_value = [convert_to_rgb(frame, value_range).copy() for frame in return_value]
        if self.modality == "text" and isinstance(return_value, str):
            return redact_output(return_value)
        output = open_output(return_value, self._fps, self.modality, layout, value_range)
        if output.modality != self.modality:
            raise RunStopped(
                f"{self._function_name} returned {output.modality} in a run of {self.modality}. "
                f"If that is right, add --modality {output.modality}."
            )
        if path := resolve_output_path(return_value):
            return EncodedFile(path.read_bytes(), path.suffix.lower())
        if isinstance(output, VideoOutput):
            return Video([frame.to_rgb().copy() for frame in output.iter_frames()], self._fps)
        return output.pixels.copy() if isinstance(output, ImageOutput) else output.text


def is_module_function(target: str) -> bool:
    """Return whether `target` is MODULE:FUNCTION with an importable top-level package, without importing it.

    The working directory is searched too, as under `python -m`.
    """
    module_name, _, function_name = target.partition(":")
    names = module_name.split(".")
    if not all(name.isidentifier() for name in (*names, function_name)):
        return False
    return bool(find_top_level_spec(module_name))


def _import_source(source: Path | str) -> ModuleType:
    """Import a file or a module name, raising `MmgrError` with the traceback of the user's code."""
    try:
        if isinstance(source, Path):
            return _import_file(source)
        sys.path.append(str(Path.cwd()))
        return import_module(source)
    except Exception as error:
        trace = traceback.TracebackException.from_exception(error)
        trace.stack[:] = [
            frame for frame in trace.stack if frame.filename != __file__ and "importlib" not in frame.filename
        ]
        message = f"{source} failed to load.\n{''.join(trace.format()).rstrip()}"
        raise MmgrError(redact_text(message)) from None


def _import_file(file: Path) -> ModuleType:
    """Import `file` with its directory first on `sys.path`, as Python would run it."""
    sys.path.insert(0, str(file.resolve().parent))
    module_name = f"{file.stem}_for_mmgr" if file.stem in sys.modules else file.stem
    spec = spec_from_file_location(module_name, file)
    assert spec and spec.loader
    module = sys.modules[module_name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _create_function_generator(target: str, options: GeneratorOptions) -> Generator:
    target = f"{target}:generate" if target.endswith(".py") else target
    generator = FunctionGenerator(target, options.modality or "video", options.settings, options.workers)
    generator.name = options.name or generator.name
    return generator


FUNCTION = register_generator(
    GeneratorFactory(
        "function", _create_function_generator, "Your function, as FILE.py:FUNCTION or MODULE:FUNCTION"
    )
)
