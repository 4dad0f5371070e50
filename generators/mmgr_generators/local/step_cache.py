"""Step caching for `--fast`: the denoiser runs on a fixed subset of steps, and the rest are extrapolated."""

from collections import defaultdict, deque
from typing import Any

_EARLY_INTERVAL, _LATE_INTERVAL = 3, 4
_INITIAL_FULL_STEPS, _FINAL_FULL_STEPS = 3, 2
_MIN_CACHED_STEP_COUNT = 13  # Shorter schedules, as of distilled models, have no redundant steps.
_HISTORY_LENGTH = 2


def list_full_steps(step_count: int) -> list[int]:
    """Return the indices of the steps that run the denoiser.

    They are the first 3, every third in the first half, every fourth in the second half, and the last 2.
    The first half is denser because the high-noise steps determine an output's layout and motion.
    """
    if step_count < _MIN_CACHED_STEP_COUNT:
        return list(range(step_count))
    steps, final_start = list(range(_INITIAL_FULL_STEPS)), step_count - _FINAL_FULL_STEPS
    while steps[-1] < final_start:
        interval = _EARLY_INTERVAL if steps[-1] + _EARLY_INTERVAL <= step_count // 2 else _LATE_INTERVAL
        steps.append(min(steps[-1] + interval, final_start))
    return [*steps, *range(final_start + 1, step_count)]


class StepCache:
    """Replaces `model.forward`, and linearly extrapolates its prediction between full steps.

    Each guidance branch has its own history. An expert that starts mid-schedule runs its first two steps.
    """

    def __init__(self, model: Any, scheduler: Any) -> None:
        self._forward = model.forward
        self._scheduler = scheduler
        self.clear_history()
        model.forward = self

    def clear_history(self) -> None:
        """Discard all predictions. Call this before each output."""
        self._histories: dict[int, deque[tuple[int, Any]]] = defaultdict(
            lambda: deque(maxlen=_HISTORY_LENGTH)
        )
        self._call_counts: dict[int, int] = defaultdict(int)

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any]:
        step_index = self._scheduler.step_index or 0
        history = self._histories[self._call_counts[step_index]]  # Branches are called in a fixed order.
        self._call_counts[step_index] += 1
        if len(history) < _HISTORY_LENGTH or step_index in list_full_steps(len(self._scheduler.timesteps)):
            (prediction,) = self._forward(*args, **kwargs)
            history.append((step_index, prediction))
            return (prediction,)
        (older_index, older), (newer_index, newer) = history
        weight = (step_index - older_index) / (newer_index - older_index)
        return (older.float().lerp(newer.float(), weight).type_as(newer),)
