"""Opening a path, string, image, array or tensor as a video, image or text output."""

import mimetypes
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from mmgr_core.errors import MmgrError, UnreadableOutput
from mmgr_core.media import formats
from mmgr_core.media.arrays import ValueRange, convert_to_rgb, quantize_on_device, resolve_layout
from mmgr_core.media.frames import Frame, RgbFrame
from mmgr_core.media.images import convert_image_to_rgb, is_animation, iter_animation_frames, open_image
from mmgr_core.modality import Modality


@dataclass(frozen=True)
class VideoOutput:
    """A video. Each call of `iter_frames` decodes it again, and may raise `UnreadableOutput` at any frame."""

    modality: ClassVar[Modality] = "video"
    iter_frames: Callable[[], Iterator[Frame]]
    path: Path | None = None


@dataclass(frozen=True)
class ImageOutput:
    modality: ClassVar[Modality] = "image"
    pixels: np.ndarray
    path: Path | None = None

    def iter_frames(self) -> Iterator[Frame]:
        yield RgbFrame(self.pixels)


@dataclass(frozen=True)
class TextOutput:
    modality: ClassVar[Modality] = "text"
    text: str
    path: Path | None = None


Output = VideoOutput | ImageOutput | TextOutput


def resolve_output_path(source: object, modality: Modality | None = None) -> Path | None:
    """Decide whether an output is a path.

    Args:
        source: The output. A path object is always a path.
        modality: The expected modality. With "text", no string is a path. With None, a string is a path
            only if it names an existing file.

    Returns:
        The path, or None. A string must be one line that ends in an output's suffix.
    """
    if isinstance(source, os.PathLike):
        return Path(source)
    if modality == "text" or not isinstance(source, str) or not has_path_syntax(source):
        return None
    return Path(source) if modality or is_existing_file(source) else None


def is_existing_file(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` names a file. `Path.is_file` would raise for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


def has_path_syntax(text: str) -> bool:
    """Return whether `text` is one line that ends in a media or text suffix, and is not a labeled answer."""
    suffix = "." + text[-8:].rpartition(".")[2].lower() if "." in text[-8:] else ""
    is_media = mimetypes.types_map.get(suffix, "").startswith(("video/", "image/"))
    if "\n" in text or not (is_media or suffix in formats.OUTPUT_SUFFIXES):
        return False
    return not any(marker in text for marker in (": ", "\\boxed{")) or is_existing_file(text)


def open_output(
    source: Any,
    fps: float | None = None,
    modality: Modality | None = None,
    layout: str | None = None,
    value_range: ValueRange | None = None,
) -> Output:
    """Open an output.

    Args:
        source: A path, a text answer, a PIL image, an array, a tensor, or a sequence of frames.
        fps: The frame rate of frames in memory.
        modality: The expected modality, which decides whether a string is a path: see `resolve_output_path`.
            A single frame in memory is an image unless this is "video".
        layout: The axis order of an array or tensor; see `resolve_layout`.
        value_range: The float values of black and white. The default is 0 to 1.

    Returns:
        The clip, image or text.

    Raises:
        UnreadableOutput: If the output is damaged or past a limit, or a string names a missing file.
        MmgrError: If a path names no file, or `source` has an unsupported type or shape.
    """
    if isinstance(source, Output):
        return source
    if path := resolve_output_path(source, modality):
        return _open_file(path)
    if isinstance(source, str) and modality is None and has_path_syntax(source):
        raise UnreadableOutput(
            f'There is no file {source[-200:]!r}. If it is an answer, pass modality="text".'
        )
    if isinstance(source, str):
        return _create_text_output(source)
    if isinstance(source, Image.Image):
        return _create_output_from_image(source)
    if getattr(source, "ndim", None) == 5:
        if len(source) != 1:
            raise MmgrError(f"The shape {tuple(source.shape)} is a batch. Score it with `compute_rewards`.")
        source = source[0]
    if layout in ("BCHW", "BHWC") and getattr(source, "ndim", None) == 4 and len(source) == 1:
        source = source[0]
    ndim = getattr(source, "ndim", None)
    if (ndim == 4 or (ndim and layout)) and resolve_layout(tuple(source.shape), layout) == "CTHW":
        source = source.swapaxes(0, 1)
    if ndim in (2, 3):
        return ImageOutput(convert_to_rgb(source, value_range))
    if ndim == 4 or isinstance(source, list | tuple):
        if len(source) == 1 and modality != "video":
            return ImageOutput(convert_to_rgb(source[0], value_range))
        return _create_video_from_frames(quantize_on_device(source, value_range), fps, value_range)
    shape = f" of shape {tuple(source.shape)}" if hasattr(source, "shape") else ""
    raise MmgrError(
        "An output is a path, a text answer, an image or the frames of one clip, "
        f"not {type(source).__name__}{shape}."
    )


def read_image(path: Path) -> np.ndarray:
    """Return the image at `path`, or the first frame of a video, as RGB.

    Raises:
        MmgrError: If `path` is missing, unreadable or a text file.
    """
    output = _open_file(path)
    if isinstance(output, TextOutput):
        raise MmgrError(f"{path} is text, not an image.")
    return next(output.iter_frames()).to_rgb()


def _open_file(path: Path) -> Output:
    if not is_existing_file(path):
        raise MmgrError(f"There is no file {path}.")
    is_text = path.suffix.lower() == formats.TEXT_SUFFIX
    size, limit = path.stat().st_size, formats.MAX_TEXT_BYTES if is_text else formats.MAX_FILE_BYTES
    if size == 0:
        raise UnreadableOutput("The file is empty.")
    if size > limit:
        raise UnreadableOutput(f"The file has {size:,} bytes, past the limit of {limit:,}.")
    if is_text:
        try:
            return _create_text_output(path.read_text(encoding="utf-8-sig"), path)
        except UnicodeDecodeError:
            raise UnreadableOutput("The file is not UTF-8 text. Save it as UTF-8.") from None
    if image := open_image(path):
        return _create_output_from_image(image, path)
    from mmgr_core.media.video import decode_video

    return VideoOutput(lambda: decode_video(path), path)


def _create_text_output(text: str, path: Path | None = None) -> TextOutput:
    if len(text) > formats.MAX_TEXT_BYTES:
        raise UnreadableOutput(f"The answer is past the limit of {formats.MAX_TEXT_BYTES:,} characters.")
    if "\0" in text:
        raise UnreadableOutput("The answer is not UTF-8 text: it holds null bytes.")
    text = text.encode(errors="replace").decode()  # A lone surrogate cannot be stored as JSON.
    return TextOutput(text.removeprefix("\ufeff").replace("\r\n", "\n"), path)


def _create_output_from_image(image: Image.Image, path: Path | None = None) -> VideoOutput | ImageOutput:
    if is_animation(image):
        return VideoOutput(lambda: iter_animation_frames(image), path)
    return ImageOutput(convert_image_to_rgb(image), path)


def _create_video_from_frames(
    frames: Sequence[Any], fps: float | None, value_range: ValueRange | None
) -> VideoOutput:
    if fps is None or fps <= 0:
        raise MmgrError("Frames in memory need a positive `fps`: some rules count seconds.")
    if len(frames) == 0:
        raise UnreadableOutput("It has no frames.")
    formats.check_frame_count(len(frames))
    return VideoOutput(
        lambda: (
            RgbFrame(convert_to_rgb(frame, value_range), index, index / fps)
            for index, frame in enumerate(frames)
        )
    )
