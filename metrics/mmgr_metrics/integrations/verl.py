"""The reward function for verl-omni.

`python -m mmgr_metrics.integrations.verl DIRECTORY WIDTH HEIGHT` checks an image export before training.
"""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from mmgr_core.errors import MmgrError
from mmgr_dataset.training.settings import check_aspect_ratio
from mmgr_metrics.integrations.records import check_record_shape, compute_record_rewards

_CHECK_BATCH_SIZE = 1000  # The input images of a batch are in memory together.


def compute_score(
    data_source: str, solution_image: Any, ground_truth: str, extra_info: Mapping[str, Any], **kwargs: Any
) -> dict[str, float]:
    """Score one rollout of a dataset that was exported with `--format verl`.

    Args:
        data_source: `mmgr/<task>`.
        solution_image: The rollout, as a uint8 tensor of shape (C, H, W) or (T, C, H, W).
        ground_truth: The row's `reference`.
        extra_info: The other columns of the exported record.
        **kwargs: The scorer's settings. Those that `compute_rewards` does not take are ignored.

    Returns:
        The reward as `score`, with `passed`, `progress` and `is_decided` for the trainer's logs.
    """
    record = {"task": data_source.removeprefix("mmgr/"), **extra_info, "reference": ground_truth}
    batch = compute_record_rewards([record], [solution_image], kwargs)
    result = batch.scores[0]
    return {
        "score": float(batch.rewards[0]),
        "passed": result.reward,
        "progress": result.progress,
        "is_decided": float(batch.is_decided[0]),
    }


def check_image_export(directory: Path, size: tuple[int, int]) -> None:
    """Check that every problem of the `verl` export in `directory` can pass in an image of `size`.

    Raises:
        MmgrError: If `size` is too small or has another aspect ratio than an input image.
        OSError: If a Parquet file is missing.
    """
    import pyarrow.parquet as pq

    for split in ("train", "test"):
        with pq.ParquetFile(directory / f"{split}.parquet") as file:
            for batch in file.iter_batches(_CHECK_BATCH_SIZE, columns=["extra_info"]):
                records = batch[0].to_pylist()
                check_record_shape(records, size, None, None)
                for record in records:
                    with Image.open(record["input_path"]) as image:
                        check_aspect_ratio(image.size, size)


def main() -> None:
    parser = argparse.ArgumentParser(description="Check that an export suits rollouts of a size.")
    for name, kind in (("directory", Path), ("width", int), ("height", int)):
        parser.add_argument(name, type=kind)
    arguments = parser.parse_args()
    try:
        check_image_export(arguments.directory, (arguments.width, arguments.height))
    except (MmgrError, OSError) as error:
        sys.exit(f"mmgr: {error}")


if __name__ == "__main__":
    main()
