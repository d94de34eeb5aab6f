"""question = "solve" against exact boundaries, the theory's exponents and the printed rates."""

import math
import re

import numpy as np
import pytest
from scipy import optimize, stats

SEEDS = "{from=1,to=200,step=1}"


def solve(sotto, **keys):
    return sotto.rows(question="solve", **keys)


def pooled_power(m, n, d, rho):
    return stats.ncx2.sf(stats.chi2.isf(0.05, d), d, m * n * rho**2)


def vote_power(m, probability):
    """Of the randomised two-sided test of a fair coin, at level 0.05."""
    heads = np.arange(m + 1)
    distance = np.abs(heads - m / 2)
    null, alternative = (np.exp(stats.binom.logpmf(heads, m, p)) for p in (0.5, probability))
    edge = m / 2 - stats.binom.ppf(0.025, m, 0.5)
    beyond, on = distance > edge, distance == edge
    share = (0.05 - null[beyond].sum()) / null[on].sum()
    return alternative[beyond].sum() + share * alternative[on].sum()


def coin_vote_power(m, n, d, rho):
    return vote_power(m, stats.ncf.sf(1, d, d, n * rho**2))


def sign_power(m, n, d, rho):
    """coordinate-signs in one dimension is a vote too, but its threshold is simulated."""
    return vote_power(m, stats.norm.cdf(math.sqrt(n) * rho))


def coverage(rows, exact):
    return np.mean([row["solution_low"] <= exact <= row["solution_high"] for row in rows])


CASES = [
    ("pooled", pooled_power, {"d": 10}),
    ("coin-vote", coin_vote_power, {"d": 10}),
    ("coordinate-signs", sign_power, {"d": 1, "b": 1}),
]


@pytest.mark.parametrize("protocol, power, keys", CASES)
@pytest.mark.parametrize("effort", [{}, {"precision": 0.02, "repetitions": 1e6}])
def test_intervals_cover_the_exact_rho(sotto, protocol, power, keys, effort):
    exact = optimize.brentq(lambda rho: power(200, 30, keys["d"], rho) - 0.8, 1e-3, 1)
    rows = solve(sotto, protocol=protocol, m=200, n=30, seed=SEEDS, **keys, **effort)
    assert 0.91 <= coverage(rows, exact) <= 0.99
    assert coverage(rows, 1.05 * exact) < 0.1


@pytest.mark.parametrize(
    "protocol, power, keys, rho", [(*case, rho) for case, rho in zip(CASES, [0.01, 0.1, 0.01])]
)
def test_intervals_cover_the_exact_machines(sotto, protocol, power, keys, rho):
    exact = math.ceil(
        optimize.brentq(lambda m: power(math.ceil(m), 30, keys["d"], rho) - 0.8, 100, 1e5)
    )
    rows = solve(sotto, solve_for="machines", protocol=protocol, rho=rho, n=30, seed=SEEDS, **keys)
    assert 0.91 <= coverage(rows, exact) <= 0.99
    assert coverage(rows, 1.1 * exact) < 0.1


def test_intervals_cover_the_exact_samples(sotto):
    exact = math.ceil(optimize.brentq(lambda n: pooled_power(10, n, 4, 0.03) - 0.8, 1, 1e5))
    rows = solve(sotto, solve_for="samples", protocol="pooled", rho=0.03, m=10, d=4, seed=SEEDS)
    assert 0.91 <= coverage(rows, exact) <= 0.99


@pytest.mark.parametrize("rho", [0.3, 0.45, 0.8])
def test_few_machines_are_the_smallest_count_that_reaches_the_target(sotto, rho):
    exact = next(m for m in range(1, 500) if coin_vote_power(m, 30, 10, rho) >= 0.8)
    rows = solve(
        sotto, solve_for="machines", protocol="coin-vote", rho=rho, n=30, d=10, seed=range(40)
    )
    assert coverage(rows, exact) >= 0.9
    assert coverage(rows, math.ceil(1.1 * exact) + 1) == 0


