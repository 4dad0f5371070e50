"""The reward model for Flow-Factory. Importing this module requires that package."""

import json
import sys
from itertools import islice
from math import sqrt
from pathlib import Path
from typing import Any

import torch
from flow_factory.rewards.abc import PointwiseRewardModel, RewardModelOutput
from PIL import Image

from mmgr_core.errors import MmgrError
from mmgr_metrics.integrations.records import OPTION_NAMES, check_record_shape, compute_record_rewards

_MAX_CHECKED_RECORDS = 256  # Of each dataset at the start. Later batches check their own records.
_QWEN_SIZE_MULTIPLE = 32


class MmgrRewardModel(PointwiseRewardModel):
    """Scores rollouts of a dataset that was exported with `--format flow-factory`.

    The reward's YAML entry may set any of `OPTION_NAMES`. Under `ff-train`, the constructor raises
    `MmgrError` if the configured rollouts are too short or too small for any solution to pass.
    """

    required_fields = ("prompt", "image", "video", "metadata")
    use_tensor_inputs = True

    def __init__(self, config: Any, accelerator: Any) -> None:
        super().__init__(config, accelerator)
        self.device = torch.device("cpu")  # The trainer moves the inputs here, and the gates run on the CPU.
        self._options = {name: getattr(config, name, None) for name in OPTION_NAMES}
        # With a judge, a shape that leaves the verdict open can earn a reward.
        if not self._options["judge"] and (arguments := _load_trainer_arguments()):
            _check_configured_shapes(arguments, config)

    def __call__(
        self, prompt: list[str], image: Any = None, video: Any = None, metadata: list[str] | None = None
    ) -> RewardModelOutput:
        """Return one reward for each sample's `video`, or else its `image`."""
        if metadata is None:
            raise MmgrError("The samples have no `metadata`. Export them with `--format flow-factory`.")
        outputs, layout = (image, "BCHW") if video is None else (video, "BTCHW")
        records = [json.loads(text) for text in metadata]
        batch = compute_record_rewards(records, outputs, self._options | {"layout": layout})
        return RewardModelOutput(rewards=torch.from_numpy(batch.rewards))


def _load_trainer_arguments() -> Any:
    """Return the config that `ff-train` was started with, or None under another entry point.

    A reward model receives only its own entry, which does not include the shape of the rollouts.
    """
    main_spec = getattr(sys.modules["__main__"], "__spec__", None)
    if not main_spec or main_spec.name != "flow_factory.train":
        return None
    from flow_factory.hparams import Arguments

    return Arguments.load_from_yaml(sys.modules["__main__"].parse_args()[0].config)


def _check_configured_shapes(arguments: Any, reward_config: Any) -> None:
    """Check the `train` and `eval` shapes against the first records of each of the reward's datasets."""
    model_type = arguments.model_args.model_type
    is_qwen = model_type.startswith("qwen-image-edit")
    stages = [("train", arguments.reward_args)]
    if arguments.eval_args.eval_freq > 0:
        stages.append(("eval", arguments.eval_reward_args or arguments.reward_args))
    for stage, rewards in stages:
        entry = next((entry for entry in rewards if entry.name == reward_config.name), None)
        for dataset in arguments.data_args.datasets if entry else ():
            spec, names = getattr(dataset, stage), getattr(entry, "applicable_datasets", None)
            if not (spec and spec.enabled) or (names is not None and dataset.name not in names):
                continue
            settings = (
                dict(arguments.training_args)
                if stage == "train"
                else spec.get_merged_eval_kwargs(arguments.eval_args)
            )
            records = _read_records(Path(dataset.dataset_dir).expanduser() / f"{spec.split}.jsonl", spec)
            if not records or (not is_qwen and "num_frames" not in settings):
                continue  # The model's default length is unknown here.
            size = settings["width"], settings["height"]
            if is_qwen and settings.get("auto_resize", True):
                size = _match_aspect_ratio(size, records[0])
            frame_count = None if is_qwen else settings["num_frames"]
            if frame_count and model_type.startswith("wan"):
                frame_count = frame_count // 4 * 4 + 1  # As the pipeline rounds it.
            try:
                check_record_shape(records, size, frame_count, getattr(reward_config, "fps", None))
            except MmgrError as error:
                raise MmgrError(
                    f"`resolution` and `num_frames` under `{stage}`, for the dataset {dataset.name}: {error}"
                ) from None


def _read_records(path: Path, spec: Any) -> list[dict[str, Any]]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8") as file:
        lines = list(islice(file, min(spec.max_dataset_size or _MAX_CHECKED_RECORDS, _MAX_CHECKED_RECORDS)))
    return [json.loads(line) for line in lines if line.strip()]


def _match_aspect_ratio(size: tuple[int, int], record: dict[str, Any]) -> tuple[int, int]:
    """Return the size that Qwen's `auto_resize` selects: the area of `size` with the input's aspect ratio."""
    if not Path(record.get("input_path") or "").is_file():
        return size  # `check_record_shape` reports this.
    with Image.open(record["input_path"]) as image:
        scale = sqrt(size[0] * size[1] / (image.width * image.height)) / _QWEN_SIZE_MULTIPLE
        width, height = (max(round(side * scale), 1) * _QWEN_SIZE_MULTIPLE for side in image.size)
    return width, height
