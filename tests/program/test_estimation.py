"""Estimators of a mean against closed forms, on every engine, and against the lower bounds."""

import json
import math
import re

import numpy as np
import pytest
from scipy import integrate, optimize, stats

ENGINES = ["observations", "transcripts", "totals"]
MODELS = ["normal-means", "product-bernoulli"]


def risks(sotto, **keys):
    return sotto.rows(question="risk", **keys)


def scores(row, expected):
    """How many standard errors the risk lies from `expected`."""
    return abs(row["risk"] - expected) / ((row["risk_high"] - row["risk_low"]) / 3.92)


def assert_risk(rows, expected, engines=ENGINES):
    assert [row["engine"] for row in rows] == engines
    for row in rows:
        assert scores(row, expected) < 4, row
        assert scores(row, 1.1 * expected) > 4


def clipped_moments(model, f, clip):
    if model == "product-bernoulli":
        return min(clip, 1) * f, min(clip, 1) ** 2 * (1 - f * f)
    x = np.linspace(-10, 10, 20001)
    mean, square = (
        integrate.trapezoid(np.clip(x, -clip, clip) ** k * stats.norm.pdf(x - f), x) for k in (1, 2)
    )
    return mean, square - mean**2


@pytest.mark.parametrize("model, variance", zip(MODELS, [4, 4 - 1.2**2]))
def test_pooled(sotto, model, variance):
    rows = risks(sotto, model=model, protocol="pooled", m=7, n=3, d=4, rho=1.2, engine=ENGINES)
    assert_risk(rows, variance / 21)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("samples", [1, 4, 5])
def test_coordinate_signs(sotto, model, samples):
    def probability(f):
        if model == "normal-means":
            return stats.norm.cdf(math.sqrt(samples) * f)
        return stats.binom.sf(samples // 2, samples, (1 + f) / 2)

    reach = 9 if model == "normal-means" else 1
    expected = 0
    # 19 machines deal 38 signs over 4 coordinates, whose means are +-0.3.
    for contributor_counts in [10, 10, 9, 9]:
        ones = np.arange(contributor_counts + 1)
        shares = (ones + 0.5) / (contributor_counts + 1)
        estimates = [optimize.brentq(lambda f: probability(f) - s, -reach, reach) for s in shares]
        for f in [0.3, -0.3]:
            squares = np.subtract(estimates, f) ** 2
            expected += stats.binom.pmf(ones, contributor_counts, probability(f)) @ squares / 2
    keys = {"m": 19, "n": samples, "d": 4, "b": 2, "rho": 0.6, "engine": ENGINES}
    assert_risk(risks(sotto, model=model, protocol="coordinate-signs", **keys), expected)


@pytest.mark.parametrize("samples", [10000, 10001, 10002])
def test_signs_of_long_samples_are_inverted_without_bias(sotto, samples):
    keys = {"model": MODELS[1], "protocol": "coordinate-signs", "n": samples, "d": 1, "b": 1}
    # The engines share only the inversion; a tie left out would add a bias of 1 / n.
    rows = risks(sotto, m=1e5, rho=0.005, engine=ENGINES[1:], repetitions=64, **keys)
    probability = stats.norm.cdf(0.5)
    expected = probability * (1 - probability) / stats.norm.pdf(0.5) ** 2 / samples / 1e5
    assert all(scores(row, expected) < 4 and row["risk"] < 2 * expected for row in rows)
    assert_risk(risks(sotto, m=1e5, rho=0.005, **keys), expected, ["totals"])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("clip", [0.9, 2])
def test_noisy_means(sotto, model, clip):
    keys = {"m": 12, "n": 20, "d": 4, "rho": 1.6, "coordinates": 2, "engine": ENGINES}
    mean, variance = clipped_moments(model, 0.8, clip)
    for protocol, epsilon, gain, noise in [
        ("coordinate-laplace", 3, 3 / (4 * clip), 2),
        ("coordinate-gaussian", 9, 9 / (6 * clip * math.sqrt(4 * math.log(1e4))), 1),
    ]:
        rows = risks(
            sotto, model=model, protocol=protocol, clip=clip, epsilon=epsilon, delta=1e-4, **keys
        )
        assert_risk(rows, 4 * ((mean - 0.8) ** 2 + (variance / 20 + noise / (20 * gain) ** 2) / 6))


def test_a_coordinate_that_no_machine_holds_is_estimated_as_zero(sotto):
    (sotto.directory / "f.csv").write_text("0\n0\n0.5\n-0.25\n")
    keys = {"m": 2, "b": 1, "signal_file": "f.csv", "loss_power": 1, "engine": ENGINES}
    for row in risks(sotto, model=MODELS[1], protocol="coordinate-signs", **keys):
        assert row["risk"] == pytest.approx(0.5 + 0.5 + 0.5 + 0.25)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "message, keys",
    [
        ("random sign", {"m": 400, "n": 1, "d": 2, "epsilon": 1}),
        ("Laplace", {"m": 40, "n": 20, "d": 2, "epsilon": 0.5, "delta": 0}),
        ("standard normal", {"m": 3, "n": 100, "d": 12, "epsilon": 5, "delta": 0.05}),
    ],
)
def test_tuned_private_has_the_risk_of_the_design_that_it_describes(sotto, model, message, keys):
    rows = risks(sotto, model=model, protocol="tuned-private", rho=0.2, engine=ENGINES, **keys)
    assert all(row["epsilon_spent"] <= keys["epsilon"] * (1 + 1e-11) for row in rows)
    text = rows[0]["design"]
    assert message in text
    count, gain, clip = map(
        float, re.search(r"for (\d+) .* (\S+) times .* clipped at ([\d.]+)", text).groups()
    )
    f = 0.2 / math.sqrt(keys["d"])
    mean, variance = clipped_moments(model, f, clip)
    noise = {"random sign": 1 - (gain * mean) ** 2, "Laplace": 2, "standard normal": 1}[message]
    spread = noise / gain**2 + (0 if message == "random sign" else variance / keys["n"])
    contributor_counts = keys["m"] * count / keys["d"]
    # The total is nearly normal, and the estimate is a known function of it.
    means = np.linspace(-1, 1, 201)
    curve = [clipped_moments(model, x, clip)[0] for x in means]
    seen = mean + math.sqrt(spread / contributor_counts) * stats.norm.ppf(
        (np.arange(20000) + 0.5) / 20000
    )
    assert_risk(rows, keys["d"] * np.mean((np.interp(seen, curve, means) - f) ** 2))


