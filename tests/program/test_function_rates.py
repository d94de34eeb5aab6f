"""Solved boundaries in white noise against the exponents of the thesis's Theorems 5.1 to 5.5."""

import math

import pytest

SHARED, LOCAL = {"randomness": "shared"}, {"randomness": "local"}
GAUSSIAN = {"delta": 1e-9, "clip": 1}

# Each setting has its regime; the power of the dimension in that regime's rate for normal means;
# the key that grows, by what factor, and its power in that rate; and about rho and the dimension
# at the start, from which the test chooses a radius that keeps the setting in its regime.
BITS = [
    ("unconstrained", 0.5, "n", 16, -1, 0.01, 200, "coordinate-signs", dict(m=100, n=1e4, b=1e6)),
    ("high budget", 1, "m", 64, -1, 0.01, 300, "rotated-signs", dict(m=1e6, n=10, b=8)),
    ("high budget", 1, "b", 4, -0.5, 0.01, 3e5, "rotated-signs", dict(m=1e6, n=40, b=512)),
    ("high budget", 1, "m", 64, -1, 0.01, 300, "tuned-bits", dict(m=1e6, n=10, b=4, **SHARED)),
    ("high budget", 1.5, "m", 64, -1, 0.01, 100, "coordinate-signs", dict(m=1e6, n=10, b=8)),
    ("high budget", 1.5, "b", 32, -1, 0.01, 200, "tuned-bits", dict(m=1e7, n=10, b=1, **LOCAL)),
    ("low budget", 0.5, "n", 64, -1, 0.01, 1e3, "coin-vote", dict(m=100, n=2e5, b=1)),
    ("low budget", 0.5, "m", 64, -0.5, 0.01, 1e4, "coin-vote", dict(m=100, n=7e5, b=1)),
    ("low budget", 0.5, "n", 64, -1, 0.01, 1e4, "tuned-bits", dict(m=100, n=4e5, b=1, **SHARED)),
]
PRIVACY = [
    ("unconstrained", 0.5, "m", 16, -1, 1e-5, 100, "coordinate-gaussian",
     dict(m=400, n=1e9, epsilon=1, **GAUSSIAN)),
    ("high budget", 1, "epsilon", 3, -1, 0.01, 2e5, "rotated-gaussian",
     dict(m=1e6, n=5e4, epsilon=0.09, repetitions=3000, **GAUSSIAN)),
    ("high budget", 1, "m", 64, -1, 0.01, 1e3, "tuned-private",
     dict(m=1e5, n=1e3, epsilon=0.2, delta=1e-9, **SHARED)),
    ("high budget", 1.5, "epsilon", 6, -2, 0.01, 200, "coordinate-gaussian",
     dict(m=1e7, n=1e4, epsilon=0.02, **GAUSSIAN)),
    ("high budget, noisy", 1, "epsilon", 16, -2, 0.01, 300, "rotated-laplace",
     dict(m=3e11, n=100, epsilon=1e-3, clip=1)),
    ("high budget, noisy", 1.5, "epsilon", 16, -2, 0.01, 100, "coordinate-laplace",
     dict(m=7e10, n=100, epsilon=1e-3, clip=1)),
    ("low budget", 0.5, "n", 16, -1, 10, 1e4, "tuned-private",
     dict(m=100, n=1, epsilon=1, **LOCAL)),
    ("low budget, noisy", 0.5, "epsilon", 8, -1, 10, 3e3, "tuned-private",
     dict(m=1e5, n=1, epsilon=0.05, **LOCAL)),
]


def solve(sotto, **keys):
    effort = {} if "repetitions" in keys else {"precision": 0.02, "repetitions": 1e6}
    return sotto.rows(model="white-noise", question="solve", **effort, **keys)


def slope(rows, column, factor):
    return 2 * math.log(rows[1][column] / rows[0][column], factor)


@pytest.mark.parametrize("s", [0.5, 1, 2])
@pytest.mark.parametrize(
    "regime, growth, axis, factor, power, rho, dimension, protocol, keys", BITS + PRIVACY
)
def test_boundaries_have_the_exponents_of_the_theorems(
    sotto, s, regime, growth, axis, factor, power, rho, dimension, protocol, keys
):
    keys = keys | {axis: [keys[axis], keys[axis] * factor]}
    rows = solve(sotto, protocol=protocol, smoothness=s, radius=rho * dimension**s, **keys)
    # rho^2 = d^growth x^power, at d = rho^(-1/s).
    exponent = power * 2 * s / (2 * s + growth)
    measured = slope(rows, "solution", factor)
    print(f"{protocol}, {regime}, in {axis}, s = {s}: {measured:.3f} ({exponent:.3f})")
    assert [row["regime"] for row in rows] == [regime] * 2
    assert slope(rows, "rate", factor) == pytest.approx(exponent, abs=1e-6)
    assert measured == pytest.approx(exponent, abs=0.06)


def test_a_fixed_dimension_does_not_have_those_exponents(sotto):
    rows = solve(sotto, protocol="coin-vote", smoothness=1, m=100, n=[2e5, 2e5 * 64], dimension=300)
    assert slope(rows, "solution", 64) != pytest.approx(-0.8, abs=2 * 0.06)
