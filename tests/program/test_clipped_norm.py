"""The model of the clipped-norm test against its definition, written again in NumPy."""

import math

import h5py
import numpy as np
import pytest
from scipy import optimize, special, stats


def sensitivity(m, n, d, count, clip):
    r2 = clip * math.sqrt(d) / (2 * n)

    def excess(bound):
        gamma = bound * n * math.sqrt(d) / 10
        k = np.arange(1, min(n, math.ceil(2 * clip / bound)) + 1)
        tails = stats.ncx2.sf(d + gamma, d, k * r2) + stats.chi2.cdf(d - gamma, d)
        s = np.linspace(0, 1, 4001)[1:-1]
        root = math.sqrt(n - 1)
        exponent = r2 * (2 * s * root + n * s * s) / (2 - 2 * s * s) - s * gamma / root
        b = 2 * n * math.exp(min(0, np.min(exponent - d / 2 * np.log1p(-s * s))))
        return m * (np.sum(special.comb(n, k) * tails) + b) - 1e-3 / count

    return 2 * clip if excess(2 * clip) > 0 else optimize.bisect(excess, 1e-9, 2 * clip, rtol=1e-6)


def defined_power(m, n, d, epsilon, rho, masks=True, repetitions=50000):
    count = math.ceil(1 + 2 * math.log2(m * n))
    clips = 2.0 ** (1 - np.arange(count)) * n / math.sqrt(d)
    bounds = np.array([sensitivity(m, n, d, count, clip) for clip in clips])
    rng = np.random.default_rng(1)

    def totals(length):
        shape = repetitions, m, 1
        x = rng.noncentral_chisquare(d, n * length**2, shape) - rng.chisquare(d, shape)
        sums = np.clip(x / math.sqrt(d), -clips, clips).sum(axis=1) * epsilon / (count * bounds)
        return sums + rng.gamma(m, size=sums.shape) - rng.gamma(m, size=sums.shape)

    def ranks(values):
        return np.array([np.searchsorted(t, v) for t, v in zip(tails.T, values.T)]).T

    tails = np.sort(totals(0), axis=0)
    threshold = np.quantile(ranks(totals(0)).max(axis=1), 0.95)
    extended = bounds < 2 * clips
    counts = ~extended | (rho**2 <= clips * math.sqrt(d) / (2 * n)) | (not masks)
    return np.mean(ranks(totals(rho))[:, counts].max(axis=1) > threshold), extended.sum(), count


def half_width(row):
    return (row["power_high"] - row["power_low"]) / 2


def test_power_follows_the_definition(sotto):
    study = dict(m=10, n=400, d=4, epsilon=30)
    for rho in 0.15, 0.3:
        power, extended, count = defined_power(**study, rho=rho)
        row = sotto.row(protocol="clipped-norm", **study, rho=rho, repetitions=100000)
        assert abs(row["power"] - power) < 2.5 * half_width(row)
        assert row["size_low"] < 0.05 < row["size_high"]
        assert row["epsilon_spent"] == 30
        assert f"not a private encoder; {extended} of its {count} levels" in row["design"]
    # Counting the levels that the signal is too long for would overstate the power.
    assert defined_power(**study, rho=0.3, masks=False)[0] - row["power"] > 2.5 * half_width(row)


def level_totals(sotto, **study):
    """For the null and the alternative, each level's total in each repetition."""
    sotto.row(protocol="clipped-norm", repetitions=2000, **study)
    with h5py.File(sotto.directory / "rows.h5") as file:
        sets = file["sample_sets"]
        numbers = [file["cell_sets"][name][()] for name in ("null_set", "alternative_set")]
        places = [(sets["offset"][i], sets["width"][i]) for i in numbers]
        return [sets["values"][at : at + 2000 * width].reshape(-1, width) for at, width in places]


def min_p_value(first, second):
    """Of the levels that count, and of the steps between them, which show their one shared V."""
    counted = np.isfinite(first[0])
    assert counted.sum() > 5 and (counted == np.isfinite(second[0])).all()
    columns = [np.hstack([x[:, counted], np.diff(x[:, counted])]).T for x in (first, second)]
    return min(stats.ks_2samp(a, b, method="asymp").pvalue for a, b in zip(*columns))


@pytest.mark.parametrize(
    "engines, study",
    [
        (["transcripts", "observations"], dict(m=6, n=5, d=3, epsilon=300, rho=0.9)),
        (["totals", "transcripts"], dict(m=10000, n=400, d=1, epsilon=3000, rho=0.016)),
    ],
)
def test_engines_agree(sotto, engines, study):
    first, second = (level_totals(sotto, engine=engine, **study) for engine in engines)
    assert min_p_value(first[0], second[0]) > 1e-5
    assert min_p_value(first[1], second[1]) > 1e-5
    assert min_p_value(first[1], np.where(np.isfinite(second[1]), second[0], -np.inf)) < 1e-20


def test_cells_share_their_null_and_a_trillion_machines_are_cheap(sotto):
    study = dict(protocol="clipped-norm", m=1e12, n=100, d=10, epsilon=0.1)
    none, some, beyond = sotto.rows(**study, rho=[0, 0.1, 1.5])
    assert none["engine"] == "totals"
    assert none["power_low"] < 0.05 < none["power_high"]
    assert some["power"] > 0.99
    assert (none["size"], none["threshold"]) == (some["size"], some["threshold"])
    assert "signal_bound" in beyond["status"]


def test_the_audit_refuses_it(sotto):
    message = sotto.refusal("audit", "protocol=clipped-norm", "m=9", "d=2", "epsilon=1")
    assert "not a private encoder" in message
