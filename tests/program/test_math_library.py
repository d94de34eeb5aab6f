"""Nodes whose C math libraries round differently, as glibc's does with and without FMA."""

import json
import os
import subprocess
import sys

import h5py
import pytest
from design_interpreter import compute_rejection_probabilities
from runs import medium, simulated

TUNABLES = "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2"
WITHOUT_FMA = os.environ | {"GLIBC_TUNABLES": TUNABLES}


@pytest.fixture(scope="module", autouse=True)
def require_two_variants():
    command = [sys.executable, "-c",
               "import math; print(hash(tuple(math.exp(i / 997) for i in range(20000))))"]
    if subprocess.check_output(command) == subprocess.check_output(command, env=WITHOUT_FMA):
        pytest.skip("GLIBC_TUNABLES does not change the math library on this machine")


def test_ranks_with_different_math_libraries_are_refused(sotto):
    run = [sotto.program, "run", *medium(100), "-o", "out.h5"]
    done = subprocess.run(
        ["mpirun", "-n", "2", *run, ":", "-n", "1", "env", f"GLIBC_TUNABLES={TUNABLES}", *run],
        cwd=sotto.directory, capture_output=True, text=True, timeout=600)
    assert done.returncode == 2 and done.stderr.count("sotto: ") == 1
    assert "math library of rank 2" in done.stderr and TUNABLES in done.stderr
    assert not list(sotto.directory.iterdir())
    sotto(*run[1:], ranks=3, env=WITHOUT_FMA)


STUDY = ["protocol=tuned-private,stouffer", "m=100,500,2048", "n=10,100", "d=12,32",
         "epsilon=0.3,1,2", "rho=0.05"]


def assert_results_match(sotto, file, expected_file):
    for row, expected in zip(sotto.export(file), sotto.export(expected_file), strict=True):
        for column in ("power", "size"):
            assert row[column] == expected[column]
        assert row["threshold"] == pytest.approx(expected["threshold"], rel=1e-8)


def count_different_probes(sotto, first_file, second_file):
    with h5py.File(sotto.directory / first_file) as first:
        with h5py.File(sotto.directory / second_file) as second:
            return (first["sample_sets/probe"][()] != second["sample_sets/probe"][()]).sum()


def test_a_run_resumes_with_another_math_library(sotto):
    total = simulated(sotto("run", *STUDY, "repetitions=400", "-o", "plain.h5"))
    first = simulated(sotto("run", *STUDY, "repetitions=200", "-o", "out.h5", env=WITHOUT_FMA))
    assert count_different_probes(sotto, "out.h5", "plain.h5") > 0
    assert first + simulated(sotto("run", *STUDY, "repetitions=400", "-o", "out.h5")) == total
    assert_results_match(sotto, "out.h5", "plain.h5")


def test_shards_from_different_math_libraries_merge(sotto):
    study = [*STUDY, "repetitions=200"]
    sotto("run", *study, "-o", "plain.h5")
    for shard, environment in enumerate([WITHOUT_FMA, os.environ, WITHOUT_FMA]):
        sotto("run", *study, "--shard", f"{shard}/3", "-o", f"{shard}.h5", env=environment)
    sotto("merge", "-o", "out.h5", "0.h5", "1.h5", "2.h5")
    assert count_different_probes(sotto, "out.h5", "plain.h5") > 0
    assert_results_match(sotto, "out.h5", "plain.h5")


def test_exported_rules_keep_their_ties_across_math_libraries(sotto):
    sotto("run", *STUDY, "repetitions=200", "-o", "out.h5", env=WITHOUT_FMA)
    sotto("run", *STUDY, "repetitions=400", "-o", "out.h5")
    cells = json.loads(sotto("export", "--design", "out.h5").stdout)["cells"]
    assert any(cell["decision"]["tie_tolerance"] > 1e-10 * abs(cell["decision"]["threshold"])
               for cell in cells)
    with h5py.File(sotto.directory / "out.h5") as file:
        values, offsets = file["sample_sets/values"][()], file["sample_sets/offset"][()]
        for cell, index in zip(cells, file["cell_sets/alternative_set"][()].ravel(), strict=True):
            statistics = values[offsets[index]:offsets[index] + 400, None]
            power = compute_rejection_probabilities(cell["decision"], statistics).mean()
            # The reported power mixes two neighbouring thresholds, in the ratio 19 to 1.
            assert abs(power - cell["results"]["power"]) < 0.005, cell
