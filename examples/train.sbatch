#!/bin/bash
# One run for each task of an array, through any number of time limits:
#   sbatch --array=1-5 examples/train.sbatch tracking train.steps=1e8
#SBATCH --time=04:00:00
#SBATCH --cpus-per-task=1
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

seed=${SLURM_ARRAY_TASK_ID:?Submit this with --array}
marl train "$@" seed="$seed" --out "logs/$SLURM_ARRAY_JOB_ID/seed=$seed" --resume &
trainer=$!

save() {
    kill -TERM "$trainer"
    wait "$trainer"
}
trap 'save; scontrol requeue "${SLURM_ARRAY_JOB_ID}_$seed"' USR1  # the time limit is near
trap save TERM                                                    # preemption, or scancel
wait "$trainer"
