"""`sotto combine` against 50-digit values, scipy, closed forms and simulation."""

import csv
import io
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, special, stats

LN10 = math.log(10)


def combined(sotto, text, *arguments):
    rows = csv.DictReader(io.StringIO(sotto("combine", *arguments, input=text).stdout))
    return {row["method"]: row for row in rows}


def column(values):
    return "\n".join(map(str, values)) + "\n"


def log_p(sotto, logs, method, *arguments):
    """The logarithm of the combined p-value, from the logarithms of the trials'."""
    rows = combined(sotto, column(logs), "--scale", "ln", "--method", method, *arguments)
    return float(rows[method]["log10_p_value"]) * LN10


def log_p_of_mean(sotto, trials, power, log_mean):
    return log_p(sotto, [log_mean] * trials, "generalised-mean", f"--mean-power={power}")


@pytest.mark.parametrize(
    "text, arguments, expected",
    [
        (
            "0.1\n0.1\n0.1\n",
            [],
            {"pearson": 0.004160252345444, "tippett": 0.271, "mudholkar-george": 0.01970566342747},
        ),
        ("1e-5\n1\n", [], {"fisher": 1.251292546497e-4, "stouffer": 1, "pearson": 1}),
        ("0\n0.5\n", [], {"fisher": 0, "stouffer": 0, "edgington": 0.125, "generalised-mean": 0}),
        ("1\n1\n", [], {"fisher": 1, "edgington": 1, "generalised-mean": 1, "tippett": 1}),
        (
            "p,w\n0.01,1\n0.2,4\n0.3,9\n",
            ["--weights", "w"],
            {"stouffer": 0.1464422142261, "bonferroni": 0.14},
        ),
        ("e\n2\n10\n0.5\n", ["--e-values"], {"e-product": 0.1, "e-mean": 0.24}),
        ("e\n0\n10\n", ["--e-values"], {"e-product": 1, "e-mean": 0.2}),
        ("e,n\n2,3\n10,1\n", ["--e-values", "--weights", "n"], {"e-mean": 0.25}),
        ("2\n3\n", ["--scale", "minus-log10"], {"bonferroni": 0.002}),
    ],
)
def test_known_values(sotto, text, arguments, expected):
    rows = combined(sotto, text, *arguments)
    for method, p in expected.items():
        assert float(rows[method]["p_value"]) == pytest.approx(p, rel=1e-11, abs=0), method


def test_agrees_with_scipy(sotto):
    p = np.random.default_rng(1).uniform(size=40) ** 1.3
    rows = combined(sotto, column(p))
    for method in "fisher", "pearson", "stouffer", "tippett":
        statistic, value = stats.combine_pvalues(p, method)
        assert float(rows[method]["statistic"]) == pytest.approx(statistic, rel=1e-12)
        assert float(rows[method]["p_value"]) == pytest.approx(value, rel=1e-11)
    assert log_p(sotto, np.log(p), "generalised-mean", "--mean-power=0") == pytest.approx(
        math.log(stats.combine_pvalues(p)[1]), rel=1e-11
    )


@pytest.mark.parametrize("p", [1e-300, 0.05, 0.5, 0.99])
def test_one_trial_is_its_own_combination(sotto, p):
    rows = combined(sotto, column([p]))
    assert len(rows) == 8
    for row in rows.values():
        assert float(row["p_value"]) == pytest.approx(p, rel=1e-9, abs=0), row
    assert rows["bonferroni"]["reject"] == ("true" if p <= 0.05 else "false")


