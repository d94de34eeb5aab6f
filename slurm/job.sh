#!/bin/bash
# Submits one job, on any number of nodes, that requeues itself until the study is done.
# Prints the job's number. The site's settings are in site.sh.

if [[ $0 == */slurm_script ]]; then
  echo "sotto: run job.sh itself, not through sbatch; it submits the job" >&2
  exit 2
fi
slurm_folder=$(dirname "$(realpath "$0")")
# shellcheck source=slurm/common.sh
source "$slurm_folder/common.sh"

(($#)) || refuse "usage: job.sh [SBATCH OPTIONS --] STUDY.toml [key=value ...] [-o FILE.h5]"
read_submission "$@"
combine_options "${job_resources[@]}" -- "${sbatch_options[@]}"
if has_option array "${combined_options[@]}"; then
  refuse "with --array, every task would write $output; use array.sh"
fi
job=$(submit "${combined_options[@]}" \
  "$slurm_folder/run.sbatch" "$slurm_folder" "$output" "" "${study[@]}" "${run_options[@]}")
say "job $job will write $output"
echo "$job"
