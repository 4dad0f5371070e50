"""A flow_grpo config that trains a LoRA of Qwen-Image-Edit on mmgr's reward. `train.sh` launches it."""

import os

from config import base

GROUP_SIZE = 16  # The rollouts of each problem.
PROBLEMS_PER_EPOCH = 32
BATCH_SIZE = 4  # On each GPU. The batches of all GPUs together must hold whole groups.


def get_config():
    config = base.get_config()
    config.pretrained.model = "Qwen/Qwen-Image-Edit"
    config.reward_fn = {"mmgr": 1.0}
    config.mixed_precision = "bf16"
    config.activation_checkpointing = True
    config.save_freq = config.eval_freq = 30  # In epochs.

    sample = config.sample
    sample.num_steps, sample.eval_num_steps, sample.guidance_scale = 10, 50, 4.0
    sample.noise_level = 1.0
    sample.sde_window_size = 0  # Every step but the last is stochastic and is trained.
    sample.num_image_per_prompt = GROUP_SIZE
    sample.train_batch_size = sample.test_batch_size = config.train.batch_size = BATCH_SIZE
    rollouts_per_batch = BATCH_SIZE * int(os.environ["WORLD_SIZE"])
    config.train.gradient_accumulation_steps = max(
        PROBLEMS_PER_EPOCH * GROUP_SIZE // rollouts_per_batch // 2, 1
    )
    sample.num_batches_per_epoch = (
        2 * config.train.gradient_accumulation_steps
    )  # Two optimizer steps an epoch.
    return config
