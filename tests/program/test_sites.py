"""Unequal machines: `machines_file`."""

import itertools
import math
import random

import h5py
import numpy as np
import pytest
from scipy import stats
from test_power import ENGINES, LIMIT, NOT_CALIBRATED, score

HEADER = "count,samples,bits,epsilon"
MIX = [(12, 2, 1, 0.5), (3, 9, 3, 20), (1, 20, 8, 40), (2, 5, 9, 10)]
PROTOCOLS = [
    *("pooled", "single-machine", "coin-vote", "rotated-signs", "coordinate-signs"),
    *("signs-and-count", "rotated-laplace", "coordinate-laplace", "rotated-gaussian"),
    *("coordinate-gaussian", "chi-square-sum", "fisher", "pearson", "mudholkar-george"),
    *("edgington", "stouffer", "tippett", "bonferroni", "generalised-mean", "e-product", "e-mean"),
    *("directional-stouffer", "directional-edgington", "rotated-stouffer"),
]


def table(sotto, rows, header=HEADER, name="sites.csv"):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (sotto.directory / name).write_text("\n".join(lines) + "\n")
    return name


def error_of(row):
    return (row["power_high"] - row["power_low"]) / 3.92


def gap(first, second):
    """By how many standard errors the first power is above the second."""
    return (first["power"] - second["power"]) / math.hypot(error_of(first), error_of(second))


def chi_square_power(degrees, noncentrality):
    return stats.ncx2.sf(stats.chi2.isf(0.05, degrees), degrees, noncentrality)


def assert_engines_agree(rows):
    for protocol, cells in itertools.groupby(rows, lambda row: row["protocol"]):
        ran = [row for row in cells if row["status"] == "ok"]
        assert len(ran) >= 2, protocol
        for row in ran:
            assert abs(gap(row, ran[-1])) < LIMIT, protocol
            if protocol in NOT_CALIBRATED:
                assert row["size_low"] < 0.05, protocol
            else:
                assert score(row, "size", 0.05) < LIMIT, protocol


def test_engines_agree_and_the_size_is_alpha(sotto):
    keys = dict(machines_file=table(sotto, MIX), d=5, rho=0.6, delta=0.01, repetitions=20000)
    assert_engines_agree(sotto.rows(protocol=PROTOCOLS, engine=ENGINES, **keys))


def test_engines_agree_on_counts_of_a_large_and_a_small_group(sotto):
    file = table(sotto, [(520, 1, 8), (2, 12, 14), (3, 4, 4)], "count,samples,bits")
    protocols = ["coin-count", "signs-and-count"]
    keys = dict(machines_file=file, d=8, rho=0.35, repetitions=2500)
    rows = sotto.rows(protocol=protocols, engine=ENGINES, **keys)
    assert [row["status"] for row in rows] == ["ok"] * 6
    assert_engines_agree(rows)


@pytest.mark.parametrize("alternative", ["rademacher", "spike"])
def test_pooled_follows_the_total_sample(sotto, alternative):
    keys = dict(machines_file=table(sotto, MIX), d=5, rho=0.3, alternative=alternative)
    best, equal, alone = sotto.rows(
        protocol=["pooled", "{name=pooled,weights=equal}", "single-machine"], **keys
    )
    assert best["machines"] == 18
    assert score(best, "power", chi_square_power(5, 81 * 0.09)) < LIMIT
    roots = sum(count * math.sqrt(samples) for count, samples, *_ in MIX)
    assert score(equal, "power", chi_square_power(5, roots**2 / 18 * 0.09)) < LIMIT
    assert score(equal, "power", chi_square_power(5, 81 * 0.09)) > LIMIT
    assert score(alone, "power", chi_square_power(5, 20 * 0.09)) < LIMIT


def test_private_weights_match_a_direct_simulation(sotto):
    sites, clip, rho, draws = [(30, 2, 0.5), (2, 40, 1), (1, 10, 8)], 0.8, 0.25, 60000
    generator = np.random.default_rng(1)
    variance = stats.norm.expect(lambda x: min(x * x, clip * clip))

    def statistic(mean):
        total = 0
        for count, n, epsilon in sites:
            gain = epsilon / (2 * clip)
            sums = generator.normal(mean, 1, (draws, count, n)).clip(-clip, clip).sum(axis=2)
            messages = gain * sums + generator.laplace(size=sums.shape)
            total += gain * n / (gain**2 * n * variance + 2) * messages.sum(axis=1)
        return abs(total)

    power = np.mean(statistic(rho) > np.quantile(statistic(0), 0.95))
    file = table(sotto, sites, "count,samples,epsilon")
    keys = dict(machines_file=file, d=1, rho=rho, clip=clip, repetitions=40000)
    best, equal = sotto.rows(protocol="coordinate-laplace", weights=["optimal", "equal"], **keys)
    assert score(best, "power", power, 0.004) < LIMIT < score(equal, "power", power, 0.004)


