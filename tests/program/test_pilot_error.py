"""The bias and sampling error of an effect's length that is estimated from a small pilot."""

import numpy as np
import pytest
from pilots import get_simulation_error, save, save_effects, whitened
from scipy import optimize, stats

PILOT_COUNT = 100


def compute_pooled_power(dimension, noncentrality):
    return stats.ncx2.sf(stats.chi2.isf(0.05, dimension), dimension, noncentrality)


def save_pilots(sotto, draw_table):
    return [save(sotto, draw_table(), f"pilot{index}.csv") for index in range(PILOT_COUNT)]


def count_covered(rows, name, expected):
    return sum(row[f"{name}_low"] <= expected <= row[f"{name}_high"] for row in rows)


@pytest.mark.parametrize("shape", [(60, 25), (30, 10), (240, 5)])
def test_solved_machines_are_right_in_the_median_and_covered(sotto, shape):
    random, dimension, rho = np.random.default_rng(1), shape[1], 0.005
    noncentrality = optimize.brentq(lambda x: compute_pooled_power(dimension, x) - 0.8, 1, 99)
    expected = noncentrality / (1000 * rho**2)
    rows = sotto.rows(
        model="resample",
        data_file=save_pilots(sotto, lambda: random.normal(size=shape)),
        outcomes_file=save_effects(sotto, np.full(dimension, rho / np.sqrt(dimension))),
        **dict(protocol="pooled", samples=1000, question="solve", solve_for="machines"),
        precision=0.1,
    )
    assert np.median([row["solution"] for row in rows]) == pytest.approx(expected, rel=0.1)
    assert count_covered(rows, "solution", expected) >= 90
    assert all(row["simulation_error"] <= 0.1 for row in rows)
    # The interval is no wider than the pilot's chi-square distribution and the simulation need.
    degrees = shape[0] - dimension
    log_width = np.log(stats.chi2.ppf(0.975, degrees) / stats.chi2.ppf(0.025, degrees))
    widths = [np.log(row["solution_high"] / row["solution_low"]) for row in rows]
    assert np.median(widths) < 1.15 * np.hypot(log_width, 0.2)


@pytest.mark.parametrize("has_known_sds", [False, True])
@pytest.mark.parametrize("correlation", [0, 0.6])
def test_the_power_interval_covers_the_power_on_the_population(sotto, has_known_sds, correlation):
    random = np.random.default_rng(2)
    covariance = correlation + (1 - correlation) * np.eye(10)
    effects = np.linspace(-0.1, 0.3, 10)
    effects *= 0.5 / np.sqrt(effects @ np.linalg.solve(covariance, effects))
    sd = ",1" if has_known_sds else ""
    lines = [f"x{index:02},{effect}{sd}" for index, effect in enumerate(effects)]
    (sotto.directory / "effects.csv").write_text(
        "\n".join(["name,effect" + ",sd" * bool(sd), *lines])
    )
    files = save_pilots(sotto, lambda: random.multivariate_normal(np.zeros(10), covariance, 30))
    rows = sotto.rows(
        **dict(model="resample", data_file=files, outcomes_file="effects.csv", protocol="pooled"),
        **dict(machines=4, samples=10, repetitions=1000),
    )
    expected = compute_pooled_power(10, 40 * 0.5**2)
    assert np.median([row["rho"] for row in rows]) == pytest.approx(0.5, rel=0.05)
    assert count_covered(rows, "rho", 0.5) >= 90 and count_covered(rows, "power", expected) >= 90
    assert sum(abs(row["power"] - expected) < 1.96 * get_simulation_error(row) for row in rows) < 70


def test_the_limits_of_rho_widen_with_the_kurtosis(sotto):
    random = np.random.default_rng(3)
    files = save_pilots(sotto, lambda: random.binomial(1, 0.1, (200, 1)))
    rows = sotto.rows(
        **dict(model="resample", data_file=files, outcomes_file=save_effects(sotto, [0.03])),
        **dict(protocol="pooled", machines=1, repetitions=16),
    )
    assert count_covered(rows, "rho", 0.1) >= 90
    gaussian_ratio = np.sqrt(stats.chi2.ppf(0.975, 199) / stats.chi2.median(199))
    assert sum(abs(np.log(row["rho"] / 0.1)) < np.log(gaussian_ratio) for row in rows) < 85


def test_a_given_rho_or_a_known_sd_has_no_pilot_error(sotto):
    table = np.random.default_rng(4).normal(size=(12, 1))
    study = dict(model="resample", data_file=save(sotto, table), protocol="pooled", machines=20)
    (sotto.directory / "known.csv").write_text("name,effect,sd\nx00,1,2\n")
    for keys in [
        dict(outcomes_file="known.csv"),
        dict(outcomes_file=save_effects(sotto, [1]), rho=0.5),
    ]:
        row = sotto.row(**study, **keys)
        assert row["rho"] == 0.5 and "rho_low" not in row
        assert row["power_high"] - row["power_low"] < 0.05


def test_a_solved_multiple_of_the_effect_includes_the_pilot_error(sotto):
    table = np.random.default_rng(5).normal(size=(30, 3))
    study = dict(model="resample", data_file=save(sotto, table), protocol="pooled", machines=50)
    row = sotto.row(**study, outcomes_file=save_effects(sotto, [1, 0, 0]), question="solve")
    length = np.linalg.norm(whitened(table, [1, 0, 0])[1])
    low, high = length * np.sqrt(stats.chi2.ppf([0.025, 0.975], 27) / 30)
    assert row["solution_high"] < 1.05 * row["solution_low"]
    assert row["solution_multiple_low"] < row["solution"] / high
    assert row["solution_multiple_high"] > row["solution"] / low


def test_precision_limits_the_simulation_error_and_shards_agree(sotto):
    save(sotto, np.random.default_rng(6).poisson(2, (30, 3)))
    save_effects(sotto, [0.3, -0.2, 0])
    study = ["model=resample", "data_file=pilot.csv", "outcomes_file=effects.csv", "m=50", "n=2"]
    study.append("protocol=pooled,fisher")
    for row in sotto.rows(*study, precision=0.03, repetitions=10**6):
        assert row["repetitions"] < 10**4 and row["simulation_error"] <= 0.03
        assert not row.get("note")
    expected = sotto.rows(*study, repetitions=500)
    for shard in range(2):
        arguments = ["repetitions=500", "--shard", f"{shard}/2", "-o", f"{shard}.h5", "-q"]
        sotto("run", *study, *arguments, ranks=shard + 1)
    (sotto.directory / "pilot.csv").unlink()
    sotto("merge", "-o", "merged.h5", "0.h5", "1.h5")
    assert sotto.export("merged.h5") == expected
