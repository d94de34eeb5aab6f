"""The alternative of model = "resample" on discrete and bounded columns."""

import itertools

import numpy as np
import pytest
from conftest import ROOT
from pilots import (
    compute_bias_correction,
    get_simulation_error,
    save,
    save_effects,
    tilt_rows,
    whitened,
)
from scipy import stats

ENGINES = ["totals", "transcripts", "observations"]
INPUTS = ROOT / "tests" / "inputs"
EVENTS = dict(model="resample", data_file=INPUTS / "events.csv", machines=20, samples=20)
EVENT_SD = np.sqrt(0.05 * 0.95)
PILOT = dict(model="resample", data_file="pilot.csv")


def compute_power(statistic, null_pmf, alternative_pmf):
    """Of the randomised test of level 0.05 that rejects when `statistic` is large."""
    levels = np.unique(np.round(-statistic, 9), return_inverse=True)[1].ravel()
    null, alternative = (np.bincount(levels, pmf.ravel()) for pmf in (null_pmf, alternative_pmf))
    return np.interp(0.05, np.r_[0, np.cumsum(null)], np.r_[0, np.cumsum(alternative)])


def compute_event_power(rates, trial_count=400, statistic=np.abs):
    counts = np.arange(trial_count + 1)
    alternative = np.mean([stats.binom.pmf(counts, trial_count, rate) for rate in rates], axis=0)
    null = stats.binom.pmf(counts, trial_count, 0.05)
    return compute_power(statistic(counts - 0.05 * trial_count), null, alternative)


def compute_score(row, expected):
    return abs(row["power"] - expected) / get_simulation_error(row)


def test_a_falling_event_rate_has_the_binomial_power(sotto):
    study = dict(**EVENTS, outcomes_file=INPUTS / "events-down.csv", repetitions=40000)
    assert compute_event_power([0.04]) == pytest.approx(0.124, abs=0.001)
    for row in sotto.rows(**study, protocol="pooled", engine=ENGINES[1:]):
        assert compute_score(row, 0.124) < 4 and row["reweighted_columns"] == 1
        assert compute_score(row, compute_event_power([0.038])) > 4

    neyman_pearson = compute_event_power([0.04], statistic=np.negative)
    assert neyman_pearson == pytest.approx(0.234, abs=0.001)
    protocols = ["tuned-private", "tuned-bits", "coordinate-signs", "fisher", "tippett"]
    for row in sotto.rows(**study, protocol=protocols, epsilon=1, bits=1):
        assert row["power"] < neyman_pearson + 4 * get_simulation_error(row), row["protocol"]


@pytest.mark.parametrize("alternative", ["rademacher", "sphere", "spike", "file"])
@pytest.mark.parametrize("samples", [20, 6000])
def test_every_form_of_signal_changes_the_rate(sotto, alternative, samples):
    """With 6,000 samples, the rows' counts are drawn in place of the rows."""
    change = 0.02 * np.sqrt(20 / samples)
    (sotto.directory / "signal.csv").write_text("-1\n")
    signal = {"signal_file": "signal.csv"} if alternative == "file" else {}
    rates = [0.05 - change] if signal else [0.05 - change, 0.05 + change]
    study = {**EVENTS, **signal, "samples": samples, "alternative": alternative}
    protocols = ["pooled", "directional-stouffer"]
    for row in sotto.rows(**study, protocol=protocols, rho=change / EVENT_SD):
        assert compute_score(row, compute_event_power(rates, 20 * samples)) < 4
        assert compute_score(row, compute_event_power([0.05 + change / 2], 20 * samples)) > 4