@pytest.mark.parametrize(
    "protocol, n, d, rho",
    [
        ("rotated-laplace", 5, 1, 0.5),
        ("coordinate-laplace", 5, 4, 1.3),
        ("rotated-gaussian", 50, 1, 0.4),
    ],
)
def test_weighting_beats_equal_weights_and_dropping_either_group(sotto, protocol, n, d, rho):
    many, few = (1000, 0.1), (10, 2)
    files = [
        table(sotto, rows, "count,epsilon", f"{i}.csv")
        for i, rows in enumerate([[many, few], [many], [few]])
    ]
    keys = dict(protocol=protocol, n=n, d=d, rho=rho, clip=1, delta=1e-6, repetitions=20000)
    weighted, *dropped = sotto.rows(machines_file=files, **keys)
    equal = sotto.row(machines_file=files[0], weights="equal", **keys)
    for rival in [equal, *dropped]:
        assert gap(weighted, rival) > LIMIT


def test_coordinates_are_dealt_evenly(sotto):
    # Only as 6 | 3 + 3 | 2 + 2 + 2 | six times 1 do all four coordinates get six observations.
    file = table(sotto, [(1, 6), (2, 3), (3, 2), (6, 1)], "count,samples")
    keys = dict(machines_file=file, d=4, rho=1.2, alternative="spike", engine=ENGINES)
    for row in sotto.rows(protocol="directional-stouffer", repetitions=20000, **keys):
        assert score(row, "power", chi_square_power(4, 6 * 1.44)) < LIMIT


def test_coordinates_that_know_little_do_not_drown_the_rest(sotto):
    both = table(sotto, [(10, 2), (1000, 0.1)], "count,epsilon")
    few = table(sotto, [(10, 2)], "count,epsilon", "few.csv")
    keys = dict(protocol="coordinate-laplace", n=5, d=100, rho=8, clip=1, coordinates=1)
    weighted, dropped = sotto.rows(machines_file=[both, few], repetitions=4000, **keys)
    assert 0.2 < dropped["power"] < 0.9
    assert gap(weighted, dropped) > -2


def results(sotto, **keys):
    """Everything that a run finds, with each repetition's statistic."""
    rows = sotto.rows(**keys)
    with h5py.File(sotto.directory / "rows.h5") as file:
        numbers = np.sort(file["sample_sets/values"][...]).tobytes()
    return [{k: v for k, v in row.items() if k != "machines_file"} for row in rows], numbers


def test_neither_the_order_of_rows_nor_the_ranks_change_a_bit(sotto):
    rows = [*MIX, (40000, 1, 2, 0.25)]
    protocols = ["pooled", "signs-and-count", "rotated-gaussian", "fisher", "tippett", "e-mean"]
    keys = dict(protocol=protocols, d=5, rho=0.05, repetitions=112, engine="transcripts")
    expected = results(sotto, machines_file=table(sotto, rows), **keys)

    split = [(n, e, 1, b) for count, n, b, e in MIX for _ in range(count)] + [(1, 0.25, 4e4, 2)]
    random.Random(1).shuffle(split)
    lines = [f"ward {i};new;" + ";".join(map(str, row)) for i, row in enumerate(split)]
    text = "\r\n".join(["Sites", "", "Hospital;Notes;Samples;Epsilon;Count;Bits", *lines])
    (sotto.directory / "saved.csv").write_text(text.replace(".", ","), encoding="utf-8-sig")
    assert results(sotto, machines_file="saved.csv", ranks=3, **keys) == expected

    rows[0] = (13, *rows[0][1:])
    assert results(sotto, machines_file=table(sotto, rows), **keys)[1] != expected[1]


def test_one_row_is_the_plain_study(sotto):
    keys = dict(protocol=[*PROTOCOLS, "coin-count"], d=3, rho=0.5, repetitions=4000)
    plain = sotto.rows(m=12, n=6, b=4, epsilon=5, **keys)
    listed = sotto.rows(machines_file=table(sotto, [(12, 6, 4, 5)]), **keys)
    for first, second in zip(plain, listed, strict=True):
        assert abs(gap(first, second)) < LIMIT, first["protocol"]
        for name in ("clip", "delta", "coordinates", "bits_sent", "epsilon_spent"):
            assert first[name] == second[name]


def test_each_machine_spends_its_own_budget(sotto):
    keys = dict(machines_file=table(sotto, MIX), d=20, rho=0.1, repetitions=100)
    signs, private, count = sotto.rows(
        protocol=["rotated-signs", "coordinate-laplace", "coin-count"], **keys
    )
    assert signs["bits_sent"] == 9
    assert "each on 1 to 9 of 9 directions" in signs["design"]
    assert private["epsilon_spent"] == pytest.approx(40)
    assert private["clip"] == pytest.approx(math.sqrt(math.log(1 + 20 * 81)))
    assert "needs at least 5 bits" in count["status"] + str(count.get("note"))

    # The published noise is too little at a large epsilon, even if only one machine has that.
    file = table(sotto, [(50, 1), (1, 5000)], "count,epsilon")
    arguments = [f"machines_file={file}", "protocol=rotated-gaussian", "d=1", "rho=1", "delta=0.1"]
    assert "the budget is 5000" in sotto.refusal("check", *arguments)


