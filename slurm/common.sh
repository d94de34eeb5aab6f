# What the scripts here share. They set slurm_folder first.
# shellcheck shell=bash disable=SC2034,SC2154

# shellcheck source=slurm/options.sh
source "$slurm_folder/options.sh"
# Only site.sh decides this for a job, not the task farm that may have submitted it.
unset SOTTO_MPI
# Without the BOM and the carriage returns that an editor on Windows adds.
# shellcheck source=slurm/site.sh
source <(LC_ALL=C sed $'1s/^\xEF\xBB\xBF//; s/\r$//' "$slurm_folder/site.sh")
if ! load_modules; then
  echo "sotto: $slurm_folder/site.sh is faulty, or its load_modules failed" >&2
  exit 1
fi
# Not before, since the code of module systems reads unset variables.
set -eo pipefail
# A job inherits these from a launched task that submits it, and Sotto would take that for its launcher.
unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE PMIX_RANK PMI_RANK PMI_SIZE PALS_RANKID \
  PALS_LOCAL_SIZE SLURM_STEP_NUM_TASKS SLURM_PTY_PORT
# These would hide the job from squeue, and turn every submission into an array.
unset "${!SQUEUE_@}" SBATCH_ARRAY_INX

say() { printf 'sotto: %s\n' "$*" >&2; }

refuse() {
  say "$@"
  exit 2
}

# shard_file OUTPUT I N
shard_file() { printf '%s.%s-of-%s.h5' "${1%.h5}" "$2" "$3"; }

# Sorts `[SBATCH OPTIONS --] ARGUMENTS OF sotto run` into sbatch_options, study, run_options and
# output, and checks the study, so that a mistake costs no wait in the queue.
read_submission() {
  sbatch_options=() study=() run_options=() output=""
  local argument report
  for argument; do
    [[ $argument == -- ]] || continue
    while [[ $1 != -- ]]; do sbatch_options+=("$1") && shift; done
    shift
    break
  done
  while (($#)); do
    case $1 in
      -o | --output | --checkpoint-every | --time-limit | --team-size)
        (($# > 1)) || refuse "$1 needs a value"
        if [[ $1 == -o || $1 == --output ]]; then output=$2; else run_options+=("$1" "$2"); fi
        shift
        ;;
      --output=*) output=${1#*=} ;;
      -o*) output=${1#-o} ;;
      --overwrite | --traffic | -q | --quiet | --checkpoint-every=* | --time-limit=* | --team-size=*)
        run_options+=("$1")
        ;;
      --shard | --shard=*) refuse "array.sh sets --shard itself" ;;
      -*) refuse "$1 is not an option of \`sotto run\`; put those of sbatch first, and then --" ;;
      *) study+=("$1") ;;
    esac
    shift
  done
  [[ -x $(command -v "$sotto") ]] || refuse "$sotto is not a program; see $slurm_folder/site.sh"
  report=$("$sotto" check "${study[@]}")
  printf '%s\n' "$report" >&2
  # Its first line is "NAME: N cells, ...".
  report=${report%%$'\n'*}
  output=${output:-${report%: *}.h5}
  [[ $output != -* ]] || output=./$output
}

# Prints the job's number.
submit() {
  local job
  job=$(sbatch --parsable ${account:+"--account=$account"} ${partition:+"--partition=$partition"} \
    "$@") || return
  printf '%s\n' "${job%%;*}"
}