def test_an_impossible_rate_is_refused_and_a_rate_of_zero_is_not(sotto):
    study = [f"{key}={value}" for key, value in EVENTS.items()] + ["protocol=pooled"]
    # The bias correction alone would shorten the second effect into the feasible range.
    for effect, rate in [(-0.06, "-0.01"), (-0.0501, "-0.0001"), (0.96, "1.01")]:
        (sotto.directory / "effect.csv").write_text(f"name,effect\nevent,{effect}\n")
        message = sotto.refusal("check", *study, "outcomes_file=effect.csv")
        assert f"column 'event' from 0.05 to {rate}," in message
    (sotto.directory / "effect.csv").write_text("name,effect\nevent,-0.05\n")
    row = sotto.row(*study, outcomes_file="effect.csv")
    assert row["power_low"] < row["power"] == row["power_high"] == 1
    at_zero, beyond = sotto.rows(*study, rho=[0.05 / EVENT_SD, 0.0501 / EVENT_SD])
    assert at_zero["status"] == "ok" and "below all of its values" in beyond["status"]


def test_a_solve_stays_within_the_feasible_range(sotto):
    study = dict(**EVENTS, outcomes_file=INPUTS / "events-down.csv", question="solve")
    few, many = sotto.rows(**{**study, "samples": [1, 20]}, protocol="pooled", repetitions=4000)
    assert few["status"].startswith("unreachable: no value up to rho = 0.229")
    low, high = (0.05 - many[f"solution_{side}"] * EVENT_SD for side in ("low", "high"))
    assert compute_event_power([low + 5e-4]) < 0.8 < compute_event_power([high - 5e-4])


def test_a_mixed_table_gives_what_enumeration_does(sotto):
    """Counts are reweighted, and the continuous column is shifted by what remains of its effect."""
    table = np.array([[0, -1.3], [0, 0.4], [1, -0.2], [1, 1.1], [2, 0.7], [5, 2.9]])
    effects = np.array([-0.9, 0.3])
    save(sotto, table)
    corrected = effects * compute_bias_correction(*table.shape)
    weights = tilt_rows(table[:, :1], corrected[:1])
    rows, signal = whitened(table, corrected)
    draws = np.array(list(itertools.product(range(6), repeat=6)))
    uniform = np.full(len(draws), 6.0**-6)

    def compute_expected(probabilities):
        shift = signal - probabilities @ rows
        sums = [x[draws].reshape(-1, 2, 3, 2).sum(2) for x in (rows, rows + shift)]
        statistic = np.concatenate([z[:, 0, 0] ** 2 + z[:, 1, 1] ** 2 for z in sums])
        alternative = probabilities[draws].prod(1)
        zeros = np.zeros(len(draws))
        return compute_power(statistic, np.r_[uniform, zeros], np.r_[zeros, alternative])

    expected, shifted = compute_expected(weights), compute_expected(np.full(6, 1 / 6))
    for row in sotto.rows(
        **PILOT,
        outcomes_file=save_effects(sotto, effects),
        protocol="directional-stouffer",
        **dict(engine=ENGINES, machines=2, samples=3, repetitions=200000),
    ):
        assert compute_score(row, expected) < 4 < compute_score(row, shifted)


@pytest.mark.parametrize(
    "column, is_reweighted",
    [
        (lambda x: x, False),
        (lambda x: np.round(x, 1), False),
        (lambda x: 150 + 15 * x, False),
        (lambda x: np.round(150 + 15 * x), True),
        (lambda x: np.where(x > 0, 0.25, -0.75), True),
        (np.exp, True),
        (lambda x: -np.exp(x), True),
        (lambda x: 1 - 0.01 * np.exp(x), True),
        (lambda x: 100 - np.exp(x), True),
    ],
)
def test_which_columns_are_reweighted(sotto, column, is_reweighted):
    save(sotto, column(np.random.default_rng(0).normal(size=(200, 1))))
    row = sotto.row(**PILOT, protocol="pooled", machines=5, rho=0.1, repetitions=16)
    assert row.get("reweighted_columns") == (1 if is_reweighted else None)