def test_values_below_the_smallest_double(sotto):
    x = 2000
    rows = combined(sotto, column([-x / 2] * 2), "--scale", "ln")
    logs = {name: float(row["log10_p_value"]) * LN10 for name, row in rows.items()}
    z = math.sqrt(2) * special.ndtri_exp(-x / 2)
    expected = {
        "fisher": math.log(1 + x) - x,
        "pearson": math.log(2) - x,
        "mudholkar-george": math.log(x - 1) - x,
        "edgington": math.log(2) - x,
        "stouffer": special.log_ndtr(z),
        "tippett": math.log(2) - x / 2,
        "bonferroni": math.log(2) - x / 2,
        "generalised-mean": -x / 2,
    }
    assert logs == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    "trials, mean", [(2, "0.6"), (3, "0.4"), (4, "0.5"), (10, "0.11"), (60, "0.55"), (700, "0.01")]
)
def test_edgington_has_the_irwin_hall_distribution(sotto, trials, mean):
    x = trials * Fraction(mean)
    cdf = sum((-1) ** k * math.comb(trials, k) * (x - k) ** trials for k in range(int(x) + 1))
    expected = math.log(cdf.numerator) - math.log(cdf.denominator) - math.lgamma(trials + 1)
    found = log_p(sotto, [math.log(float(mean))] * trials, "edgington")
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
@pytest.mark.parametrize("power", [-100, -3, -1, -0.7, -0.25, -0.001, 0.001, 0.3, 2, 100])
@pytest.mark.parametrize("mean", [1e-30, 1e-3, 0.3, 0.995])
def test_power_mean_of_two_trials(sotto, power, mean):
    # With q the smaller p-value over the mean, the larger must be below (2 - q^r)^(1/r) times it.
    def log_width(log_q):
        room = 2 - math.exp(min(power * log_q, 1))
        limit = min(math.log(room) / power, -math.log(mean)) if room > 0 else -math.log(mean)
        return log_q + limit + math.log(-math.expm1(log_q - limit))

    rest = 2 - math.exp(min(-power * math.log(mean), 1))
    kink = math.log(rest) / power if rest > 0 else -40
    edges = [-math.inf, kink - 1, kink, *(kink * (1 - 10.0**-k) for k in range(14, 0, -1)), 0]
    area = sum(
        integrate.quad(lambda v: math.exp(log_width(v)), low, high, epsabs=0, epsrel=1e-9)[0]
        for low, high in zip(edges, edges[1:])
    )
    expected = math.log(2 * area) + 2 * math.log(mean)
    assert log_p_of_mean(sotto, 2, power, math.log(mean)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("power", [-5, -1, -0.4, -0.02, 0.02, 0.5, 20])
@pytest.mark.parametrize("trials", [3, 50])
def test_power_mean_against_simulation(sotto, power, trials):
    draws = 100_000
    means = np.mean(np.random.default_rng(2).uniform(size=(draws, trials)) ** power, axis=1)
    for level in 0.02, 0.6:
        point = np.quantile(np.log(means) / power, level)
        found = math.exp(log_p_of_mean(sotto, trials, power, point))
        assert abs(found - level) < 4 * math.sqrt(level * (1 - level) / draws)


@pytest.mark.parametrize("power, total", [(-1, 4e5), (-0.5, 700), (-0.25, 90), (-0.25, 900)])
def test_far_tail_of_a_heavy_sum(sotto, power, total):
    # Asmussen and Kroese's estimator conditions on all terms but the largest.
    trials = 30
    rest = np.random.default_rng(3).uniform(size=(200_000, trials - 1)) ** power
    probabilities = trials * np.maximum(rest.max(axis=1), total - rest.sum(axis=1)) ** (1 / power)
    found = math.exp(log_p_of_mean(sotto, trials, power, math.log(total / trials) / power))
    assert found < 1e-4
    assert abs(found - probabilities.mean()) < 4 * stats.sem(probabilities)
    assert abs(found - trials * total ** (1 / power)) > 4 * stats.sem(probabilities)


@pytest.mark.parametrize(
    "power, distribution, proposal",
    [(-0.01, stats.pareto(100), stats.pareto(33)), (0.5, stats.beta(2, 1), stats.gamma(2, 0, 0.1))],
)
def test_far_tail_of_a_light_sum(sotto, power, distribution, proposal):
    # Importance sampling of the terms p^power.
    trials = 40
    terms = proposal.rvs(size=(50_000, trials), random_state=4)
    log_means = np.log(terms.mean(axis=1)) / power
    point = np.median(log_means)
    weights = np.prod(distribution.pdf(terms) / proposal.pdf(terms), axis=1) * (log_means <= point)
    found = math.exp(log_p_of_mean(sotto, trials, power, point))
    assert found < 1e-10
    assert abs(found - weights.mean()) < 4 * stats.sem(weights) < weights.mean() / 4


def test_a_million_trials(sotto):
    m = 10**6
    p = np.random.default_rng(5).uniform(size=m) ** 1.002
    rows = {name: float(row["p_value"]) for name, row in combined(sotto, column(p)).items()}
    logits = -special.logit(p).sum() / math.sqrt(m * math.pi**2 / 3)
    assert rows["mudholkar-george"] == pytest.approx(stats.norm.sf(logits), abs=1e-6)
    mean = (p.sum() - m / 2) / math.sqrt(m / 12)
    assert rows["edgington"] == pytest.approx(stats.norm.cdf(mean), abs=1e-6)
    assert rows["fisher"] == pytest.approx(stats.combine_pvalues(p)[1], rel=1e-8)
    centre = math.log(m * math.pi / 2) + 1 - np.euler_gamma
    standard = (np.mean(1 / p) - centre) / (math.pi / 2)
    assert rows["generalised-mean"] == pytest.approx(stats.levy_stable.sf(standard, 1, 1), abs=1e-4)


@pytest.mark.parametrize(
    "text, arguments",
    [
        ("\ufeffMy trials\r\n\r\nSite;N;P-Value\r\nA;10;0,01\r\nB;20;0,2\r\n", []),
        ("site,result\nA,0.01\nB,0.2\n", []),
        ("0.01,0.2\n", []),
        ("10\t0.01\n20\t0.2\n", ["--column", "2"]),
        ("p,adjusted\n0.5,0.01\n0.5,0.2\n", ["--column", "Adjusted"]),
    ],
)
def test_files_as_people_save_them(sotto, text, arguments):
    (sotto.directory / "trials.csv").write_bytes(text.encode())
    done = sotto("combine", "trials.csv", *arguments)
    assert done.stdout == sotto("combine", "-", input="0.01\n0.2\n").stdout
    assert "choose one --method before" in done.stderr


@pytest.mark.parametrize(
    "text, arguments, cause",
    [
        ("0\n1\n", ["--method", "stouffer"], "stouffer: it is undefined"),
        ("0\n1\n", ["--method", "mudholkar-george"], "undefined"),
        ("p,w\n0.1,1\n", ["--weights", "w", "--method", "fisher"], "fisher cannot use weights"),
        ("p,w\n0.1,1\n0.2,0\n", ["--weights", "w"], ":3: the weight 0"),
        ("p\n0.1\n1.5\n", [], ":3: 1.5 gives a p-value above 1"),
        ("p\n0.1\n-2\n", [], ":3: -2 is negative"),
        ("p\n0.1\nn.s.\n", [], "'n.s.' is not a number"),
        ("p\nNA\nNA\n", [], "every row lacks a value"),
        ("e_value\n0.1\n0.2\n", [], "pass --e-values"),
        ("a,b\n0.1,0.2\n0.3,0.4\n", [], "--column"),
        ("", [], "no values"),
        ("0.1\n", ["--method", "fischer"], "did you mean 'fisher'"),
        ("0.1\n", ["--method", "e-mean"], "pass --e-values"),
        ("0.1\n", ["--method", "fisher", "--mean-power", "2"], "only generalised-mean"),
        ("0.1\n", ["--mean-power", "nan"], "--mean-power must"),
        ("0.1\n", ["--alpha", "5"], "--alpha must"),
    ],
)
def test_refusals(sotto, text, arguments, cause):
    done = sotto("combine", *arguments, input=text, code=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_an_undefined_method_does_not_hide_the_rest(sotto):
    done = sotto("combine", input="0\n1\n")
    assert "stouffer is left out" in done.stderr
    assert "fisher,2,inf,0,-inf" in done.stdout
    assert "stouffer" not in done.stdout
