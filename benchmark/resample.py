"""Times model = "resample" beside NumPy: resample.py SOTTO.

Each figure is CPU time for one observation. Sotto's is that of the whole process, less that of a
run with 16 repetitions, which reads and whitens the table. NumPy starts from a whitened table.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compare import get_children_cpu_seconds

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
from numpy.typing import NDArray  # noqa: E402

Array = NDArray[Any]

MACHINE_COUNT, SAMPLE_SIZE = 100, 20
SOTTO_REPETITIONS, NUMPY_REPETITIONS = 8000, 600
rng = np.random.Generator(np.random.SFC64(1))


def draw_row_indices(table: Array, repetition_count: int) -> Array:
    return np.asarray(rng.integers(len(table), size=(repetition_count, MACHINE_COUNT, SAMPLE_SIZE)))


def simulate_chi_square_sum(table: Array, repetition_count: int) -> Array:
    sums = np.ones(SAMPLE_SIZE, np.float32) @ table.take(
        draw_row_indices(table, repetition_count), axis=0
    )
    sums += SAMPLE_SIZE * 0.01
    return np.asarray(np.einsum("rmd,rmd->r", sums, sums))


def make_clipped_sum_simulator(coordinate_count: int) -> Callable[[Array, int], Array]:
    def statistic(table: Array, repetition_count: int) -> Array:
        d = table.shape[1]
        columns = (
            np.arange(MACHINE_COUNT * coordinate_count).reshape(MACHINE_COUNT, 1, coordinate_count)
            % d
        )
        x = table.take(
            draw_row_indices(table, repetition_count)[..., None] * d + columns
        ) + np.float32(0.01)
        sums = np.ones(SAMPLE_SIZE, np.float32) @ np.clip(x, -2, 2, out=x)
        totals = (sums + rng.laplace(size=sums.shape)).reshape(repetition_count, -1, d).sum(1)
        return np.asarray((totals**2).sum(1))

    return statistic


PRIVATE_KEYS = "protocol=coordinate-laplace epsilon=1 clip=2"
CASES = [
    ("protocol=chi-square-sum", simulate_chi_square_sum),
    ("protocol=chi-square-sum engine=observations", simulate_chi_square_sum),
    (f"{PRIVATE_KEYS} coordinates=1", make_clipped_sum_simulator(1)),
    (f"{PRIVATE_KEYS} coordinates=4", make_clipped_sum_simulator(4)),
]


def time_sotto(command: list[str]) -> float:
    def measure_seconds(repetition_count: int) -> float:
        before = get_children_cpu_seconds()
        subprocess.run([*command, f"repetitions={repetition_count}"], check=True)
        return get_children_cpu_seconds() - before

    # The calibration, null and alternative sets.
    return (measure_seconds(SOTTO_REPETITIONS) - measure_seconds(16)) / (3 * SOTTO_REPETITIONS)


def time_numpy(statistic: Callable[[Array, int], Array], table: Array) -> float:
    batch_size = 4
    start = time.process_time()
    for _ in range(NUMPY_REPETITIONS // batch_size):
        statistic(table, batch_size)
    return (time.process_time() - start) / NUMPY_REPETITIONS


def main(program: str, directory: Path) -> None:
    print("Nanoseconds for one observation: Sotto, NumPy, and their ratio")
    for shape in [(1000, 10), (1000, 50), (100_000, 50)]:
        table = rng.laplace(size=shape).astype(np.float32)
        np.savetxt(directory / "pilot.csv", table, "%.6g", ",")
        study = f"model=resample m={MACHINE_COUNT} n={SAMPLE_SIZE} rho=0.1 -q --overwrite".split()
        files = [f"data_file={directory}/pilot.csv", "-o", f"{directory}/out.h5"]
        command = [program, "run", *files, *study]
        for keys, statistic in CASES:
            sotto_seconds = time_sotto(command + keys.split())
            baseline_seconds = time_numpy(statistic, table)
            unit = 1e9 / (MACHINE_COUNT * SAMPLE_SIZE)
            print(
                f"{shape} {keys}: {sotto_seconds * unit:.2f} {baseline_seconds * unit:.2f} "
                f"{baseline_seconds / sotto_seconds:.1f}x"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1], Path(temporary_directory))
