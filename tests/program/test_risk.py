"""question = "risk", against closed forms."""

import csv
import math

import numpy as np
import pytest
import xarray
from scipy import stats

ENGINES = ["totals", "transcripts", "observations"]
LEARNERS = (
    "pooled symbol-blocks simulate-and-infer randomised-response rappor optimised-unary "
    "hadamard-response subset-selection recursive-hadamard"
).split()
RAW = dict(question="risk", model="discrete", projection="none")


def error_of(row):
    return (row["risk_high"] - row["risk_low"]) / 2 / 1.96


def agrees(row, risk):
    return abs(row["risk"] - risk) <= 4.2 * error_of(row) + 1e-20


def test_every_engine_gives_the_reference_risks(sotto):
    with open(sotto.root / "tests/reference/risk.csv") as file:
        references = list(csv.DictReader(file))
    for reference in references:
        risk = float(reference.pop("risk"))
        keys = {key: value for key, value in reference.items() if value}
        for row in sotto.rows(**RAW, **keys, engine=ENGINES, repetitions=1600):
            assert agrees(row, risk), row
            assert not agrees(row, 1.25 * risk), row


def test_normal_means_have_the_moments_of_a_normal(sotto):
    keys = dict(question="risk", protocol="pooled", m=10, n=3, d=6, rho=2, engine=ENGINES)
    for row in sotto.rows(**keys, loss_power=[1, 2, 3.5], alternative=["sphere", "spike"]):
        p = row["loss_power"]
        assert agrees(row, 6 * (2 / 30) ** (p / 2) * math.gamma((p + 1) / 2) / math.sqrt(math.pi))


@pytest.mark.parametrize("dimension", [5, 16, 1000])
def test_estimates_of_a_point_mass_are_unbiased(sotto, dimension):
    # With so many machines, a bias of 1e-3 in any one symbol would exceed this risk.
    for name, symbol in [("first.csv", 0), ("last.csv", dimension - 1)]:
        np.savetxt(sotto.directory / name, np.eye(dimension)[symbol], fmt="%d")
    keys = dict(**RAW, protocol=LEARNERS, signal_file=["first.csv", "last.csv"], bits=2, epsilon=3)
    rows = sotto.rows(**keys, m=1e12, repetitions=16)
    assert len(rows) == 2 * len(LEARNERS)
    assert all(row["engine"] == "totals" and row["risk"] < 1e-7 for row in rows)


def test_the_definitions_agree_with_the_distributions_on_point_masses_and_zipf(sotto):
    (sotto.directory / "last.csv").write_text("0\n0\n0\n0\n0\n0\n0\n0\n0\n0\n7\n")
    keys = dict(**RAW, protocol=LEARNERS, signal_file="last.csv", alternative=["file", "zipf"])
    rows = sotto.rows(**keys, bits=2, epsilon=1.2, m=403, engine=ENGINES, repetitions=1000)
    distributions = {(r["protocol"], r["alternative"]): r for r in rows if r["engine"] == "totals"}
    assert len(rows) == 3 * len(distributions) == 6 * len(LEARNERS)
    for row in rows:
        distribution = distributions[row["protocol"], row["alternative"]]
        limit = 4.2 * math.hypot(error_of(row), error_of(distribution)) + 1e-20
        assert abs(row["risk"] - distribution["risk"]) <= limit, row


def test_a_referee_yields_exact_draws(sotto):
    # Squads of 6 watch 3 blocks. Given their successes, the draws are those of `pooled`.
    p = 1 / np.arange(1, 9) / np.sum(1 / np.arange(1, 9))
    success = np.prod([1 - p[i:][:3].sum() / 2 for i in (0, 3, 6)]) / 2
    draws = np.arange(1, 201)
    risk = (1 - p @ p) * np.sum(stats.binom.pmf(draws, 200, success) / draws)
    keys = dict(protocol="simulate-and-infer", alternative="zipf", d=8, bits=2, m=1205)
    for row in sotto.rows(**RAW, **keys, engine=ENGINES, repetitions=3200):
        assert agrees(row, risk), row


