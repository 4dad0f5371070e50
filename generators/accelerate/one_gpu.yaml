# accelerate launch --config_file generators/accelerate/one_gpu.yaml -m mmgr_app generate wan-2.2 --out runs/wan
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_machines: 1
num_processes: 1
mixed_precision: "no"  # Each model loads in its own precision.
