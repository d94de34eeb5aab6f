"""Submits the scripts in slurm/ to a real Slurm of one node, in a network namespace of its own."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import h5py
import pytest
from runs import (
    ENDLESS,
    TIMEOUT_SCALE,
    differences,
    get_repetitions_for_duration,
    medium,
    saved,
    wait_until,
)

CONFIGURATION = """\
ClusterName=local
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={directory}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
SlurmctldLogFile={directory}/slurmctld.log
SlurmdLogFile={directory}/slurmd.log
# PMIx names its temporary directory after the job, which two clusters of tests may number alike.
TmpFS={directory}
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost CPUs=32 RealMemory=8000 State=UNKNOWN
PartitionName=other Nodes=localhost Default=YES State=DOWN
PartitionName=debug Nodes=localhost State=UP
"""
# The namespace keeps Slurm's ports, and those on which mpirun listens, off the machine's network.
# Without a second address, getaddrinfo finds no IPv4 there.
ISOLATE = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo"
LAUNCHERS = {"srun": "", "mpirun": "launcher=(mpirun)"}
STUDY = medium(1000)


class Slurm:
    def __init__(self, directory, holder):
        self.directory = directory
        self.prefix = ["nsenter", f"--target={holder}", "--net", "--uts"]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SLURM_", "SBATCH_", "SQUEUE_"))
        }
        self.environment = inherited | {"SLURM_CONF": str(directory / "slurm.conf")}

    def __call__(self, *command, code=0, cwd=None):
        done = subprocess.run(
            [*self.prefix, *map(str, command)],
            env=self.environment,
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert code in (None, done.returncode), done.stderr
        return done

    def job(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self("scontrol", "show", "job", job).stdout))

    def outcome(self, job, hurrying=()):
        """The job's record once it has ended. Requeued jobs skip Slurm's two-minute wait."""
        hurried = set()

        def ended():
            for other in (job, *hurrying):
                record = self.job(other)
                attempt = (other, record["Restarts"])
                # The last attempt's step must first give up its socket, which the next reuses.
                lingers = any(self.directory.glob(f"spool/stepd.slurm.pmix.{record['JobId']}.*"))
                if record["Reason"] == "BeginTime" and attempt not in hurried and not lingers:
                    hurried.add(attempt)
                    # A start in the very second of the requeue finds its credential revoked.
                    self("scontrol", "update", f"JobId={other}", "StartTime=now+2")
            record = self.job(job)
            return record["JobState"] not in ("PENDING", "RUNNING", "COMPLETING") and record

        return wait_until(ended, seconds=240, interval=0.3)

    def stop(self, daemon):
        pid = int((self.directory / f"{daemon}.pid").read_text())
        os.kill(pid, signal.SIGTERM)

        def has_ended():
            with suppress(OSError):
                return ") Z " in Path(f"/proc/{pid}/stat").read_text()
            return True

        wait_until(has_ended, interval=0.05)

    def clear(self):
        self("scancel", "--user=root")
        wait_until(lambda: not self("squeue", "--noheader").stdout, interval=0.2)


@pytest.fixture(scope="module")
def cluster():
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip"):
        if not shutil.which(program):
            pytest.skip(f"needs {program} (Debian: slurm-wlm, munge, iproute2)")
    if os.geteuid() != 0:
        pytest.skip("only root can start Slurm's daemons")
    with ExitStack() as cleanup:
        # It lives until its input is closed.
        holder = cleanup.enter_context(
            subprocess.Popen(
                ["unshare", "--net", "--uts", "sh", "-c", f"{ISOLATE} && echo ready && exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        if not holder.stdout.readline():
            pytest.skip("cannot make a network namespace for Slurm")
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        directory.chmod(0o755)
        (directory / "state").mkdir()
        (directory / "spool").mkdir()
        (directory / "slurm.conf").write_text(CONFIGURATION.format(directory=directory))
        slurm = Slurm(directory, holder.pid)
        slurm("mungekey", "-c", "-k", directory / "munge.key")
        munged = [
            "munged",
            f"--key-file={directory}/munge.key",
            f"--socket={directory}/munge.sock",
            *(f"--{kind}-file={directory}/munged.{kind}" for kind in ("pid", "log", "seed")),
        ]
        for command in (munged, ["slurmctld"], ["slurmd", "-N", "localhost"]):
            slurm(*command)
            cleanup.callback(slurm.stop, command[0])
        wait_until(lambda: "idle\n" in slurm("sinfo", "-h", "-o%T", code=None).stdout, interval=0.2)
        yield slurm


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.clear()
    # Shown only for a test that fails.
    for daemon in ("slurmctld", "slurmd"):
        print(*(cluster.directory / f"{daemon}.log").read_text().splitlines()[-30:], sep="\n")


@pytest.fixture
def submit(slurm, sotto):
    """Runs a script from a copy of slurm/ whose site.sh is edited as a user would."""
    scripts = sotto.directory / "my scripts"
    shutil.copytree(sotto.root / "slurm", scripts)
    defaults = (scripts / "site.sh").read_text()

    def run(script, *arguments, site="", code=0):
        program = shlex.quote(str(sotto.program))
        (scripts / "site.sh").write_text(f"{defaults}partition=debug\nsotto={program}\n{site}\n")
        done = slurm(scripts / script, *arguments, cwd=sotto.directory, code=code)
        return done.stderr if code else done.stdout.split()

    return run


def resources(ranks):
    return ["--nodes=1", f"--ntasks-per-node={ranks}", "--"]


def log(sotto, job):
    return (sotto.directory / f"slurm-{job}.out").read_text()


def wait_until_saving(sotto, file):
    wait_until(lambda: (sotto.directory / file).exists() and saved(sotto, file) > 0, interval=0.05)


# Slurm's warning of the job's end, and what it does to a job that it pre-empts.
@pytest.mark.parametrize(
    "launcher, event",
    [
        ("srun", "scancel --batch --signal=USR1"),
        ("mpirun", "scancel --batch --signal=USR1"),
        ("srun", "scontrol requeue"),
    ],
)
def test_a_job_resumes_after_a_requeue_and_overwrites_once(slurm, submit, sotto, launcher, event):
    study = medium(get_repetitions_for_duration(sotto, 3))
    (job,) = submit(
        "job.sh",
        *resources(2),
        *study,
        "-o",
        "out.h5",
        "--overwrite",
        "--checkpoint-every",
        "0.05",
        site=LAUNCHERS[launcher],
    )
    wait_until_saving(sotto, "out.h5")
    slurm(*event.split(), job)
    record = slurm.outcome(job)
    text = log(sotto, job)
    assert (record["JobState"], record["Restarts"]) == ("COMPLETED", "1"), text
    assert text.count("stopped by a signal") == 1
    assert 0 < int(re.search(r"simulated (\d+)", text)[1]) < saved(sotto, "out.h5")
    sotto("run", *study, "-o", "plain.h5")
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


def test_an_array_requeues_one_task_and_then_merges(slurm, submit, sotto):
    name = "it's $(touch oops) `id`; *"
    (sotto.directory / f"{name}.toml").write_text("samples = 2\n")
    study = [f"{name}.toml", *medium(get_repetitions_for_duration(sotto, 6)), "seed=(1 + 2) * 2"]
    array, merge = submit("array.sh", 2, *resources(2), *study, "--checkpoint-every=0.05")
    # The last task is the one that has the array's own number.
    wait_until_saving(sotto, f"{name}.1-of-2.h5")
    slurm("scancel", "--batch", "--signal=USR1", f"{array}_1")
    assert slurm.outcome(merge, hurrying=[f"{array}_1"])["JobState"] == "COMPLETED"
    assert [slurm.job(f"{array}_{task}")["Restarts"] for task in (0, 1)] == ["0", "1"]
    sotto("run", *study, "-o", "plain.h5")
    assert not differences(sotto.directory / f"{name}.h5", sotto.directory / "plain.h5")
    assert not (sotto.directory / "oops").exists()


def test_an_array_runs_under_mpirun(slurm, submit, sotto):
    _, merge = submit(
        "array.sh", 2, *resources(2), *medium(500), "--output=out.h5", site=LAUNCHERS["mpirun"]
    )
    assert slurm.outcome(merge)["JobState"] == "COMPLETED"
    sotto("run", *medium(500), "-o", "plain.h5")
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


@pytest.mark.parametrize(
    "options, site, task_count",
    [
        (["--ntasks=20"], "", 20),
        (["-n", "1"], "", 1),
        (["-n3", "--mem-per-cpu=10"], "job_resources=(-N 2 --ntasks-per-node 1 --mem=100)", 3),
        (["--nodes=1", "--ntasks-per-node=3"], "job_resources=(--ntasks=8)", 3),
        (["--nodes=1"], "job_resources=(--nodes=2 --ntasks=8 --ntasks-per-node=4)", 4),
        (["--nodes=1"], "", 16),
    ],
)
def test_options_replace_the_defaults_that_conflict(slurm, submit, options, site, task_count):
    (job,) = submit("job.sh", "--hold", *options, "--", *STUDY, site=site)
    assert slurm.job(job)["NumTasks"] == str(task_count)


@pytest.mark.parametrize("option", [["--array=0-19%5"], ["-a", "%5"]])
def test_array_options_apply_to_the_shards_only(slurm, submit, monkeypatch, option):
    monkeypatch.setitem(slurm.environment, "SBATCH_ARRAY_INX", "0-3")
    jobs = submit(
        "array.sh",
        20,
        *option,
        "--hold",
        "--ntasks=3",
        "--time-min=2:00:00",
        "--mem-per-cpu=10",
        "--comment",
        "both",
        "--",
        *STUDY,
        site="merge_resources+=(--mem=100)",
    )
    array, merge = map(slurm.job, jobs)
    assert (array["ArrayTaskId"], array["NumTasks"]) == ("0-19%5", "3")
    assert "ArrayJobId" not in merge
    assert (merge["NumTasks"], merge["MinMemoryNode"], merge["TimeMin"]) == ("1", "100M", "N/A")
    assert array["Comment"] == merge["Comment"] == "both"


def test_an_array_under_srun_without_pmix_is_refused(slurm, submit, sotto):
    array, _ = submit("array.sh", 2, *resources(2), *STUDY, site="launcher=(srun)")
    record = slurm.outcome(f"{array}_0")
    assert (record["JobState"], record["Restarts"]) == ("FAILED", "0")
    assert "2 separate copies" in log(sotto, f"{array}_0")
    assert not list(sotto.directory.glob("*.h5"))


@pytest.mark.parametrize(
    "options, variables",
    [(["-n1", "--mpi=pmix"], []), (["-n2"], []), (["-n2", "--mpi=pmix"], ["SOTTO_MPI=off"])],
)
def test_the_tasks_of_a_step_run_shards_in_turn(slurm, sotto, options, variables):
    script = """for ((shard = SLURM_PROCID; shard < 4; shard += SLURM_NTASKS)); do
      "$0" --version
      "$0" run "$@" --shard $shard/4 -o $shard.h5
    done"""
    slurm(
        "env",
        *variables,
        "srun",
        "-pdebug",
        *options,
        "bash",
        "-ec",
        script,
        sotto.program,
        *medium(100),
        cwd=sotto.directory,
    )
    sotto("merge", "-o", "out.h5", *(f"{shard}.h5" for shard in range(4)))
    sotto("run", *medium(100), "-o", "plain.h5")
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


def test_squeue_filters_do_not_prevent_a_requeue(slurm, submit, sotto):
    site = "launcher=(false)\nexport SQUEUE_PARTITION=other SQUEUE_STATES=PD SQUEUE_ACCOUNT=none"
    (job,) = submit("job.sh", *resources(1), *STUDY, site=site)
    wait_until(
        lambda: slurm.job(job)["Restarts"] == "1" or slurm.job(job)["JobState"] == "FAILED",
        interval=0.3,
    )
    assert slurm.job(job)["Restarts"] == "1", log(sotto, job)


def test_a_run_stops_before_the_end_of_its_job(slurm, submit, sotto):
    # The job's limit cannot be under a minute, so its end is moved. Slurm's own warning is put off.
    site = """load_modules() {
      [[ -z $SLURM_JOB_ID ]] || scontrol update "JobId=$SLURM_JOB_ID" EndTime=now+6
      unset SLURM_JOB_END_TIME
    }
    launcher=(env SQUEUE_PARTITION=other SQUEUE_STATES=PD "${launcher[@]}")"""
    (job,) = submit("job.sh", "--signal=B:CONT@0", *resources(1), *ENDLESS, site=site)
    wait_until(lambda: slurm.job(job)["Restarts"] == "1", interval=0.3)
    assert "stopped by the approaching end of the Slurm job" in log(sotto, job)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_cancelled_job_saves_its_work_and_stays_cancelled(slurm, submit, sotto, launcher):
    (job,) = submit(
        "job.sh", *resources(2), *medium(1_000_000), "-o", "out.h5", site=LAUNCHERS[launcher]
    )
    wait_until((sotto.directory / "out.h5").exists)
    rank = (sotto.directory / "out.h5.lock").read_text().split()[1]
    wait_until(lambda: int(Path(f"/proc/{rank}/stat").read_text().split()[13]) > 30 * TIMEOUT_SCALE)
    slurm("scancel", job)
    record = slurm.outcome(job)
    assert (record["JobState"], record["Restarts"]) == ("CANCELLED", "0")
    assert saved(sotto, "out.h5") > 0, log(sotto, job)


def test_jobs_that_get_nowhere_give_up(slurm, submit, sotto):
    # The file is complete for a smaller study, which must not pass for success.
    sotto("run", *medium(100), "-o", "out.h5")
    (job,) = submit("job.sh", *resources(1), *STUDY, "-o", "out.h5", site="launcher=(false)")
    record = slurm.outcome(job)
    assert (record["JobState"], record["Restarts"]) == ("FAILED", "2")
    assert "giving up: 3 attempts in a row saved nothing new" in log(sotto, job)
    assert not list(sotto.directory.glob("*.attempts"))


def test_bad_input_is_not_requeued_and_cancels_the_merge(slurm, submit, sotto):
    (sotto.directory / "out.0-of-1.h5").write_text("someone's notes")
    array, merge = submit("array.sh", 1, *resources(2), *STUDY, "-o", "out.h5")
    record = slurm.outcome(f"{array}_0")
    assert (record["JobState"], record["Restarts"]) == ("FAILED", "0")
    assert "not a Sotto result file" in log(sotto, f"{array}_0")
    assert slurm.outcome(merge)["JobState"] == "CANCELLED"


def test_mistakes_are_refused_before_anything_is_queued(slurm, submit):
    assert "did you mean" in submit("job.sh", *STUDY, "sampels=3", code=2)
    assert "those of sbatch first" in submit("job.sh", "--nodes=1", *STUDY, code=2)
    assert "usage" in submit("array.sh", *STUDY, code=2)
    assert "use array.sh" in submit("job.sh", "--array=0-3", "--", *STUDY, code=2)
    assert "all 20 shards" in submit("array.sh", 20, "--array=0-9%5", "--", *STUDY, code=2)
    assert "site.sh" in submit("job.sh", *STUDY, site="sotto=absent", code=2)
    assert not slurm("squeue", "--noheader").stdout


def test_srun_without_pmix_is_one_clear_error(slurm, sotto):
    command = [sotto.program, "run", *medium(100), "-o", "out.h5"]
    done = slurm("srun", "-pdebug", "-n3", *command, cwd=sotto.directory, code=2)
    (message,) = [line for line in done.stderr.splitlines() if not line.startswith("srun:")]
    assert "3 separate copies" in message and "srun --mpi=pmix" in message
    assert not list(sotto.directory.iterdir())
    slurm("srun", "-pdebug", "-n1", *command, cwd=sotto.directory)


def test_a_launcher_that_claims_success_without_running_is_not_believed(slurm, submit, sotto):
    site = "launcher=(true)\nmost_fruitless_attempts=1"
    (job,) = submit("job.sh", *resources(1), *medium(500), "-o", "out.h5", site=site)
    assert slurm.outcome(job)["JobState"] == "FAILED"
    assert "giving up" in log(sotto, job)


def test_the_ranks_get_the_modules_also_without_the_users_environment(slurm, submit, sotto):
    wrapper = sotto.directory / "needs-module"
    wrapper.write_text(f'#!/bin/sh\n[ "$MODULE" ] && exec {shlex.quote(str(sotto.program))} "$@"\n')
    wrapper.chmod(0o755)
    settings = " ".join(
        f"{name}={shlex.quote(value)}"
        for name, value in os.environ.items()
        if name.startswith("OMPI_") or name.endswith("SAN_OPTIONS")
    )
    site = (
        f"load_modules() {{ export MODULE=yes {settings}; }}\n"
        f"sotto={shlex.quote(str(wrapper))}\nmost_fruitless_attempts=1"
    )
    (job,) = submit("job.sh", "--export=NONE", *resources(2), *medium(100), site=site)
    assert slurm.outcome(job)["JobState"] == "COMPLETED", log(sotto, job)


def test_a_job_may_be_submitted_from_a_step_of_another(slurm, submit, sotto, monkeypatch):
    for name, value in (("PMIX_RANK", "0"), ("SLURM_STEP_NUM_TASKS", "4")):
        monkeypatch.setitem(slurm.environment, name, value)
    _, merge = submit("array.sh", 1, *resources(2), *medium(100), "-o", "out.h5")
    assert slurm.outcome(merge)["JobState"] == "COMPLETED"


def test_an_interactive_shell_runs_commands_alone_or_launches_ranks(slurm, sotto):
    """As on a cluster whose MpiDefault is pmix, where a second MPI_Init would fail."""
    run = shlex.join([str(sotto.program), "run", *medium(100), "-o"])
    (sotto.directory / "typed").write_text(
        f"[ $SLURM_PROCID = 0 ] || exit 0\n{run} 1.h5\n{run} 2.h5\n"
        f"srun --overlap --mpi=pmix -n2 {run} 3.h5\n"
    )
    slurm(
        "script",
        "--quiet",
        "--return",
        "/dev/null",
        "--command",
        "srun -pdebug -n2 --mpi=pmix --pty bash --norc -i typed",
        cwd=sotto.directory,
    )
    for name, ranks in (("1.h5", 1), ("2.h5", 1), ("3.h5", 2)):
        with h5py.File(sotto.directory / name) as file:
            assert file["provenance"].attrs["ranks"] == ranks
