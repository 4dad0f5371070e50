"""Applying optimizations on a function's first call, and comparing their results with the stock result."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

Function = Callable[..., Any]
Optimization = Callable[[Function], Function]  # Returns the function to call, and may modify its model.
_MAX_REASON_LENGTH = 300


class OptimizationError(Exception):
    """An optimization raised an error or changed a result. The model that it modified must be discarded."""

    def __init__(self, name: str, reason: str) -> None:
        self.name, self.reason = name, " ".join(reason.split())[:_MAX_REASON_LENGTH]
        super().__init__(f"{name}: {self.reason}")


def optimize_function(
    stock_function: Function,
    optimizations: Mapping[str, Optimization],
    tolerance: float,
    errors: dict[str, float],
    shorten_input: Callable[[Any], Any] | None = None,
) -> Function:
    """Return a function that applies `optimizations` on its first call, and checks the result after each.

    That function raises `OptimizationError` on a mismatch, and on any later error but running out of memory.

    Args:
        stock_function: Must be deterministic.
        optimizations: By name, in the order of application.
        tolerance: The highest relative L2 error that rounding explains.
        errors: Receives the highest measured error of each optimization, by name.
        shorten_input: Reduces the first argument to the part that is checked.
    """
    if not optimizations:
        return stock_function
    function: Function | None = None

    def apply_optimizations(*args: Any, **kwargs: Any) -> Function:
        args = (shorten_input(args[0]), *args[1:]) if shorten_input else args
        candidate, expected = stock_function, stock_function(*args, **kwargs)
        for name, apply in optimizations.items():
            try:
                candidate = apply(candidate)
                error = compute_relative_error(candidate(*args, **kwargs), expected)
            except Exception as cause:
                raise OptimizationError(name, f"{type(cause).__name__}: {cause}") from cause
            if not error <= tolerance:
                raise OptimizationError(name, f"its relative error is {error:.3g}, above {tolerance:g}")
            errors[name] = max(error, errors.get(name, 0.0))
        return candidate

    @wraps(stock_function)  # Pipelines inspect a denoiser's signature.
    def call_optimized(*args: Any, **kwargs: Any) -> Any:
        nonlocal function
        function = function or apply_optimizations(*args, **kwargs)
        try:
            return function(*args, **kwargs)
        except torch.OutOfMemoryError:
            raise
        except Exception as cause:  # Another input shape may compile anew, or select another kernel.
            raise OptimizationError([*optimizations][-1], f"{type(cause).__name__}: {cause}") from cause

    return call_optimized


def compute_relative_error(actual: Any, expected: Any) -> float:
    """Return the highest relative L2 error among the tensors of two results, or NaN if any is NaN."""
    errors = []
    for actual_leaf, expected_leaf in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if isinstance(expected_leaf, torch.Tensor):
            if actual_leaf.shape != expected_leaf.shape:
                raise ValueError(f"the shape is {actual_leaf.shape}, and not {expected_leaf.shape}")
            reference = expected_leaf.float()
            errors.append(((actual_leaf - reference).norm() / reference.norm().clamp(min=1e-12)).cpu())
    return torch.stack(errors).max().item()
