"""Times Sotto beside baseline.py, and its own scaling: compare.py SOTTO [SECTION ...].

Every figure is a ratio of times from the same run. Sotto's time is that of the whole process, with
its start-up and its result file; the baseline's excludes Python's start-up.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from functions import measure_dimension_scaling, compare_with_numpy

BENCHMARK_DIRECTORY = Path(__file__).parent
MIN_SECONDS = 1.5
RUN_COUNT = 2

SMALL_SIZE = "machines=20 dimension=2"
# A study, its target speedup, and its other sizes. The last is SMALL_SIZE, with half the target.
SPEEDUP_TARGETS = [
    (
        "observations",
        15,
        [
            "machines=37 samples=11 dimension=13",
            "machines=3 samples=101 dimension=1001",
            SMALL_SIZE,
        ],
    ),
    (
        "clipped",
        15,
        [
            "machines=33 samples=17 dimension=13 coordinates=7",
            "machines=5001 samples=3 dimension=99 coordinates=3",
            f"{SMALL_SIZE} coordinates=2",
        ],
    ),
    (
        "signs",
        30,
        [
            "machines=3003 dimension=77 bits=13",
            "machines=100001 dimension=11 bits=3 rho=0.003",
            f"{SMALL_SIZE} bits=2",
        ],
    ),
    (
        "totals",
        4,
        [
            "machines=1001 dimension=33 bits=13 rho=0.05",
            "machines=123456789 dimension=1001 bits=301 rho=3e-4",
            f"{SMALL_SIZE} bits=2 rho=0.1",
        ],
    ),
    ("fisher", 20, ["machines=333 dimension=7", "machines=10001 dimension=101", SMALL_SIZE]),
    (
        "hadamard",
        8,
        ["machines=33333 dimension=100", "machines=1000001 dimension=5000", SMALL_SIZE],
    ),
]
COMBINATION_PROTOCOLS = (
    "chi-square-sum pearson mudholkar-george edgington stouffer tippett bonferroni "
    "generalised-mean e-product e-mean directional-stouffer directional-edgington rotated-stouffer"
)
TOTALS_PROTOCOLS = [
    "coin-vote",
    *(f"{name} bits=12" for name in ("rotated-signs", "coordinate-signs")),
    *(f"{name} bits=12" for name in ("coin-count", "signs-and-count")),
    *(f"{name} epsilon=1" for name in ("rotated-laplace", "coordinate-laplace")),
    *(f"{name} epsilon=1" for name in ("rotated-gaussian", "coordinate-gaussian")),
]
ESTIMATION_PROTOCOLS = [
    "pooled",
    *(f"{name} bits=2" for name in ("symbol-blocks", "simulate-and-infer")),
    *(f"{name} epsilon=1" for name in ("randomised-response", "rappor", "optimised-unary")),
    *(f"{name} epsilon=1" for name in ("hadamard-response", "subset-selection")),
    "recursive-hadamard bits=2 epsilon=1",
]


def get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_per_repetition(
    measure_seconds: Callable[[int], float], min_seconds: float = MIN_SECONDS
) -> float:
    """Seconds per repetition, from the fastest of RUN_COUNT runs of about `min_seconds` or more."""
    repetition_count = 128
    while (seconds := measure_seconds(repetition_count)) < min_seconds:
        repetition_count = 16 * round(
            repetition_count * min(50, 1.25 * min_seconds / max(seconds, 0.01)) / 16
        )
    return (
        min(seconds, *(measure_seconds(repetition_count) for _ in range(RUN_COUNT - 1)))
        / repetition_count
    )


class Benchmark:
    def __init__(self, program: str, output: Path) -> None:
        self.program = program
        self.output = output

    def run(self, arguments: list[str], repetition_count: int, rank_count: int = 0) -> None:
        launcher = ["mpirun", "-n", str(rank_count)] if rank_count else []
        options = [f"repetitions={repetition_count}", "-o", str(self.output), "-q"]
        subprocess.run([*launcher, self.program, "run", *arguments, *options], check=True)
        self.output.unlink()

    def measure_cpu_seconds(self, arguments: list[str], repetition_count: int) -> float:
        before = get_children_cpu_seconds()
        self.run(arguments, repetition_count)
        return get_children_cpu_seconds() - before

    def time_sotto(self, arguments: list[str]) -> float:
        return time_per_repetition(
            lambda repetition_count: self.measure_cpu_seconds(arguments, repetition_count)
        )

    def measure_ratios(self) -> None:
        print("CPU time on one core, in microseconds per repetition")
        print(f"{'study':<13}{'size':<54}{'baseline':>10}{'sotto':>10}{'ratio':>8}{'target':>8}")
        for name, target, sizes in SPEEDUP_TARGETS:
            for size in ["", *sizes]:
                arguments = [get_study_path(name), *size.split()]
                baseline_seconds = time_baseline(arguments)
                sotto_seconds = self.time_sotto(arguments)
                size_target = target / 2 if size.startswith(SMALL_SIZE) else target
                print(
                    f"{name:<13}{size or 'as in its file':<54}{baseline_seconds * 1e6:>10.4g}"
                    f"{sotto_seconds * 1e6:>10.4g}{baseline_seconds / sotto_seconds:>8.1f}"
                    f"{size_target:>8g}"
                )

    def measure_combinations(self) -> None:
        print("CPU time of the fisher study with another protocol, against fisher (target: 2)")
        fisher_seconds = self.time_sotto([get_study_path("fisher")])
        for name in COMBINATION_PROTOCOLS.split():
            seconds = self.time_sotto([get_study_path("fisher"), f"protocol={name}"])
            print(f"{name:<24}{seconds / fisher_seconds:>6.2f}")

    def measure_machines(self) -> None:
        print("CPU time on `auto` at m = 1e9, against m = 1e6 (target: 2)")
        for protocol in TOTALS_PROTOCOLS:
            cell = f"protocol={protocol} samples=30 dimension=16 rho=0.01".split()
            large_seconds, small_seconds = (
                self.time_sotto([*cell, f"machines={m}"]) for m in ("1e9", "1e6")
            )
            print(f"{protocol:<32}{large_seconds / small_seconds:>6.2f}")

    def measure_symbols(self) -> None:
        print("CPU time of the hadamard study on a Zipf source, against the uniform (target: 2)")
        zipf_seconds = self.time_sotto([get_study_path("hadamard"), "alternative=zipf", "rho=0.5"])
        print(f"{zipf_seconds / self.time_sotto([get_study_path('hadamard')]):.2f}")
        print("CPU time of a bit of rappor, against a biased one of coordinate-signs (target: 2)")
        rappor_seconds = self.time_sotto([get_study_path("hadamard"), "protocol=rappor"])
        # A power estimate has three sample sets, and two of them have unbiased signs.
        cell = "protocol=coordinate-signs engine=transcripts m=1e5 d=1024 bits=1024".split()
        null_seconds, power_seconds = (self.time_sotto([*cell, f"rho={rho}"]) for rho in (0, 0.3))
        print(f"{rappor_seconds / (power_seconds - 2 * null_seconds / 3):.2f}")
        print("CPU time of a risk on `auto` at m = 1e9, against m = 1e6 (target: 2)")
        for protocol in ESTIMATION_PROTOCOLS:
            cell = f"question=risk model=discrete protocol={protocol} d=64 rho=0.1".split()
            large_seconds, small_seconds = (
                self.time_sotto([*cell, f"machines={m}"]) for m in ("1e9", "1e6")
            )
            print(f"{protocol:<40}{large_seconds / small_seconds:>6.2f}")

    def measure_functions(self) -> None:
        compare_with_numpy(self.measure_cpu_seconds)
        measure_dimension_scaling(self.measure_cpu_seconds)

    def measure_ranks(self) -> None:
        print("Speed of two ranks that split the machines, against one, in wall time (target: 1.8)")
        # Long enough that MPI's start-up time is negligible.
        for name, machines, repetition_count in [("clipped", 2000, 4096), ("signs", 1e6, 8192)]:

            def measure_wall_seconds(rank_count: int) -> float:
                start = time.perf_counter()
                arguments = [
                    get_study_path(name),
                    f"machines={machines}",
                    f"--team-size={rank_count}",
                ]
                self.run(arguments, repetition_count, rank_count)
                return time.perf_counter() - start

            one_rank, two_ranks = (
                min(measure_wall_seconds(rank_count) for _ in range(RUN_COUNT))
                for rank_count in (1, 2)
            )
            print(
                f"{name:<10} m = {machines:<10.0f}{one_rank:>6.1f} s{two_ranks:>6.1f} s"
                f"{one_rank / two_ranks:>6.2f}"
            )

    def measure_commands(self) -> None:
        subprocess.run(
            [sys.executable, str(BENCHMARK_DIRECTORY / "commands.py"), self.program], check=True
        )


def get_study_path(name: str) -> str:
    return str(BENCHMARK_DIRECTORY / "studies" / f"{name}.toml")


def time_baseline(arguments: list[str]) -> float:
    def measure_cpu_seconds(repetition_count: int) -> float:
        command = [sys.executable, str(BENCHMARK_DIRECTORY / "baseline.py"), *arguments]
        return float(
            subprocess.check_output([*command, f"repetitions={repetition_count}"]).split()[-1]
        )

    return time_per_repetition(measure_cpu_seconds, min_seconds=MIN_SECONDS / 2)


def main(program: str, *selected: str) -> None:
    subprocess.run([program, "--version"], check=True)
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(program, Path(directory, "result.h5"))
        sections = {
            "ratios": benchmark.measure_ratios,
            "combinations": benchmark.measure_combinations,
            "machines": benchmark.measure_machines,
            "symbols": benchmark.measure_symbols,
            "functions": benchmark.measure_functions,
            "ranks": benchmark.measure_ranks,
            "commands": benchmark.measure_commands,
        }
        if unknown := set(selected) - set(sections):
            sys.exit(f"unknown SECTION {', '.join(unknown)}; choose from {', '.join(sections)}")
        for name in selected or sections:
            print(flush=True)
            sections[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
