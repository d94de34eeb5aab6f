"""The `functions` section: regression and density beside NumPy, and their cost as d grows."""

import time
from collections.abc import Callable
from typing import TypeAlias

import functions_baseline

Keys: TypeAlias = dict[str, float | str]
# The CPU seconds of the whole program, from a study's keys and its repetitions.
Timer: TypeAlias = Callable[[list[str], int], float]

MODELS: dict[str, Keys] = {
    "fixed": {"model": "regression", "design": "fixed"},
    "random": {"model": "regression", "design": "random"},
    "density": {"model": "density"},
}
VIEWS: dict[str, Keys] = {
    "norm": {"protocol": "coin-vote"},
    "dealt": {"protocol": "coordinate-signs", "bits": 4},
    "rotated": {"protocol": "rotated-signs", "bits": 4},
    "clipped": {
        "protocol": "rotated-gaussian",
        "coordinates": 4,
        "clip": 1,
        "epsilon": 1,
        "delta": 1e-6,
    },
}
SIZES = [(1000, 100, 32), (128, 2000, 256)]
# Fewer observations than coefficients, which a fixed design cannot have.
SMALL_SAMPLE_SIZES = [(3001, 7, 13), (20001, 1, 9)]
DIMENSIONS = [16, 256, 4096, 65536]
LARGE_SAMPLE_SIZE = (8, 65536)
TARGET_SPEEDUP = 10


def make_cell(model: str, view: str, machine_count: int, sample_size: int, dimension: int) -> Keys:
    """The keys of a cell whose signal has frequencies up to almost `dimension`."""
    size: Keys = {"machines": machine_count, "samples": sample_size, "dimension": dimension}
    return MODELS[model] | VIEWS[view] | size | {"smoothness": 1, "rho": 1.4 / dimension}


def time_per_repetition(
    measure_seconds: Callable[[int], float], repetition_count: int, min_seconds: float
) -> float:
    while (seconds := measure_seconds(repetition_count)) < min_seconds:
        repetition_count = round(repetition_count * min(30, 1.2 * min_seconds / max(seconds, 1e-3)))
    return min(seconds, measure_seconds(repetition_count)) / repetition_count


def time_numpy(keys: Keys) -> float:
    def measure_seconds(variant: Callable[[int], str], repetition_count: int) -> float:
        start = time.process_time()
        variant(repetition_count)
        return time.process_time() - start

    variants = functions_baseline.make_variants(keys)
    return min(
        time_per_repetition(lambda repetition_count: measure_seconds(v, repetition_count), 2, 0.4)
        for v in variants
    )


def format_arguments(keys: Keys) -> list[str]:
    return [f"{key}={value}" for key, value in keys.items()] + ["engine=transcripts"]


def compare_with_numpy(timer: Timer) -> None:
    print(f"CPU time on one core, in microseconds per repetition (target: {TARGET_SPEEDUP})\n")
    print("| model | view | m | n | d | NumPy | Sotto | ratio |\n" + "|---" * 8 + "|")
    for model in MODELS:
        for view in VIEWS:
            for size in SIZES if model == "fixed" else SIZES + SMALL_SAMPLE_SIZES:
                keys = make_cell(model, view, *size)
                baseline_seconds = time_numpy(keys)
                # Counted in tiles of 16 repetitions, and long enough to hide start-up.
                tile_count = max(8, round(TARGET_SPEEDUP / baseline_seconds / 16))
                sotto_seconds = (
                    time_per_repetition(
                        lambda n: timer(format_arguments(keys), 16 * n), tile_count, 1.2
                    )
                    / 16
                )
                emphasis = "" if baseline_seconds >= TARGET_SPEEDUP * sotto_seconds else "**"
                print(
                    f"| {model} | {view} | {' | '.join(map(str, size))} "
                    f"| {baseline_seconds * 1e6:.5g} | {sotto_seconds * 1e6:.4g} "
                    f"| {emphasis}{baseline_seconds / sotto_seconds:.1f}{emphasis} |",
                    flush=True,
                )


def measure_dimension_scaling(timer: Timer) -> None:
    machine_count, sample_size = LARGE_SAMPLE_SIZE
    repetition_count = 48
    print(
        f"\nNanoseconds per observation, without start-up, "
        f"at m = {machine_count}, n = {sample_size}\n"
    )
    print("| model | view | " + " | ".join(f"d = {d}" for d in DIMENSIONS) + " |")
    print("|---" * (2 + len(DIMENSIONS)) + "|")
    # At alpha = 0.2, the three sample sets have the same repetition count.
    observation_count = 3 * repetition_count * machine_count * sample_size
    startup_seconds = min(
        timer(format_arguments(make_cell("random", "norm", 1, 1, 4)), 16) for _ in range(3)
    )
    for model in MODELS:
        for view in ["clipped"] if model == "fixed" else VIEWS:
            cells = (
                make_cell(model, view, machine_count, sample_size, d) | {"alpha": 0.2}
                for d in DIMENSIONS
            )
            seconds = (
                timer(format_arguments(keys), repetition_count) - startup_seconds for keys in cells
            )
            times = (1e9 * cell_seconds / observation_count for cell_seconds in seconds)
            print(f"| {model} | {view} | {' | '.join(f'{t:.1f}' for t in times)} |", flush=True)
