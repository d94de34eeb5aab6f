"""Adaptive tests: their level, their one budget, their engines and their price."""

import csv
import io
import math

import numpy as np
import pytest
from scipy import stats

MODEL = {"model": "white-noise"}
LIMIT = 4
SMALL = dict(m=24, n=20, d=12, levels=3, smoothness=1, radius=2, rho=0.3, repetitions=4000)


def error(row, name="power"):
    return (row[f"{name}_high"] - row[f"{name}_low"]) / 3.92


def agree(one, other):
    return abs(one["power"] - other["power"]) < LIMIT * math.hypot(error(one), error(other))


def test_pooled_levels_are_independent_chi_squares(sotto):
    """The signal lies on coefficients 5 to 8, and the levels are 1 to 3, 4 to 6 and 7 to 12."""
    keys = SMALL | {"rho": 0.15, "radius": 1, "repetitions": 1e5}
    row = sotto.row(**MODEL, protocol="pooled", **keys)
    each = 1 - 0.95 ** (1 / 3)

    def misses(width, share):
        return stats.ncx2.cdf(stats.chi2.isf(each, width), width, 480 * 0.15**2 * share)

    assert row["design"].endswith("coefficients 1 to 3; coefficients 4 to 6; coefficients 7 to 12")
    exact = 1 - (1 - each) * misses(3, 0.5) * misses(6, 0.5)
    assert abs(row["power"] - exact) < LIMIT * error(row)
    assert abs(row["power"] - (1 - (1 - each) ** 2 * misses(6, 1))) > 2 * LIMIT * error(row)


@pytest.mark.parametrize(
    "protocol, keys",
    [
        ("coin-vote", {"b": 2, "n": 200}),
        ("rotated-signs", {"b": 1}),
        ("rotated-signs", {"b": 7}),
        ("coordinate-signs", {"b": 2}),
        ("signs-and-count", {"b": 24}),
        ("tuned-bits", {"b": 5}),
        ("rotated-laplace", {"epsilon": 4}),
        ("coordinate-gaussian", {"epsilon": 12, "clip": 0.5, "delta": 0.01}),
        ("tuned-private", {"epsilon": 2}),
        ("tuned-private", {"epsilon": 6, "privacy_unit": "machine", "randomness": "local"}),
    ],
)
def test_engines_agree_and_the_size_is_alpha(sotto, protocol, keys):
    engines = ["totals", "transcripts", "observations"]
    rows = sotto.rows(**MODEL, protocol=protocol, engine=engines, **SMALL | keys)
    rows = [row for row in rows if row["status"] == "ok"]
    assert len(rows) == (2 if protocol == "signs-and-count" else 3)
    for row in rows:
        assert agree(row, rows[-1]) and row["power_low"] > 0.07
        assert abs(row["size"] - 0.05) < LIMIT * error(row, "size")
    assert not agree(rows[0], sotto.row(**MODEL, protocol=protocol, **SMALL | keys | {"m": 240}))


