# One machine with eight GPUs, each with its own copy of the model. For another count, add --num_processes N.
# accelerate launch --config_file generators/accelerate/8xa100.yaml -m mmgr_app generate wan-2.2 --out runs/wan
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 8
mixed_precision: "no"  # Each model loads in its own precision.