@pytest.mark.parametrize("d,bits,blocks", [(16, 1, 1), (16, 3, 4), (11, 3, 3)])
def test_recursive_hadamard_has_its_variance(sotto, d, bits, blocks):
    size, m, e = 16 >> (bits - 1), 1600, math.exp(3)
    keep, other = np.array([e, 1]) / (e + 2 * blocks - 1)
    variance = 0
    for first in range(0, d, size):
        held = np.arange(size) < d - first
        signs = [[(-1) ** (r & u).bit_count() for u in range(size)] for r in range(size)]
        net = np.array(signs) @ held / d
        each = (2 * other + (keep - other) * held.sum() / d) / (keep - other) ** 2 - net**2
        variance += held.sum() * each.mean() / m
    keys = dict(protocol="recursive-hadamard", d=d, bits=bits, m=m, epsilon=3, rho=0)
    row = sotto.row(**RAW, **keys)
    assert agrees(row, variance) and row["bits_sent"] <= bits


def test_projection_is_the_nearest_distribution(sotto):
    rng = np.random.default_rng(1)
    d, m, e = 6, 40, math.exp(0.7)
    keep, other = np.array([e, 1]) / (e + d - 1)
    p = 1 / np.arange(1, d + 1) ** 2 / np.sum(1 / np.arange(1, d + 1) ** 2)
    raw = (rng.multinomial(m, other + (keep - other) * p, 400000) / m - other) / (keep - other)
    levels = (np.cumsum(-np.sort(-raw), axis=1) - 1) / np.arange(1, d + 1)
    projected = np.maximum(raw - levels.max(axis=1, keepdims=True), 0)
    keys = dict(protocol="randomised-response", alternative="zipf", exponent=2, epsilon=0.7)
    row = sotto.row(question="risk", model="discrete", **keys, d=d, m=m, loss_power=1)
    assert row["projection"] == "simplex"
    assert agrees(row, np.abs(projected - p).sum(axis=1).mean())
    assert not agrees(row, np.abs(raw - p).sum(axis=1).mean())


def test_huge_budgets_give_the_unconstrained_limit(sotto):
    budgets = dict(bits=[64, 4096], epsilon=[800, 1500])
    rows = sotto.rows(**RAW, **budgets, protocol=LEARNERS, d=12, m=500, rho=0)
    pooled = 11 / 12 / 500
    # These two still randomise: half of the ones are dropped, and a column fits half of the rows.
    limits = {"optimised-unary": pooled + 1 / 500, "hadamard-response": pooled + 11 / 500}
    assert all(agrees(row, limits.get(row["protocol"], pooled)) for row in rows)


def test_precision_is_relative_and_the_losses_are_kept(sotto):
    keys = dict(**RAW, protocol="rappor", epsilon=1, d=8, m=1e6, rho=0.1)
    row = sotto.row(**keys, precision=0.02, repetitions=1e5)
    assert 256 < row["repetitions"] < 1e4
    assert 0.015 < 1.96 * error_of(row) / row["risk"] <= 0.02
    with xarray.open_dataset(sotto.directory / "rows.h5") as data:
        assert float(data["risk"].squeeze()) == row["risk"]
    sotto("report", "rows.h5")
    assert sotto.row(**keys, repetitions=int(row["repetitions"]))["risk"] == row["risk"]
    assert "more repetitions" in sotto.row(**keys, precision=0.02, repetitions=300)["note"]


def test_risks_fall_at_the_learning_rates(sotto):
    def slope(axis, values, **keys):
        keys[axis] = values
        rows = sotto.rows(**RAW, **keys, m=1e9, rho=0, loss_power=1, repetitions=208)
        # The machines for a given total variation grow as its square at a given number.
        return 2 * math.log(rows[1]["risk"] / rows[0]["risk"])

    for protocol in ["rappor", "hadamard-response", "subset-selection"]:
        assert abs(slope("d", [32, 256], protocol=protocol, epsilon=1) / math.log(8) - 2) < 0.1
        assert abs(slope("epsilon", [0.05, 0.4], protocol=protocol, d=32) / math.log(8) + 2) < 0.1
    assert abs(slope("d", [33, 264], protocol="symbol-blocks", bits=2) / math.log(8) - 2) < 0.1
    assert abs(slope("bits", [4, 8], protocol="symbol-blocks", d=4080) / math.log(16) + 1) < 0.1
