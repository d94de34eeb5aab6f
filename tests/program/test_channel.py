"""`sotto channel` against reference values, and against searches that assume no structure."""

import csv
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, spatial, special, stats

REFERENCE = list(csv.DictReader((Path(__file__).parents[1] / "reference/channels.csv").open()))
TERMS = {
    "hellinger": lambda a, b: (np.sqrt(a) - np.sqrt(b)) ** 2 / 2,
    "tv": lambda a, b: abs(a - b) / 2,
    "kl": special.kl_div,
    "chi-square": lambda a, b: (a - b) ** 2 / np.maximum(b, 1e-300),
}


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def best(sotto, p, q, **options):
    """The program's answer, with the matrix as an array and the maximised divergence as `value`."""
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]
    lists = [",".join(map(str, x)) if not isinstance(x, str) else x for x in (p, q)]
    text = sotto("channel", "--p", lists[0], "--q", lists[1], "--json", *arguments).stdout
    answer = json.loads(text, parse_constant=refuse_constant)
    answer["channel"] = np.array(answer["channel"], dtype=float)
    answer["value"] = float(answer[answer["objective"]])
    return answer


def random_pair(seed, symbols, spread=0.5):
    return np.random.default_rng(seed).dirichlet([spread] * symbols, size=2)


def divergence(name, channels, p, q):
    """Of each matrix in `channels`, whose rows are symbols."""
    a, b = p @ channels, q @ channels
    if name != "chernoff":
        return TERMS[name](a, b).sum(axis=-1)
    low, high = np.zeros(a.shape[:-1] + (1,)), np.ones(a.shape[:-1] + (1,))

    def overlap(order):
        return (a**order * b ** (1 - order)).sum(axis=-1, keepdims=True)

    for _ in range(50):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falls = overlap(left) > overlap(right)
        low, high = np.where(falls, left, low), np.where(falls, high, right)
    return -np.log(overlap((low + high) / 2))[..., 0]


def check(answer, name, p, q, expected, outputs=None, epsilon=None, delta=0):
    """The matrix is a channel within the constraint, and attains the expected value."""
    matrix = answer["channel"]
    assert matrix.min() >= 0 and matrix.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert matrix.shape[1] <= (outputs or len(p))
    if epsilon:
        assert all(matrix.max(axis=0) <= math.exp(epsilon) * matrix.min(axis=0) + delta + 1e-12)
    assert answer["value"] == pytest.approx(expected, rel=1e-9)
    assert divergence(name, matrix, p, q) == pytest.approx(expected, rel=1e-9)


def private_vertices(symbols, outputs, epsilon, delta=0):
    """Every corner of the polytope of private channels; a convex function peaks at one."""
    size = symbols * outputs
    entry = np.eye(size).reshape(symbols, outputs, size)
    sides = [(-row, 0) for row in np.eye(size)]
    for x, z in itertools.permutations(range(symbols), 2):
        sides += [(row, delta) for row in entry[x] - math.exp(epsilon) * entry[z]]
    normals, limits = map(np.array, zip(*sides))
    free = (entry[:, :-1] - entry[:, -1:]).reshape(-1, size)
    centre = np.full(size, 1 / outputs)
    spaces = np.column_stack([normals @ free.T, normals @ centre - limits])
    corners = spatial.HalfspaceIntersection(spaces, np.zeros(len(free))).intersections
    return np.maximum(centre + corners @ free, 0).reshape(-1, symbols, outputs)


@pytest.mark.parametrize("row", REFERENCE)
def test_reference_values(sotto, row):
    p, q = (np.array(row[name].split(), dtype=float) for name in "pq")
    outputs, epsilon = int(row["outputs"] or 0), float(row["epsilon"] or 0)
    answer = best(sotto, p, q, outputs=outputs, epsilon=epsilon)
    check(answer, "hellinger", p, q, float(row["hellinger_squared"]), outputs, epsilon)
    assert answer["exact"]


@pytest.mark.parametrize("name", [*TERMS, "chernoff"])
@pytest.mark.parametrize("outputs", [2, 3, 4])
def test_few_outputs_match_every_map(sotto, name, outputs):
    p, q = random_pair(outputs, 6)
    maps = np.eye(outputs)[list(itertools.product(range(outputs), repeat=6))]
    answer = best(sotto, p, q, outputs=outputs, divergence=name)
    check(answer, name, p, q, divergence(name, maps, p, q).max(), outputs)
    assert answer["upper_bound"] == pytest.approx(answer["value"], rel=1e-3)


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("epsilon", [0.3, 2, 3.5, 5, 8])
def test_privacy_matches_the_staircase_programme(sotto, name, epsilon):
    p, q = random_pair([int(10 * epsilon), len(name)], 9)
    columns = np.array(list(itertools.product([math.exp(-epsilon), 1], repeat=9))).T
    gains = TERMS[name](p @ columns, q @ columns)
    solved = optimize.linprog(-1e3 * gains, A_eq=columns, b_eq=np.ones(9))
    answer = best(sotto, p, q, epsilon=epsilon, divergence=name)
    check(answer, name, p, q, -solved.fun / 1e3, epsilon=epsilon)


