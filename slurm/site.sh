# Your cluster's settings. This is the only file here that needs editing.
# shellcheck shell=bash disable=SC2034,SC2154

# Empty for your default.
account=""
partition=""

# Runs at submission and at the start of every job. Load what Sotto was built with.
load_modules() {
  : # module load gcc openmpi hdf5
}

# The program, or your own that extends it, at a path that every node sees.
sotto="$slurm_folder/../build/sotto"
# A copy of this folder finds it on the PATH.
[[ -x $sotto ]] || sotto=${sotto##*/}

# What starts the ranks: this, or (mpirun). `srun --mpi=list` must show pmix for the first.
launcher=(srun --mpi=pmix --kill-on-bad-exit=1)

# Options of sbatch for job.sh, for each task of array.sh, and for its merge.
job_resources=(--nodes=2 --ntasks-per-node=16 --time=4:00:00)
shard_resources=(--nodes=1 --ntasks-per-node=1 --time=4:00:00)
merge_resources=(--nodes=1 --ntasks=1 --ntasks-per-node=1 --time=1:00:00)

# A job gives up after this many attempts in a row that saved nothing new.
most_fruitless_attempts=3
