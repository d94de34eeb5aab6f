#!/bin/bash
# Submitted by job.sh and array.sh as: run.sbatch FOLDER OUTPUT SHARDS ARGUMENTS OF sotto run
# SHARDS is empty outside an array.
#SBATCH --job-name=sotto
#SBATCH --requeue
#SBATCH --open-mode=append
# Sotto stops by itself before the job's end; this is for when it cannot learn that time. The
# signal goes to this shell (B:), since mpirun would never get one that is sent to the job's steps.
#SBATCH --signal=B:USR1@60

warned=""
trap 'warned=yes' USR1 TERM

slurm_folder=$1 output=$2 shards=$3
shift 3
# shellcheck source=slurm/common.sh
source "$slurm_folder/common.sh"

# After `sbatch --export=NONE`, srun would hide what load_modules has set from the ranks.
export SLURM_EXPORT_ENV=ALL

job=$SLURM_JOB_ID
shard=() arguments=()
if [[ $shards ]]; then
  # One task's SLURM_JOB_ID is the array's own number, which would requeue all its tasks.
  job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  output=$(shard_file "$output" "$SLURM_ARRAY_TASK_ID" "$shards")
  shard=(--shard "$SLURM_ARRAY_TASK_ID/$shards")
fi
for argument; do
  # A second --overwrite would discard what the job has done so far.
  [[ $argument == --overwrite && ${SLURM_RESTART_COUNT:-0} -gt 0 ]] || arguments+=("$argument")
done

saved_repetitions() {
  { "$sotto" status "$output" 2>/dev/null || true; } |
    sed -n '1s/.* with \([1-9][0-9]*\) repetitions saved$/\1/p'
}

# wait_for_exit PID SECONDS: fails if the process is still running after that time.
wait_for_exit() {
  local tenths
  for ((tenths = 0; tenths < $2 * 10; ++tenths)); do
    kill -0 "$1" 2>/dev/null || return 0
    sleep 0.1 || true
  done
  return 1
}

# Sets code to the launcher's exit code.
run_ranks() {
  # The tasks run the same shard, so they are never a task farm.
  SOTTO_MPI=${SOTTO_MPI:-strict} "${launcher[@]}" "$sotto" run -o "$output" "${shard[@]}" "${arguments[@]}" &
  local ranks=$!
  code=0
  [[ $warned ]] || wait "$ranks" || code=$?
  [[ $warned ]] || return 0
  kill -USR1 "$ranks" 2>/dev/null || true
  # Ranks that hang must leave time to requeue, and so must an mpirun that has lost a host.
  wait_for_exit "$ranks" 40 || kill -TERM "$ranks" 2>/dev/null || true
  wait_for_exit "$ranks" 10 || kill -KILL "$ranks" 2>/dev/null || true
  code=0
  wait "$ranks" || code=$?
}

# Whether nothing is left to simulate. Unlike the file's status, this is about today's study.
is_done() {
  local study=() argument
  # The study comes before the options.
  for argument in "${arguments[@]}"; do
    [[ $argument != -* ]] || break
    study+=("$argument")
  done
  SOTTO_MPI=off "$sotto" run -o "$output" "${shard[@]}" --quiet --time-limit 0 "${study[@]}"
}

before=$(saved_repetitions)
run_ranks
# srun can return 0 for a step that never started.
if ((code == 0)); then is_done || code=$?; fi

tally=$output.$SLURM_JOB_ID.attempts
fruitless=$(cat "$tally" 2>/dev/null || echo 0)
rm -f "$tally"
# Done, or bad input. Other codes say little: launchers replace 75 by codes of their own.
if ((code == 0 || code == 2)); then exit "$code"; fi

# A cancelled job must stay cancelled, and one that is pre-empted is Slurm's to requeue. If the
# controller does not answer, requeueing is still worth a try.
state=$(squeue --noheader --states=all --jobs="$job" --format=%T) || state=""
[[ ${state:-RUNNING} == RUNNING ]] || exit "$code"

if [[ $(saved_repetitions) == "$before" ]]; then
  fruitless=$((fruitless + 1))
  if ((fruitless >= most_fruitless_attempts)); then
    say "giving up: $fruitless attempts in a row saved nothing new, the last with exit code $code"
    exit 1
  fi
  echo "$fruitless" >"$tally"
fi
say "requeueing job $job after exit code $code"
scontrol requeue "$job"
exit 75
