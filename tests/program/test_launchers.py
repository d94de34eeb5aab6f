"""Which commands start MPI under a launcher, and task farms. test_slurm.py covers srun."""

import os
import subprocess

import h5py
import pytest
from runs import differences, medium

STUDY = medium(100)


def run_under_mpirun(sotto, task_count, script):
    """Runs a shell script in each task, with the program as $0 and the study as $@."""
    done = subprocess.run(
        ["mpirun", "-n", str(task_count), "bash", "-ec", script, sotto.program, *STUDY],
        cwd=sotto.directory, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def get_rank_count(path):
    with h5py.File(path) as file:
        return file["provenance"].attrs["ranks"]


def assert_shards_merge(sotto, shard_count):
    sotto("merge", "-o", "out.h5", *(f"{shard}.h5" for shard in range(shard_count)))
    sotto("run", *STUDY, "-o", "plain.h5")
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


def test_a_single_task_runs_many_commands(sotto):
    run_under_mpirun(sotto, 1, 'for i in 0 1; do "$0" run "$@" --shard $i/2 -o $i.h5; done')
    assert_shards_merge(sotto, 2)


def test_only_run_starts_mpi(sotto):
    output = run_under_mpirun(
        sotto, 2, '"$0" --version; "$0" check "$@"; "$0" run "$@" -o out.h5; "$0" --version')
    assert output.count(sotto("--version").stdout) == 4
    assert get_rank_count(sotto.directory / "out.h5") == 2


def test_tasks_with_the_same_arguments_run_together(sotto):
    run_under_mpirun(sotto, 3, 'i=$((PMIX_RANK % 2)); "$0" run "$@" --shard $i/2 -o $i.h5')
    assert [get_rank_count(sotto.directory / f"{shard}.h5") for shard in (0, 1)] == [2, 1]
    assert_shards_merge(sotto, 2)


def test_sotto_mpi_off_makes_every_command_one_process(sotto):
    run_under_mpirun(sotto, 2, """for i in $OMPI_COMM_WORLD_RANK $((OMPI_COMM_WORLD_RANK + 2)); do
      SOTTO_MPI=off "$0" run "$@" --shard $i/4 -o $i.h5
    done""")
    assert_shards_merge(sotto, 4)


@pytest.mark.parametrize("mode, rank_count", [("on", 2), ("auto", 1)])
def test_sotto_mpi_on_starts_mpi_whatever_the_variables_say(sotto, mode, rank_count):
    run_under_mpirun(sotto, 2, f"""export SOTTO_MPI={mode}
      mkdir $PMIX_RANK && cd $PMIX_RANK
      OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0 "$0" run "$@" -o out.h5""")
    assert get_rank_count(sotto.directory / "0/out.h5") == rank_count


def test_an_unknown_sotto_mpi_is_refused(sotto):
    done = sotto("run", *STUDY, code=2, env=os.environ | {"SOTTO_MPI": "no"})
    assert "SOTTO_MPI is 'no'" in done.stderr


def test_cray_variables_start_mpi(sotto):
    run_under_mpirun(sotto, 2, """export PALS_RANKID=$OMPI_COMM_WORLD_RANK PALS_LOCAL_SIZE=1
      unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE
      SLURM_STEP_NUM_TASKS=1 "$0" run "$@" -o out.h5""")
    assert get_rank_count(sotto.directory / "out.h5") == 2


def test_cray_launcher_with_another_mpi_gives_one_error(sotto):
    environments = [os.environ | {"PALS_RANKID": str(task), "PALS_LOCAL_SIZE": "2"}
                    for task in range(3)]
    errors = [sotto("run", *STUDY, code=2, env=environment).stderr for environment in environments]
    assert "2 separate copies" in errors[0] and "SOTTO_MPI=off" in errors[0]
    assert errors[1:] == ["", ""]
    assert not list(sotto.directory.iterdir())


def test_separate_copies_run_shards_unless_strict(sotto):
    for task in (0, 1):
        environment = os.environ | {"SLURM_PROCID": str(task), "SLURM_STEP_NUM_TASKS": "2"}
        arguments = ["run", *STUDY, "--shard", f"{task}/2", "-o", f"{task}.h5"]
        sotto(*arguments, code=2, env=environment | {"SOTTO_MPI": "strict"})
        sotto(*arguments, env=environment)
    assert_shards_merge(sotto, 2)