def test_intervals_cover_where_the_levels_tails_tie(sotto):
    """Four votes of 40 have one null distribution. Each rejects at its share of the level."""
    keys = dict(m=40, n=12, d=32, levels=4, b=4, smoothness=1, radius=15, rho=0.6)
    rows = sotto.rows(**MODEL, protocol="coin-vote", seed="{from=1,to=200,step=1}", **keys)
    heads, each = np.arange(41), 1 - 0.95**0.25
    null, distance = stats.binom.pmf(heads, 40, 0.5), abs(heads - 20)
    beyond = np.array([null[distance > x].sum() for x in distance])
    on = np.array([null[distance == x].sum() for x in distance])
    rejects = np.clip((each - beyond) / on, 0, 1)
    # The ball lets the signal fill coefficients 17 to 32, which is the last level.
    probability = stats.ncf.sf(1, 16, 16, 12 * 0.6**2)
    exact = 1 - (1 - each) ** 3 * (1 - rejects @ stats.binom.pmf(heads, 40, probability))
    covered = np.mean([row["power_low"] <= exact <= row["power_high"] for row in rows])
    assert 0.91 <= covered <= 0.99
    assert np.mean([row["power_low"] <= exact + 0.06 <= row["power_high"] for row in rows]) < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_any_levels_keep_within_one_budget(sotto, seed):
    rng = np.random.default_rng(seed)
    keys = dict(
        m=int(rng.integers(10, 60)), n=int(rng.integers(1, 1000)), d=int(rng.integers(300, 900)),
        levels=[2, 3, 7, 9], smoothness=1, rho=0.1, repetitions=16, alpha=0.5,
    )  # fmt: skip
    bits = sorted({1, *map(int, rng.integers(2, 40, 3))})
    protocols = ["coin-vote", "rotated-signs", "signs-and-count", "tuned-bits"]
    for row in sotto.rows(**MODEL, protocol=protocols, b=bits, **keys):
        assert 0 < row["bits_sent"] <= row["bits"]
        sets = math.ceil(row["levels"] / row["bits"])
        assert ("each on every machine" if sets == 1 else f"on {sets} sets") in row["design"]
        if row["protocol"] == "rotated-signs" and row["levels"] < 4:
            assert row["bits_sent"] == row["bits"]
    epsilon, delta = round(rng.uniform(0.05, 3), 3), 10.0 ** -rng.integers(3, 12)
    protocols = ["rotated-laplace", "coordinate-gaussian", "tuned-private"]
    for row in sotto.rows(**MODEL, protocol=protocols, epsilon=epsilon, delta=delta, **keys):
        assert row["epsilon_spent"] <= epsilon and row["delta_spent"] <= delta
        if row["protocol"] != "coordinate-gaussian":
            assert row["epsilon_spent"] == pytest.approx(epsilon, rel=1e-6)


def test_the_default_delta_is_that_of_the_whole_test(sotto):
    row = sotto.row(**MODEL, protocol="rotated-gaussian", epsilon=1, **SMALL)
    assert row["delta"] == pytest.approx((12 * 24 * 20) ** -2.0)
    assert row["delta_spent"] == pytest.approx(row["delta"]) and row["delta_spent"] <= row["delta"]


@pytest.mark.parametrize(
    "protocol, keys",
    [("pooled", {}), ("tuned-bits", {"b": 32}), ("tuned-bits", {"b": 1}),
     ("tuned-private", {"epsilon": 1})],
)  # fmt: skip
def test_one_design_follows_the_boundary_of_every_smoothness(sotto, protocol, keys):
    variants = [
        f"{{name={protocol},label=known}}",
        f"{{name={protocol},label=adaptive,smoothness_range=[0.5,2]}}",
        f"{{name={protocol},label=smooth,smoothness_range=[2,2]}}",
    ]
    keys = keys | dict(question="solve", m=1e4, n=1e3, smoothness=[0.5, 1, 2], repetitions=2000)
    rows = sotto.rows(**MODEL, protocol=variants, **keys)
    known, adaptive, smooth = rows[:3], rows[3:6], rows[6:]
    assert len({(row["dimension"], row["levels"], row["design"]) for row in adaptive}) == 1
    levels = adaptive[0]["levels"]
    for one, other in zip(known, adaptive):
        # At worst the levels' share of the budget costs their number squared.
        assert 0.8 < (other["solution"] / one["solution"]) ** 2 < levels**2
        assert other["rate"] >= one["rate"]
    assert smooth[0]["solution"] > 2 * adaptive[0]["solution"]


@pytest.mark.parametrize("s", [1, 2])
def test_adaptive_boundaries_fall_at_the_rate(sotto, s):
    """The radius keeps even the first level far wider than the directions that it sends."""
    keys = dict(question="solve", protocol="rotated-signs", b=64, radius=1000, repetitions=2000)
    few, many = sotto.rows(**MODEL, **keys, m=[1e6, 1e11], smoothness=s, smoothness_range="[1,2]")
    measured, theory = (2 * math.log(many[x] / few[x], 1e5) for x in ("solution", "rate"))
    assert measured == pytest.approx(theory, abs=0.06)


def test_ranks_and_a_top_up_change_nothing(sotto):
    study = (
        "model=white-noise protocol=rotated-signs,tuned-private engine=auto,transcripts b=2 "
        "epsilon=1 m=3000 n=3 smoothness=1 smoothness_range=0.5,2 rho=0.2"
    ).split()
    sotto("run", *study, "repetitions=600", "-o", "one.h5")
    sotto("run", *study, "repetitions=100", "-o", "three.h5", ranks=3)
    sotto("run", *study, "repetitions=600", "-o", "three.h5", "--team-size", 3, ranks=3)
    assert sotto.export("one.h5") == sotto.export("three.h5")