@pytest.mark.parametrize(
    "key, keys",
    [
        ("samples", {"protocol": "fisher", "m": 10, "d": 4, "rho": 0.1}),
        ("epsilon", {"protocol": "coordinate-laplace", "m": 1e4, "n": 100, "d": 4, "rho": 0.1}),
        ("bits", {"protocol": "rotated-signs", "m": 200, "n": 30, "d": 32, "rho": 0.13}),
    ],
)
def test_a_solution_has_the_target_power(sotto, key, keys):
    (found,) = solve(sotto, solve_for=key, target_power=0.7, **keys)
    below = found["solution"] * 0.999 if key == "epsilon" else found["solution"] - 1
    low, high = sotto.rows(**keys, **{key: [below, found["solution"]]}, seed=2, repetitions=100000)
    # Four standard errors of the search's own power, whose threshold may be simulated.
    margin = 4 * 1.6 * math.sqrt(0.7 * 0.3 / 10000)
    assert low["power"] - margin < 0.7 < high["power"] + margin
    assert found["solution_high"] < 1.2 * found["solution_low"]
    if key != "samples":
        assert found["bits_sent" if key == "bits" else "epsilon_spent"] == pytest.approx(
            found["solution"]
        )


def test_one_percent_takes_few_repetitions(sotto):
    study = "question=solve protocol=chi-square-sum m=20 n=30 d=10 precision=0.01".split()
    for seed in range(5):
        done = sotto("run", *study, f"seed={seed}", "repetitions=1e6", "-o", f"{seed}.h5")
        assert int(re.search(r"simulated (\d+)", done.stderr)[1]) <= 50000
        (row,) = sotto.export(f"{seed}.h5")
        assert row["solution_high"] - row["solution_low"] <= 0.02 * row["solution"]
        assert row["note"] is None
    assert "simulated 0 " in sotto("run", *study, "seed=4", "repetitions=1e6", "-o", "4.h5").stderr
    (capped,) = solve(sotto, protocol="pooled", m=20, d=10, precision=0.001, repetitions=2000)
    assert capped["repetitions"] == 2000 and "precision" in capped["note"]


LAPLACE = {"m": 1e8, "n": 100, "d": 8}


@pytest.mark.parametrize(
    "protocol, axis, values, keys, exponent",
    [
        ("coin-vote", "machines", [1e4, 1e6], {"d": 64}, -0.5),
        ("coin-vote", "dimension", [256, 4096], {"m": 1e5}, 0.5),
        ("rotated-signs", "machines", [1e4, 1e6], {"d": 256, "b": 8}, -1),
        ("rotated-signs", "dimension", [256, 4096], {"m": 1e6, "b": 8}, 1),
        ("rotated-signs", "bits", [512, 2048], {"m": 1e6, "d": 16384}, -0.5),
        ("coordinate-signs", "dimension", [256, 1024], {"m": 1e6, "b": 8}, 1.5),
        ("coordinate-signs", "bits", [2, 32], {"m": 1e6, "d": 64}, -1),
        ("rotated-laplace", "epsilon", [0.002, 0.05], LAPLACE, -2),
        ("coordinate-laplace", "epsilon", [0.002, 0.05], LAPLACE, -2),
    ],
)
def test_boundaries_have_the_exponents_of_the_theory(sotto, protocol, axis, values, keys, exponent):
    rows = solve(sotto, protocol=protocol, **{axis: values}, **keys, precision=0.015)
    slope = 2 * math.log(rows[1]["solution"] / rows[0]["solution"], values[1] / values[0])
    assert slope == pytest.approx(exponent, abs=0.08)


