"""Decoding images and animations to 8-bit RGB, with EXIF rotation applied and alpha composited on white."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from warnings import catch_warnings

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError, features

from mmgr_core.errors import UnreadableOutput
from mmgr_core.media.formats import MAX_IMAGE_PIXELS, MAX_VIDEO_PIXELS, check_frame_count, check_size
from mmgr_core.media.frames import Frame, RgbFrame

# Pillow has an AVIF plug-in from version 11.2.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", *(["AVIF"] if "avif" in features.modules else []))
_DEFAULT_FRAME_MS = 100


def convert_image_to_rgb(image: Image.Image) -> np.ndarray:
    with _translate_decode_errors():
        check_size(*image.size, MAX_IMAGE_PIXELS)
        if image.getexif():
            image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # Pillow clips 16-bit gray where it should scale it.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def open_image(path: Path) -> Image.Image | None:
    """Open `path` as an image, detecting the format from its content. Return None if it is not an image."""
    with _translate_decode_errors(), catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            return Image.open(path, formats=_FORMATS)
        except UnidentifiedImageError:
            return None


def is_animation(image: Image.Image) -> bool:
    with _translate_decode_errors():
        return image.format != "MPO" and getattr(image, "is_animated", False)


def iter_animation_frames(image: Image.Image) -> Iterator[Frame]:
    check_size(*image.size, MAX_VIDEO_PIXELS)
    milliseconds = 0.0
    with _translate_decode_errors():
        check_frame_count(getattr(image, "n_frames", 1))
        for index, frame in enumerate(ImageSequence.Iterator(image)):
            yield RgbFrame(convert_image_to_rgb(frame), index, milliseconds / 1000)
            milliseconds += frame.info.get("duration") or _DEFAULT_FRAME_MS


@contextmanager
def _translate_decode_errors() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise UnreadableOutput(f"It is past the limit of {MAX_IMAGE_PIXELS:,} pixels.") from None
    except PermissionError:
        raise  # The file may be intact, so this is not the model's failure.
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise UnreadableOutput(f"The image is truncated or damaged ({error}).") from None
