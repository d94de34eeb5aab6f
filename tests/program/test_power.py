"""Power and size against values computed without Sotto."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

with open(Path(__file__).parent.parent / "reference" / "power.csv") as table:
    REFERENCE = [{k: v for k, v in row.items() if v} for row in csv.DictReader(table)]

ENGINES = ["totals", "transcripts", "observations"]
WITH_TOTALS = {
    *("pooled", "single-machine", "chi-square-sum", "coin-vote", "e-product"),
    *("rotated-signs", "coordinate-signs", "directional-stouffer", "rotated-stouffer"),
    *("rotated-laplace", "coordinate-laplace", "rotated-gaussian", "coordinate-gaussian"),
}
NOT_CALIBRATED = {"bonferroni", "e-product", "e-mean"}
# About 600 comparisons; all of them stay within this many standard errors with probability 0.99.
LIMIT = 4.3


def score(row, name, expected, error_of_expected=0.0):
    """How many standard errors an estimate is from a value, by the interval's nearer side."""
    side = row[f"{name}_high" if expected > row[name] else f"{name}_low"]
    error = math.hypot(abs(side - row[name]) / 1.96, error_of_expected, 1e-5)
    return abs(row[name] - expected) / error


@pytest.mark.parametrize("reference", REFERENCE, ids=lambda row: row["protocol"])
def test_power_and_size_on_every_engine(sotto, reference):
    keys = {k: v for k, v in reference.items() if k not in ("power", "standard_error")}
    # These two have the noisiest thresholds.
    more = keys["protocol"] in ("signs-and-count", "generalised-mean")
    rows = sotto.rows(**keys, engine=ENGINES, repetitions=40000 if more else 10000)
    ran = [row for row in rows if row["status"] == "ok"]
    assert len(ran) >= (3 if keys["protocol"] in WITH_TOTALS else 2)
    for row in ran:
        error = float(reference["standard_error"])
        assert score(row, "power", float(reference["power"]), error) < LIMIT
        assert row["power_high"] - row["power_low"] < 0.06
        if keys["protocol"] in NOT_CALIBRATED:
            assert row["size_low"] < 0.05
        else:
            assert score(row, "size", 0.05) < LIMIT


def test_a_signal_five_percent_off_fails_that_comparison(sotto):
    row = sotto.row(protocol="pooled", machines=10, samples=20, dimension=8, rho=0.205 * 1.05)
    assert score(row, "power", 0.500021) > LIMIT


@pytest.mark.parametrize(
    "protocol", ["pooled", "coin-vote", "rotated-signs", "coordinate-signs", "rotated-laplace"]
)
def test_the_interval_covers_the_exact_power(sotto, protocol):
    reference = next(row for row in REFERENCE if row["protocol"] == protocol)
    keys = {k: v for k, v in reference.items() if k not in ("power", "standard_error")}
    rows = sotto.rows(**keys, seed=range(1, 201), repetitions=2000)
    for name, exact in (("power", float(reference["power"])), ("size", 0.05)):
        covered = np.mean([row[f"{name}_low"] <= exact <= row[f"{name}_high"] for row in rows])
        assert 0.91 <= covered <= 0.99


def test_the_roc_curve_is_the_closed_form(sotto):
    sotto.row(protocol="pooled", machines=5, samples=4, dimension=3, rho=0.4, repetitions=40000)
    curve = sotto.export("rows.h5", "--roc")
    levels = np.array([point["level"] for point in curve])
    exact = stats.ncx2.sf(stats.chi2.isf(levels, 3), 3, 20 * 0.4**2)
    assert np.allclose(levels, np.arange(1, 100) / 100)
    # The Dvoretzky-Kiefer-Wolfowitz bound at probability 1e-4.
    assert np.abs([point["power"] for point in curve] - exact).max() < 2.23 / math.sqrt(40000)


@pytest.mark.parametrize("machines", [1e9, 1e12])
def test_very_many_machines_reach_the_normal_limit(sotto, machines):
    common = dict(machines=machines, samples=1, dimension=1, repetitions=40000)
    rho = 2 / math.sqrt(machines)
    clip = 0.5
    inside = 2 * stats.norm.cdf(clip) - 1
    variance = inside - 2 * clip * stats.norm.pdf(clip) + clip**2 * (1 - inside)
    for keys, efficiency in [
        (dict(protocol="coordinate-signs", bits=1), 2 / math.pi),
        (
            dict(protocol="coordinate-laplace", epsilon=4, clip=clip),
            inside**2 / (variance + 2 * (2 * clip / 4) ** 2),
        ),
    ]:
        row = sotto.row(**common, **keys, rho=rho)
        assert row["engine"] == "totals"
        assert score(row, "power", stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, 4 * efficiency)) < 4
    # In one dimension a coin's bias is rho^2 / (2 pi), to first order.
    rho = math.sqrt(2 * math.pi / math.sqrt(machines))
    vote = sotto.row(**common, protocol="coin-vote", rho=rho)
    assert score(vote, "power", stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, 4)) < 4


@pytest.mark.parametrize("engine", ENGINES)
def test_huge_budgets_give_the_unconstrained_limit(sotto, engine):
    common = dict(machines=10, samples=5, dimension=3, rho=0.4, engine=engine)
    pooled = stats.ncx2.sf(stats.chi2.isf(0.05, 3), 3, 50 * 0.4**2)
    for row in sotto.rows(
        **common, protocol="coordinate-laplace", epsilon=[800, 1500], coordinates=3, clip=6
    ):
        assert score(row, "power", pooled) < 4
    protocols = ["rotated-signs", "coordinate-signs", "coin-count", "signs-and-count"]
    rows = sotto.rows(**common, protocol=protocols, bits=[64, 4096])
    for small, large in zip(rows[::2], rows[1::2]):
        if small["status"] == "ok":
            assert small["power_low"] < large["power_high"] < 1
            assert large["power_low"] < small["power_high"] < 1
            assert large["bits_sent"] <= 25