@pytest.mark.parametrize("outputs,epsilon,delta", [(3, 3, 0), (3, 5, 0), (2, 1, 0), (2, 0.2, 0.1)])
def test_private_outputs_match_every_corner(sotto, outputs, epsilon, delta):
    corners = private_vertices(4, outputs, epsilon, delta)
    for seed, name in enumerate([*TERMS, "chernoff"] * 2):
        p, q = random_pair(seed, 4)
        options = dict(outputs=outputs, epsilon=epsilon, delta=delta)
        answer = best(sotto, p, q, divergence=name, **options)
        check(answer, name, p, q, divergence(name, corners, p, q).max(), **options)


@pytest.mark.parametrize("name", ["hellinger", "kl", "chi-square"])
@pytest.mark.parametrize("outputs,epsilon", [(16, None), (5, 9), (None, 9), (None, 4), (2, 3)])
def test_many_symbols_match_the_plain_recurrence(sotto, name, outputs, epsilon):
    p, q = random_pair(len(name), 200, spread=2)
    order = np.argsort(p / q)
    odds = math.exp(-epsilon) if epsilon else 0
    sums = [np.append(0, np.cumsum(x[order])) for x in (p, q)]
    terms = TERMS[name](*(odds + (1 - odds) * abs(s - s[:, None]) for s in sums))
    terms[np.tril_indices(201)] = -np.inf
    layer, values = terms[0], []
    for runs in range(2, (outputs or 200) + 1):
        layer = (layer[:, None] + terms).max(axis=0)
        values.append(layer[-1] / (1 + odds * (runs - 1)))
    answer = best(sotto, p, q, outputs=outputs, epsilon=epsilon, divergence=name)
    check(answer, name, p, q, max(values), outputs, epsilon)


def renyi(order, a, b):
    """The larger of the two Renyi divergences between coins."""

    def one_way(x, y):
        heads = order * np.log(x) + (1 - order) * np.log(y)
        return np.logaddexp(heads, order * np.log1p(-x) + (1 - order) * np.log1p(-y)) / (order - 1)

    return np.maximum(one_way(a, b), one_way(b, a))


@pytest.mark.parametrize("order,budget", [(2, 0.5), (1.2, 2), (8, 1), (None, 0.1), (None, 1.5)])
def test_renyi_and_concentrated_bits_beat_a_grid(sotto, order, budget):
    def spent(a, b):
        if order:
            return renyi(order, a, b)
        orders = 1 + np.geomspace(1e-6, 100, 60 if np.ndim(a) else 5000)
        return (renyi(orders, np.array(a)[..., None], np.array(b)[..., None]) / orders).max(axis=-1)

    a, b = np.meshgrid(*[special.expit(np.linspace(-7, 7, 141))] * 2)
    allowed = spent(a, b) <= budget * 0.99
    subsets = np.array(list(itertools.product([False, True], repeat=4)))
    ones = np.where(subsets[:, None], a[allowed][:, None], b[allowed][:, None])
    options = dict(renyi_order=order, epsilon=budget) if order else dict(zcdp=budget)
    for p, q in (random_pair(1, 4), np.array([[0.1, 0.3, 0.3, 0.3], [0, 0.3, 0.35, 0.35]])):
        answer = best(sotto, p, q, **options)
        on_grid = divergence("hellinger", np.stack([1 - ones, ones], axis=-1), p, q).max()
        assert on_grid <= answer["value"] < 1.2 * on_grid
        column = answer["channel"][:, 1]
        assert spent(column.max(), column.min()) == pytest.approx(budget, rel=1e-5)


def total_error(p, q, samples):
    counts = [c for c in itertools.product(range(samples + 1), repeat=len(p) - 1)]
    counts = np.array([(*c, samples - sum(c)) for c in counts if sum(c) <= samples])
    ways = special.gammaln(samples + 1) - special.gammaln(counts + 1).sum(axis=1)
    return np.exp(ways + np.minimum(*(special.xlogy(counts, x).sum(axis=1) for x in (p, q)))).sum()


@pytest.mark.parametrize(
    "p,q",
    [
        ([0.8, 0.2], [0.3, 0.7]),
        ([0.5, 0.5], [0.51, 0.49]),
        ([0.001, 0.999], [0.004, 0.996]),
        ([0.01, 0.99], [0, 1]),
        ([0.48, 0.51, 0.01], [0.5, 0.5, 0]),
        ([0.2, 0.3, 0.5], [0.3, 0.35, 0.35]),
        ([0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1]),
    ],
)
def test_sample_complexity_is_the_least_that_will_do(sotto, p, q):
    samples = best(sotto, p, q)["sample_complexity"]
    assert total_error(p, q, samples) <= 0.1 < total_error(p, q, samples - 1)


