"""Times each command at two sizes, a factor of 10 apart: commands.py SOTTO [GROUP ...].

The studies are the cheapest to simulate, so that the overhead outside the simulation is visible.
Prints Markdown tables.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TEST_KEYS = "protocol=rotated-signs bits=4 samples=30 dimension=16"
AUDIT_COMMAND = (
    "audit protocol=rotated-laplace epsilon=1 machines=1000 samples=30 dimension=16 --draws"
)
QUESTIONS = {
    "power": f"{TEST_KEYS} rho=0.3",
    "solve": f"{TEST_KEYS} question=solve",
    "risk": "question=risk protocol=coordinate-signs bits=4 dimension=4 rho=0.3",
}
TWO_COMPONENT_STUDY = (
    "protocol=signs-and-count machines=1e7 samples=1 dimension=7 bits=40 rho=0.001"
)
TUNED_PROTOCOLS = ["protocol=tuned-bits bits=4", "protocol=tuned-private epsilon=1"]
READ_COMMANDS = ["status", "export", "export --roc", "report", "report --figures figures"]
# The fastest of this many runs is reported, so that files come from the page cache at every size.
RUN_COUNT = 3


@dataclass(order=True)
class Measurement:
    seconds: float
    wall_seconds: float
    megabytes: float
    # The time spent simulating; None unless the command is `run` on one rank.
    simulation_seconds: float | None


class CommandBenchmark:
    def __init__(self, program: str, directory: Path) -> None:
        self.program = str(Path(program).resolve())
        self.directory = directory

    def measure_once(self, command: str, rank_count: int = 1) -> Measurement:
        launcher = ["mpirun", "-n", str(rank_count)] if rank_count > 1 else []
        with tempfile.TemporaryFile("w+") as error_file:
            start = time.perf_counter()
            process = subprocess.Popen(
                [*launcher, self.program, *command.split()],
                cwd=self.directory,
                stdout=subprocess.DEVNULL,
                stderr=error_file,
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            error_file.seek(0)
            error_output = error_file.read()
        if process.returncode != 0:
            sys.exit(f"sotto {command} failed:\n{error_output}")
        match = re.search(r"simulating=(\S+)", error_output) if rank_count == 1 else None
        seconds = usage.ru_utime + usage.ru_stime
        return Measurement(
            seconds, wall_seconds, usage.ru_maxrss / 1000, float(match[1]) if match else None
        )

    def measure(self, command: str, rank_count: int = 1) -> Measurement:
        return min(self.measure_once(command, rank_count) for _ in range(RUN_COUNT))

    def print_scaling(
        self, name: str, size: int, command: Callable[[int], str], rank_count: int = 1
    ) -> None:
        small, large = (self.measure(command(count), rank_count) for count in (size // 10, size))
        overhead_ratio = (
            f"{large.seconds / large.simulation_seconds:.1f}" if large.simulation_seconds else ""
        )
        print(
            f"| {name} | {size:,} | {large.seconds:.2f} | {large.wall_seconds:.2f} "
            f"| {large.seconds / size * 1e6:,.4g} | {large.seconds / small.seconds:.1f} "
            f"| {overhead_ratio} | {large.megabytes:.0f} |",
            flush=True,
        )

    def measure_studies(
        self, unit: str, sizes: dict[str, int], make_keys: Callable[[int], str]
    ) -> None:
        """Times every command on the studies that `make_keys` builds for `sizes`."""
        print_heading(unit)
        size = sizes["power"]

        def make_study(count: int, question: str = "power") -> str:
            return f"{QUESTIONS[question]} {make_keys(count)}"

        def make_run_command(count: int, question: str = "power") -> str:
            return (
                f"run {make_study(count, question)} -o {question}-{count}.h5 --overwrite --traffic"
            )

        def make_merge_command(count: int) -> str:
            return self.prepare_merge(make_study(count), 4)

        for question, max_size in sizes.items():
            self.print_scaling(
                f"`run`, {question}", max_size, lambda count: make_run_command(count, question)
            )
        self.print_scaling("`run`, power, two ranks", size, make_run_command, rank_count=2)
        self.print_scaling(
            "`run`, done already", size, lambda n: f"run {make_study(n)} -o power-{n}.h5"
        )
        self.print_scaling("`check`", size, lambda count: f"check {make_study(count)}")
        for reader in READ_COMMANDS:
            name = f"`{reader.removesuffix(' figures')}`"
            self.print_scaling(name, size, lambda count: f"{reader} power-{count}.h5")
        self.print_scaling("`merge` of 4 shards", size, make_merge_command)

    def prepare_merge(self, study: str, shard_count: int) -> str:
        """Runs `shard_count` shards of `study`, and returns the command that merges them."""
        for index in range(shard_count):
            self.measure_once(
                f"run {study} --shard {index}/{shard_count} -o {index}.h5 --overwrite -q"
            )
        return "merge -o whole.h5 --overwrite " + " ".join(f"{i}.h5" for i in range(shard_count))

    def write_column(self, name: str, count: int, unit: float = 1e-6) -> str:
        """Writes `count` random multiples of `unit`, each below 10^6 * `unit`, to `name`."""
        generator = random.Random(name)
        with (self.directory / name).open("w") as file:
            file.writelines(f"{unit * generator.randrange(1, 10**6):g}\n" for _ in range(count))
        return name

    def measure_small(self) -> None:
        print("| one cell, or a small input | seconds | by the clock | MB |\n|---|---|---|---|")
        run = "run machines=1000 -o small.h5 --overwrite"
        commands = {}
        for tuned in TUNED_PROTOCOLS:
            name = tuned.split()[0].removeprefix("protocol=")
            cell = f"{run} {tuned} samples=30 dimension=16"
            commands[f"`run`, power, `{name}`"] = f"{cell} rho=0.3"
            commands[f"`run`, solve, `{name}`"] = f"{cell} question=solve"
        for question in ("risk", "solve", "power"):
            commands[f"`run`, {question}"] = f"{run} {QUESTIONS[question]}"
        commands["`check`"] = f"check machines=1000 {QUESTIONS['power']}"
        for reader in READ_COMMANDS:
            commands[f"`{reader.removesuffix(' figures')}`"] = f"{reader} small.h5"
        commands["`bounds`"] = "bounds machines=1000 samples=30 dimension=16 bits=4"
        commands["`audit --draws 1e4`"] = f"{AUDIT_COMMAND} 1e4"
        commands["`combine`"] = f"combine {self.write_column('p.csv', 20)}"
        commands["`channel`"] = "channel --p 1,2,3,4 --q 4,3,2,2 --outputs 2 --epsilon 1"
        for name, command in commands.items():
            measurement = self.measure(command)
            print(
                f"| {name} | {measurement.seconds:.2f} | {measurement.wall_seconds:.2f} "
                f"| {measurement.megabytes:.0f} |",
                flush=True,
            )

    def measure_cells(self) -> None:
        def make_keys(cell_count: int) -> str:
            machines = ",".join(str(1000 + 10 * step) for step in range(cell_count // 100))
            return f"machines={machines} seed={{from=1,to=100,points=100}} repetitions=1000"

        self.measure_studies("cells", {"power": 10_000, "risk": 10_000, "solve": 1000}, make_keys)

    def measure_repetitions(self) -> None:
        sizes = dict.fromkeys(QUESTIONS, 10**7) | {"solve": 10**6}
        self.measure_studies(
            "repetitions", sizes, lambda count: f"machines=1000 repetitions={count}"
        )
        run = f"run {TWO_COMPONENT_STUDY} -o parts.h5 --overwrite --traffic"
        self.print_scaling(
            "`run`, power, two parts", 10**7, lambda count: f"{run} repetitions={count}"
        )

    def measure_inputs(self) -> None:
        print_heading("size")
        study = f"{QUESTIONS['power']} machines=1000 seed={{from=1,to=100,points=100}}"

        def make_channel_command(count: int) -> str:
            p_file = self.write_column("p.csv", count, 1)
            q_file = self.write_column("q.csv", count, 1)
            return f"channel --p {p_file} --q {q_file} --outputs 4 --epsilon 1"

        def make_bounds_command(count: int) -> str:
            return f"bounds machines={{from=1,to={count},points={count}}} dimension=16 bits=4"

        self.print_scaling(
            "`merge`, shards of 100 cells", 100, lambda count: self.prepare_merge(study, count)
        )
        self.print_scaling("`bounds`, cells", 10_000, make_bounds_command)
        self.print_scaling("`audit`, draws", 10**6, lambda n: f"{AUDIT_COMMAND} {n}")
        self.print_scaling(
            "`combine`, values", 10**6, lambda n: f"combine {self.write_column('p.csv', n)}"
        )
        self.print_scaling("`channel`, symbols", 10**6, make_channel_command)


def print_heading(unit: str) -> None:
    print(
        f"| command | {unit} | seconds | by the clock | µs each | against a tenth "
        "| against simulating | MB |\n|---|---|---|---|---|---|---|---|"
    )


def main(program: str, *selected: str) -> None:
    groups = {
        "small": CommandBenchmark.measure_small,
        "cells": CommandBenchmark.measure_cells,
        "repetitions": CommandBenchmark.measure_repetitions,
        "inputs": CommandBenchmark.measure_inputs,
    }
    if unknown := set(selected) - set(groups):
        sys.exit(f"unknown GROUP {', '.join(unknown)}; choose from {', '.join(groups)}")
    for name in selected or groups:
        with tempfile.TemporaryDirectory() as directory:
            groups[name](CommandBenchmark(program, Path(directory)))
        print()


if __name__ == "__main__":
    main(*sys.argv[1:])
