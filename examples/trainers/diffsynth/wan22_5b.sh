#!/usr/bin/env bash
# Fine-tunes a LoRA of Wan-2.2 TI2V-5B on solution videos. Run it in a clone of DiffSynth-Studio.
# Arguments are passed to the trainer, and override the options below.
set -euo pipefail

DATA_DIRECTORY=${DATA_DIRECTORY:-data/maze-5b}
OUTPUT_DIRECTORY=${OUTPUT_DIRECTORY:-lora/maze-5b}
MODEL=Wan-AI/Wan2.2-TI2V-5B

accelerate launch examples/wanvideo/model_training/train.py \
    --dataset_base_path "$DATA_DIRECTORY" --dataset_metadata_path "$DATA_DIRECTORY/metadata.jsonl" \
    --width 1024 --height 576 --num_frames 81 --extra_inputs input_image \
    --model_id_with_origin_paths \
    "$MODEL:diffusion_pytorch_model*.safetensors,$MODEL:models_t5_umt5-xxl-enc-bf16.pth,$MODEL:Wan2.2_VAE.pth" \
    --lora_base_model dit --lora_target_modules q,k,v,o,ffn.0,ffn.2 --lora_rank 32 \
    --learning_rate 1e-4 --num_epochs 1 \
    --remove_prefix_in_ckpt pipe.dit. --output_path "$OUTPUT_DIRECTORY" "$@"