def test_tuned_private_beats_the_published_estimators(sotto):
    protocols = ["tuned-private", "coordinate-laplace", "coordinate-gaussian"]
    keys = {"model": MODELS, "n": [1, 1000], "epsilon": [0.1, 1], "m": 1e6, "d": 16, "rho": 0.5}
    rows = risks(sotto, protocol=protocols, repetitions=500, **keys)
    tuned, *published = np.reshape([row["risk"] for row in rows], (3, -1))
    assert (tuned < 1.1 * np.min(published, axis=0)).all()


@pytest.mark.parametrize("loss_power", [1, 2])
def test_no_worst_case_risk_is_below_the_lower_bound(sotto, loss_power):
    protocols = ["pooled", "coordinate-signs", "coordinate-laplace", "coordinate-gaussian"]
    rows = risks(
        sotto,
        model=MODELS,
        protocol=[*protocols, "tuned-private"],
        m=[1, 30, 1e5],
        n=[1, 50],
        rho=[0, 2],
        d=4,
        b=2,
        epsilon=1,
        loss_power=loss_power,
        repetitions=500,
    )
    closest = 0
    for centre, corner in zip(rows[::2], rows[1::2]):
        worst = max(centre["risk_high"], corner["risk_high"])
        assert 0 < centre["lower_bound"] == corner["lower_bound"] <= worst, centre
        closest = max(closest, centre["lower_bound"] / worst)
    assert closest > 0.8


def test_the_column_is_the_bound_that_the_command_gives(sotto):
    keys = {"model": MODELS[1], "m": 500, "n": 3, "d": 8, "epsilon": 0.5, "loss_power": 3}
    (row,) = risks(sotto, protocol="coordinate-laplace", rho=0.1, repetitions=16, **keys)
    text = sotto("bounds", "--json", *(f"{key}={value}" for key, value in keys.items())).stdout
    assert row["lower_bound"] == json.loads(text)["estimation"]["lower_bound"]


