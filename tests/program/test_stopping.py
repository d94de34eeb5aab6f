"""Clean stops, progress during a run, and launchers."""

import os
import re
import signal
import subprocess

import pytest
from runs import (
    ENDLESS,
    differences,
    get_repetitions_for_duration,
    medium,
    running,
    saved,
    simulated,
    wait_until,
)

SIGNALS = [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT]


def assert_saved_and_unlocked(sotto):
    assert not (sotto.directory / "out.h5.lock").exists()
    sotto("status", "-q", "out.h5", code=75)


def assert_stopped_cleanly(sotto, errors, reason="a signal"):
    assert errors.count(f"sotto: stopped by {reason}") == 1, errors
    assert_saved_and_unlocked(sotto)


@pytest.mark.parametrize("number", [*SIGNALS, signal.SIGHUP, signal.SIGPIPE, signal.SIGXCPU])
def test_a_signal_stops_a_long_repetition(sotto, number):
    with running(sotto, *ENDLESS) as run:
        run.wait_until_busy()
        run.process.send_signal(number)
        code, errors = run.end()
    assert code == 75
    assert_stopped_cleanly(sotto, errors)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_to_mpirun_stops_a_long_repetition(sotto, number, monkeypatch):
    # With the tests' usual setting, mpirun would follow SIGTERM with SIGKILL at once.
    command = sotto.command
    monkeypatch.setattr(
        sotto,
        "command",
        lambda *arguments, ranks=1: [
            "1" if word == "0" else word for word in command(*arguments, ranks=ranks)
        ],
    )
    with running(sotto, *ENDLESS, ranks=2) as run:
        run.wait_until_busy()
        run.process.send_signal(number)
        code, errors = run.end()
    assert code == 75 if number == signal.SIGUSR1 else code != 0
    version = subprocess.check_output(["mpirun", "--version"], text=True)
    if number == signal.SIGUSR1 or "(Open MPI) 4." in version:
        assert_stopped_cleanly(sotto, errors)
    else:
        # From version 5 on, mpirun discards the ranks' output once it is terminating them.
        assert_saved_and_unlocked(sotto)


# Rank 0, a member of its team, the leader of another team, and a member of that.
@pytest.mark.parametrize("rank", range(4))
def test_a_signal_to_one_rank_stops_all(sotto, rank):
    with running(sotto, *ENDLESS, "--team-size=2", ranks=4) as run:
        run.wait_until_busy()
        os.kill(run.pid_of(rank), signal.SIGUSR1)
        code, errors = run.end()
    assert code == 75
    assert_stopped_cleanly(sotto, errors)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_time_limit_stops_a_long_repetition(sotto, ranks):
    done = sotto("run", *ENDLESS, "-o", "out.h5", "--time-limit=0.2", ranks=ranks, code=75)
    assert_stopped_cleanly(sotto, done.stderr, "the time limit")


def test_a_hangup_does_not_stop_a_run_under_nohup(sotto):
    def ignore_hangup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with running(sotto, *ENDLESS, "-q", preexec_fn=ignore_hangup) as run:
        run.process.send_signal(signal.SIGHUP)
        run.wait_until_busy(0.1)
        assert run.process.poll() is None


@pytest.mark.parametrize("study, expected_code", [(ENDLESS, 75), (medium(100), 0)])
def test_a_closed_pipe_loses_no_work(sotto, study, expected_code):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        sotto.command("run", *study, "-o", "out.h5"),
        cwd=sotto.directory,
        stdout=writer,
        stderr=writer,
        timeout=120,
    )
    os.close(writer)
    assert result.returncode == expected_code
    assert not (sotto.directory / "out.h5.lock").exists()
    sotto("status", "-q", "out.h5", code=expected_code)


def test_a_time_limit_stops_planning(sotto):
    study = [
        "question=solve",
        "protocol=tuned-private",
        "m={from=100,to=20099,points=20000}",
        "n=10",
        "d=16",
        "epsilon=1",
    ]
    result = sotto("run", *study, "-o", "out.h5", "--time-limit=0.01", code=75)
    assert "the time limit during planning" in result.stderr
    assert not list(sotto.directory.iterdir())


def test_a_time_limit_of_zero_tells_a_finished_study_however_long_planning_takes(sotto):
    sizes = "".join(f"{size}\n" for size in range(1, 50_001))
    (sotto.directory / "sizes.csv").write_text("samples\n" + sizes)
    run = [
        "run",
        "protocol=pooled",
        "machines_file=sizes.csv",
        "d=2",
        "rho=0.1,0.2",
        "repetitions=16",
        "-o",
        "out.h5",
        "-q",
    ]
    sotto(*run, "--time-limit=0", code=75)
    sotto(*run)
    sotto(*run, "--time-limit=0")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_time_limit_stops_the_tabulation_of_a_signal(sotto, ranks):
    study = [
        "model=regression",
        "protocol=pooled",
        "m=2",
        "n=30",
        "d=16",
        "engine=observations",
        "smoothness=1",
        "rho=1.3e-6",
        "repetitions=1e6",
    ]
    result = sotto("run", *study, "-o", "out.h5", "--time-limit=0.2", "-q", ranks=ranks, code=75)
    assert_stopped_cleanly(sotto, result.stderr, "the time limit")


def test_a_stop_saves_what_no_checkpoint_has(sotto):
    study = medium(get_repetitions_for_duration(sotto, 1.5))
    with running(sotto, *study) as run:
        run.wait_until_busy(0.2)
        assert saved(sotto, "out.h5") == 0
        run.process.terminate()
        assert run.end()[0] == 75
    before = saved(sotto, "out.h5")
    assert before > 0
    rest = simulated(sotto("run", *study, "-o", "out.h5", ranks=2))
    assert before + rest == simulated(sotto("run", *study, "-o", "plain.h5"))
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")


def test_status_shows_progress_and_results_during_a_run(sotto):
    study = ["protocol=fisher", "machines=10,1e6", "dimension=3", "rho=0.2", "repetitions=2000"]
    with running(sotto, *study, "--checkpoint-every=0.02"):
        wait_until(lambda: re.search(r"running at [1-9]", sotto("status", "out.h5").stdout))
        assert [row["status"] for row in sotto.export("out.h5")] == ["ok", "pending"]
        sotto("status", "-q", "out.h5", code=75)
    assert "stopped at" in sotto("status", "out.h5").stdout


@pytest.mark.parametrize(
    "rank, size", [("PMI_RANK", "PMI_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")]
)
def test_another_launcher_gives_one_error_and_no_file(sotto, rank, size):
    copies = [
        sotto("run", *medium(100), code=2, env=os.environ | {rank: str(copy), size: "3"})
        for copy in range(3)
    ]
    assert "3 separate copies" in copies[0].stderr and copies[0].stderr.count("\n") == 1
    assert copies[1].stderr == copies[2].stderr == ""
    assert not list(sotto.directory.iterdir())
