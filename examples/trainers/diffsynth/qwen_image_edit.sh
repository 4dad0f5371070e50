#!/usr/bin/env bash
# Fine-tunes a LoRA of Qwen-Image-Edit on solution images. Run it in a clone of DiffSynth-Studio.
# Arguments are passed to the trainer, and override the options below.
set -euo pipefail

DATA_DIRECTORY=${DATA_DIRECTORY:-data/maze-qwen}
OUTPUT_DIRECTORY=${OUTPUT_DIRECTORY:-lora/maze-qwen}
DENOISER="Qwen/Qwen-Image-Edit:transformer/diffusion_pytorch_model*.safetensors"
ENCODERS="Qwen/Qwen-Image:text_encoder/model*.safetensors,Qwen/Qwen-Image:vae/diffusion_pytorch_model.safetensors"
ATTENTION_LAYERS=to_q,to_k,to_v,to_out.0,add_q_proj,add_k_proj,add_v_proj,to_add_out
OTHER_LAYERS=img_mlp.net.2,txt_mlp.net.2,img_mod.1,txt_mod.1

# The last block's text layers receive no gradient, which requires --find_unused_parameters on several GPUs.
accelerate launch examples/qwen_image/model_training/train.py \
    --dataset_base_path "$DATA_DIRECTORY" --dataset_metadata_path "$DATA_DIRECTORY/metadata.jsonl" \
    --width 1280 --height 720 --data_file_keys image,edit_image --extra_inputs edit_image \
    --model_id_with_origin_paths "$DENOISER,$ENCODERS" \
    --lora_base_model dit --lora_target_modules "$ATTENTION_LAYERS,$OTHER_LAYERS" --lora_rank 32 \
    --learning_rate 1e-4 --num_epochs 1 --use_gradient_checkpointing --find_unused_parameters \
    --remove_prefix_in_ckpt pipe.dit. --output_path "$OUTPUT_DIRECTORY" "$@"
