#!/bin/bash
# One job of a run on a Slurm cluster:  sbatch --nodes=N --time=HH:MM:SS generic.sbatch CONFIG
# Add your site's account, partition, GPU and module lines. Submit it again to continue the run.
#SBATCH --job-name=hpcmc
#SBATCH --signal=USR1@300
#SBATCH --open-mode=append

# On SIGUSR1 hpcmc writes a checkpoint and exits with 75.
srun hpcmc run "$1"
