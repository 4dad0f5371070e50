"""Optimizations that change a stock pipeline's outputs only by floating-point rounding."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from diffusers.models.attention_dispatch import attention_backend, dispatch_attention_fn
from diffusers.models.autoencoders.autoencoder_kl_wan import WanCausalConv3d, WanRMS_norm

from mmgr_generators.local.attention_processors import (
    QwenJointAttentionProcessor,
    WanSelfAttentionProcessor,
    build_rotary_table,
)

# Exact kernels only. The last two are candidates where their packages are installed.
ATTENTION_BACKENDS = ("native", "_native_flash", "_native_cudnn", "flash", "_flash_3")
_TRIAL_TOKEN_COUNT, _TRIAL_CALL_COUNT = 16_384, 5
_TRIAL_RELATIVE_TOLERANCE = 0.02
# Backends round differently, so timing noise must not make the ranks select different ones.
_TRIAL_TIME_MARGIN = 1.05
_STOCK_NORM_EPSILON = 1e-12


def supports_device(device: torch.device) -> bool:
    """Return whether these optimizations save time on `device`."""
    return device.type == "cuda"


def get_denoisers(pipeline: Any) -> list[Any]:
    """Return the pipeline's denoisers. Wan-2.2 A14B has a high-noise and a low-noise expert."""
    candidates = (getattr(pipeline, name, None) for name in ("transformer", "transformer_2", "unet"))
    return [model for model in candidates if model is not None]


def get_repeated_blocks(model: Any) -> list[Any]:
    """Return the transformer blocks that `model` declares as repeated."""
    class_names = getattr(model, "_repeated_blocks", None) or ()
    return [module for module in model.modules() if type(module).__name__ in class_names]


def compile_denoiser(model: Any, family: str, backend: Any = "inductor") -> None:
    """Compile the repeated blocks of `model` into one shared graph.

    Unlike `compile_repeated_blocks`, this leaves hooks that are added later outside the graph.

    Args:
        model: A denoiser, modified in place.
        family: "wan" and "qwen" also get fusable attention processors.
        backend: The `torch.compile` backend.
    """
    if family == "wan":
        _compile_wan(model, backend)
    elif family == "qwen":
        _compile_qwen(model, backend)
    else:
        for block in get_repeated_blocks(model):
            block.forward = torch.compile(block.forward, backend=backend)


class _TimestepDeduplicator:
    """Wraps Wan's condition embedder to embed each distinct timestep once.

    The 5B model passes one timestep per token, with at most two distinct values. Its blocks receive a row
    per distinct value and gather by `token_indices`, instead of each reading a gigabyte of repeated rows.
    """

    def __init__(self, embed: Callable[..., Any]) -> None:
        self._embed = embed
        self.token_indices: torch.Tensor | None = None

    def __call__(self, timestep: torch.Tensor, *contexts: Any, timestep_seq_len: int | None = None) -> Any:
        self.token_indices = None
        if timestep_seq_len != len(timestep):  # One timestep per sample, or a batch of several samples.
            return self._embed(timestep, *contexts, timestep_seq_len=timestep_seq_len)
        distinct, self.token_indices = timestep.unique(return_inverse=True)
        embedding, *other_outputs = self._embed(distinct, *contexts, timestep_seq_len=len(distinct))
        return embedding[:, self.token_indices], *other_outputs


def _run_wan_block(
    forward: Any,
    block: Any,
    states: Any,
    context: Any,
    modulation: Any,
    rotary_table: Any,
    token_indices: Any,
) -> torch.Tensor:
    if token_indices is not None:
        modulation = modulation[:, token_indices]  # The compiler fuses this gather into its consumers.
    return forward(block, states, context, modulation, rotary_table)


def _compile_wan(model: Any, backend: Any) -> None:
    deduplicator = _TimestepDeduplicator(model.condition_embedder.forward)
    model.condition_embedder.forward = deduplicator
    model.rope.register_forward_hook(
        lambda _module, _inputs, tables: build_rotary_table(*(table[0, :, 0, ::2] for table in tables))
    )
    compiled = partial(
        torch.compile(_run_wan_block, backend=backend, dynamic=False), type(model.blocks[0]).forward
    )
    for block in model.blocks:
        block.attn1.set_processor(WanSelfAttentionProcessor())
        block.forward = lambda *inputs, block=block: compiled(block, *inputs, deduplicator.token_indices)


