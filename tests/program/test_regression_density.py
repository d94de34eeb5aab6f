"""Regression and density, against a NumPy simulation of their definitions and against white noise.

tests/models/curves_test.cpp compares the fast methods with the definition on the same data.
"""

import json
import math

import design_interpreter
import numpy as np
import pytest
from scipy import stats
from test_audit import audit
from test_power import ENGINES, LIMIT, score
from test_ranks import contents
from test_sites import assert_engines_agree, error_of, gap, table

MODELS = {
    "fixed": dict(model="regression", design="fixed"),
    "random": dict(model="regression", design="random"),
    "density": dict(model="density"),
}
every_model = pytest.mark.parametrize("model", MODELS)


def basis(model, t, count):
    k = np.arange(count) + (model == "density")
    return np.where(k == 0, 1, 2**0.5) * np.cos(np.pi * t[..., None] * k)


def highest_frequency(rho, smoothness, radius):
    def fits(top):
        upper_half = np.arange(top // 2 + 1, top + 1.0)
        return np.mean(upper_half ** (2 * smoothness)) <= (radius / rho) ** 2

    return max(filter(fits, range(1, 500)))


def signals(rng, model, rho, top, reps):
    f = np.zeros((reps, top))
    again = np.ones(reps, bool)
    grid = basis(model, np.linspace(0, 1, 50 * top), top).T
    while again.any():
        signs = rng.choice([-1, 1], (again.sum(), top - top // 2))
        f[again, top // 2 :] = signs * rho / math.sqrt(signs.shape[1])
        again[again] = (model == "density") & ((f[again] @ grid).min(1) < -1)
    return f


def observations(rng, model, f, m, n, d):
    """Coefficient vectors, by repetition, machine and observation."""
    shape, top = (len(f), m, n), f.shape[1]
    t = np.broadcast_to((np.arange(n) + 0.5) / n, shape) if model == "fixed" else rng.random(shape)
    if model == "density":
        again, bound = np.full(shape, f.any()), 1 + 2**0.5 * np.abs(f[0]).sum()
        while again.any():
            t[again] = tries = rng.random(again.sum())
            height = 1 + (basis(model, tries, top) * f[again.nonzero()[0]]).sum(1)
            again[again] = bound * rng.random(len(tries)) > height
        return basis(model, t, d)
    phi = basis(model, t[:1, :1] if model == "fixed" else t, max(top, d))
    y = (phi[..., :top] * f[:, None, None]).sum(-1) + rng.standard_normal(shape)
    return y[..., None] * phi[..., :d]


def compute_numpy_power(rng, design, level, null, alternative):
    """Runs an exported design on these coefficient vectors, with a threshold of its own."""
    design = {**design, "observation": {"type": "vector"}}

    def compute_statistic(coefficients):
        context = design_interpreter.Context(design, len(coefficients), rng)
        (values,) = design_interpreter.compute_statistics(lambda *_: coefficients, context).T
        # The jitter breaks ties at random.
        return values.round(9) + 1e-10 * rng.random(len(values))

    return (compute_statistic(alternative) > np.quantile(compute_statistic(null), 1 - level)).mean()


def run_with_designs(sotto, **keys):
    """Each row that is not skipped, with its exported design."""
    rows = sotto.rows(**keys)
    exported = json.loads(sotto("export", "--design", "rows.h5").stdout)
    return [
        (row, exported["designs"][cell["design"]])
        for row, cell in zip(rows, exported["cells"], strict=True)
        if row["status"] == "ok"
    ]


@every_model
def test_engines_agree_with_numpy_for_every_kind_of_protocol(sotto, model):
    rng = np.random.default_rng(1)
    # The signal has 7 frequencies, of which protocols see 6, and a density's signs are drawn again.
    m, n, d, reps = 24, 7, 6, 4000
    ball = dict(rho=0.45, smoothness=1, radius=2.6)
    top = highest_frequency(**ball)
    assert top == 7
    null, alternative = (
        observations(rng, model, signals(rng, model, rho, top, reps), m, n, d)
        for rho in (0, ball["rho"])
    )
    keys = dict(MODELS[model], m=m, n=n, d=d, **ball, alpha=0.2, engine=ENGINES, repetitions=reps)
    both = ["shared", "local"]
    private = dict(keys, epsilon=4, delta=0, privacy_unit=["observation", "machine"])
    studies = [
        dict(keys, protocol="coin-vote,rotated-signs,coordinate-signs", bits=2),
        dict(keys, protocol="tuned-bits", bits=3, randomness=both),
        dict(private, protocol="rotated-laplace,coordinate-laplace", clip=0.7, coordinates=2),
        dict(private, protocol="tuned-private", randomness=both),
    ]
    cells, designs = {}, {}
    for study in studies:
        for row, design in run_with_designs(sotto, **study):
            name = (row["protocol"], row.get("randomness"), row.get("privacy_unit"))
            cells.setdefault(name, []).append(row)
            designs[name] = design
    assert len(cells) == 13
    for name, engines in cells.items():
        view = designs[name]["groups"][0]["channels"][0]["view"]
        clips_each = name[2] == "observation" and view.get("clip") is not None
        assert len(engines) == (3 if model == "fixed" and not clips_each else 2), name
        expected = compute_numpy_power(rng, designs[name], 0.2, null, alternative)
        assert 0.25 < expected < 0.995, name
        for row in engines:
            assert score(row, "power", expected, error_of(row)) < LIMIT, (name, row["engine"])
            assert score(row, "size", 0.2) < LIMIT, name


@every_model
def test_the_size_is_alpha_in_tiny_samples(sotto, model):
    protocols = "pooled,fisher,coin-vote,rotated-signs,rotated-gaussian,tuned-bits,tuned-private"
    keys = dict(m=9, n=[1, 2, 5], bits=1, epsilon=1, rho=0.3, smoothness=1, repetitions=20000)
    rows = sotto.rows(protocol=protocols, d="n" if model == "fixed" else 8, **keys, **MODELS[model])
    assert len(rows) == 21
    for row in rows:
        assert score(row, "size", 0.05) < LIMIT, (row["protocol"], row["samples"])


@pytest.mark.parametrize("model", ["random", "density"])
def test_power_approaches_that_of_white_noise(sotto, model):
    def gaps(**size):
        # The signal keeps its frequencies and its n rho^2.
        keys = dict(m=60, d=8, rho="0.42/sqrt(n)", radius="7*rho", smoothness=1, **size)
        keys |= dict(protocol="chi-square-sum,rotated-signs", bits=2, alpha=0.2)
        ours = sotto.rows(**keys, **MODELS[model])
        gaussian = sotto.rows(**keys, model="white-noise")
        return [abs(gap(*pair)) for pair in zip(ours, gaussian, strict=True)]

    assert min(gaps(n=1, repetitions=50000)) > LIMIT
    assert max(gaps(n=200, repetitions=6000)) < LIMIT


@every_model
def test_engines_agree_where_tables_and_transforms_are_used(sotto, model):
    # Over 100 frequencies, some above the dimension.
    keys = dict(m=4, n=[12, 150][model == "fixed" :], d=100, rho=0.25, smoothness=1, radius=22)
    keys |= dict(bits=14, epsilon=30, coordinates=6, clip=1, alpha=0.2, repetitions=1000)
    protocols = "chi-square-sum,pooled,signs-and-count,rotated-signs,rotated-laplace"
    rows = sotto.rows(protocol=protocols, engine=ENGINES[1:], **keys, **MODELS[model])
    rows.sort(key=lambda row: (row["protocol"], row["samples"]))
    assert all(row["status"] == "ok" for row in rows)
    for first, second in zip(rows[::2], rows[1::2]):
        assert abs(gap(first, second)) < LIMIT, first["protocol"]


def test_a_fixed_design_is_white_noise_until_the_signal_folds(sotto):
    keys = dict(protocol="pooled", m=3, n=4, d=4, rho=1, engine=ENGINES, **MODELS["fixed"])
    t = (np.arange(64) + 0.5) / 64
    # The design's points see the frequency 2 whole, 4 not at all, 6 as 2, and 8 as a constant.
    for frequency, seen in [(2, 1), (4, 0), (6, 1), (8, 2)]:
        np.savetxt(sotto.folder / "f.csv", np.cos(np.pi * frequency * t))
        totals, *others = sotto.rows(signal_file="f.csv", **keys)
        assert (totals["status"] == "ok") == (frequency == 2)
        expected = stats.ncx2.sf(stats.chi2.isf(0.05, 4), 4, 12 * seen + 1e-9)
        for row in [totals, *others][frequency > 2 :]:
            assert score(row, "power", expected) < LIMIT, (frequency, row["engine"])


@every_model
def test_engines_agree_for_unequal_machines(sotto, model):
    # The signal's 7 frequencies fold on the smallest design only.
    sites = table(sotto, [(6, 5, 1, 2), (3, 9, 3, 4), (2, 20, 8, 8)])
    protocols = "pooled,coin-vote,rotated-signs,coordinate-signs,rotated-laplace,tuned-private"
    keys = dict(machines_file=sites, d=5, rho=0.45, smoothness=1, radius=2.6, delta=0)
    assert_engines_agree(sotto.rows(protocol=protocols, engine=ENGINES, **keys, **MODELS[model]))


@every_model
def test_engines_agree_for_adaptive_tests(sotto, model):
    # With two bits, sets of machines take different levels.
    keys = dict(m=24, n=16, d=16, levels=4, rho=0.3, smoothness=1, radius=3.5, repetitions=2000)
    keys |= dict(bits=2, epsilon=12, engine=ENGINES, alpha=0.2, **MODELS[model])
    protocols = "fisher,rotated-signs,coordinate-laplace,rotated-laplace"
    rows = [row for row in sotto.rows(protocol=protocols, **keys) if row["status"] == "ok"]
    definitions = {row["protocol"]: row for row in rows if row["engine"] == "observations"}
    assert len(definitions) == 4 and len(rows) >= 8
    for row in rows:
        assert abs(gap(row, definitions[row["protocol"]])) < LIMIT, row["protocol"]
        assert score(row, "size", 0.2) < LIMIT < score(row, "power", 0.2), row["protocol"]


def test_a_plain_encoder_sees_the_design(extended):
    keys = dict(protocol="first-sign,plain-first-sign", m=30, n=5, d=2, rho=0.2, smoothness=3)
    for model in MODELS.values():
        view, plain = extended.rows(**keys, **model)
        assert abs(gap(view, plain)) < LIMIT
        assert view["power"] > 0.2


@every_model
def test_ranks_give_the_same_bits(sotto, model):
    # Enough machines for several tiles, and for tables to take over from series on the way.
    study = [f"{key}={value}" for key, value in MODELS[model].items()]
    study += ["protocol=fisher,rotated-signs,rotated-laplace,coordinate-laplace", "repetitions=33"]
    study += ["m=90", "n=300", "d=200", "bits=20", "epsilon=1", "rho=0.01", "smoothness=0.9"]
    sotto("run", *study, "engine=transcripts", "-o", "one.h5")
    sotto("run", *study, "engine=transcripts", "--team-size", 3, "-o", "many.h5", ranks=3)
    assert contents(sotto, "many.h5") == contents(sotto, "one.h5")


def test_a_density_is_never_negative(sotto):
    keys = dict(model="density", protocol="pooled", m=2, n=3, d=2, repetitions=100)
    # 1 + cos(pi t) touches 0, at rho = sqrt(1/2).
    np.savetxt(sotto.folder / "f.csv", 1 + np.cos(np.pi * (np.arange(50) + 0.5) / 50))
    touching, below = sotto.rows(signal_file="f.csv", rho=[0.5**0.5, 0.72], **keys)
    assert touching["status"] == "ok"
    assert "would be negative: it falls to -0.0182" in below["status"]
    for seed in (1, 2):
        often, rare = sotto.rows(rho=[0.25, 0.45], smoothness=0.2, seed=seed, **keys)
        assert often["status"] == "ok"
        assert "most random signs would make the density negative" in rare["status"]


def test_a_signal_with_too_many_frequencies_is_skipped(sotto):
    keys = dict(protocol="pooled", m=2, n=3, d=2, smoothness=0.5, repetitions=16)
    fine, *absurd = sotto.rows(model="regression", rho=[0.1, 1e-4, 1e-30], **keys)
    assert fine["status"] == "ok"
    assert all("simulates at most 1048576" in row["status"] for row in absurd)


@every_model
def test_the_audit_covers_both_units_of_privacy(sotto, model):
    keys = [f"{key}={value}" for key, value in MODELS[model].items()]
    keys += ["protocol=rotated-laplace,tuned-private", "privacy_unit=observation,machine"]
    rows = audit(sotto, *keys, "m=20", "n=8", "d=4", "epsilon=1", "--draws", 2e4)
    assert [row["verdict"] for row in rows] == ["not refuted"] * 4
    assert all(0.3 < float(row["epsilon_low"]) <= 1 for row in rows)
