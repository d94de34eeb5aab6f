"""Tests of a distribution: their size, their power, their rates and their input."""

import math

import numpy as np
import pytest
from scipy import stats

ENGINES = ["totals", "transcripts", "observations"]
TESTS = (
    "pooled symbol-blocks simulate-and-infer domain-compression randomised-response rappor "
    "optimised-unary hadamard-response raptor"
).split()
DISCRETE = dict(model="discrete")


def error_of(row, name="power"):
    return (row[name + "_high"] - row[name + "_low"]) / 2 / 1.96


def check_sizes_and_engines(rows):
    first = {}
    for row in rows:
        assert row["status"] == "ok", row
        # Both the threshold and the size have the error of a binomial.
        assert abs(row["size"] - 0.05) < 4 * math.sqrt(2 * 0.05 * 0.95 / row["repetitions"]), row
        other = first.setdefault(row["protocol"], row)
        assert abs(row["power"] - other["power"]) <= 4 * math.hypot(error_of(row), error_of(other))
    return first


@pytest.mark.parametrize("null", [None, "40\n25\n0\n10\n10\n5\n5\n3\n2\n"])
def test_every_test_has_its_size_and_one_power_on_all_engines(sotto, null):
    keys = dict(**DISCRETE, protocol=TESTS, d=9, m=203, bits=2, epsilon=1.5, rho=0.2)
    if null:
        (sotto.directory / "null.csv").write_text(null)
        keys["null_file"] = "null.csv"
    powers = check_sizes_and_engines(sotto.rows(**keys, engine=ENGINES, repetitions=2000))
    assert all(row["power_low"] > 0.05 for row in powers.values())


