"""Simulated tests between two known distributions, against the exact Neyman-Pearson power."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import stats

P = np.array([0.05, 0.25, 0.1, 0.2, 0.38, 0.02])
Q = np.array([0.2, 0.1, 0.15, 0.15, 0.4, 0])
FILES = dict(model="two-distributions", p_file="p.csv", q_file="q.csv")
REPETITIONS = 40000


@pytest.fixture(autouse=True)
def files(sotto):
    np.savetxt(sotto.directory / "p.csv", P)
    np.savetxt(sotto.directory / "q.csv", 100 * Q, fmt="%.0f")


def best_power(p, q, machines, alpha=0.05):
    """Of the randomised likelihood-ratio test, from every vector of counts."""
    draws = itertools.combinations_with_replacement(range(len(p)), machines)
    counts = np.array([np.bincount(draw, minlength=len(p)) for draw in draws])
    ways = [math.factorial(machines) / math.prod(map(math.factorial, row)) for row in counts]
    under_p, under_q = (ways * np.prod(x**counts, axis=1) for x in (p, q))
    order = np.argsort(np.arctan2(under_q, under_p))
    return np.interp(alpha, *(np.append(0, np.cumsum(x[order])) for x in (under_q, under_p)))


def matrix_of(sotto, protocol, budget):
    if protocol == "pooled":
        return np.eye(len(P))
    if protocol == "scheffe":
        lie = 1 / (1 + math.exp(budget.get("epsilon", math.inf)))
        return np.array([[1 - lie, lie], [lie, 1 - lie]])[(P >= Q).astype(int)]
    options = [f"--{name}={value}" for name, value in budget.items()]
    text = sotto("channel", "--p=p.csv", "--q=q.csv", "--json", *options).stdout
    return np.array(json.loads(text)["channel"])


@pytest.mark.parametrize(
    "protocol,budget",
    [
        ("pooled", {}),
        ("scheffe", {}),
        ("scheffe", {"epsilon": 1.5}),
        ("best-channel", {"bits": 1}),
        ("best-channel", {"bits": 2}),
        ("best-channel", {"epsilon": 4}),
        ("best-channel", {"bits": 1, "epsilon": 4}),
    ],
)
def test_every_engine_has_the_best_power_for_its_channel(sotto, protocol, budget):
    matrix = matrix_of(sotto, protocol, budget)
    exact = best_power(P @ matrix, Q @ matrix, 10)
    engines = ["totals", "transcripts", "observations"]
    keys = dict(protocol=protocol, machines=10, engine=engines, repetitions=REPETITIONS, **budget)
    for row in sotto.rows(**FILES, **keys):
        error = (row["power_high"] - row["power_low"]) / (2 * stats.norm.isf(0.025))
        assert abs(row["power"] - exact) < 4 * error
        assert abs(row["power"] - best_power(P @ matrix, Q @ matrix, 7)) > 4 * error
        assert abs(row["size"] - 0.05) < 4 * math.sqrt(2 * 0.05 * 0.95 / REPETITIONS)
        assert row["bits_sent"] == math.ceil(math.log2(matrix.shape[1]))
        assert row["epsilon_spent"] == budget.get("epsilon")


def test_scheffe_needs_the_square_of_the_best_bits_machines(sotto):
    rows = sotto.rows(sotto.root / "examples/scheffe.toml", rho=[2e-4, 2e-2])
    for protocol, exponent in [("scheffe", -2), ("best-channel", -1), ("pooled", -1)]:
        near, far = (row["solution"] for row in rows if row["protocol"] == protocol)
        assert math.log(far / near, 100) == pytest.approx(exponent, abs=0.1)


def test_solved_machines_agree_with_the_sample_complexity(sotto):
    for row in sotto.rows(sotto.root / "examples/private-pairs.toml", epsilon=[1, 6]):
        pair = [f"--{x}={sotto.root}/examples/pairs/{row['protocol']}-{x}.csv" for x in "pq"]
        answer = json.loads(sotto("channel", *pair, "--epsilon", row["epsilon"], "--json").stdout)
        width = row["solution_high"] - row["solution_low"]
        assert abs(row["solution"] - answer["sample_complexity"]) < width < 0.2 * row["solution"]


def test_equal_distributions_and_huge_budgets(sotto):
    keys = dict(FILES, protocol="best-channel", machines=10)
    assert sotto.row(**dict(keys, p_file="q.csv"), bits=1)["power"] == pytest.approx(0.05)
    row = sotto.row(**keys, bits=4096, epsilon=1500)
    assert abs(row["power"] - best_power(P, Q, 10)) < row["power_high"] - row["power_low"]


@pytest.mark.parametrize(
    "overrides,cause",
    [
        ([], "bits or epsilon"),
        (["bits=1", "p_file=short.csv"], "same length"),
        (["bits=1", "rho=0.5"], "rho can be at most 0.22"),
        (["bits=1", "samples=2"], "needs samples = 1"),
    ],
)
def test_bad_studies_are_refused_with_their_cause(sotto, overrides, cause):
    (sotto.directory / "short.csv").write_text("1\n2\n3\n")
    keys = dict(FILES, protocol="best-channel", machines=10)
    keys.update(override.split("=") for override in overrides)
    assert cause in sotto.refusal("check", *(f"{key}={value}" for key, value in keys.items()))


@pytest.mark.parametrize("protocol", ["scheffe", "best-channel"])
def test_the_audit_sees_the_whole_budget_spent(sotto, protocol):
    keys = dict(FILES, protocol=protocol, machines=10, epsilon=2)
    overrides = [f"{key}={value}" for key, value in keys.items()]
    text = sotto("audit", *overrides, "--draws=20000").stdout
    _, claimed, _, at_least, exact = map(float, text.splitlines()[1].split()[:5])
    assert 1.5 < at_least <= exact == claimed == 2