def test_extreme_sizes_and_signals_give_sound_answers(sotto):
    protocols = sotto("list", "protocol").stdout.split("one of ")[1].splitlines()[0].split(", ")
    protocols = [name for name in protocols if name != "clipped-norm"]
    protocols = protocols[: protocols.index("symbol-blocks")]  # The rest are for other models.
    rows = sotto.rows(
        protocol=protocols,
        machines=[1, 40],
        samples=[1, 1e9],
        dimension=[1, 5],
        rho=[0, 1e9],
        bits=8,
        epsilon=1,
        repetitions=1000,
    )
    ran = [row for row in rows if row["status"] == "ok"]
    assert len(ran) > 0.9 * len(rows)
    for row in ran:
        assert 0 <= row["power_low"] <= row["power"] <= row["power_high"] <= 1
        if row["rho"] == 0 and row["protocol"] not in NOT_CALIBRATED:
            assert score(row, "power", 0.05) < LIMIT, row
        if row["rho"] > 0 and row["machines"] == 40 and row["samples"] > 1:
            assert row["power"] > 0.99, row


@pytest.mark.parametrize("protocol", ["coordinate-gaussian", "rotated-gaussian"])
def test_short_clipped_totals_agree_with_the_observations(sotto, protocol):
    # A total has 100 terms or more, and a machine reads 2 of the 8 coordinates.
    common = dict(protocol=protocol, machines=40, samples=10, dimension=8, coordinates=2, clip=1)
    common |= dict(epsilon=30, delta=0.01, repetitions=20000)

    def gap(first, second):
        errors = [(row["power_high"] - row["power_low"]) / 3.92 for row in (first, second)]
        return abs(first["power"] - second["power"]) / math.hypot(*errors)

    observed = sotto.row(**common, rho=0.35, engine="observations")
    assert 0.2 < observed["power"] < 0.9
    assert gap(observed, sotto.row(**common, rho=0.35, engine="totals")) < 4
    assert gap(observed, sotto.row(**common, rho=0.35 * 1.1, engine="totals")) > 4


def test_sparse_and_file_signals(sotto):
    common = dict(protocol="coordinate-signs", machines=12, samples=4, bits=4, rho=0.6)
    (sotto.directory / "flat.csv").write_text("effect\n3\n-3\n3\n3\n")
    (sotto.directory / "spike.csv").write_text("0;0;-0,5;0\n")
    for first, second in [
        (dict(alternative="sparse", nonzeros=4, dimension=4), dict(signal_file="flat.csv")),
        (dict(alternative="sparse", nonzeros=1, dimension=4), dict(signal_file="spike.csv")),
    ]:
        a, b = sotto.row(**common, **first), sotto.row(**common, **second)
        assert abs(a["power"] - b["power"]) < 4 * math.sqrt(2 * 0.25 / 10000)
    unscaled = sotto.row(protocol="pooled", machines=20, signal_file="spike.csv")
    assert (unscaled["rho"], unscaled["dimension"]) == (0.5, 4)
    assert score(unscaled, "power", stats.ncx2.sf(stats.chi2.isf(0.05, 4), 4, 5)) < 4


def test_the_budget_really_spent_is_reported(sotto):
    common = dict(machines=50, samples=100, dimension=7, rho=0.1, repetitions=16)
    protocols = ["coin-vote", "rotated-signs", "coin-count", "signs-and-count"]
    assert [row["bits_sent"] for row in sotto.rows(**common, protocol=protocols, bits=10)] == [
        *(1, 7, math.ceil(math.log2(128 * 7 + 1)), 5 + math.ceil(math.log2(4 * 7 + 1)))
    ]
    laplace = sotto.row(**common, protocol="coordinate-laplace", epsilon=0.7, coordinates=3)
    assert (laplace["epsilon_spent"], laplace["delta_spent"]) == (pytest.approx(0.7), 0)

    gaussian, short = sotto.rows(**common, protocol="rotated-gaussian", epsilon=[0.1, 800])
    assert (gaussian["coordinates"], gaussian["delta"]) == (1, pytest.approx(35000.0**-2))
    ratio = 0.1 / (3 * math.sqrt(2 * math.log(1 / gaussian["delta"])))
    spent = gaussian["epsilon_spent"]
    delta = stats.norm.cdf(ratio / 2 - spent / ratio) - math.exp(spent) * stats.norm.cdf(
        -ratio / 2 - spent / ratio
    )
    assert spent < 0.1 and delta == pytest.approx(gaussian["delta_spent"], rel=1e-6)
    assert short["status"].startswith("skipped: its noise gives only epsilon")


def test_precision_stops_neither_at_once_nor_never(sotto):
    common = dict(protocol="pooled", machines=10, dimension=3, precision=0.002)
    sure, even = sotto.rows(**common, rho=[100, 0.75], repetitions=1e7)
    assert sure["power"] == 1 and 900 < sure["repetitions"] < 2000
    assert even["power_high"] - even["power_low"] <= 0.004
    assert 0.25 * (1.96 / 0.002) ** 2 * 0.9 < even["repetitions"] < 400000
    capped = sotto.row(**common, rho=0.75, repetitions=3000)
    assert capped["repetitions"] == 3000 and "more repetitions" in capped["note"]
