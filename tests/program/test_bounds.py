"""`sotto bounds` against closed forms, and against exact small cases that no bound may pass."""

import csv
import itertools
import json
import math

import numpy as np
import pytest
from scipy import integrate, special, stats


def bounds(sotto, *arguments, **keys):
    overrides = [
        f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in keys.items()
    ]
    return json.loads(sotto("bounds", *arguments, *overrides, "--json").stdout)


def for_channel(sotto, channel, **keys):
    np.savetxt(sotto.directory / "w.csv", channel, delimiter=",")
    return bounds(sotto, "--channel", "w.csv", **keys)


def randomised_response(symbols, epsilon):
    return (1 + math.expm1(epsilon) * np.eye(symbols)) / (math.expm1(epsilon) + symbols)


def count_distributions(machines, probabilities):
    """The probability of every vector of counts, for each row of `probabilities`."""
    heads = itertools.product(range(machines + 1), repeat=probabilities.shape[1] - 1)
    counts = np.array([(*head, machines - sum(head)) for head in heads if sum(head) <= machines])
    ways = special.gammaln(machines + 1) - special.gammaln(counts + 1).sum(axis=1)
    return np.exp(ways + special.xlogy(counts, probabilities[:, None, :]).sum(axis=2))


@pytest.mark.parametrize("symbols, outputs", [(6, 4), (7, 2), (4, 9)])
def test_a_channels_matrix_and_norms_follow_the_definition(sotto, symbols, outputs):
    channel = np.random.default_rng(symbols).dirichlet(np.ones(outputs), symbols)
    differences = channel[0:-1:2] - channel[1::2]
    h = differences / channel.sum(axis=0) @ differences.T
    found = for_channel(sotto, channel)
    np.testing.assert_allclose(found["contraction_matrix"], h, rtol=1e-12)
    norms = {
        "trace": np.trace(h),
        "frobenius_norm": np.linalg.norm(h),
        "operator_norm": np.linalg.norm(h, 2),
    }
    assert found["contraction"] == pytest.approx(norms)
    epsilon = np.log(channel.max(axis=0) / channel.min(axis=0)).max()
    assert found["channel"]["epsilon"] == pytest.approx(epsilon)
    budget = {"bits": found["channel"]["bits"], "epsilon": epsilon}
    limits = bounds(sotto, model="discrete", dimension=symbols, machines=1, **budget)
    assert all(norms[name] <= limits["contraction"][name] for name in norms)


def test_the_best_channels_attain_the_limits_on_the_norms(sotto):
    parity = np.tile(np.eye(2), (4, 1))
    for channel, budget in [
        (np.eye(8), {}),
        (parity, {"bits": 1}),
        (parity @ randomised_response(2, 0.01), {"epsilon": 0.01}),
    ]:
        limits = bounds(sotto, model="discrete", dimension=8, machines=1, **budget)["contraction"]
        assert for_channel(sotto, channel)["contraction"] == pytest.approx(limits, rel=1e-4)


def test_a_channel_may_have_a_header_and_row_names(sotto):
    plain = for_channel(sotto, [[0.75, 0.25], [0.25, 0.75]])
    spreadsheet = "\ufeffx;lo;hi\r\na;0,75;0,25\r\nb;0,25;0,75\r\n"
    for text in [spreadsheet, ",0,1\n0,.75,.25\n1,.25,.75\n"]:
        (sotto.directory / "named.csv").write_text(text)
        assert bounds(sotto, "named.csv") == plain


@pytest.mark.parametrize(
    "text, arguments, cause",
    [
        ("0.5,0.5\n0.2,0.3\n", [], "w.csv:2: this row sums to 0.5"),
        ("0.5,0.5\n1.5,-0.5\n", [], "w.csv:2: this row has a negative number"),
        ("0.5,0.5\n", [], "one row for each"),
        ("1,0\n0,1\n", ["dimension=4"], "the channel has 2 rows"),
        ("1,0\n0,1\n", ["bits=4"], "sets its own bits"),
        ("1,0\n0,1\n", ["model=normal-means"], "needs model=discrete"),
        ("1,0\n0,1\n", ["smoothness=1"], "reads 'smoothness'"),
        ("1,0\n0,1\n", ["rho=0.1", "target_power=0.01"], "above alpha"),
    ],
)
def test_bad_input_names_its_cause(sotto, text, arguments, cause):
    (sotto.directory / "w.csv").write_text(text)
    assert cause in sotto.refusal("bounds", "--channel", "w.csv", *arguments)