def test_each_added_machine_adds_the_mean_sample_size(sotto):
    file = table(sotto, [(5, 1), (3, 10), (2, 100)], "count,samples")
    rows = sotto.rows(protocol="pooled", machines_file=file, m=range(1, 24), d=1, rho=0.15)
    for machine_count, row in enumerate(rows, 1):
        assert row["total_samples"] == math.floor(23.5 * machine_count + 0.5)
        assert score(row, "power", chi_square_power(1, row["total_samples"] * 0.15**2)) < LIMIT
    assert score(rows[3], "power", chi_square_power(1, 112 * 0.15**2)) > LIMIT


@pytest.mark.parametrize("seed", range(3))
def test_random_lists_scale_to_an_even_total_within_their_budgets(sotto, seed):
    random = np.random.default_rng(seed)
    sites = np.column_stack([random.integers(1, limit, 7) for limit in (4, 10 ** (seed + 1), 4)])
    file = table(sotto, sites.tolist(), "count,samples,epsilon")
    listed_count, listed_total = int(sites[:, 0].sum()), int(sites[:, 0] @ sites[:, 1])
    counts = [*range(1, 40), 10**6 + 1]
    keys = dict(protocol="coordinate-laplace", machines_file=file, d=1, rho=0, repetitions=1)
    for count, row in zip(counts, sotto.rows(**keys, m=counts), strict=True):
        assert row["total_samples"] == (count * listed_total + listed_count // 2) // listed_count
        assert round(row["epsilon_spent"], 9) in sites[:, 2]


def test_scaling_keeps_the_range_of_sizes(sotto):
    file = table(sotto, [(n,) for n in range(2, 82, 2)], "samples")
    rows = sotto.rows(protocol="single-machine", machines_file=file, m=[1, 20, 41], d=1, rho=0.2)
    for row, largest in zip(rows, [41, 79, 80], strict=True):
        assert score(row, "power", chi_square_power(1, largest * 0.2**2)) < LIMIT


@pytest.mark.parametrize("key, other", [("machines", 25), ("samples", 4)])
def test_solving_scales_the_mix(sotto, key, other):
    file = table(sotto, [(3, 10), (1, 70)], "count,samples")
    keys = dict(protocol="pooled", machines_file=file, d=1, rho=0.02, ranks=2)
    row = sotto.row(question="solve", solve_for=key, **keys)
    needed = (stats.norm.isf(0.025) + stats.norm.ppf(0.8)) ** 2 / 0.02**2 / other
    assert score(row, "solution", needed) < LIMIT
    assert row["solution_high"] < 1.1 * row["solution_low"]


def test_many_rows_share_their_memory(sotto):
    file = table(sotto, [(n,) for n in range(1, 601)], "samples")
    keys = dict(protocol="pooled", machines_file=file, d=400, rho=0.018, repetitions=400)
    assert score(sotto.row(**keys), "power", chi_square_power(400, 180300 * 0.018**2)) < LIMIT


@pytest.mark.parametrize(
    "text, arguments, words",
    [
        ("count,epsilom\n1,1", "epsilon=1", ["sites.csv", "'epsilom'", "mean 'epsilon'"]),
        ("name,epsilon,beds\nA,1,40", "", ["sites.csv", "'beds'"]),
        ("3,1\n4,2\n5,0.5", "", ["sites.csv:1", "header"]),
        ("samples,epsilon\n5,1\n2.5,1", "", ["sites.csv:3", "'samples'", "whole"]),
        ("samples,epsilon\n5,1\n5,0", "", ["sites.csv:3", "'epsilon'", "at least 1e-09"]),
        ("samples,epsilon\n5,1\n5,", "", ["sites.csv:3", "'epsilon'", "missing"]),
        ("count,epsilon\n-1,1", "", ["sites.csv:2", "'count'"]),
        ("count,epsilon\n0,1", "", ["sites.csv", "adds up to 0"]),
        ("count,epsilon\n1e12,1\n1,2", "", ["sites.csv", "adds up to 1000000000001"]),
        ("samples,epsilon\n5,1", "epsilon=2", ["epsilon is a column of sites.csv"]),
        ("samples,epsilon\n5,1", "samples=2", ["samples is a column of sites.csv"]),
        ("samples,epsilon\n5,1", "samples=1", ["samples is a column of sites.csv"]),
        ("samples,epsilon\n5,1", "clip=1/n", ["uses samples, which is not set"]),
        ("samples,epsilon\n5,1", "question=solve solve_for=epsilon", ["epsilon is a column"]),
        ("samples\n5", "", ["'epsilon' is missing"]),
        ("samples,epsilon\n5,1", "clip=1/m", ["uses machines, which is not set"]),
        pytest.param(
            "samples\n" + "\n".join(map(str, range(1, 100002))),
            "epsilon=1",
            ["sites.csv:100002", "limit of 100000"],
            id="too many rows",
        ),
    ],
)
def test_bad_files_are_refused(sotto, text, arguments, words):
    (sotto.directory / "sites.csv").write_text(text + "\n")
    study = ["protocol=rotated-laplace", "machines_file=sites.csv", "d=2", "rho=1"]
    message = sotto.refusal("check", *study, *arguments.split())
    assert all(word in message for word in words), message
