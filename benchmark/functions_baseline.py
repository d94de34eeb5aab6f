"""Regression and density as a skilled NumPy user would simulate them.

It works in float32 on batches that fit the cache, with Sotto's optimisations: tables from a cosine
transform, a non-uniform transform for norms, and the white noise model's distributions on a fixed
design. Its tables are piecewise linear, which is fastest in NumPy but a little less accurate.
"""

# Ordinary NumPy code, whose arrays have no declared element types.
# mypy: disallow-any-generics=False, warn-return-any=False

from collections.abc import Callable
from types import SimpleNamespace as Study

import baseline  # first, since it limits the threads
import numpy as np
from baseline import rng
from scipy import fft, special

# Once it has freed an array this large, the C library keeps the memory of smaller temporaries.
np.empty(30 << 20, np.uint8)

F = np.float32
ROOT2 = F(np.sqrt(2))
CELLS_PER_FREQUENCY = 16
BATCH_OBSERVATIONS = 1 << 15
# Maps machine indices and their observations t and y (None for a density) to their features.
Reader = Callable[[np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


def get_first_frequency(study: Study) -> int:
    return int(study.model == "density")


def draw_coefficients(study: Study, rho: float, shape: tuple[int, ...] = ()) -> np.ndarray:
    """Draws a signal's coefficients, up to the highest frequency that the ball allows."""
    f = np.zeros((*shape, study.support_end), F)
    upper = f[..., study.support_end // 2 :]
    upper[:] = (2 * rng.integers(0, 2, upper.shape) - 1) * (rho / np.sqrt(upper.shape[-1]))
    return f


def get_cell_count(study: Study, count: int) -> int:
    return fft.next_fast_len(CELLS_PER_FREQUENCY * (count + get_first_frequency(study)), real=True)


def compute_deconvolution(cell_count: int, count: int) -> np.ndarray:
    """The factors that undo linear interpolation's attenuation of the first `count` frequencies."""
    return np.sinc(np.arange(count, dtype=F) / (2 * cell_count)) ** -2


def tabulate_series(study: Study, coefficients: np.ndarray) -> np.ndarray:
    """The series along the last axis, at the centres of equal cells and of one beyond each end."""
    first, count = get_first_frequency(study), coefficients.shape[-1]
    cell_count = get_cell_count(study, count)
    padded = np.zeros((*coefficients.shape[:-1], cell_count), F)
    padded[..., first : first + count] = coefficients
    padded[..., : first + count] *= compute_deconvolution(cell_count, first + count)
    padded[..., 1:] /= ROOT2
    values = fft.dct(padded, 3, overwrite_x=True)
    return np.concatenate([values[..., :1], values, values[..., -1:]], -1)


def locate_cells(t: np.ndarray, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
    x = t * F(cell_count)
    x += F(0.5)
    integer_part = np.floor(x)
    x -= integer_part
    return integer_part.astype(np.intp), x


def make_interpolant(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Returns the linear interpolant of the tables in the rows of `values`."""
    slopes = np.diff(values, append=values[:, -1:])

    def evaluate(t: np.ndarray) -> np.ndarray:
        cell, fraction = locate_cells(t, values.shape[1] - 2)
        result = slopes.take(cell, axis=1, mode="wrap")
        result *= fraction
        result += values.take(cell, axis=1, mode="wrap")
        return result

    return evaluate


def bin_observations(t: np.ndarray, y: np.ndarray | None, cell_count: int) -> np.ndarray:
    """Bins each machine's observations linearly between the two nearest cell centres."""
    cell, right = locate_cells(t, cell_count)
    cell += np.arange(len(t))[:, None] * (cell_count + 2)
    size = len(t) * (cell_count + 2)
    right_sums = np.bincount(cell.ravel(), (right if y is None else right * y).ravel(), size)
    sums = np.bincount(cell.ravel(), None if y is None else y.ravel(), size) - right_sums
    sums[1:] += right_sums[:-1]
    return sums.astype(F).reshape(len(t), -1)


def sum_clipped(study: Study, x: np.ndarray, y: np.ndarray | None) -> np.ndarray:
    """Sums x * y over the last axis, clipping each term to `study.clip` if it is set."""
    if not study.clip:
        return np.einsum("...n->...", x) if y is None else np.einsum("...n,...n->...", x, y)
    if y is not None:
        x = x * y
    return np.einsum("...n->...", np.clip(x, -study.clip, study.clip, out=x))


def make_fixed_design(study: Study) -> np.ndarray:
    return (np.arange(study.samples, dtype=F)[None] + F(0.5)) / F(study.samples)


def make_binned_norm_reader(study: Study) -> Reader:
    first, cell_count = get_first_frequency(study), get_cell_count(study, study.dimension)
    scale = compute_deconvolution(cell_count, first + study.dimension) / ROOT2
    scale[0] = 0.5

    def read(machine_indices: np.ndarray, t: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        sums = bin_observations(t, y, cell_count)
        sums[:, [1, -2]] += sums[:, [0, -1]]
        z = (fft.dct(sums[:, 1:-1], 2)[:, : len(scale)] * scale)[:, first:]
        return np.einsum("md,md->m", z, z)[None] / study.samples

    return read


def make_recurrence_norm_reader(study: Study) -> Reader:
    def read(machine_indices: np.ndarray, t: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        step = np.cos(F(np.pi) * t)
        previous, current = (np.ones_like(t), step.copy()) if y is None else (y, y * step)
        step *= 2
        sums = [] if y is None else [np.einsum("mn->m", y) / ROOT2]
        product = np.empty_like(t)
        while len(sums) < study.dimension:
            sums.append(np.einsum("mn->m", current))
            np.subtract(np.multiply(step, current, out=product), previous, out=previous)
            previous, current = current, previous
        return np.square(sums).sum(0)[None] * 2 / study.samples

    return read


def assign_coordinates(study: Study, machine_indices: np.ndarray) -> np.ndarray:
    return (
        machine_indices * study.coordinate_count + np.arange(study.coordinate_count)[:, None]
    ) % study.dimension


def make_round_robin_reader(study: Study) -> Reader:
    def read(machine_indices: np.ndarray, t: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        k = assign_coordinates(study, machine_indices) + get_first_frequency(study)
        x = (np.pi * k).astype(F)[..., None] * t
        return sum_clipped(study, np.cos(x, out=x), y)  # only the signs are used

    return read


def draw_directions(study: Study) -> np.ndarray:
    return tabulate_series(
        study, np.linalg.qr(rng.standard_normal((study.dimension, study.coordinate_count), F))[0].T
    )


def make_lookup_rotation_reader(study: Study) -> Reader:
    evaluate = make_interpolant(draw_directions(study))
    if study.design == "fixed":
        values = evaluate(make_fixed_design(study))
        return lambda machine_indices, t, y: sum_clipped(study, values, y)
    return lambda machine_indices, t, y: sum_clipped(study, evaluate(t), y)


def make_binned_rotation_reader(study: Study) -> Reader:
    values = draw_directions(study)
    return lambda machine_indices, t, y: np.einsum(
        "lc,mc->lm", values, bin_observations(t, y, values.shape[1] - 2)
    )


def make_sampler(study: Study, rho: float) -> Callable[[int], tuple[np.ndarray, np.ndarray | None]]:
    """Draws a signal, and returns a function that draws (t, y) for `machine_count` machines."""
    values = (
        tabulate_series(study, draw_coefficients(study, rho)[None]) if rho else np.zeros((1, 3), F)
    )
    f, max_value, points = make_interpolant(values), values.max(), make_fixed_design(study)
    means = f(points)[0] if rho and study.design == "fixed" else 0

    def draw(machine_count: int) -> tuple[np.ndarray, np.ndarray | None]:
        shape = (machine_count, study.samples)
        if study.model == "density" and rho:
            t = np.empty(0, F)
            while (missing := machine_count * study.samples - len(t)) > 0:
                proposals, uniforms = rng.random((2, int(missing * (1.01 + max_value)) + 20), F)
                t = np.concatenate(
                    [t, proposals.compress(uniforms * (1 + max_value) - 1 < f(proposals)[0])]
                )
            return t[: machine_count * study.samples].reshape(shape), None
        t = points if study.design == "fixed" else rng.random(shape, F)
        if study.model == "density":
            return t, None
        y = rng.standard_normal(shape, F)
        if rho:
            y += means if study.design == "fixed" else f(t)[0]
        return t, y

    return draw


def compute_statistic(study: Study, features: np.ndarray) -> float:
    """The test statistic from `features`, which has one column per machine."""
    if study.protocol == "coin-vote":
        votes = rng.random(study.machines) < special.chdtr(study.dimension, features[0])
        return abs(votes.sum() - study.machines / 2)
    if study.protocol == "rotated-gaussian":
        gain = study.epsilon / (
            6 * study.clip * np.sqrt(2 * study.coordinate_count * np.log(1 / study.delta))
        )
        messages = F(gain) * features + rng.standard_normal(features.shape, F)
        return (messages.sum(1) ** 2).sum()
    if study.protocol == "rotated-signs":
        return (((features > 0).sum(1) - study.machines / 2) ** 2).sum()
    coordinates = assign_coordinates(study, np.arange(study.machines)).ravel()
    return (
        np.bincount(coordinates, (features > 0).ravel() - 0.5) ** 2 / np.bincount(coordinates)
    ).sum()


def make_sample_simulator(make_reader: Callable[[Study], Reader]) -> baseline.Statistic:
    def simulate_once(study: Study, rho: float) -> float:
        read, draw = make_reader(study), make_sampler(study, rho)
        batch_count = max(1, study.machines * study.samples // BATCH_OBSERVATIONS)
        machine_batches = np.array_split(
            np.arange(study.machines), min(batch_count, study.machines)
        )
        return compute_statistic(
            study, np.hstack([read(batch, *draw(len(batch))) for batch in machine_batches])
        )

    return lambda study, rho, repetition_count: np.array(
        [simulate_once(study, rho) for _ in range(repetition_count)]
    )


def simulate_from_distributions(study: Study, rho: float, repetition_count: int) -> np.ndarray:
    """On a fixed design every bit is a Bernoulli draw, as in the white noise model."""
    contributor_count = study.machines
    if study.protocol == "coin-vote":
        # The probability that the machine's chi-square exceeds an independent central one.
        probabilities = np.full(
            (repetition_count, 1),
            1 - special.ncfdtr(*[study.dimension] * 2, study.samples * rho**2, 1),
        )
    elif study.protocol == "rotated-signs":
        probabilities = special.ndtr(
            np.sqrt(study.samples)
            * baseline.draw_rotated_signal(study, rho, repetition_count, study.coordinate_count)
        )
    else:
        contributor_count = study.machines * study.coordinate_count // study.dimension
        f = np.pad(
            draw_coefficients(study, rho, (repetition_count,)),
            ((0, 0), (0, study.dimension - study.support_end)),
        )
        probabilities = special.ndtr(np.sqrt(study.samples) * f)
    ones = (
        rng.random((*probabilities.shape, contributor_count), F)
        < probabilities.astype(F)[..., None]
    )
    return ((ones.view(np.uint8).sum(2, dtype=np.int32) - contributor_count / 2) ** 2).sum(1)


def make_variants(keys: dict[str, float | str]) -> list[Callable[[int], str]]:
    """The candidate implementations of a study with smoothness 1; each takes a repetition count."""
    study = Study(**{"design": None, "clip": None} | keys)
    study.coordinate_count = int(keys.get("coordinates", keys.get("bits", 1)))
    support_ends = range(1, study.dimension + 1)
    study.support_end = max(
        k for k in support_ends if np.mean(np.arange(k // 2 + 1, k + 1) ** 2) <= study.rho**-2
    )
    readers = {
        "coin-vote": [make_binned_norm_reader, make_recurrence_norm_reader],
        "coordinate-signs": [make_round_robin_reader],
        "rotated-signs": [make_lookup_rotation_reader, make_binned_rotation_reader],
        "rotated-gaussian": [make_lookup_rotation_reader],
    }[study.protocol]
    has_closed_form = study.design == "fixed" and not study.clip

    def make_variant(simulate: baseline.Statistic) -> Callable[[int], str]:
        def run(repetition_count: int) -> str:
            study.repetitions = repetition_count
            return baseline.estimate_power(study, simulate, study.machines * study.coordinate_count)

        return run

    return (
        [make_variant(simulate_from_distributions)]
        if has_closed_form
        else [make_variant(make_sample_simulator(r)) for r in readers]
    )
