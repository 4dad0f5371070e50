#!/usr/bin/env bash
# Fine-tunes a LoRA of each Wan-2.2 I2V-A14B expert on solution videos. Run it in a clone of DiffSynth-Studio.
# Arguments are passed to the trainer, and override the options below.
set -euo pipefail

DATA_DIRECTORY=${DATA_DIRECTORY:-data/maze-a14b}
OUTPUT_DIRECTORY=${OUTPUT_DIRECTORY:-lora/maze-a14b}
MODEL=Wan-AI/Wan2.2-I2V-A14B
# The fraction of the trainer's schedule at timestep 900, where the low-noise expert takes over.
EXPERT_BOUNDARY=0.358

train_expert() {
    local expert=$1 weights="$MODEL:$1_model/diffusion_pytorch_model*.safetensors"
    shift
    accelerate launch examples/wanvideo/model_training/train.py \
        --dataset_base_path "$DATA_DIRECTORY" --dataset_metadata_path "$DATA_DIRECTORY/metadata.jsonl" \
        --width 1024 --height 576 --num_frames 81 --extra_inputs input_image \
        --model_id_with_origin_paths "$weights,$MODEL:models_t5_umt5-xxl-enc-bf16.pth,$MODEL:Wan2.1_VAE.pth" \
        --lora_base_model dit --lora_target_modules q,k,v,o,ffn.0,ffn.2 --lora_rank 32 \
        --learning_rate 1e-4 --num_epochs 1 \
        --remove_prefix_in_ckpt pipe.dit. --output_path "$OUTPUT_DIRECTORY/$expert" "$@"
}

train_expert high_noise --min_timestep_boundary 0 --max_timestep_boundary $EXPERT_BOUNDARY "$@"
train_expert low_noise --min_timestep_boundary $EXPERT_BOUNDARY --max_timestep_boundary 1 "$@"
