#!/bin/bash
# Submitted by array.sh as: merge.sbatch FOLDER OUTPUT SHARDS [OPTIONS OF sotto merge]
#SBATCH --job-name=sotto-merge
#SBATCH --open-mode=append
#SBATCH --kill-on-invalid-dep=yes

slurm_folder=$1 output=$2 shards=$3
shift 3
# shellcheck source=slurm/common.sh
source "$slurm_folder/common.sh"

files=()
for ((shard = 0; shard < shards; ++shard)); do
  files+=("$(shard_file "$output" "$shard" "$shards")")
done
exec "$sotto" merge -o "$output" "$@" "${files[@]}"
