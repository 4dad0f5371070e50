#!/usr/bin/env bash
# Trains a LoRA of Qwen-Image-Edit-2511 on mmgr's reward, in an environment that has verl-omni and mmgr.
# Arguments are Hydra overrides, and take precedence over the settings below.
set -euo pipefail

MODEL=${MODEL:-Qwen/Qwen-Image-Edit-2511}
DATA_DIRECTORY=$(realpath "${DATA_DIRECTORY:-data/maze}")
OUTPUT_DIRECTORY=$(realpath -m "${OUTPUT_DIRECTORY:-checkpoints/maze}")
GPU_COUNT=${GPU_COUNT:-8}
WIDTH=${WIDTH:-1024} HEIGHT=${HEIGHT:-576}
MAX_TOKENS=4096 # The text and the input image, which is 2,691 tokens for ARC.

# verl-omni only logs an error in a rollout or its reward, so check the size before it starts.
python3 -m mmgr_metrics.integrations.verl "$DATA_DIRECTORY" "$WIDTH" "$HEIGHT"

data=(
    data.train_files="'$DATA_DIRECTORY/train.parquet'" data.val_files="'$DATA_DIRECTORY/test.parquet'"
    data.train_batch_size=32 data.max_prompt_length="$MAX_TOKENS"
)
# Without required=true, an error in the reward function becomes a reward of 0.
reward=(
    reward.reward_manager.name=MultiVisualRewardManager
    +reward.scorers.mmgr.{path=pkg://mmgr_metrics.integrations.verl,name=compute_score,required=true}
    +reward.scorers.mmgr.kwargs.shaping=progress
)
ATTENTION_LAYERS=to_q,to_k,to_v,to_out.0,add_q_proj,add_k_proj,add_v_proj,to_add_out
MLP_LAYERS=img_mlp.net.0.proj,img_mlp.net.2,txt_mlp.net.0.proj,txt_mlp.net.2
model=(
    actor_rollout_ref.model.{path="'$MODEL'",algorithm=flow_grpo}
    actor_rollout_ref.model.{lora_rank=64,lora_alpha=128,lora_dtype=float32}
    actor_rollout_ref.model.target_modules="[$ATTENTION_LAYERS,$MLP_LAYERS]"
)
actor=(
    algorithm.global_std=false
    actor_rollout_ref.actor.{optim.lr=3e-4,optim.weight_decay=1e-4,diffusion_loss.clip_ratio=1e-4}
    actor_rollout_ref.actor.{ppo_mini_batch_size=16,ppo_micro_batch_size_per_gpu=8}
    actor_rollout_ref.actor.fsdp_config.{model_dtype=bfloat16,param_offload=true,optimizer_offload=true}
    # The merger reads only FSDP2 checkpoints, and the default is FSDP1.
    actor_rollout_ref.actor.{strategy=fsdp2,checkpoint.save_lora_only=true}
    actor_rollout_ref.{rollout,ref}.log_prob_micro_batch_size_per_gpu=16
)
rollout=(
    actor_rollout_ref.rollout.{name=vllm_omni,n=16,tensor_model_parallel_size=1,agent.num_workers="$GPU_COUNT"}
    actor_rollout_ref.rollout.{load_format=safetensors,layered_summon=true,prompt_length="$MAX_TOKENS"}
    +actor_rollout_ref.rollout.engine_kwargs.vllm_omni.mm_processor_cache_gb=0
    actor_rollout_ref.rollout.pipeline.{width="$WIDTH",height="$HEIGHT",max_sequence_length="$MAX_TOKENS"}
    actor_rollout_ref.rollout.pipeline.{num_inference_steps=12,true_cfg_scale=4.0}
    actor_rollout_ref.rollout.algo.{noise_level=0.7,sde_type=sde,sde_window_size=3,sde_window_range="[0,6]"}
    actor_rollout_ref.rollout.val_kwargs.{pipeline.num_inference_steps=40,algo.noise_level=0.0}
)
trainer=(
    trainer.{project_name=mmgr,experiment_name=qwen_image_edit,logger=console}
    trainer.{nnodes=1,n_gpus_per_node="$GPU_COUNT",default_local_dir="'$OUTPUT_DIRECTORY'"}
    trainer.{total_training_steps=300,total_epochs=100,save_freq=20,test_freq=20}
)
exec python3 -m verl_omni.trainer.main_diffusion_v1 \
    "${data[@]}" "${reward[@]}" "${model[@]}" "${actor[@]}" "${rollout[@]}" "${trainer[@]}" "$@"
