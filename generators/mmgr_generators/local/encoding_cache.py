"""Caching prompt and image encodings in RAM, so that all samples of an instance share them."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any

import torch
from PIL import Image
from torch.utils._pytree import tree_leaves, tree_map_only

_MAX_CACHE_BYTES = 2 * 1024**3
_MIN_RECENT_ENTRIES = 2  # A prompt and its negative prompt.


class EncodingCache:
    """Memoizes a deterministic encoding function.

    A run cycles through its instances, which would make a least-recently-used cache miss every time. So
    past `max_bytes` the oldest entries stay, and only the newest two are replaced.

    Tensor and image arguments are keyed by shape. `get_context_key` must identify their contents.
    """

    def __init__(
        self,
        encode: Callable[..., Any],
        get_context_key: Callable[[], Hashable] = lambda: None,
        max_bytes: int = _MAX_CACHE_BYTES,
    ) -> None:
        self._encode = encode
        self._get_context_key = get_context_key
        self._available_bytes = max_bytes
        self._entries: dict[Hashable, tuple[Any, torch.device]] = {}
        self._overflow_keys: list[Hashable] = []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        key = self._get_context_key(), _build_key([args, sorted(kwargs.items())])
        if key not in self._entries:
            self._store_encoding(key, self._encode(*args, **kwargs))
        encoding, device = self._entries[key]
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), encoding)

    def _store_encoding(self, key: Hashable, encoding: Any) -> None:
        tensors = [leaf for leaf in tree_leaves(encoding) if isinstance(leaf, torch.Tensor)]
        self._entries[key] = tree_map_only(torch.Tensor, torch.Tensor.cpu, encoding), tensors[0].device
        self._available_bytes -= sum(tensor.nbytes for tensor in tensors)
        if self._available_bytes < 0:
            self._overflow_keys.append(key)
            if len(self._overflow_keys) > _MIN_RECENT_ENTRIES:
                del self._entries[self._overflow_keys.pop(0)]


def hash_image(image: Image.Image | None) -> bytes | None:
    """Return a digest of the pixels of `image`, or None without an image."""
    return None if image is None else hashlib.sha256(image.tobytes()).digest()


def _build_key(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_build_key, value))
    if isinstance(value, torch.Tensor):
        return tuple(value.shape)
    return value.size if isinstance(value, Image.Image) else value
