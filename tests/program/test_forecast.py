"""What `sotto check` and a long run estimate of time, memory and file size."""

import re
import subprocess
import sys

import h5py
import numpy as np
import pytest
from runs import TIMEOUT_SCALE

UNITS = {"k": 1e3, "M": 1e6, "G": 1e9}
LEARNING = "question=risk model=discrete protocol=rappor epsilon=1 m=1000 rho=0.1"


@pytest.mark.parametrize(
    "study",
    [
        # Powers near alpha and near 1 need far fewer repetitions than one of 1/2.
        "protocol=pooled d=3 m=10 rho=0.01 precision=0.001",
        "protocol=pooled d=3 m=10 rho=1.5 precision=0.0005",
        "protocol=rotated-signs d=3 b=2 m=1000 rho=0.1 precision=0.003",
        "protocol=pooled d=3 m=10 rho={from=0.1,to=2,points=20} precision=0.004",
        f"{LEARNING} d=64 precision=0.0007",
        "question=solve protocol=rotated-signs d=16 b=4 m=1000 precision=0.003",
    ],
)
def test_the_file_is_foreseen_within_a_factor_of_two(sotto, study):
    study = [*study.split(), "repetitions=1e8"]
    size, unit = re.search(r"file: ([\d.]+) (.)B", sotto("check", *study).stdout).groups()
    sotto("run", *study, "-o", "out.h5")
    foreseen = float(size) * UNITS[unit]
    assert 0.5 < foreseen / (sotto.directory / "out.h5").stat().st_size < 2


def test_only_a_long_run_announces_its_cost(sotto):
    study = ["protocol=fisher", "d=4", "rho=1"]
    result = sotto("run", *study, "m=1e12", "--time-limit=0", code=75)
    match = re.search(r"will take about (\d+) days on 1 rank, with \d+ MB of memory and a file of "
                      r"(\d+) kB", result.stderr)
    # 2e16 draws take between 0.1 ns and 1 microsecond each, and 2e4 statistics 8 bytes each.
    assert 23 < int(match[1]) < 230_000
    assert 160 < int(match[2]) < 320
    assert "will take" not in sotto("run", *study, "m=10").stderr


def test_check_does_not_simulate_a_design_that_it_cannot_reduce(sotto):
    # 16 repetitions of this design take hours.
    result = sotto("check", "model=discrete", "question=risk", "protocol=subset-selection", "d=1e6",
                   "m=1e8", "epsilon=4", "alternative=zipf", "repetitions=16")
    assert float(re.search(r"cost: (\S+) core-hours", result.stdout)[1]) > 0.1


def measure_peak_memory(sotto, *arguments):
    # A small parent, since a child's peak starts from that of the process which forked it.
    script = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
              "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    command = [sys.executable, "-c", script, *sotto.command(*arguments)]
    return 1024 * int(subprocess.check_output(command, cwd=sotto.directory))


@pytest.mark.skipif(TIMEOUT_SCALE > 1, reason="sanitizers use memory of their own")
@pytest.mark.parametrize("study", [
    "protocol=coordinate-signs b=2 d=4 machines_file=sizes.csv",
    "model=resample protocol=pooled m=10 n=5 data_file=pilot.h5",
    "model=discrete protocol=domain-compression d=1e6 bits=8 m=1000",
])
def test_memory_is_estimated_within_a_factor_of_two(sotto, study):
    if "sizes.csv" in study:
        sizes = range(1, 100_001)
        np.savetxt(sotto.directory / "sizes.csv", sizes, "%d", header="samples", comments="")
    if "pilot.h5" in study:
        with h5py.File(sotto.directory / "pilot.h5", "w") as file:
            file["table"] = np.random.default_rng(1).normal(size=(10**6, 5))
    study = [*study.split(), "rho=0.1", "repetitions=16", "alpha=0.4"]
    size, unit = re.search(r"([\d.]+) (.)B on rank 0", sotto("check", *study).stdout).groups()
    assert 0.5 < float(size) * UNITS[unit] / measure_peak_memory(sotto, "run", *study, "-q") < 2