def _compile_qwen(model: Any, backend: Any) -> None:
    model.pos_embed.register_forward_hook(
        lambda _module, _inputs, tables: tuple(build_rotary_table(table.real, table.imag) for table in tables)
    )

    def run_block(compiled: Callable[..., Any], **inputs: Any) -> Any:
        # The text length differs between prompts, and must not cause a recompilation.
        torch._dynamo.maybe_mark_dynamic(inputs["encoder_hidden_states"], 1)
        for table in inputs["image_rotary_emb"][1]:
            torch._dynamo.maybe_mark_dynamic(table, 0)
        return compiled(**inputs)

    for block in model.transformer_blocks:
        block.attn.set_processor(QwenJointAttentionProcessor())
        block.forward = partial(run_block, torch.compile(block.forward, backend=backend))


def optimize_wan_decoder(vae: Any) -> None:
    """Keep the decoder's activations channels-last, as cuDNN computes them, and avoid redundant copies."""
    for module in vae.decoder.modules():
        if isinstance(module, WanCausalConv3d):
            module.to(memory_format=torch.channels_last_3d)
            module.forward = partial(_run_causal_convolution, module)
        elif isinstance(module, torch.nn.Conv2d):
            module.to(memory_format=torch.channels_last)
        elif isinstance(module, WanRMS_norm) and not isinstance(module.bias, torch.Tensor):
            module.forward = partial(_run_channel_norm, module)


def _run_causal_convolution(layer: Any, frames: torch.Tensor, cached_frames: Any = None) -> torch.Tensor:
    """Prepend the previous frames with one copy, and leave spatial padding to the convolution kernel."""
    width_padding, _, height_padding, _, time_padding, _ = layer._padding
    if time_padding:
        shape = (*frames.shape[:2], frames.shape[2] + time_padding, *frames.shape[3:])
        padded = torch.empty(
            shape, dtype=frames.dtype, device=frames.device, memory_format=torch.channels_last_3d
        )
        zero_count = time_padding - (0 if cached_frames is None else cached_frames.shape[2])
        padded[:, :, :zero_count] = 0
        if cached_frames is not None:
            padded[:, :, zero_count:time_padding] = cached_frames
        padded[:, :, time_padding:] = frames
        frames = padded
    padding = (0, height_padding, width_padding)
    return torch.nn.functional.conv3d(frames, layer.weight, layer.bias, layer.stride, padding)


def _run_channel_norm(layer: Any, frames: torch.Tensor) -> torch.Tensor:
    """Apply the stock L2 normalization and scaling as one fused RMS norm."""
    weight = layer.gamma.flatten()
    epsilon = _STOCK_NORM_EPSILON**2 / len(weight)
    return torch.nn.functional.rms_norm(frames.movedim(1, -1), weight.shape, weight, epsilon).movedim(-1, 1)


@torch.no_grad()
def select_attention_backend(
    model: Any,
    dtype: torch.dtype,
    device: torch.device,
    backends: Sequence[str] = ATTENTION_BACKENDS,
    token_count: int = _TRIAL_TOKEN_COUNT,
) -> str:
    """Time `backends` on `device` with the head shape of `model`.

    Returns:
        The first backend within 5% of the fastest, among those that run and agree with "native".
    """
    shape = (3, 1, token_count, model.config.num_attention_heads, model.config.attention_head_dim)
    inputs = torch.randn(shape, dtype=dtype, device=device)
    expected = dispatch_attention_fn(*inputs, backend="native").float()
    seconds = {}
    for backend in backends:
        try:
            with attention_backend(backend):
                error = (dispatch_attention_fn(*inputs).float() - expected).abs().mean()
                if not error <= _TRIAL_RELATIVE_TOLERANCE * expected.abs().mean():
                    continue
                start = time.perf_counter()
                for _ in range(_TRIAL_CALL_COUNT):
                    output = dispatch_attention_fn(*inputs)
                output[0, 0, 0, 0].item()  # Synchronizes with the GPU.
                seconds[backend] = time.perf_counter() - start
        except (RuntimeError, ValueError, ImportError):  # Not installed, or unsupported on this GPU.
            continue
    fastest = (name for name in seconds if seconds[name] <= _TRIAL_TIME_MARGIN * min(seconds.values()))
    return next(fastest, "native")