def test_signs_are_never_given_a_normal_distribution_or_a_mean_above_one(sotto):
    keys = {"model": MODELS[1], "m": 10, "n": 1, "d": 4, "b": 1, "repetitions": 4000}
    signs, rotated = sotto.rows(protocol=["coordinate-signs", "rotated-signs"], rho=1, **keys)
    assert rotated["engine"] == "observations"
    assert all(abs(row["size"] - 0.05) < 0.02 for row in [signs, rotated])
    fits, too_long = risks(sotto, protocol="coordinate-signs", rho=[2, 2.1], **keys)
    assert fits["status"] == "ok" != too_long["status"]


@pytest.mark.parametrize("samples", [1, 4])
def test_the_sign_test_on_signs_has_its_exact_power_on_every_engine(sotto, samples):
    cell = dict(model="product-bernoulli", protocol="coordinate-signs", bits=1, dimension=1)
    rows = sotto.rows(**cell, machines=400, samples=samples, rho=0.06, engine=ENGINES)
    counts = np.arange(401)

    def squares(mean):
        positive = stats.binom.sf(samples // 2, samples, (1 + mean) / 2)
        centre = round(400 * stats.binom.sf(samples // 2, samples, 0.5))
        return np.bincount(abs(counts - centre), stats.binom.pmf(counts, 400, positive))

    def power(rho):
        null, signal = squares(0), (squares(rho) + squares(-rho)) / 2
        return np.interp(0.05, np.cumsum(null[::-1]), np.cumsum(signal[::-1]))

    assert [row["engine"] for row in rows] == ENGINES
    for row in rows:
        error = (row["power_high"] - row["power_low"]) / 3.92
        assert abs(row["power"] - power(0.06)) < 4 * error < abs(row["power"] - power(0.08))


@pytest.mark.parametrize(
    "protocol, key", [("tuned-private", "signal_bound"), ("coordinate-laplace", "clip")]
)
def test_a_coordinate_beyond_the_estimators_limit_is_skipped(sotto, protocol, key):
    keys = {"protocol": protocol, "n": 100, "m": 1e5, "d": 4, "epsilon": 1, "repetitions": 64}
    alternatives = ["spike", "sphere", "rademacher"]
    *beyond, at_limit = risks(sotto, **keys, **{key: 1}, rho=2, alternative=alternatives)
    assert all(f"{key} = 1 cuts" in row["status"] and row["risk"] is None for row in beyond)
    assert at_limit["status"] == "ok"
    assert risks(sotto, **keys, **{key: 5}, rho=2, alternative="spike")[0]["risk"] < 1e-3
    within, beyond_default = risks(sotto, **keys, rho=[1, 5], alternative="spike")
    assert within["status"] == "ok" and f"raise {key}" in beyond_default["status"]


def test_the_range_of_an_estimate_from_signs_is_reported(sotto):
    (row,) = risks(sotto, protocol="coordinate-signs", m=99, n=100, d=1, b=1, rho=2, repetitions=16)
    limit = stats.norm.ppf(0.995) / 10
    assert f"[{-limit:.3g}, {limit:.3g}]" in row["design"]
    assert row["risk"] == pytest.approx((2 - limit) ** 2)


@pytest.mark.parametrize("dimension", [1, 4, 16])
@pytest.mark.parametrize("effort", [{"repetitions": 256}, {}, {"precision": 0.3}])
def test_the_interval_covers_under_heavy_tails(sotto, dimension, effort):
    keys = {"protocol": "pooled", "m": 1, "d": dimension, "rho": 0, "loss_power": 10}
    rows = risks(sotto, **keys, **effort, seed=range(200), keep="summary")
    # The tenth moment of a standard normal is 945.
    assert np.mean([row["risk_low"] <= 945 * dimension <= row["risk_high"] for row in rows]) >= 0.93
    assert all(row["note"] for row in rows if math.isinf(row["risk_high"]))
    if dimension == 16 and not effort:
        assert np.median([row["risk_high"] / row["risk"] for row in rows]) < 1.5