def test_a_shift_never_crosses_a_distant_bound(sotto):
    """With one observation, the loss is the squared distance of a row from the mean."""
    table = np.linspace(10.1, 30.1, 40)[:, None]
    save(sotto, table)
    (sotto.directory / "signal.csv").write_text("-1\n")
    study = dict(**PILOT, question="risk", protocol="pooled", machines=1, signal_file="signal.csv")
    within, beyond = sotto.rows(**study, rho=[1.6, 1.8])
    assert within["risk"] == pytest.approx(1, abs=2 * (within["risk_high"] - within["risk_low"]))
    assert "from 20.1 to 9.4" in beyond["status"]


def test_means_that_no_weighting_has_together_are_refused(sotto):
    save(sotto, np.array([[0, 0], [1, 0], [0, 1]] * 10))
    save_effects(sotto, [0.3, 0.3])
    study = ["model=resample", "data_file=pilot.csv", "outcomes_file=effects.csv", "m=5"]
    assert "columns 'x00', 'x01' the means" in sotto.refusal("check", *study, "protocol=pooled")


@pytest.mark.parametrize("seed", range(4))
def test_the_pooled_mean_is_the_signal_on_random_mixed_tables(sotto, seed):
    """At 10^9 samples, the risk shows any error of 10^-4 in the mean of an observation."""
    random = np.random.default_rng(seed)
    normals = random.normal(size=(300, 4 * seed + 4)) + random.normal(size=(300, 1))
    kinds = [np.exp, lambda x: x > 0.5, np.positive, np.round]
    save(sotto, np.column_stack([kinds[i % 4](x / 2) for i, x in enumerate(normals.T)]))
    study = dict(**PILOT, question="risk", protocol="pooled", machines=1, samples=10**9, rho=0.2)
    for row in sotto.rows(**study, alternative=["rademacher", "sphere", "spike"], repetitions=400):
        assert row["risk"] * 1e9 == pytest.approx(normals.shape[1], rel=0.25)


@pytest.mark.parametrize("reweight", ["auto", "none"])
def test_the_sum_of_all_rows_has_the_distribution_of_the_machines_sums(sotto, reweight):
    random = np.random.default_rng(2)
    counts = random.poisson(0.5, 12)
    save(sotto, np.column_stack([counts, counts + random.normal(size=12) - 1]))
    study = dict(**PILOT, machines=30, samples=10, rho=0.12, reweight=reweight, engine=ENGINES[::2])
    private = dict(protocol="coordinate-laplace", coordinates=2, epsilon=9, clip=1)
    for keys in [dict(protocol="pooled"), private]:
        totals, reference = sotto.rows(**study, **keys)
        assert totals["engine"] == "totals" and 0.1 < reference["power"] < 0.9
        assert compute_score(totals, reference["power"]) < 4 * np.sqrt(2)
        assert compute_score(totals, reference["power"] + 0.1) > 4 * np.sqrt(2)


def test_engines_agree_on_clipped_sums_of_reweighted_rows(sotto):
    random = np.random.default_rng(1)
    save(sotto, np.column_stack([random.poisson(1, (40, 3)), random.normal(size=40)]))
    (sotto.directory / "sites.csv").write_text("count,epsilon\n6,9\n6,20\n")
    study = dict(**PILOT, protocol="coordinate-laplace", clip=1, engine=ENGINES, repetitions=4000)
    for keys in [
        dict(machines=12, samples=10, epsilon=9, rho=0.5),
        dict(machines=4, samples=1000, epsilon=9, rho=0.1),
        dict(machines=12, samples=10, epsilon=30, rho=0.5, privacy_unit="machine"),
        dict(machines_file="sites.csv", samples=10, rho=0.5),
    ]:
        *fast, reference = sotto.rows(**study, **keys)
        assert 0.1 < reference["power"] < 0.9 and fast[1]["status"] == "ok"
        for row in fast:
            assert row["status"] != "ok" or compute_score(row, reference["power"]) < 4 * np.sqrt(2)
