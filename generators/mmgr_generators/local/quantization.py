"""Reduced precision for `--fast`: fp8 matrix products, and a bfloat16 VAE decoder."""

import copy
from typing import Any

import torch

from mmgr_generators.local.optimizations import get_repeated_blocks
from mmgr_generators.local.self_check import optimize_function

_FP8_DTYPE = torch.float8_e4m3fn
_FP8_MAX = torch.finfo(_FP8_DTYPE).max
_CHECKED_TOKEN_COUNT = 77
_MIN_SCALE = 1e-12
_KERNEL_DIMENSION_MULTIPLE = 16
# Qwen's modulation layers process one row, so fp8 would lose precision and save no time.
_EXCLUDED_PREFIXES = ("img_mod", "txt_mod")


def quantize_rows(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return `matrix` in fp8, and the float32 scale of each row with shape (rows, 1)."""
    matrix = matrix.float()
    scales = (matrix.abs().amax(dim=1, keepdim=True) / _FP8_MAX).clamp(min=_MIN_SCALE)
    return (matrix * scales.reciprocal()).clamp(-_FP8_MAX, _FP8_MAX).to(_FP8_DTYPE), scales


class Fp8Linear(torch.nn.Module):
    """A linear layer with fp8 operands, scaled per output channel and per token."""

    def __init__(self, linear: torch.nn.Linear, device: torch.device) -> None:
        super().__init__()
        weight, scales = (
            part.to(linear.weight.device) for part in quantize_rows(linear.weight.data.to(device))
        )
        self.weight = torch.nn.Parameter(weight, requires_grad=False)
        self.weight_scales = torch.nn.Parameter(scales, requires_grad=False)
        self.bias = linear.bias

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows, scales = quantize_rows(states.flatten(0, -2))
        output = torch._scaled_mm(
            rows, self.weight.T, scales, self.weight_scales.T, out_dtype=torch.bfloat16, use_fast_accum=True
        ).type_as(states)
        return (output if self.bias is None else output + self.bias).unflatten(0, states.shape[:-1])


@torch.no_grad()
def quantize_denoiser(model: Any, device: torch.device, tolerance: float, errors: dict[str, float]) -> None:
    """Replace the linear layers in the blocks of `model` with `Fp8Linear`, converting each on `device`.

    A loaded LoRA is merged first, so the adapted weights are rounded once. A checkpoint that is already
    quantized is left unchanged.

    One layer of each shape is checked on random input, and `errors["fp8"]` receives the highest error.

    Raises:
        OptimizationError: That error is above `tolerance`, or the kernel fails.
    """
    checked_shapes = set()
    if getattr(model, "is_quantized", False):
        return
    if getattr(model, "peft_config", None):
        model.fuse_lora()
        model.unload_lora()
    for block in get_repeated_blocks(model):
        for name, module in list(block.named_modules()):
            if (
                type(module) is torch.nn.Linear
                and not name.startswith(_EXCLUDED_PREFIXES)
                and not any(side % _KERNEL_DIMENSION_MULTIPLE for side in module.weight.shape)
            ):
                if module.weight.shape not in checked_shapes:
                    checked_shapes.add(module.weight.shape)
                    _check_layer(copy.deepcopy(module).to(device), tolerance, errors)
                block.set_submodule(name, Fp8Linear(module, device))


def _check_layer(linear: torch.nn.Linear, tolerance: float, errors: dict[str, float]) -> None:
    weight = linear.weight
    states = torch.randn(
        1, _CHECKED_TOKEN_COUNT, linear.in_features, dtype=weight.dtype, device=weight.device
    )
    optimize_function(linear, {"fp8": lambda _: Fp8Linear(linear, weight.device)}, tolerance, errors)(states)


def cast_decoder_to_bfloat16(vae: Any) -> None:
    """Run the decoder of `vae` in bfloat16. Its encoder, inputs and outputs keep their dtype."""
    decode_chunk = vae.decoder.to(torch.bfloat16).forward
    vae.decoder.forward = lambda latents, **options: decode_chunk(latents.bfloat16(), **options).type_as(
        latents
    )
