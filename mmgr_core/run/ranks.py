"""This process's rank in a distributed launch. Ranks do not synchronize."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mmgr_core.errors import MmgrError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Rank:
    index: int = 0
    world_size: int = 1
    local_index: int = 0  # Among the ranks on this machine; it picks the GPU.
    local_size: int = 1

    def select_shard(self, items: Sequence[Item]) -> Sequence[Item]:
        """Return every `world_size`-th item from `index` on. The shards cover `items` only if all ranks pass
        the same list.
        """
        return items[self.index :: self.world_size]

    def describe_launch(self) -> str:
        """Return a message that names the variables behind this rank, which a shell may have inherited."""
        return (
            f"RANK={self.index} and WORLD_SIZE={self.world_size} are set, so this process is one of "
            f"{self.world_size} that share the work. To run alone, unset WORLD_SIZE."
        )


def get_current_rank() -> Rank:
    """Read the rank from the environment that `accelerate launch` or `torchrun` sets; rank 0 of 1 without a
    launcher.

    Raises:
        MmgrError: If the environment variables name no valid rank.
    """
    if "RANK" not in os.environ or "WORLD_SIZE" not in os.environ:
        return Rank()
    defaults = {"RANK": 0, "WORLD_SIZE": 1, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1}
    values = [os.environ.get(name, str(default)) for name, default in defaults.items()]
    if not all(value.isdecimal() for value in values) or int(values[0]) >= int(values[1]):
        assignments = ", ".join(f"{name}={value}" for name, value in zip(defaults, values, strict=True))
        raise MmgrError(f"The environment names no valid rank: {assignments}. Unset these to run alone.")
    return Rank(*map(int, values))
