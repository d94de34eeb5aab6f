"""The tuned protocols, against the published ones and against their own descriptions."""

import math
import random
import re

import numpy as np
import pytest
from scipy import stats

PUBLISHED = {
    ("bits", "local"): ["coin-vote", "coordinate-signs", "coin-count", "signs-and-count"],
    ("epsilon", "local"): ["coordinate-laplace", "coordinate-gaussian"],
}
PUBLISHED["bits", "shared"] = [*PUBLISHED["bits", "local"], "rotated-signs"]
PUBLISHED["epsilon", "shared"] = [
    *PUBLISHED["epsilon", "local"],
    *("rotated-laplace", "rotated-gaussian"),
]
TUNED = {"bits": "tuned-bits", "epsilon": "tuned-private"}
SIGNALS = ["rademacher", "spike"]
ENGINES = ["totals", "transcripts", "observations"]
# Some 400 comparisons; all of them stay within this many standard errors with probability 0.99.
LIMIT = 4.2


def budget_of(keys):
    return "bits" if "bits" in keys else "epsilon"


def error(row):
    return max((row["power_high"] - row["power_low"]) / 3.92, 1e-4)


def lead(row, other):
    """How many standard errors more power the first row has."""
    return (row["power"] - other["power"]) / math.hypot(error(row), error(other))


def has_size_alpha(row):
    # A size rests on few rejections, so its error is symmetric only in logarithms.
    spread = math.log(row["size_high"] / row["size_low"]) / 3.92
    return abs(math.log(row["size"] / row["alpha"])) < LIMIT * spread


@pytest.mark.parametrize(
    "keys, factor",
    [
        (dict(samples=30, dimension=256, bits=1, rho=0.2), 2.4),
        (dict(samples=30, dimension=64, bits=1, rho=0.03), 1.75),
        (dict(samples=1, dimension=16, epsilon=1, delta=1e-6, rho=0.2), 15),
        (dict(samples=10, dimension=8, epsilon=0.1, delta=1e-6, rho=0.2), 10),
        (dict(samples=100, dimension=32, epsilon=1, delta=1e-6, rho=0.03), 4),
        (dict(samples=1000, dimension=64, epsilon=1, delta=1e-6, rho=0.005), 9),
    ],
)
def test_far_fewer_machines_than_any_published_protocol(sotto, keys, factor):
    budget = budget_of(keys)
    solving = dict(question="solve", solve_for="machines", precision=0.015, repetitions=1e6)
    needed = sotto.row(**keys, **solving, protocol=TUNED[budget])["solution"]
    rivals = sotto.rows(
        **keys,
        protocol=PUBLISHED[budget, "shared"],
        machines=round(factor * needed),
        repetitions=40000,
    )
    # The lower limit shows that the comparison is with a rival that works.
    assert 0.4 < max(row["power"] or 0 for row in rivals) < 0.8


def random_setting(seed):
    draw = random.Random(seed)

    def between(low, high):
        return math.exp(draw.uniform(math.log(low), math.log(high)))

    keys = dict(
        machines=round(between(2, 1e5)),
        samples=round(between(1, 1000)),
        dimension=round(between(1, 100)),
        alpha=draw.choice([0.05, 0.05, 0.01]),
    )
    if seed % 2 == 0:
        keys["bits"] = round(between(1, 64))
    else:
        keys.update(epsilon=round(between(0.1, 8), 2), delta=draw.choice([0, 1e-6, 1e-6]))
    return keys, draw.choice(["shared", "local"])


def boundary(sotto, keys, randomness):
    """Where the tuned protocol's worse power is 0.8 or, if it never is, a very long signal."""
    rows = sotto.rows(
        **keys,
        protocol=TUNED[budget_of(keys)],
        randomness=randomness,
        alternative=SIGNALS,
        question="solve",
        repetitions=1000,
    )
    return min(max(row["solution"] or math.inf for row in rows), 100)


def worst_rows(sotto, keys, randomness, rhos, repetitions):
    """For each rho, the worse row of the tuned protocol and of its strongest published rival."""
    budget = budget_of(keys)
    rows = sotto.rows(
        **keys,
        protocol=[TUNED[budget], *PUBLISHED[budget, randomness]],
        randomness=randomness,
        alternative=SIGNALS,
        rho=rhos,
        repetitions=repetitions,
    )
    worst = {}
    for row in sorted((row for row in rows if row["status"] == "ok"), key=lambda r: r["power"]):
        worst.setdefault(row["rho"], {}).setdefault(row["protocol"], row)
    return [
        (at.pop(TUNED[budget]), max(at.values(), key=lambda row: row["power"]))
        for _, at in sorted(worst.items())
    ]


