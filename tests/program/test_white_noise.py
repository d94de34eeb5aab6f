"""White noise with known smoothness: its signals and its dimension, against closed forms."""

import math

import numpy as np
import pytest
from scipy import stats

MODEL = {"model": "white-noise"}
LIMIT = 4


def pooled_power(total, d, seen):
    return stats.ncx2.sf(stats.chi2.isf(0.05, d), d, total * seen)


def errors_from(row, exact):
    return (row["power"] - exact) / math.sqrt(exact * (1 - exact) / row["repetitions"])


def highest_frequency(s, radius, rho):
    """By brute force: the largest K whose upper half holds the signal inside the ball."""
    k = np.arange(1, 200_000, dtype=float)
    sums = np.concatenate([[0], np.cumsum(k ** (2 * s))])
    top = np.arange(1, len(sums))
    means = (sums[top] - sums[top // 2]) / (top - top // 2)
    return int(top[means * rho**2 <= radius**2].max())


@pytest.mark.parametrize("seed", range(6))
def test_the_signal_fills_the_highest_frequencies_of_the_ball(sotto, seed):
    rng = np.random.default_rng(seed)
    s, rho, about = rng.uniform(0.3, 3), rng.uniform(0.01, 0.1), 2 ** rng.uniform(2, 13)
    radius = min(rho * about**s, 1e9)
    top = highest_frequency(s, radius, rho)
    dimensions = [top // 2, top // 2 + 1, (3 * top) // 4 + 1, top, 2 * top]
    n = round(4 * math.sqrt(top) / rho**2)
    keys = dict(smoothness=s, radius=radius, rho=rho, m=2, n=n, repetitions=2000)
    for row in sotto.rows(**MODEL, protocol="single-machine", d=sorted(set(dimensions)), **keys):
        d = row["dimension"]
        share = (min(d, top) - top // 2) / (top - top // 2)
        exact = pooled_power(n, d, share * rho**2) if share else 0.05
        assert abs(errors_from(row, exact)) < LIMIT


def test_the_signal_s_edges_are_exact(sotto):
    """With samples enough, one coefficient of signal gives power 1, and none gives alpha."""
    top = highest_frequency(0.5, 1, 0.02)
    keys = dict(smoothness=0.5, rho=0.02, m=1000, n=1e9, repetitions=400)
    blind, seeing = sotto.rows(**MODEL, protocol="pooled", d=[top // 2, top // 2 + 1], **keys)
    assert blind["power"] < 0.1 and seeing["power"] == 1


def cosines(points, count):
    t = (np.arange(points) + 0.5) / points
    basis = math.sqrt(2) * np.cos(np.pi * np.outer(np.arange(count), t))
    basis[0] = 1
    return t, basis


@pytest.mark.parametrize("count", [1, 3])
def test_bumps_are_as_narrow_as_the_ball_allows(sotto, count):
    t, basis = cosines(4000, 600)

    def coefficients(width):
        x = (t[:, None] - (np.arange(-count, 2 * count) + 0.5) / count) / width
        f = basis @ ((1 - x**2) * np.exp(-(x**2) / 2)).sum(1)
        return 0.02 * f / np.linalg.norm(f)

    f = coefficients(0.02)
    radius = np.linalg.norm(f * np.arange(1, 601))
    keys = dict(alternative="bumps", bumps=count, smoothness=1, radius=radius, rho=0.02)
    for row in sotto.rows(**MODEL, protocol="pooled", m=100, n=500, d=[14, 20, 26, 60], **keys):
        d = int(row["dimension"])
        assert abs(errors_from(row, pooled_power(5e4, d, (f[:d] ** 2).sum()))) < LIMIT
    wider = pooled_power(5e4, 20, (coefficients(0.025)[:20] ** 2).sum())
    assert abs(wider - pooled_power(5e4, 20, (f[:20] ** 2).sum())) > 0.1


@pytest.mark.parametrize("points", [101, 256])
def test_a_file_holds_a_function_s_values(sotto, points):
    t, basis = cosines(points, 40)
    values = 0.05 * np.sin(9 * t) + 0.01
    (sotto.directory / "f.csv").write_text("f\n" + "\n".join(map(str, values)))
    f = basis @ values / points
    rows = sotto.rows(**MODEL, protocol="pooled", m=50, n=100, d=[1, 3, 10], signal_file="f.csv")
    for row in rows:
        d = int(row["dimension"])
        assert row["rho"] == pytest.approx(np.sqrt(np.mean(values**2)))
        assert abs(errors_from(row, pooled_power(5000, d, (f[:d] ** 2).sum()))) < LIMIT
    study = "model=white-noise protocol=pooled m=5 signal_file=f.csv smoothness=2 radius=0.01"
    assert "needs a radius of" in sotto.refusal("run", *study.split())


@pytest.mark.parametrize(
    "protocol, keys",
    [
        ("pooled", {}),
        ("coin-vote", {}),
        ("rotated-signs", {"b": 4}),
        ("tuned-bits", {"b": 4, "randomness": "local"}),
        ("coordinate-gaussian", {"epsilon": 0.5}),
        ("tuned-private", {"epsilon": 0.05}),
        ("tuned-private", {"epsilon": 1, "privacy_unit": "machine"}),
    ],
)
@pytest.mark.parametrize("s", [0.5, 2])
def test_the_default_dimension_sees_the_hardest_signal_at_the_boundary(sotto, protocol, keys, s):
    keys = keys | dict(question="solve", protocol=protocol, m=1e4, n=100 ** (2 * s), precision=0.03)
    chosen = sotto.row(**MODEL, smoothness=s, **keys)
    d = chosen["dimension"]
    assert 0.5 * d < highest_frequency(s, 1, chosen["solution_high"]) <= d
    half, double = sotto.rows(**MODEL, smoothness=s, d=[d // 2, 2 * d], **keys)
    assert chosen["solution"] < double["solution"]
    # A coin keeps less than the vote that planning takes it for, so it gets spare coefficients.
    assert chosen["solution"] < half["solution"] or protocol == "coin-vote"


@pytest.mark.parametrize(
    "protocol, keys",
    [
        ("signs-and-count", {"b": 10}),
        ("rotated-gaussian", {"epsilon": 8, "clip": 1}),
        ("tuned-private", {"epsilon": 2, "privacy_unit": "machine"}),
        ("fisher", {}),
    ],
)
def test_it_is_normal_means_on_the_coefficients(sotto, protocol, keys):
    _, basis = cosines(6, 6)
    f = np.array([0.1, 0, -0.2, 0.05, 0.1, 0.1])
    (sotto.directory / "values.csv").write_text("\n".join(map(str, f @ basis)))
    (sotto.directory / "means.csv").write_text("\n".join(map(str, f)))
    keys = keys | dict(protocol=protocol, m=30, n=10, d=6, engine=["auto", "observations"])
    means, _ = sotto.rows(signal_file="means.csv", **keys)
    for row in sotto.rows(**MODEL, signal_file="values.csv", **keys):
        errors = [(r["power_high"] - r["power_low"]) / 3.92 for r in (row, means)]
        assert abs(row["power"] - means["power"]) < LIMIT * math.hypot(*errors)
        assert row["power_low"] > 0.07


def test_unequal_machines_pool_their_samples(sotto):
    (sotto.directory / "sites.csv").write_text("count,samples\n10,500\n40,30\n")
    row = sotto.row(**MODEL, protocol="pooled", machines_file="sites.csv", smoothness=1, rho=0.06)
    assert highest_frequency(1, 1, 0.06) <= row["dimension"]
    assert abs(errors_from(row, pooled_power(6200, row["dimension"], 0.06**2))) < LIMIT


def test_privacy_for_a_machine_has_the_rates_of_chapter_6(sotto):
    keys = dict(question="solve", protocol="tuned-private", privacy_unit="machine", smoothness=1)
    shared, local = sotto.rows(
        **MODEL, **keys, m=1e6, n=100, epsilon=0.5, randomness=["shared", "local"], repetitions=500
    )
    assert shared["rate"] ** 2 == pytest.approx((1e8 * 0.25) ** (-2 / 3))
    assert local["rate"] ** 2 == pytest.approx((1e8 * 0.25) ** (-2 / 3.5))


@pytest.mark.parametrize(
    "keys, words",
    [
        ("rho=0.1", "'smoothness' is missing"),
        ("rho=2 smoothness=1", "above its radius"),
        ("rho=0.1 smoothness=1 alternative=spike", "rademacher, bumps or file"),
        ("rho=0.1 smoothness=0.01 n=1e9", "over 1000000 coefficients"),
        ("rho=1e-9 smoothness=0.1 alternative=bumps d=4", "too narrow"),
        ("rho=0.9 smoothness=1 alternative=bumps", "need a radius of"),
    ],
)
def test_what_cannot_exist_says_why(sotto, keys, words):
    study = f"model=white-noise protocol=pooled m=9 {keys}"
    assert words in sotto.refusal("run", *study.split())