@pytest.mark.parametrize("alternative,d", [("paninski", 10), ("paninski", 7), ("spike", 10)])
def test_power_is_the_chi_square_limit(sotto, alternative, d):
    # Randomised response shrinks a multinomial's distance from the uniform by a known factor.
    m, rho, e = 1e9, 2e-4, math.e
    squared = {"paninski": 2 * rho**2 / (d // 2), "spike": rho**2 * d / (d - 1)}[alternative]
    noncentrality = m * d * squared * ((e - 1) / (e + d - 1)) ** 2
    power = stats.ncx2.sf(stats.chi2.isf(0.05, d - 1), d - 1, noncentrality)
    keys = dict(protocol="randomised-response", epsilon=1, alternative=alternative)
    row = sotto.row(**DISCRETE, **keys, d=d, m=m, rho=rho, repetitions=40000)
    assert 0.1 < power < 0.9 and abs(row["power"] - power) < 4 * error_of(row)


def test_a_spike_takes_evenly_from_those_that_can_give(sotto):
    # Only the first two have room. From the third, the second must take what the first lacks.
    (sotto.directory / "null.csv").write_text("0.1\n0.2\n0.7\n")
    keys = dict(question="risk", protocol="pooled", null_file="null.csv", m=1, rho=0.35)
    row = sotto.row(**DISCRETE, **keys, repetitions=200000)
    spikes = np.array([[0.45, 0.025, 0.525], [0, 0.55, 0.45]])
    assert abs(row["risk"] - np.mean(1 - (spikes**2).sum(axis=1))) < 4 * error_of(row, "risk")


def test_large_samples_go_through_the_protocols_for_normal_means(sotto):
    protocols = ["coin-vote", "rotated-signs", "coordinate-signs", "fisher", "coordinate-laplace"]
    keys = dict(protocol=protocols, d=6, m=24, bits=3, epsilon=4, repetitions=2000)
    rows = sotto.rows(**DISCRETE, **keys, n=40, rho=0.06, engine=ENGINES[1:])
    assert check_sizes_and_engines(rows)["coordinate-laplace"]["privacy_unit"] == "machine"
    assert "no totals engine" in sotto.refusal(
        "run", *"model=discrete protocol=coin-vote d=6 m=9 n=9 rho=0.1 engine=totals".split()
    )


def test_root_counts_have_the_power_that_numpy_finds(sotto):
    rng = np.random.default_rng(1)
    m, n, null, other = 12, 5, np.full(4, 0.25), np.array([0.45, 0.25, 0.2, 0.1])

    def sums(p):
        counts = rng.multinomial(n, p, (100000, m))
        return ((2 * (np.sqrt(counts) - np.sqrt(n * null))) ** 2).sum(axis=(1, 2))

    threshold = np.quantile(sums(null), 0.95)
    np.savetxt(sotto.directory / "p.csv", other)
    row = sotto.row(**DISCRETE, protocol="chi-square-sum", signal_file="p.csv", m=m, n=n)
    assert row["rho"] == pytest.approx(0.2)
    assert abs(row["power"] - np.mean(sums(other) > threshold)) < 4 * error_of(row)
    assert row["threshold"] == pytest.approx(threshold, rel=0.02)
    assert row["threshold"] != pytest.approx(stats.chi2.isf(0.05, 4 * m), rel=0.05)


def test_a_machine_as_the_unit_is_one_observation_of_a_longer_signal(sotto):
    keys = dict(protocol="rotated-laplace", d=4, m=300, epsilon=1)
    whole = sotto.row(**keys, n=25, rho=0.4, privacy_unit="machine")
    single = sotto.row(**keys, n=1, rho=2)
    assert whole["clip"] == single["clip"]
    assert abs(whole["power"] - single["power"]) < 4 * math.hypot(error_of(whole), error_of(single))


@pytest.mark.parametrize(
    "protocol,axis,values,ratio,keys,exponent",
    [
        ("domain-compression", "d", [64, 512], 8, dict(bits=2), 1),
        ("domain-compression", "bits", [6, 9], 8, dict(d=2048), -0.5),
        ("symbol-blocks", "d", [126, 1008], 8, dict(bits=2), 1.5),
        ("symbol-blocks", "bits", [4, 7], 8, dict(d=381), -1),
        ("raptor", "d", [32, 256], 8, dict(epsilon=1), 1),
        ("raptor", "epsilon", [0.05, 0.4], 8, dict(d=16), -2),
        ("hadamard-response", "d", [127, 1023], 8, dict(epsilon=1), 1.5),
        ("rappor", "epsilon", [0.05, 0.4], 8, dict(d=16), -2),
    ],
)
def test_solved_machines_have_the_exponents_of_theory(
    sotto, protocol, axis, values, ratio, keys, exponent
):
    keys = dict(keys, protocol=protocol, rho=0.01, repetitions=1000, **{axis: values})
    few, many = sotto.rows(**DISCRETE, question="solve", solve_for="machines", **keys)
    assert abs(math.log(many["solution"] / few["solution"], ratio) - exponent) < 0.1


def test_ranks_that_split_the_machines_change_no_bit(sotto):
    (sotto.directory / "null.csv").write_text("5,4,3,2,1,1,1")
    common = dict(**DISCRETE, null_file="null.csv", m=12007, bits=1, epsilon=1, rho=0.02)
    for question, protocols in [
        ("power", ["raptor", "simulate-and-infer"]),
        ("risk", ["rappor", "subset-selection", "recursive-hadamard"]),
    ]:
        keys = dict(common, question=question, protocol=protocols, engine=ENGINES[1:])
        alone = sotto.rows(**keys, repetitions=40)
        assert sotto.rows("--team-size=2", **keys, repetitions=40, ranks=2) == alone


def test_transcripts_cost_what_their_alphabets_need(sotto):
    bits = {"pooled": 5, "symbol-blocks": 3, "rappor": 20, "hadamard-response": 5}
    bits |= {"subset-selection": math.ceil(math.log2(math.comb(20, 8))), "recursive-hadamard": 1}
    keys = dict(question="risk", protocol=list(bits), d=20, m=99, rho=0, bits=3, epsilon=0.5)
    rows = sotto.rows(**DISCRETE, **keys, repetitions=16)
    assert {row["protocol"]: row["bits_sent"] for row in rows} == bits
    assert [row["epsilon_spent"] for row in rows] == [None, None, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    "arguments,reason",
    [
        ("protocol=subset-selection epsilon=1", 'question = "risk"'),
        ("protocol=raptor epsilon=1 question=risk", "only tests"),
        ("protocol=coin-vote question=risk", "only tests"),
        ("protocol=rappor epsilon=1 model=normal-means", 'model = "discrete"'),
        ("protocol=pooled alternative=zipf model=normal-means", 'model = "discrete"'),
        ("protocol=pooled alternative=sphere", "no alternative 'sphere'"),
        ("protocol=rappor epsilon=1 n=2", "samples = 1"),
        ("protocol=symbol-blocks bits=1 d=100", "at least 100 machines"),
        ("protocol=bonferroni n=100", "Gaussian"),
        ("protocol=rotated-laplace epsilon=1 privacy_unit=observation", "machine"),
        ("protocol=pooled d=5 rho=0.45", "above 0.4"),
        ("protocol=pooled alternative=zipf rho=0.9", "negative"),
        ("protocol=pooled d=1", "2 symbols"),
        ("protocol=pooled null_file=three.csv", "has 3 symbols"),
        ("protocol=pooled null_file=three.csv d=3 alternative=paninski", "uniform null"),
        ("protocol=pooled signal_file=three.csv", "has 3 symbols"),
        ("protocol=pooled null_file=negative.csv", "negative"),
        ("protocol=pooled null_file=short.csv", "short.csv"),
    ],
)
def test_what_cannot_run_says_why(sotto, arguments, reason):
    for name, text in dict(three="1,2,3", negative="0.6,0.6,-0.2", short="0.3,0.3").items():
        (sotto.directory / f"{name}.csv").write_text(text)
    keys = dict(pair.split("=") for pair in f"model=discrete m=50 d=8 rho=0.1 {arguments}".split())
    assert reason in sotto.refusal("run", *(f"{key}={value}" for key, value in keys.items()))
