"""The tuned protocols choose for the study's own model."""

import math
import random

import numpy as np
import pytest

import pilots
from conftest import ROOT

INPUTS = ROOT / "tests" / "inputs"
LOCAL_PROTOCOLS = {
    "bits": [
        *("coin-vote", "coordinate-signs", "coin-count", "signs-and-count"),
        *("symbol-blocks", "simulate-and-infer"),
    ],
    "epsilon": [
        *("coordinate-laplace", "coordinate-gaussian", "randomised-response", "rappor"),
        *("optimised-unary", "hadamard-response"),
    ],
}
SHARED_PROTOCOLS = {
    "bits": ["rotated-signs", "domain-compression"],
    "epsilon": ["rotated-laplace", "rotated-gaussian", "raptor"],
}
TUNED = {"bits": "tuned-bits", "epsilon": "tuned-private"}
SIGNALS = {"discrete": ["paninski", "spike"], "regression": ["rademacher"]}
SIGNALS["density"] = SIGNALS["regression"]


def compute_lead(row, other):
    """How many standard errors more power the first row has."""
    errors = [max((r["power_high"] - r["power_low"]) / 3.92, 1e-4) for r in (row, other)]
    return (row["power"] - other["power"]) / math.hypot(*errors)


@pytest.mark.parametrize(
    "keys, protocols",
    [
        (dict(machines=2000, epsilon=1), ["tuned-private", "raptor"]),
        (dict(machines=400, bits=1), ["tuned-bits", "domain-compression"]),
    ],
)
def test_single_symbols_get_a_protocol_for_symbols(sotto, keys, protocols):
    tuned, published = sotto.rows(
        model="discrete", dimension=16, samples=1, rho=0.3, protocol=protocols, **keys
    )
    assert published["power"] > 0.45
    assert compute_lead(tuned, published) > -3


def test_the_pilot_example_beats_a_hand_picked_clip(sotto):
    keys = dict(
        model="resample", data_file=ROOT / "examples/pilot/patients.csv", machines=30, samples=5,
        outcomes_file=ROOT / "examples/pilot/effects.csv", epsilon=4,
    )  # fmt: skip
    tuned, published = sotto.rows(**keys, protocol=["tuned-private", "coordinate-laplace"], clip=1)
    assert compute_lead(tuned, published) > -3
    # The other protocol's key does not reach the tuned one.
    assert tuned["power"] == sotto.row(**keys, protocol="tuned-private")["power"]


def test_the_choice_ignores_the_signal_and_the_repetitions(sotto):
    keys = dict(model="resample", data_file=INPUTS / "skewed.csv", machines=20, samples=20)
    designs = {
        sotto.row(**keys, **other, protocol="tuned-private", epsilon=1)["design"]
        for other in [
            dict(outcomes_file=INPUTS / "skewed-up.csv", repetitions=200),
            dict(outcomes_file=INPUTS / "skewed-down.csv", repetitions=300, seed=7),
            dict(rho=0.01, alternative="spike", repetitions=400, engine="observations"),
        ]
    }
    assert len(designs) == 1


def test_local_randomness_rules_out_shared_partitions(sotto):
    keys = dict(model="discrete", dimension=64, machines=20000, samples=1, rho=0.2, epsilon=1)
    rows = sotto.rows(**keys, protocol="tuned-private", randomness=["shared", "local"])
    assert ["raptor" in row["design"] for row in rows] == [True, False]
    assert all(row["epsilon_spent"] <= 1 + 1e-9 for row in rows)


def draw_setting(sotto, seed):
    choose = random.Random(seed).choice
    model = ["resample", "discrete", "product-bernoulli", "resample", "regression", "density"][
        seed % 6
    ]
    keys = dict(model=model, machines=choose([30, 60, 150]), samples=choose([1, 2, 5, 12]))
    if model == "resample":
        generator = np.random.default_rng(seed)
        shape = (150, choose([1, 2, 4, 6]))
        table = choose(
            [
                pilots.skewed(*shape, seed),
                generator.standard_t(3, shape),
                generator.poisson(2, shape),
                generator.normal(size=shape),
            ]
        )
        keys["data_file"] = pilots.save(sotto, table)
    elif model == "discrete":
        keys["dimension"] = choose([4, 8, 16])
        keys.update(choose([dict(samples=1, machines=3000), dict(samples=30, machines=24)]))
    elif model == "product-bernoulli":
        keys.update(dimension=choose([1, 3, 8]), machines=4 * keys["machines"])
    else:
        keys.update(smoothness=1, radius=3, samples=choose([8, 20]), machines=60)
        if model == "regression":
            keys["design"] = choose(["fixed", "random"])
    budget = choose(["bits", "epsilon"])
    keys[budget] = choose([1, 2, 4, 8] if budget == "bits" else [1, 2, 4])
    return keys, budget, choose(["shared", "local"])


@pytest.mark.parametrize("seed", range(50))
def test_no_published_protocol_is_stronger_at_the_target_power(sotto, seed):
    keys, budget, randomness = draw_setting(sotto, seed)
    signals = SIGNALS.get(keys["model"], ["rademacher", "spike"])
    keys.update(alternative=signals, randomness=randomness, repetitions=3000)
    solved = sotto.rows(**keys, protocol=TUNED[budget], question="solve", precision=0.05)
    if any(row["solution"] is None for row in solved):
        pytest.skip("the model has no signal that reaches the target power")
    protocols = LOCAL_PROTOCOLS[budget] + SHARED_PROTOCOLS[budget] * (randomness == "shared")
    rho = max(row["solution"] for row in solved)
    rows = sotto.rows(**keys, protocol=[TUNED[budget], *protocols], rho=rho)
    weakest = {}
    for row in sorted((r for r in rows if r["status"] == "ok"), key=lambda r: -r["power"]):
        weakest[row["protocol"]] = row
    tuned = weakest.pop(TUNED[budget])
    assert tuned["power"] > 0.65
    assert min(compute_lead(tuned, row) for row in weakest.values()) > -3
