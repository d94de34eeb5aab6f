"""Simulated protocols for distributions, against the rates and bounds that are shown with them."""

import json

import pytest

LEARNERS = [
    "pooled",
    "symbol-blocks",
    "simulate-and-infer",
    "randomised-response",
    "rappor",
    "optimised-unary",
    "hadamard-response",
    "subset-selection",
    "recursive-hadamard",
]


@pytest.mark.parametrize("loss_power", [1, 2])
def test_no_worst_case_risk_is_below_the_lower_bound(sotto, loss_power):
    rows = sotto.rows(
        question="risk",
        model="discrete",
        protocol=LEARNERS,
        machines=[200, 1e5],
        dimension=[2, 9],
        epsilon=[0.3, 4],
        rho=[0, 0.3],
        bits=2,
        loss_power=loss_power,
        repetitions=500,
    )
    closest = 0
    for uniform, uneven in zip(rows[::2], rows[1::2]):
        worst = max(uniform["risk_high"], uneven["risk_high"])
        # Unconstrained, the bound is the exact minimax risk, so it is within the noise.
        assert 0 < uniform["lower_bound"] <= 1.1 * worst, uniform
        closest = max(closest, uniform["lower_bound"] / worst)
    assert closest > 0.55


@pytest.mark.parametrize(
    "protocol, budget, coins, regime, rate",
    [
        ("pooled", {}, "interactive", "unconstrained", 8),
        ("symbol-blocks", {"bits": 2}, "local", "few bits", 512 / 4),
        ("domain-compression", {"bits": 2}, "shared", "few bits", 64 / 2),
        ("rappor", {"epsilon": 0.5}, "local", "private", 512 * 4),
        ("raptor", {"epsilon": 0.5}, "shared", "private", 64 * 4),
    ],
)
def test_solved_machines_have_their_rate_and_pass_the_bound(
    sotto, protocol, budget, coins, regime, rate
):
    keys = {"model": "discrete", "dimension": 64, "rho": 0.0625, **budget}
    row = sotto.row(
        question="solve", solve_for="machines", protocol=protocol, repetitions=1000, **keys
    )
    assert (row["rate"], row["regime"]) == (rate * 256, regime)
    text = sotto("bounds", "--json", *(f"{key}={value}" for key, value in keys.items())).stdout
    least = json.loads(text)["testing"][f"least_machines_{coins}"]
    # The second says only that the bound is not empty.
    assert least < row["solution"] < 100 * least


def test_large_samples_have_the_rate_of_normal_means_with_one_sample(sotto):
    row = sotto.row(
        question="solve",
        solve_for="rho",
        model="discrete",
        protocol="coordinate-signs",
        machines=64,
        samples=2500,
        dimension=4,
        bits=1,
        repetitions=500,
    )
    assert row["rate"] == pytest.approx((4**1.5 / (64 * 2500)) ** 0.5)