def test_a_range_is_one_value_and_a_list_of_them_an_axis(sotto):
    (sotto.directory / "study.toml").write_text(
        'model = "white-noise"\nprotocol = "pooled"\nmachines = 1000\nsamples = 1000\nrho = 0.01\n'
        "smoothness = 1\nsmoothness_range = [[1, 2], [0.5, 2]]\nrepetitions = 500\n"
    )
    narrow, wide = sotto.rows("study.toml")
    assert (narrow["smoothness_range"], wide["smoothness_range"]) == ("1 to 2", "0.5 to 2")
    assert narrow["levels"] < wide["levels"]
    assert sotto.row("study.toml", smoothness_range="0.5,2") == wide


@pytest.mark.parametrize(
    "keys, words",
    [
        ("protocol=pooled smoothness_range=2,1", "lower end comes first"),
        ("protocol=pooled smoothness_range=1", "two numbers"),
        ("protocol=pooled smoothness_range=1,2,3", "two numbers"),
        ("protocol=pooled smoothness_range=0,2", "at least 0.01"),
        ("protocol=pooled levels=5 d=8", "need a dimension above 8"),
        ("protocol=coin-vote levels=5 d=32 b=1", "5 levels need 5 machines"),
        ("protocol=coin-count levels=3 d=32 b=9", "on level 1 of 3"),
        ("protocol=bonferroni levels=3 d=32", "cannot adapt"),
    ],
)
def test_what_cannot_adapt_says_why(sotto, keys, words):
    study = ["model=white-noise", "m=4", "smoothness=1", "rho=0.1", *keys.split()]
    assert words in sotto.refusal("run", *study)


@pytest.mark.parametrize("model", ["white-noise", "regression", "density"])
@pytest.mark.parametrize("unit", ["observation", "machine"])
def test_the_audit_finds_all_levels_together_within_the_budget(sotto, model, unit):
    study = f"model={model} privacy_unit={unit} m=100 n=8 d=8 levels=3 epsilon=1 delta=1e-6"
    protocols = "protocol=coordinate-laplace,rotated-gaussian,tuned-private"
    text = sotto("audit", "--csv", protocols, *study.split(), "--draws", 5e4).stdout
    laplace, gaussian, tuned = csv.DictReader(io.StringIO(text))
    for row in (laplace, gaussian, tuned):
        assert row["verdict"] == "not refuted"
        assert float(row["epsilon_low"]) <= float(row["epsilon_claimed"]) <= 1
    # More than two levels could leak, so the audit would see levels that each took the whole.
    assert float(laplace["epsilon_low"]) > 2 / 3


def test_a_user_s_plain_encoder_adapts_like_its_twin_of_channels(extended):
    keys = SMALL | dict(n=100, d=4, radius=0.6)
    channels, plain = extended.rows(**MODEL, protocol=["first-sign", "plain-first-sign"], **keys)
    assert (channels["engine"], plain["engine"]) == ("totals", "observations")
    assert agree(channels, plain) and plain["power_low"] > 0.5
    assert channels["bits_sent"] == plain["bits_sent"] == 3


def test_a_protocol_that_reads_no_machines_adapts(sotto):
    alone = sotto.row(**MODEL, protocol="single-machine", **SMALL | {"n": 200})
    assert agree(alone, sotto.row(**MODEL, protocol="pooled", **SMALL | {"m": 1, "n": 200}))


def test_the_radius_chooses_the_dimension_for_a_file_too(sotto):
    (sotto.directory / "f.csv").write_text("0.2\n0.1\n-0.1\n-0.2\n")
    keys = dict(protocol="pooled", m=10, n=50, smoothness_range="[[1,2]]", repetitions=100)
    small, large = sotto.rows(**MODEL, signal_file="f.csv", radius=[1, 8], **keys)
    # The dimension grows as R^(4 / (4s + 1)).
    assert large["dimension"] / small["dimension"] == pytest.approx(8**0.8, rel=0.25)
