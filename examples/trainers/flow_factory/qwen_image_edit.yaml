# GRPO on Qwen-Image-Edit-2511, with the MMGR gates as the reward. Run `ff-train` on it in a clone of Flow-Factory.
launcher: accelerate
config_file: config/accelerate_configs/fsdp2.yaml
num_processes: 8
mixed_precision: bf16

data:
  datasets:
    - name: maze
      dataset_dir: data/maze-qwen
      train: {weight: 1}
      eval: {}
  preprocessing_batch_size: 8
  dataloader_num_workers: 4

model:
  model_name_or_path: Qwen/Qwen-Image-Edit-2511
  model_type: qwen-image-edit-plus
  finetune_type: lora
  target_modules: default
  lora_rank: 32
  lora_alpha: 64

rewards:
  - name: mmgr
    reward_model: mmgr_metrics.integrations.flow_factory.MmgrRewardModel
    device: cpu
    batch_size: 8
    shaping: progress  # With `gate`, a group without a pass has no advantage.

train:
  trainer_type: grpo
  resolution: [576, 1024]  # Height and width.
  condition_image_size: [1024, 1024]  # The area to which diffusers resizes the input in an evaluation.
  num_inference_steps: 10
  guidance_scale: 4.0
  max_epochs: 200
  unique_sample_num_per_epoch: 48
  group_size: 16
  per_device_batch_size: 1
  gradient_step_per_epoch: 2
  clip_range: 1.0e-4
  kl_beta: 0
  ema_decay: 0
  enable_gradient_checkpointing: true
  offload_samples_to_cpu: true
  seed: 0

optimizers:
  - name: default
    learning_rate: 1.0e-4
    max_grad_norm: 1.0

scheduler:
  dynamics_type: Flow-SDE
  noise_level: 0.9
  sde_steps: [1, 2, 3]
  num_sde_steps: 1

eval:
  resolution: [576, 1024]
  condition_image_size: [1024, 1024]  # The area to which diffusers resizes the input in an evaluation.
  num_inference_steps: 40
  guidance_scale: 4.0
  per_device_batch_size: 1
  eval_freq: 20

log:
  run_name: maze-qwen
  save_dir: saves
  save_freq: 20
  save_model_only: true
  logging_backend: none
