#!/bin/bash
# Submits a job array with one shard of the study for each task, and a job that merges the shards
# once all are done. Prints the two jobs' numbers. The site's settings are in site.sh.

if [[ $0 == */slurm_script ]]; then
  echo "sotto: run array.sh itself, not through sbatch; it submits the job" >&2
  exit 2
fi
slurm_folder=$(dirname "$(realpath "$0")")
# shellcheck source=slurm/common.sh
source "$slurm_folder/common.sh"

[[ $# -gt 1 && $1 =~ ^[1-9][0-9]{0,4}$ ]] ||
  refuse "usage: array.sh SHARDS [SBATCH OPTIONS --] STUDY.toml [key=value ...] [-o FILE.h5]"
shards=$1
shift
read_submission "$@"
merge_options=()
for option in "${run_options[@]}"; do
  if [[ $option == --overwrite ]]; then merge_options+=("$option"); fi
done

combine_options "${shard_resources[@]}" -- "${sbatch_options[@]}"
indices=0-$((shards - 1))
split_options array "${combined_options[@]}"
if ((${#matched_options[@]})); then
  [[ ${matched_options[-1]} =~ ^(--array=|-a)?($indices)?(%[1-9][0-9]*)?$ ]] ||
    refuse "the merge needs all $shards shards, so --array must be $indices, $indices%N or %N"
  indices+=${BASH_REMATCH[3]}
fi
# --wait is for the merge, which ends last.
split_options wait "${other_options[@]}"
array=$(submit "${other_options[@]}" --array="$indices" \
  "$slurm_folder/run.sbatch" "$slurm_folder" "$output" "$shards" "${study[@]}" "${run_options[@]}")
say "array $array will write $(shard_file "$output" I "$shards")"

# The merge is one process, which takes no warning signal.
split_options 'array|nodes|ntasks.*|nodelist|nodefile|distribution|time-min|signal|hold' \
  "${sbatch_options[@]}"
combine_options "${other_options[@]}" -- "${merge_resources[@]}"
merge=$(submit "${combined_options[@]}" --dependency="afterok:$array" \
  "$slurm_folder/merge.sbatch" "$slurm_folder" "$output" "$shards" "${merge_options[@]}")
say "job $merge will then merge them into $output"
echo "$array $merge"