def test_many_close_symbols_reach_the_normal_limit(sotto):
    tilt = 1e-5 * np.linspace(-1, 1, 5000)
    np.savetxt(sotto.directory / "p.txt", (1 + tilt) / 5000)
    (sotto.directory / "q.csv").write_text("\ufeffsymbol;count\r\n" + "x;7\r\n" * 5000)
    answer = best(sotto, "p.txt", "q.csv", outputs=2)
    limit = (2 * stats.norm.isf(0.05)) ** 2 / tilt.var()
    assert answer["unconstrained"]["sample_complexity"] == pytest.approx(limit, rel=1e-4)
    assert answer["loss_against_unconstrained"] == pytest.approx(4 / 3, rel=1e-4)


def test_scheffe_can_need_the_square_of_the_best_bits_samples(sotto):
    for rare in (1e-2, 1e-4, 1e-6):
        answer = best(sotto, [0.5 - 2 * rare, 0.5 + rare, rare], [0.5, 0.5, 0], outputs=2)
        assert answer["sample_complexity"] == math.ceil(math.log(0.1) / math.log1p(-rare))
        scheffe = answer["scheffe"]["sample_complexity"]
        assert scheffe == pytest.approx((stats.norm.isf(0.05) / (2 * rare)) ** 2, rel=2e-3)
        assert answer["loss_against_scheffe"] == answer["sample_complexity"] / scheffe


@pytest.mark.parametrize("epsilon,outputs", [(100, None), (690, 3), (800, None), (1500, 2)])
def test_a_huge_budget_gives_the_limit_without_privacy(sotto, epsilon, outputs):
    p, q = [0.5, 0.3, 0.2, 0], [0.25, 0.15, 0.4, 0.2]
    free = best(sotto, p, q, outputs=outputs)
    answer = best(sotto, p, q, outputs=outputs, epsilon=epsilon)
    assert answer["value"] == pytest.approx(free["value"], rel=1e-12)
    assert answer["sample_complexity"] == free["sample_complexity"]


def test_a_tiny_budget_keeps_its_digits(sotto):
    answer = best(sotto, [0.48, 0.51, 0.01], [0.5, 0.5, 0], epsilon=1e-7)
    limit = (1e-7 * 0.02) ** 2 / 8
    assert [answer["value"] / limit, answer["chernoff"] / limit] == pytest.approx([1, 1], rel=1e-5)


def test_equal_disjoint_and_infinitely_distant_pairs(sotto):
    same = best(sotto, [1, 2, 0], [2, 4, 0], outputs=2, epsilon=1, divergence="chernoff")
    assert (same["value"], same["sample_complexity"]) == (0, "Infinity")
    apart = best(sotto, [1, 1, 0], [0, 0, 1], outputs=2, divergence="chernoff")
    assert (apart["value"], apart["sample_complexity"]) == (math.inf, 1)
    distant = best(sotto, [1, 2, 3, 4], [0, 5, 3, 1], outputs=3, divergence="kl")
    assert (distant["kl"], distant["outputs"], distant["exact"]) == ("Infinity", 3, True)


def test_the_table_shows_the_channel_and_its_rivals(sotto):
    text = sotto("channel", "--p", "48, 51, 1", "--q", "0.5 0.5 0", "--bits", 1).stdout
    rows = [line.split() for line in text.splitlines()]
    assert ["1", "0.01", "0", "1", "0", "2"] in rows
    assert ["samples", "for", "total", "error", "0.1", "230"] in [row[:6] for row in rows]


@pytest.mark.parametrize(
    "arguments,cause",
    [
        (["--p=0.5,-0.1,0.6"], "--p: value 2 is -0.1"),
        (["--p", ""], "empty"),
        (["--p=0.5,,0.5"], "value 2: a value is missing"),
        (["--p=0.5,half"], "'half' is not a number"),
        (["--p=0.5,nan"], "not a finite number"),
        (["--p=0.5,0.3"], "sum to 0.8"),
        (["--p=0,0"], "every value is 0"),
        (["--p=1,2,3"], "p has 3 values and q has 2"),
        (["--p=absent.csv"], "cannot read 'absent.csv'"),
        (["--p=1,2", "--outputs=1"], "at least 2"),
        (["--p=1,2", "--epsilon=-1"], "--epsilon is -1"),
        (["--p=1,2", "--epsilon=nan"], "--epsilon is nan"),
        (["--p=1,2", "--delta=0.1"], "--epsilon"),
        (["--p=1,2", "--zcdp=1", "--outputs=3"], "2 outputs"),
        (["--p=1,2", "--divergence=bregman"], "chernoff"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sotto, arguments, cause):
    assert cause in sotto.refusal("channel", "--q=1,1", *arguments)


def test_too_much_work_is_refused(sotto):
    np.savetxt(sotto.directory / "p.txt", np.arange(30000), fmt="%d")
    np.savetxt(sotto.directory / "q.txt", np.ones(30000), fmt="%d")
    assert "limit" in sotto.refusal("channel", "--p=p.txt", "--q=q.txt", "--outputs=20000")
