#!/usr/bin/env bash
# Trains a LoRA of Qwen-Image-Edit on mmgr's reward. Run it in a clone of flow_grpo, while `mmgr serve-rewards` runs.
# Arguments such as --config.train.learning_rate=1e-4 override qwen_image_edit.py.
set -euo pipefail

DATA_DIRECTORY=${DATA_DIRECTORY:-data/maze}
OUTPUT_DIRECTORY=${OUTPUT_DIRECTORY:-lora/maze}
GPU_COUNT=${GPU_COUNT:-8}
RESOLUTION=${RESOLUTION:-512}
RECIPE_DIRECTORY=$(cd "$(dirname "$0")" && pwd)
export PYTHONPATH=$RECIPE_DIRECTORY:$PWD${PYTHONPATH:+:$PYTHONPATH}

if ! grep -q '"mmgr"' flow_grpo/rewards.py; then
    echo "flow_grpo/rewards.py has no \"mmgr\" reward. Add it as $RECIPE_DIRECTORY/README.md shows." >&2
    exit 1
fi
python -m mmgr_client "$RESOLUTION" "$RESOLUTION"

exec torchrun --nproc_per_node "$GPU_COUNT" scripts/train_qwenimage_edit.py \
    --config "$RECIPE_DIRECTORY/qwen_image_edit.py" --config.dataset="$DATA_DIRECTORY" \
    --config.save_dir="$OUTPUT_DIRECTORY" --config.resolution="$RESOLUTION" "$@"