def test_ranks_and_shards_change_nothing(sotto):
    study = (
        "question=solve solve_for=machines protocol=fisher,signs-and-count,coin-vote "
        "b=8 d=4 n=30 rho=0.2,0.5 repetitions=2000"
    ).split()
    sotto("run", *study, "-o", "one.h5")
    sotto("run", *study, "-o", "three.h5", ranks=3)
    for shard in range(2):
        sotto("run", *study, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    sotto("merge", "-o", "merged.h5", "0.h5", "1.h5")
    assert sotto.export("one.h5") == sotto.export("three.h5") == sotto.export("merged.h5")


def test_a_vote_of_three_is_out_of_reach(sotto):
    three, many = solve(sotto, protocol="coin-vote", m=[3, 30], d=10)
    assert three["status"].startswith("unreachable: ") and three["solution"] is None
    # All three agree with probability 1/4, so the test rejects on 1/5 of those.
    assert three["best_power"] == pytest.approx(0.2, abs=0.005)
    assert f"{three['best_power']:.3f}" in three["status"]
    assert many["status"] == "ok"


def test_clipping_that_saturates_is_out_of_reach(sotto):
    few, many = solve(sotto, protocol="coordinate-laplace", epsilon=0.3, m=[20, 4000], n=5, d=4)
    assert few["status"].startswith("unreachable: ")
    # At best each of 5 machines shifts a coordinate by n epsilon / 2, against noise of variance 2.
    ceiling = stats.ncx2.sf(stats.chi2.isf(0.05, 4), 4, 4 * (5 * 0.75) ** 2 / 10)
    assert few["best_power"] == pytest.approx(ceiling, abs=0.1)
    assert many["status"] == "ok"


def test_the_search_stops_short_of_ruinous_cost(sotto):
    keys = {"solve_for": "machines", "protocol": "fisher", "d": 2}
    (row,) = solve(sotto, **keys, rho=1e-6, repetitions=64)
    assert "too costly" in row["status"]
    limited, enough = solve(sotto, **keys, rho=1, search_limit=[20, 200], repetitions=1000)
    assert "up to machines = 20 " in limited["status"] and "costly" not in limited["status"]
    assert 20 < enough["solution"] < 200


def test_formulas_follow_the_solved_key(sotto):
    keys = {"solve_for": "machines", "protocol": "coin-vote", "d": 10, "rho": 0.2}
    rows = solve(sotto, **keys, samples="total/m", **{"let.total": [3000, 1500]})
    powers = [coin_vote_power(m, round(3000 / m), 10, 0.2) for m in range(1, 20)]
    assert rows[0]["solution"] == 1 + np.argmax(np.array(powers) >= 0.8)
    assert rows[0]["samples_at_solution"] == round(3000 / rows[0]["solution"])
    assert "samples" not in rows[0] and "machines" not in rows[0]
    assert rows[1]["status"].startswith("unreachable") and "not monotone" in rows[1]["note"]
    both = solve(sotto, **keys, samples=["3000/m", "1500/m"])
    assert [row["solution"] for row in both] == [row["solution"] for row in rows]


def test_defaults_that_follow_the_key_are_given_at_the_solution(sotto):
    usual, given = solve(
        sotto,
        solve_for="samples",
        protocol=["coordinate-laplace", "{name=coordinate-laplace,clip=1}"],
        m=1e4,
        d=4,
        epsilon=0.5,
        rho=0.02,
    )
    clip = math.sqrt(math.log1p(4e4 * usual["solution"]))
    assert usual["clip"] is None and usual["clip_at_solution"] == pytest.approx(clip)
    assert given["clip"] == 1 and given["clip_at_solution"] is None


def test_files_of_machines_and_outcomes(sotto):
    (sotto.directory / "sites.csv").write_text("count,samples\n3,10\n1,50\n")
    (sotto.directory / "outcomes.csv").write_text("name,sd,effect\na,2,0.06\nb,10,0.4\n")
    keys = {"protocol": "pooled", "machines_file": "sites.csv", "outcomes_file": "outcomes.csv"}
    total = optimize.brentq(lambda size: pooled_power(size, 1, 2, 0.05) - 0.8, 1, 1e5)
    (row,) = solve(sotto, **keys)
    assert row["solution_multiple"] == pytest.approx(math.sqrt(total / 80), rel=0.025)
    assert row["solution_multiple_low"] == pytest.approx(row["solution_low"] / 0.05)
    for key, other in [("machines", 20), ("samples", 4)]:
        (row,) = solve(sotto, solve_for=key, **keys)
        assert row["solution"] == pytest.approx(total / other, rel=0.05)


def test_values_that_cannot_exist_are_outside_the_search(sotto):
    (row,) = solve(sotto, solve_for="machines", protocol="directional-stouffer", d=300, rho=20)
    assert row["solution"] == 300 and "no smaller value" in row["note"]
    count, pooled = solve(
        sotto, solve_for="bits", protocol=["coin-count", "pooled"], m=100, d=100, rho=10
    )
    assert count["solution"] == 7
    assert pooled["status"] == "skipped: does not depend on bits"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("target_power=0.05", "must be above alpha"),
        ("rho=1", "solves for rho"),
        ("bits=3", "nothing in this study reads 'bits'"),
        ("target_power=min(0.9,rho)", "cannot depend on rho"),
        ("solve_for=epsilon rho=1", "does not depend on epsilon"),
        ("solve_for=samples", "'rho' is missing"),
        ("solve_for=dimension", "solve_for"),
    ],
)
def test_bad_questions_are_refused(sotto, arguments, words):
    study = f"question=solve protocol=pooled m=5 d=3 {arguments}".split()
    assert words in sotto.refusal("check", *study)


