"""Converting NumPy arrays and torch tensors of any axis order and value range to RGB frames."""

import math
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mmgr_core.errors import MmgrError, UnreadableOutput
from mmgr_core.media import formats
from mmgr_core.media.images import convert_image_to_rgb

ValueRange = tuple[float, float]  # The float values of black and white.

LAYOUTS = ("BCHW", "BHWC", "BTCHW", "BTHWC", "BCTHW")
_CHANNEL_COUNTS = (3, 4)
_MAX_OVERSHOOT = 0.5  # As a fraction of the value range. A decoder's output overshoots at sharp edges.
_MAX_CHUNK_VALUES = 2**24  # Bounds the temporary memory on a GPU that is also training.


class ValueRangeError(MmgrError):
    """Float frames lie outside 0 to 1, and the caller gave no `value_range`."""


def resolve_layout(shape: tuple[int, ...], layout: str | None) -> str:
    """Return the axis order of one output, without the batch axis.

    Args:
        shape: The shape of one image or video.
        layout: One of `LAYOUTS`, with or without its leading B, or None to infer it from `shape`.

    Raises:
        MmgrError: If `layout` is unknown or does not fit `shape`, or if it is None and no layout fits.
    """
    candidates = list_matching_layouts(shape)
    if layout is None and candidates:
        return candidates[0]
    if layout is not None and f"B{layout.removeprefix('B')}" not in LAYOUTS:
        raise MmgrError(f"There is no layout '{layout}'. Choose from {', '.join(LAYOUTS)}.")
    if layout is None or layout.removeprefix("B") not in candidates:
        raise MmgrError(
            f"An output of shape {shape} does not fit {layout or ' or '.join(LAYOUTS)} without the batch "
            "axis B. The channel axis C has length 3."
        )
    return layout.removeprefix("B")


def list_matching_layouts(shape: tuple[int, ...]) -> list[str]:
    """Return the layouts, without the batch axis, that one output of `shape` can have."""
    return [
        layout
        for layout in (name[1:] for name in LAYOUTS)
        if len(layout) == len(shape)
        and shape[layout.index("C")] in _CHANNEL_COUNTS
        and min(shape[layout.index("H")], shape[layout.index("W")]) > max(_CHANNEL_COUNTS)
    ]


def convert_to_rgb(image: Any, value_range: ValueRange | None = None) -> np.ndarray:
    """Convert `image` to a uint8 RGB array of shape (H, W, 3).

    Args:
        image: A PIL image, or an array or tensor of shape (H, W, 3) or (3, H, W), in uint8 or float.
        value_range: The float values of black and white. The default is 0 to 1.

    Raises:
        UnreadableOutput: If a value is not finite or is far outside `value_range`, or the size is invalid.
        MmgrError: If the shape or data type is unsupported, or a value is far outside the default range.
    """
    if isinstance(image, Image.Image):
        return convert_image_to_rgb(image)
    pixels = quantize_on_device(image, value_range) if hasattr(image, "detach") else np.asarray(image)
    is_planar = pixels.ndim == 3 and pixels.shape[0] in _CHANNEL_COUNTS and pixels.shape[2] > 4
    if not (pixels.ndim == 2 or is_planar or (pixels.ndim == 3 and pixels.shape[2] in _CHANNEL_COUNTS)):
        raise MmgrError(
            f"A frame is (H, W, 3) or (3, H, W), and a clip stacks them; not {tuple(pixels.shape)}."
        )
    height, width = pixels.shape[1:] if is_planar else pixels.shape[:2]
    formats.check_size(width, height, formats.MAX_IMAGE_PIXELS)
    if is_planar:
        pixels = cv2.merge([_quantize_pixels(plane, value_range) for plane in pixels])
    else:
        pixels = np.ascontiguousarray(_quantize_pixels(pixels, value_range))
    return pixels if pixels.shape[2:] == (3,) else convert_image_to_rgb(Image.fromarray(pixels))


def quantize_on_device(pixels: Any, value_range: ValueRange | None = None) -> Any:
    """Return a tensor on an accelerator as a CPU tensor, in uint8 if it is float, and anything else as it is.

    This transfers a quarter of the bytes of float32, and waits for the device twice for a whole clip.

    Raises:
        UnreadableOutput, MmgrError: As `convert_to_rgb` does.
    """
    if getattr(pixels, "is_cpu", True):
        return pixels
    import torch

    pixels = pixels.detach()
    if pixels.is_floating_point() and pixels.numel():
        min_value, max_value = torch.stack([pixels.amin(), pixels.amax()]).tolist()
        scale, offset = _compute_scaling(min_value, max_value, value_range)
        quantized = torch.empty_like(pixels, dtype=torch.uint8, memory_format=torch.contiguous_format)
        chunk_count = 1 + pixels.numel() // _MAX_CHUNK_VALUES
        for source, target in zip(pixels.chunk(chunk_count), quantized.chunk(chunk_count), strict=True):
            target.copy_(source.float().mul(scale).add_(offset).round_().clamp_(0, 255))
        pixels = quantized
    return pixels.cpu()


def _quantize_pixels(pixels: Any, value_range: ValueRange | None) -> np.ndarray:
    if hasattr(pixels, "detach"):  # NumPy has no bfloat16.
        pixels = (pixels.detach().float() if pixels.is_floating_point() else pixels).numpy()
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind != "f":
        raise MmgrError(f"Frames are uint8 from 0 to 255 or float from 0 to 1, not {pixels.dtype}.")
    pixels = np.asarray(pixels, np.float32)  # Only the first pass reads RAM; the others read the CPU's cache.
    min_value = float(pixels.min())
    scale, offset = _compute_scaling(min_value, float(pixels.max()), value_range)
    if min_value * scale + offset > -0.5:  # This is twice as fast, but mirrors values below black.
        return cv2.convertScaleAbs(pixels, alpha=scale, beta=offset)
    return cv2.addWeighted(pixels, scale, pixels, 0, offset, dtype=cv2.CV_8U)


def _compute_scaling(
    min_value: float, max_value: float, value_range: ValueRange | None
) -> tuple[float, float]:
    """Validate the extremes of float pixels, and return the scale and offset that map them to 0 to 255."""
    black, white = value_range or (0, 1)
    if not black < white:
        raise MmgrError(f"value_range is {value_range}; it must be (black, white) with black < white.")
    if not (math.isfinite(min_value) and math.isfinite(max_value)):
        raise UnreadableOutput("A frame holds NaN or infinite values.")
    margin = _MAX_OVERSHOOT * (white - black)
    if min_value < black - margin or max_value > white + margin:
        actual_range = f"from {min_value:.3g} to {max_value:.3g}"
        if value_range:
            raise UnreadableOutput(
                f"A frame has values {actual_range}, far outside value_range {value_range}."
            )
        raise ValueRangeError(
            f"Frames are uint8 from 0 to 255 or float from 0 to 1, not float {actual_range}. "
            "Name another range with `value_range`, such as (-1, 1)."
        )
    scale = 255 / (white - black)
    return scale, -black * scale