@pytest.mark.parametrize(
    "channel", [np.eye(4)[:, :3] + np.eye(4)[:, [3]] * [0, 0, 1], randomised_response(2, 1)]
)
def test_the_best_test_of_the_mixture_has_no_more_than_the_most_power(sotto, channel):
    d = len(channel)
    signs = np.array(list(itertools.product([1, -1], repeat=d // 2)))
    gaps = []
    for found in for_channel(sotto, channel, machines=[1, 5, 20, 60], rho=[0.03, 0.1, 0.3, 0.5]):
        m, rho = found["setting"]["machines"], found["setting"]["rho"]
        truths = (1 + 2 * rho * np.kron(signs, [1, -1])) / d
        null = count_distributions(m, channel.mean(axis=0, keepdims=True))[0]
        mixture = count_distributions(m, truths @ channel).mean(axis=0)
        order = np.argsort(-mixture / null)
        power = np.interp(0.05, np.cumsum([0, *null[order]]), np.cumsum([0, *mixture[order]]))
        local, shared, interactive = (
            found["testing"][f"most_power_{kind}"] for kind in ["local", "shared", "interactive"]
        )
        assert power - 1e-12 <= local <= shared <= interactive
        gaps.append((shared - 0.05) / max(power - 0.05, 1e-9))
    assert min(gaps) < 2


def test_least_machines_and_least_rho_invert_the_most_power(sotto):
    setting = {"model": "discrete", "dimension": 2000, "epsilon": 0.5}
    least = bounds(sotto, **setting, rho=0.02)["testing"]
    assert least["least_machines_local"] > 2 * least["least_machines_shared"]
    for kind in ["local", "shared", "interactive"]:
        m = least[f"least_machines_{kind}"]
        below, at = (one["testing"] for one in bounds(sotto, **setting, rho=0.02, m=[m - 1, m]))
        assert below[f"most_power_{kind}"] < 0.8 <= at[f"most_power_{kind}"]
        assert at[f"least_rho_{kind}"] == pytest.approx(0.02, rel=1e-5)


def test_bounds_on_tests_have_the_exponents_of_the_rates(sotto):
    small, large = bounds(sotto, model="discrete", dimension=[1e5, 1e6], bits=2, rho=0.01, m=100)
    for kind, exponent in [("local", 1.5), ("shared", 1)]:
        name = f"least_machines_{kind}"
        ratio = large["testing"][name] / small["testing"][name]
        assert math.log10(ratio) == pytest.approx(exponent, abs=0.03)


@pytest.mark.parametrize("epsilon", [0.2, 1, 30])
def test_risk_bounds_stay_below_the_exact_worst_case_on_two_symbols(sotto, epsilon):
    truths = np.linspace(0, 1, 401)
    probabilities = np.column_stack([truths, 1 - truths]) @ randomised_response(2, epsilon)
    grid = {"machines": [1, 10, 300, 3000], "loss_power": [1, 2, 4], "dimension": 2}
    models = ["discrete", "product-bernoulli"]
    closest = 0
    for found in bounds(sotto, model=models[0], epsilon=epsilon, **grid) + bounds(
        sotto, model=models[1], epsilon=epsilon, **{**grid, "dimension": 1}
    ):
        setting = found["setting"]
        p = setting["loss_power"]
        distributions = count_distributions(setting["machines"], probabilities)
        estimates = truths @ distributions / (distributions.sum(axis=0) + 1e-300)
        worst = (distributions * np.abs(estimates - truths[:, None]) ** p).sum(axis=1).max()
        worst *= 2 if setting["model"] == "discrete" else 2**p
        assert 0 < found["estimation"]["lower_bound"] <= worst
        closest = max(closest, found["estimation"]["van_trees"] / worst)
    # Twice the bound would be no bound.
    assert closest > 0.5


def test_risk_bounds_stay_below_the_reference_risks(sotto):
    with open(sotto.root / "tests" / "reference" / "risk.csv") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        m, d, rho = (float(row[key]) for key in ["machines", "dimension", "rho"])
        budget = {key: row[key] for key in ["bits", "epsilon"] if row[key]}
        # These unbiased estimates are worst at the uniform distribution, by this much.
        spread = 4 * rho**2 / d if row["alternative"] == "paninski" else rho**2 * d / (d - 1)
        blocks = math.ceil(d / (2 ** int(row["bits"]) - 1)) if row["bits"] else 1
        worst = float(row["risk"]) + spread * blocks / m
        bound = bounds(sotto, model="discrete", m=m, d=d, **budget)["estimation"]["lower_bound"]
        assert worst / 50 < bound < worst, row


def test_van_trees_for_normal_means_has_its_closed_form(sotto):
    setting = {"machines": 1000, "samples": 20, "dimension": 8}
    for budget, trace in [
        ({}, 160),
        ({"bits": 4}, 80),
        ({"bits": 4096}, 160),
        ({"epsilon": 1e-4}, 400e-8 / 4),
        ({"epsilon": 1500}, 160),
    ]:
        found = bounds(sotto, **setting, **budget)
        assert found["information"]["trace"] == pytest.approx(trace)
        assert found["estimation"]["lower_bound"] == pytest.approx(8 / (125 * trace + math.pi**2))
    # The sample mean's error is normal, and optimal as the data grow.
    found = bounds(sotto, machines=1e9, dimension=1, loss_power=1)["estimation"]["lower_bound"]
    assert 0.9 < found / math.sqrt(2 / math.pi / 1e9) < 1


def test_a_protocol_is_held_only_to_its_own_budget(sotto):
    setting = {"model": "discrete", "machines": 1e5, "dimension": 32}
    protocols = ["pooled", "symbol-blocks", "rappor"]
    found = bounds(sotto, protocol=protocols, bits=2, epsilon=1, **setting)
    for one, budget in zip(found, [{}, {"bits": 2}, {"epsilon": 1}]):
        assert one["estimation"] == bounds(sotto, **budget, **setting)["estimation"]


def test_the_pooled_boundary_is_exact(sotto):
    found = bounds(sotto, machines=50, samples=3, dimension=7, rho=0.2, alpha=0.01)["testing"]
    threshold = stats.chi2.isf(0.01, 7)
    assert stats.ncx2.sf(threshold, 7, 150 * found["least_rho"] ** 2) == pytest.approx(0.8)
    assert found["most_power"] == pytest.approx(stats.ncx2.sf(threshold, 7, 6))
    assert found["least_machines"] == math.ceil(50 * (found["least_rho"] / 0.2) ** 2)


def test_the_information_of_encoders(sotto):
    protocols = ["pooled", "coordinate-signs", "rotated-signs", "coin-vote"]
    found = bounds(sotto, protocol=protocols, machines=10, samples=5, dimension=6, bits=2)
    sign = 10 / math.pi
    expected = [[30, 5, 300, 50], [2 * sign, sign, 20 * sign, 4 * sign]]
    expected += [[2 * sign, sign, 20 * sign, 10 * sign], [0, 0, 0, 0]]
    np.testing.assert_allclose([list(one["encoder"].values()) for one in found], expected)


@pytest.mark.parametrize("epsilon", [0.05, 1, 8])
def test_the_information_in_laplace_noise_agrees_with_quadrature(sotto, epsilon):
    x = np.linspace(-8, 8, 3201)
    y = np.linspace(-20, 20, 2001)
    joint = stats.laplace.pdf(y[:, None] - epsilon / 2 * np.clip(x, -1, 1)) * stats.norm.pdf(x)
    density, slope = integrate.trapezoid(joint, x), integrate.trapezoid(joint * x, x)
    found = bounds(sotto, protocol="rotated-laplace", m=9, d=3, clip=1, epsilon=epsilon)
    expected = integrate.trapezoid(slope**2 / density, y)
    assert found["encoder"]["trace"] == pytest.approx(expected, rel=0.01)
    assert found["encoder"]["trace"] < found["information"]["trace"]


def test_the_information_in_gaussian_noise_without_clipping(sotto):
    setting = {"m": 9, "d": 1, "clip": 9, "epsilon": 1, "delta": 1e-3}
    gain = 1 / (54 * math.sqrt(2 * math.log(1e3)))
    for found in bounds(sotto, protocol="coordinate-gaussian", n=[1, 777, 1e9], **setting):
        n = found["setting"]["samples"]
        assert found["encoder"]["trace"] == pytest.approx(n**2 / (n + gain**-2), rel=0.005)
        assert found["encoder"]["trace"] < found["information"]["trace"]


def test_the_strong_data_processing_constant(sotto):
    def constant(p, q):
        found = bounds(sotto, "--p", ",".join(map(str, p)), "--q", ",".join(map(str, q)))
        return found["pair"]["data_processing_constant"]

    assert constant([0.6, 0.4], [0.4, 0.6]) == pytest.approx(0.04, rel=1e-9)
    assert constant([1, 1], [1, 1]) == 0
    assert constant([1, 0], [0, 1]) == 1
    p, q = np.array([0.7, 0.29, 0.01]), np.array([0.3, 0.5, 0.2])
    distributions = (
        np.array([(i, j, 400 - i - j) for i in range(401) for j in range(401 - i)]) / 400
    )
    heads = distributions @ (p / (p + q))
    on_coin = math.log(2) - special.entr(heads) - special.entr(1 - heads)
    on_symbol = special.rel_entr(distributions, (p + q) / 2).sum(axis=1)
    searched = (on_coin[on_symbol > 1e-9] / on_symbol[on_symbol > 1e-9]).max()
    assert searched <= constant(p, q) <= searched * 1.001


def test_randomised_response_needs_more_than_the_least_machines(sotto):
    m = bounds(sotto, "--p", "6,4", "--q", "4,6", epsilon=1)["testing"]["least_machines"]
    probabilities = np.array([[0.6, 0.4], [0.4, 0.6]]) @ randomised_response(2, 1)
    assert count_distributions(m - 1, probabilities).min(axis=0).sum() > 0.1
    assert count_distributions(4 * m, probabilities).min(axis=0).sum() < 0.1


def test_rates_have_their_closed_forms(sotto):
    def check(expected, **keys):
        rates = bounds(sotto, **keys)["rates"]
        assert {name: rates[name] for name in expected} == pytest.approx(expected, rel=1e-9)

    discrete = {"model": "discrete", "machines": 1e6, "dimension": 64}
    check({"testing_shared": 32e-6, "testing_local": 128e-6, "learning": 1024e-6}, b=2, **discrete)
    check({"testing_local": 8e-6, "learning_regime": "unconstrained"}, b=64, **discrete)
    check({"testing_shared": 256e-6, "testing_local": 2048e-6}, epsilon=0.5, **discrete)
    check({"large_sample_testing_shared": 256e-9}, epsilon=0.5, n=1000, **discrete)
    check({"estimation": 0.05, "estimation_regime": "few bits"}, m=100, n=10, d=10, b=2)
    check({"estimation": 0.05}, model="product-bernoulli", m=100, n=10, d=10, epsilon=0.5)
    check({"estimation": 10}, m=2, d=10, epsilon=0.01)
    smooth = {"model": "white-noise", "smoothness": 1}
    share = 4 / math.log(1e8)
    many = {"testing_shared": 2e8 ** (-2 / 3), "testing_local": 4e8 ** (-4 / 7)}
    many.update(adaptive_testing_local=(share * 1e8) ** (-4 / 7), estimation=4e8**-0.5)
    check(many, m=1e6, n=100, b=4, **smooth)
    few = {"testing_shared": (math.sqrt(5) * 2e7) ** -0.8, "estimation": 1 / 400}
    few.update(adaptive_testing_shared=(math.sqrt(5 * share) * 2e7) ** -0.8)
    check(few, m=5, n=2e7, b=4, **smooth)
    check({"testing_shared": 1e6 ** (-2 / 3)}, m=1e6, n=10, epsilon=0.1, **smooth)
    # A ball of radius 3 is the unit ball, scaled by 3, seen through a ninth of the noise.
    for keys in ({"m": 1e6, "b": 4}, {"m": 5, "b": 4}, {"m": 100}):
        unit = bounds(sotto, n=9e4, **keys, **smooth)["rates"]
        scaled = {name: 9 * rate for name, rate in unit.items() if name.endswith(("ion", "ing"))}
        scaled |= {"testing_local": 9 * unit["testing_local"]} if "b" in keys else {}
        check(scaled, n=1e4, radius=3, **keys, **smooth)


def test_the_text_shows_what_the_json_holds(sotto):
    arguments = ["model=discrete", "machines=1000", "dimension=16", "epsilon=1", "rho=0.2"]
    text = sotto("bounds", *arguments).stdout
    shown = dict(line.split()[:2] for line in text.splitlines() if line.startswith("  "))
    found = bounds(sotto, *arguments)
    for name, value in {**found["estimation"], **found["testing"]}.items():
        assert float(shown[name]) == pytest.approx(value, rel=1e-5)


def test_bernoulli_bounds_use_the_protocols_own_delta(sotto):
    cell = ["model=product-bernoulli", "protocol=tuned-private", "m=1e4", "d=16", "epsilon=1"]
    simulated = sotto.row(*cell, question="risk", rho=0.5, repetitions=16)
    assert f"{simulated['lower_bound']:.4g}" in sotto("bounds", *cell).stdout


def test_bounds_on_counts_use_the_protocols_own_delta(sotto):
    cell = {"model": "discrete", "m": 100, "d": 8, "epsilon": 1}
    found = bounds(sotto, protocol="coordinate-gaussian", **cell)
    assert found["setting"]["delta"] == 1e-6
    assert found["contraction"] == bounds(sotto, delta=1e-6, **cell)["contraction"]
    assert found["contraction"] != bounds(sotto, protocol="rappor", **cell)["contraction"]


def test_a_protocol_for_symbols_has_no_information_on_normal_means(sotto):
    found = bounds(sotto, protocol="rappor", m=10, d=4, epsilon=1)
    assert found["encoder"] == {"status": "the protocol cannot run here"}