@pytest.mark.parametrize("seed", range(50))
def test_no_published_protocol_is_stronger_at_the_target(sotto, seed):
    keys, randomness = random_setting(seed)
    rho = boundary(sotto, keys, randomness)
    # Away from the target, the curves of designs with bits can cross: see docs/tuned.md.
    rhos = [rho] if "bits" in keys else [0.75 * rho, rho, 1.3 * rho]
    for tuned, rival in worst_rows(sotto, keys, randomness, rhos, 6000 // len(rhos)):
        assert lead(tuned, rival) > -LIMIT, tuned["design"]
    assert has_size_alpha(tuned)
    if "bits" in keys:
        assert tuned["bits_sent"] <= keys["bits"]
    else:
        assert tuned["epsilon_spent"] <= keys["epsilon"] * (1 + 1e-11)
        assert tuned["delta_spent"] <= keys["delta"]
    assert randomness == "shared" or "shared" not in tuned["design"]


def test_a_design_for_a_low_target_wins_where_the_usual_one_loses(sotto):
    keys = dict(machines=1e5, samples=1, dimension=32, bits=1, rho=0.03, repetitions=20000)
    rival = sotto.row(**keys, protocol="rotated-signs")
    usual, modest = sotto.rows(**keys, protocol="tuned-bits", target_power=[0.8, 0.2])
    assert lead(usual, rival) < -LIMIT < lead(modest, rival)


# A cell for each kind of design: machines, samples, dimension, other keys, its description.
KINDS = [
    (12, 2, 8, dict(bits=1, rho=1.2), r"whether \|Z\|\^2 > [\d.]+;"),
    (6, 2, 24, dict(bits=3, rho=1.4), r"7 cuts .* \|Z\|\^2;"),
    (150, 1, 3, dict(bits=7, rho=0.25), r"3 of 3 coordinates, .* 4 cuts"),
    (5, 1, 2, dict(bits=12, rho=1.2), r"63 cuts"),
    (400, 1, 10, dict(bits=2, rho=0.5), r"2 of \d shared .* Z_i > 0;"),
    (20, 1, 6, dict(epsilon=2, rho=1.8), r"\|Z\|\^2.* randomised response"),
    (200, 1, 2, dict(epsilon=4, rho=0.25), r"Z_i by randomised response"),
    (200, 6, 2, dict(epsilon=0.3, rho=0.6, randomness="local"), "vote"),
    (150, 15, 2, dict(epsilon=0.15, rho=0.5), "vote"),
    (30, 30, 2, dict(epsilon=1, rho=0.18, delta=0), "Laplace"),
    (6, 60, 5, dict(epsilon=1, rho=0.3, delta=0.05), "normal noise"),
]


@pytest.mark.parametrize("machines, samples, dimension, keys, words", KINDS)
def test_the_engines_agree(sotto, machines, samples, dimension, keys, words):
    totals, *others = sotto.rows(
        **keys,
        protocol=TUNED[budget_of(keys)],
        machines=machines,
        samples=samples,
        dimension=dimension,
        engine=ENGINES,
        repetitions=20000,
    )
    assert re.search(words, totals["design"])
    assert 0.3 < totals["power"] < 0.9
    for row in others:
        assert abs(lead(row, totals)) < LIMIT
    assert all(has_size_alpha(row) for row in [totals, *others])


def numbers(pattern, row):
    return map(float, re.search(pattern, row["design"]).groups())


def randomised_power(null, alternative, alpha=0.05):
    """Of the one-sided test, from the pmf of the statistic in rising order."""
    sizes, powers = (np.cumsum([0, *probabilities[::-1]]) for probabilities in (null, alternative))
    return np.interp(alpha, sizes, powers)


def test_the_description_of_a_private_norm_gives_its_exact_power(sotto):
    m, d, rho = 15, 40, 3
    keys = dict(protocol="tuned-private", machines=m, dimension=d, rho=rho, repetitions=100000)
    row = sotto.row(**keys, epsilon=1.5)
    cut, epsilon = numbers(r"\^2 > (\S+) by randomised response at epsilon (\S+);", row)

    def power(epsilon):
        lie = 1 / (1 + math.exp(epsilon))
        above = stats.chi2.sf(cut, d), stats.ncx2.sf(cut, d, rho**2)
        return randomised_power(
            *(stats.binom.pmf(range(m + 1), m, lie + (1 - 2 * lie) * p) for p in above)
        )

    assert epsilon == 1.5 and row["bits_sent"] == 1
    assert abs(row["power"] - power(epsilon)) < LIMIT * error(row)
    assert abs(row["power"] - power(1.1 * epsilon)) > LIMIT * error(row)


@pytest.mark.parametrize(
    "n, m, epsilon", [(7, 200, 0.2), (400, 200, 0.01), (10**5, 10**10, 1e-4)]
)
def test_the_description_of_a_vote_gives_its_power(sotto, n, m, epsilon):
    rho = 6 / (n * epsilon * math.sqrt(m))
    keys = dict(protocol="tuned-private", machines=m, samples=n, dimension=1, delta=0)
    row = sotto.row(**keys, epsilon=epsilon, rho=rho, repetitions=100000)
    assert list(numbers(r"vote .* at epsilon (\S+);", row)) == [epsilon]

    def power(epsilon):
        positives = np.arange(n + 1)
        # The count plus two-sided geometric noise, against n / 2; a tie is settled by a coin.
        noise = stats.dlaplace(epsilon)
        gap = n / 2 - positives
        ones = noise.sf(np.floor(gap)) + (noise.pmf(gap) / 2 if n % 2 == 0 else 0)
        p = stats.binom.pmf(positives, n, stats.norm.cdf(rho)) @ ones
        if m > 1000:
            return stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, m * (2 * p - 1) ** 2)
        distances = np.abs(np.arange(m + 1) - m // 2)
        return randomised_power(
            *(np.bincount(distances, stats.binom.pmf(range(m + 1), m, q)) for q in (0.5, p))
        )

    assert abs(row["power"] - power(epsilon)) < LIMIT * error(row)
    assert abs(row["power"] - power(1.1 * epsilon)) > LIMIT * error(row)


@pytest.mark.parametrize("budget, huge", [("bits", [4096, 1e9]), ("epsilon", [800, 1500, 1e9])])
def test_huge_budgets_give_the_unconstrained_limit(sotto, budget, huge):
    pooled = stats.ncx2.sf(stats.chi2.isf(0.05, 6), 6, 12)
    keys = dict(machines=[1, 3, 1e4], samples=2, dimension=6, rho="sqrt(6/m)", alternative=SIGNALS)
    for row in sotto.rows(**keys, **{budget: huge}, protocol=TUNED[budget], repetitions=4000):
        assert abs(row["power"] - pooled) < LIMIT * error(row), row["design"]


def test_every_corner_has_a_design_within_its_budget(sotto):
    keys = dict(machines=[1, 1e12], samples=[1, 1e9], dimension=[1, 300], rho=1, repetitions=16)
    rows = sotto.rows(**keys, protocol="tuned-private", epsilon=[1e-9, 1e9], delta=[0, 1e-300, 0.9])
    rows += sotto.rows(**keys, protocol="tuned-private", epsilon=1)
    rows += sotto.rows(**keys, protocol="tuned-bits", bits=[1, 1e9], alpha=[0.01, 0.99])
    for row in rows:
        assert row["status"] == "ok" and 0 <= row["power"] <= 1


def test_the_design_does_not_depend_on_the_signal(sotto):
    keys = dict(machines=500, samples=50, dimension=12, epsilon=1, repetitions=16)
    rows = sotto.rows(**keys, protocol="tuned-private", rho=[0, 0.1, 9], alternative=SIGNALS)
    assert len({row["design"] for row in rows}) == 1


def write_sites(sotto, budget, rows):
    lines = [f"count,samples,{budget}", *(",".join(map(str, row)) for row in rows)]
    (sotto.directory / "sites.csv").write_text("\n".join(lines))
    return dict(machines_file="sites.csv", protocol=TUNED[budget])


@pytest.mark.parametrize("randomness", ["shared", "local"])
@pytest.mark.parametrize(
    "budget, rows, rho",
    [
        ("epsilon", [(1, 40 + 9 * i, (0.5, 1, 2)[i % 3]) for i in range(40)], 0.12),
        ("epsilon", [(1000, 20, 0.1), (10, 20, 2)], 0.35),
        ("bits", [(60, 5, 1), (20, 30, 3), (4, 100, 16)], 0.17),
    ],
)
def test_unequal_machines_beat_the_published_protocols(sotto, budget, rows, rho, randomness):
    keys = write_sites(sotto, budget, rows)
    keys["protocol"] = [TUNED[budget], *PUBLISHED[budget, randomness]]
    results = sotto.rows(
        **keys, dimension=8, rho=rho, randomness=randomness, alternative=SIGNALS, repetitions=2000
    )
    worst = {}
    for row in sorted((row for row in results if row["status"] == "ok"), key=lambda r: r["power"]):
        worst.setdefault(row["protocol"], row)
    tuned = worst.pop(TUNED[budget])
    assert has_size_alpha(tuned) and tuned["design"].count("weighted ") >= len(rows)
    assert min(lead(tuned, rival) for rival in worst.values()) > 2


def test_unequal_machines_agree_across_engines_and_orders(sotto):
    rows = [(100, 4, 0.3), (3, 40, 2), (10, 1, 5)]
    keys = dict(dimension=3, rho=0.3, delta=0)
    totals, *others = sotto.rows(**write_sites(sotto, "epsilon", rows), **keys, engine=ENGINES)
    assert 0.3 < totals["power"] < 0.9
    assert all(abs(lead(row, totals)) < LIMIT for row in others)
    shuffled = sotto.row(**write_sites(sotto, "epsilon", rows[::-1]), **keys)
    assert (shuffled["power"], shuffled["design"]) == (totals["power"], totals["design"])


def test_weighting_beats_equal_weights_and_dropping_a_group(sotto):
    many, few = (1000, 1, 0.1), (10, 1, 2)
    keys = dict(dimension=16, rho=2.2)
    both = write_sites(sotto, "epsilon", [many, few])
    weighted, *others = sotto.rows(**both, **keys, weights=["optimal", "equal"])
    others += [sotto.row(**write_sites(sotto, "epsilon", [row]), **keys) for row in (many, few)]
    assert min(lead(weighted, row) for row in others) > LIMIT
