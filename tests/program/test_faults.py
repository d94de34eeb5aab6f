"""Whatever befalls a run, the same command ends with the bits of an undisturbed one."""

import os
import random
import resource
import signal
import subprocess

import h5py
import pytest
from runs import (
    ENDLESS,
    TIMEOUT_SCALE,
    differences,
    get_repetitions_for_duration,
    medium,
    running,
    saved,
    simulated,
    wait_until,
)

CHEAP = ["protocol=pooled", "machines=10", "dimension=3", "rho=0.1,0.2,0.3"]


def assert_resumes(sotto, study):
    """Resuming computes just what is not saved, and leaves the file of an undisturbed run."""
    before = saved(sotto, "out.h5")
    rest = simulated(sotto("run", *study, "-o", "out.h5"))
    assert before + rest == simulated(sotto("run", *study, "-o", "plain.h5"))
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")
    assert [path.name for path in sotto.directory.glob("out.h5*")] == ["out.h5"]


def test_the_comparison_sees_one_changed_bit(sotto):
    for name in ("one.h5", "other.h5"):
        sotto("run", *medium(100), "-o", name)
    with h5py.File(sotto.directory / "other.h5", "r+") as file:
        values = file["sample_sets/values"]
        values[5:6] = (values[5:6].view("u8") ^ 1).view("f8")
    found = differences(sotto.directory / "one.h5", sotto.directory / "other.h5")
    assert found == ["sample_sets/values"]


def test_sigkill_at_twenty_moments_on_changing_ranks(sotto):
    study = medium(get_repetitions_for_duration(sotto, 4))
    before = os.times().children_user
    total = simulated(sotto("run", *study, "-o", "plain.h5"))
    cpu_seconds = os.times().children_user - before
    probability = random.Random(4)
    ranks, counts = 0, [0]
    for _ in range(20):
        ranks = probability.choice([other for other in range(1, 6) if other != ranks])
        options = [
            "--checkpoint-every",
            probability.choice([0, 0.01]),
            "--team-size",
            probability.randint(1, ranks),
        ]
        with running(sotto, *study, *options, ranks=ranks) as run:
            run.wait_until_busy(probability.uniform(0, 1.6) * cpu_seconds / TIMEOUT_SCALE / 20)
        assert run.process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
        with h5py.File(sotto.directory / "out.h5") as file:
            assert file["power"].shape == (2, 2)
        counts.append(saved(sotto, "out.h5"))
    assert counts == sorted(counts) and len(set(counts)) > 5
    assert counts[-1] + simulated(sotto("run", *study, "-o", "out.h5", ranks=6)) == total
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


def test_sigkill_while_the_file_is_rebuilt(sotto):
    study = [*CHEAP, "repetitions=1e6"]
    with running(sotto, *study) as run:
        wait_until(
            lambda: (sotto.directory / "out.h5.tmp").exists() or run.process.poll() is not None,
            interval=0.0005,
        )
    assert_resumes(sotto, study)


@pytest.mark.parametrize("victim", [0, 2])
def test_the_death_of_one_rank(sotto, victim):
    study = medium(get_repetitions_for_duration(sotto, 1.5))
    with running(sotto, *study, "--checkpoint-every=0.01", ranks=3) as run:
        wait_until(lambda: saved(sotto, "out.h5"))
        os.kill(run.pid_of(victim), signal.SIGKILL)
        assert run.end()[0] != 0
    sotto("status", "-q", "out.h5", code=75)
    assert_resumes(sotto, study)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_without_memory_for_a_reduction_leaves_none_waiting(sotto, victim):
    # The reduction's buffer takes 256 MB.
    study = ["protocol=pooled", "engine=transcripts", "machines=1000", "dimension=4e5", "rho=1"]
    limited = f'[ $OMPI_COMM_WORLD_RANK != {victim} ] || ulimit -d 200000; exec "$@"'
    command = sotto.command("run", *study, "-o", "out.h5", "--team-size=2", ranks=2)
    start = command.index(str(sotto.program))
    command[start:start] = ["sh", "-c", limited, "sh"]
    done = subprocess.run(command, cwd=sotto.directory, text=True, capture_output=True, timeout=120)
    assert done.returncode == 1
    assert f"sotto: rank {victim} failed: std::bad_alloc" in done.stderr
    sotto("status", "-q", "out.h5", code=75)


# The samples take 640 kB: the disk fills within the journal, or within the rebuilt file.
@pytest.mark.parametrize("kilobytes, ranks", [(300, 1), (300, 3), (700, 1)])
def test_a_full_disk(sotto, kilobytes, ranks):
    study = medium(10_000)
    (sotto.directory / "disk").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*mount, "mount -t tmpfs none disk"], cwd=sotto.directory).returncode != 0:
        pytest.skip("cannot mount a small disk in a namespace")
    script = f'mount -t tmpfs -o size={kilobytes}k none disk; "$@"; echo $?; cp disk/* .'
    command = sotto.command(
        "run", *study, "-o", "disk/out.h5", "--checkpoint-every=0", "-q", ranks=ranks
    )
    done = subprocess.run(
        [*mount, script, "sh", *command],
        cwd=sotto.directory,
        text=True,
        capture_output=True,
        timeout=300,
    )
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("sotto:")]
    assert done.stdout == "1\n" and "out.h5" in message and "No space left" in message
    assert saved(sotto, "out.h5") > 0
    sotto("status", "-q", "out.h5", code=75)
    assert_resumes(sotto, study)


def test_a_limit_on_file_sizes(sotto):
    study = [*CHEAP, "repetitions=50000"]
    done = sotto(
        "run",
        *study,
        "-o",
        "out.h5",
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    assert "File too large" in done.stderr
    assert_resumes(sotto, study)


@pytest.fixture(params=[None, "ENOLCK", "ENOSYS"])
def locks(request, tmp_path):
    """The environment of a program for which flock works, or fails with this error."""
    if request.param is None:
        return dict(os.environ)
    source = f"#include <errno.h>\nint flock(int f, int o) {{ errno={request.param}; return -1; }}"
    library = tmp_path / "no_locks.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True
    )
    return dict(os.environ, LD_PRELOAD=str(library))


def test_one_run_at_a_time_writes_a_file_and_a_dead_one_blocks_nothing(sotto, locks):
    with running(sotto, *ENDLESS, env=locks) as run:
        is_locked = (sotto.directory / "out.h5.lock").read_text().split()[5] == "1"
        assert is_locked == ("no_locks" not in locks.get("LD_PRELOAD", ""))
        done = sotto("run", *CHEAP, "-o", "out.h5", "--overwrite", env=locks, code=2)
        assert f"another run (process {run.process.pid} " in done.stderr
        assert run.process.poll() is None
    assert (sotto.directory / "out.h5.lock").exists()
    sotto("run", *CHEAP, "-o", "out.h5", env=locks)
    sotto("run", *CHEAP, "repetitions=20000", "-o", "out.h5", env=locks)
    sotto("status", "-q", "out.h5", env=locks)


def test_an_open_reader_keeps_its_version_and_stops_nothing(sotto):
    sotto("run", *CHEAP, "repetitions=400", "-o", "out.h5")
    with h5py.File(sotto.directory / "out.h5") as file:
        sotto("run", *CHEAP, "repetitions=1000", "-o", "out.h5")
        assert list(file["repetitions"]) == [400] * 3
    assert [row["repetitions"] for row in sotto.export("out.h5")] == [1000] * 3
