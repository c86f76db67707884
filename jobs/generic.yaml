# Any Slurm cluster, on CPUs: one rank a node, whose threads take all its cores.
# The job inherits the environment in which it was submitted.
device: cpu
ranks_per_node: 1
sbatch: [--exclusive]
