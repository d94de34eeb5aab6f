"""Totals are centred and scaled by their true null moments, on data that are not Gaussian."""

import math

import numpy as np
import pytest

import pilots
from conftest import ROOT

INPUTS = ROOT / "tests" / "inputs"
SKEWED = dict(model="resample", data_file=INPUTS / "skewed.csv", machines=20, samples=20)
ODD_PROTOCOLS = [
    *("coordinate-signs", "rotated-signs", "tuned-bits", "directional-edgington"),
    *("coordinate-laplace", "rotated-laplace", "tuned-private"),
]
REFERENCE_REPETITIONS = 20000


def get_standard_error(row):
    return (row["power_high"] - row["power_low"]) / 3.92


def compute_power(null_statistics, alternative_statistics):
    threshold = np.quantile(null_statistics, 0.95, method="higher")
    tie_probability = (0.05 - np.mean(null_statistics > threshold)) / np.mean(
        null_statistics == threshold
    )
    return np.mean(alternative_statistics > threshold) + tie_probability * np.mean(
        alternative_statistics == threshold
    )


def compute_z_score(row, expected):
    """The reference has as many repetitions as the row, and so about the same error."""
    return abs(row["power"] - expected) / (math.sqrt(2) * get_standard_error(row))


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_skewed_column_does_not_blind_an_odd_protocol(sotto, direction):
    keys = dict(SKEWED, outcomes_file=INPUTS / f"skewed-{direction}.csv", epsilon=1)
    rhos = [0.03, 0.1, 0.2, 0.3]
    rows = sotto.rows(**keys, protocol=ODD_PROTOCOLS, bits=1, clip=0.5, rho=rhos, repetitions=4000)
    for protocol in ODD_PROTOCOLS:
        curve = sorted((row for row in rows if row["protocol"] == protocol), key=lambda r: r["rho"])
        assert [row["rho"] for row in curve] == rhos
        assert all(row["power"] + 3.5 * get_standard_error(row) > 0.05 for row in curve), protocol
        assert curve[-1]["power"] > 0.5, protocol
    for row in sotto.rows(**keys, protocol="tuned-private", reweight=["all", "none"]):
        assert row["power_low"] > 5 * 0.05


def test_clipped_sums_match_a_test_with_exact_moments(sotto):
    """One skewed and one heavy-tailed column, whose clipped values differ in mean and variance."""
    random = np.random.default_rng(1)
    table = np.column_stack([random.lognormal(0, 1.2, 300), random.uniform(0, 1, 300)])
    rows = pilots.whitened(table)
    signal = np.array([0.035, 0.0])
    np.savetxt(sotto.directory / "signal.csv", signal)
    row = sotto.row(
        model="resample", data_file=pilots.save(sotto, table), signal_file="signal.csv",
        protocol="coordinate-laplace", coordinates=2, clip=0.5, epsilon=1e6, reweight="none",
        machines=10, samples=40, repetitions=REFERENCE_REPETITIONS,
    )  # fmt: skip

    def draw_totals(shift):
        counts = random.multinomial(400, np.full(300, 1 / 300), REFERENCE_REPETITIONS)
        return counts @ np.clip(rows + shift, -0.5, 0.5)

    clipped = np.clip(rows, -0.5, 0.5)
    totals = draw_totals(0), draw_totals(signal)

    def compute_reference(mean, variance):
        return compute_power(*(((t - 400 * mean) ** 2 / variance).sum(1) for t in totals))

    assert compute_z_score(row, compute_reference(clipped.mean(0), clipped.var(0))) < 4
    assert compute_z_score(row, compute_reference(clipped.mean(0), 1)) > 4
    assert compute_z_score(row, compute_reference(0, 1)) > 4


def test_rotated_totals_are_centred_along_their_own_direction(sotto):
    random = np.random.default_rng(2)
    table = random.exponential(size=(200, 2))
    rows = pilots.whitened(table)
    signal = np.array([0.2, 0.0])
    np.savetxt(sotto.directory / "signal.csv", signal)
    row = sotto.row(
        model="resample", data_file=pilots.save(sotto, table), signal_file="signal.csv",
        protocol="rotated-laplace", clip=1, epsilon=1e6, reweight="none", machines=10, samples=20,
        repetitions=REFERENCE_REPETITIONS,
    )  # fmt: skip

    def draw_totals(shift):
        """Each total, and its exact null mean given the direction."""
        angles = random.uniform(0, 2 * np.pi, REFERENCE_REPETITIONS)
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        counts = random.multinomial(200, np.full(200, 1 / 200), REFERENCE_REPETITIONS)
        totals = (counts * np.clip(directions @ (rows + shift).T, -1, 1)).sum(1)
        return totals, np.clip(directions @ rows.T, -1, 1).sum(1)

    draws = draw_totals(0), draw_totals(signal)
    assert compute_z_score(row, compute_power(*(abs(total - mean) for total, mean in draws))) < 4
    assert compute_z_score(row, compute_power(*(abs(total) for total, _ in draws))) > 4


def test_ties_at_zero_do_not_bias_a_test_of_signs(sotto):
    """The sum of two signs is positive with probability 1/4, not 1/2."""
    keys = dict(model="product-bernoulli", protocol="coordinate-signs", bits=1, samples=2)
    for mean in (0.1, -0.1):
        np.savetxt(sotto.directory / "signal.csv", [mean])
        row = sotto.row(**keys, machines=1000, signal_file="signal.csv")
        assert row["power_low"] > 0.9


def test_centred_results_are_the_same_on_any_ranks(sotto):
    keys = dict(SKEWED, protocol=["rotated-signs", "tuned-bits"], bits=1, rho=0.1, repetitions=999)
    assert sotto.rows(**keys) == sotto.rows(**keys, ranks=2)
