# Two machines with eight GPUs each. --out must be on a file system that both see. On each machine:
# accelerate launch --config_file generators/accelerate/multi_node.yaml --machine_rank K --main_process_ip FIRST \
#     -m mmgr_app generate wan-2.2 --out /shared/runs/wan --data /shared/mmgr
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16  # On all machines together.
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"  # Each model loads in its own precision.
