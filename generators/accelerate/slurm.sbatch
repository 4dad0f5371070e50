#!/bin/bash
# From the clone, with its environment active. The arguments are those of `mmgr`:
#   sbatch generators/accelerate/slurm.sbatch generate wan-2.2 --out runs/wan
# A job that meets its time limit or is pre-empted loses only the outputs in flight. Submit it again.
#SBATCH --job-name=mmgr
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=64
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

FIRST_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export FIRST_NODE

# The quotes leave SLURM_NODEID for each node to fill in.
srun --kill-on-bad-exit=0 bash -c 'exec accelerate launch \
    --config_file generators/accelerate/multi_node.yaml \
    --num_machines "$SLURM_NNODES" \
    --num_processes "$((SLURM_NNODES * SLURM_GPUS_ON_NODE))" \
    --machine_rank "$SLURM_NODEID" \
    --main_process_ip "$FIRST_NODE" \
    -m mmgr_app "$@"' mmgr "$@"