def printed_rate(row):
    """rho^2, as Theorems 1.1, 1.2, 4.2 and 4.3 print it."""
    m, n, d = row["machines"], row["samples"], row["dimension"]
    shared = row["protocol"].startswith("rotated")
    if row["protocol"] == "pooled":
        return d**0.5 / (m * n)
    if row["protocol"].endswith("laplace"):
        e = n * row["epsilon"] ** 2
        vote = max(d**0.5 / (n * (m * min(e, 1)) ** 0.5), 1 / (m * n * e))
        if shared:
            return min(d / (m * n * (min(e, 1) * min(e, d)) ** 0.5), vote)
        return min(d**1.5 / (m * n * min(e, d)), vote)
    turns = d / min(row["bits"] if row["bits_sent"] else 1, d)
    return d**0.5 / (m * n) * min(turns**0.5 if shared else turns, m**0.5)


def test_rates_and_regimes(sotto):
    sizes = {"n": 1e6, "d": 16, "repetitions": 1}
    plain = ["pooled", "chi-square-sum", "rotated-stouffer"]
    bits = ["coin-vote", "rotated-signs", "coordinate-signs"]
    private = ["rotated-laplace", "coordinate-laplace"]
    rows = solve(sotto, protocol=plain + bits, m=[3, 100, 1000], b=[2, 32], **sizes)
    rows += solve(sotto, protocol=private, m=[3, 1e6], epsilon=[1e-5, 5e-4, 2e-3, 1], **sizes)
    for row in rows:
        assert row["rate"] ** 2 == pytest.approx(printed_rate(row), rel=1e-9)
    regimes = [row["regime"] for row in rows]
    assert regimes[6:12:2] == ["few trials", "few trials", "many trials"]
    assert regimes[24:28] == ["low budget", "unconstrained", "high budget", "unconstrained"]
    assert regimes[-8:] == [
        *["dimension-free", "low budget, noisy", "low budget", "unconstrained"],
        *["low budget, noisy", "high budget, noisy", "high budget", "unconstrained"],
    ]
    assert rows[-1]["rate_setting"] == "privacy, local randomness"
    assert rows[12]["rate_setting"] == "one number, shared randomness"
    tuned = solve(sotto, protocol="tuned-bits", randomness=["shared", "local"], m=5, b=2, **sizes)
    assert [row["rate_setting"][6:11] for row in tuned] == ["share", "local"]
    (beyond,) = solve(sotto, protocol="rotated-laplace", m=1e6, epsilon=2, **sizes)
    assert beyond["rate"] is None and beyond["regime"] is None


def test_the_rate_of_a_count_inverts_the_formula(sotto):
    (row,) = solve(sotto, solve_for="machines", protocol="rotated-signs", b=4, d=64, rho=0.011)
    rates = [printed_rate({**row, "machines": row["rate"] + step}) for step in (-1, 0)]
    assert rates[0] > 0.011**2 >= rates[1]


@pytest.mark.parametrize(
    "study",
    [
        "protocol=rotated-signs b=4 d=16 m=100,1000",
        "protocol=pooled d=16 m=100 precision=0.004 seed=1,2,3",
        "solve_for=machines protocol=coin-vote,rotated-signs b=4 d=16 rho=0.2,0.4",
        "protocol=rotated-stouffer d=16 m=100 precision=0.02 seed=1,2,3",
        "solve_for=bits protocol=rotated-signs m=200 n=30 d=32 rho=0.09,0.1,0.11,0.12",
    ],
)
def test_check_foresees_the_repetitions(sotto, study):
    study = ["question=solve", "repetitions=1e5", *study.split()]
    foreseen = re.search(r"file: ([\d.]+) MB", sotto("check", *study).stdout)[1]
    simulated = re.search(r"simulated (\d+)", sotto("run", *study).stderr)[1]
    assert 0.5 <= float(foreseen) * 1e6 / (8 * int(simulated)) <= 2


def test_false_rejections_of_a_fixed_threshold_give_no_solution(sotto):
    keys = dict(question="solve", protocol="bonferroni", m=30, d=8, smoothness=1, radius=100)
    gaussian, heavy_tailed = sotto.rows(
        **keys, model=["white-noise", "regression"], design="random", repetitions=1000
    )
    assert gaussian["status"] == "ok" and gaussian["solution"] > 0
    assert "above alpha = 0.05" in heavy_tailed["status"] and heavy_tailed["solution"] is None
