"""The examples that reproduce the thesis show what docs/thesis.md says, at fewer repetitions."""

import math
import xml.etree.ElementTree as ElementTree

import pytest
from scipy import stats


def example(sotto, name, figure, **keys):
    rows = sotto.rows(sotto.root / "examples" / f"{name}.toml", **keys)
    sotto("report", "rows.h5", "--figures", "figures")
    drawing = ElementTree.parse(sotto.folder / "figures" / f"{figure}.svg")
    text = "".join(drawing.getroot().itertext())
    assert all(row["protocol"] in text for row in rows)
    return rows


def curve(rows, protocol, axis, **where):
    return {
        row[axis]: row["solution"]
        for row in rows
        if row["protocol"] == protocol and where.items() <= row.items()
    }


@pytest.mark.parametrize("name", ["figure-4-1", "figure-4-2", "figure-4-3"])
def test_roc_figures(sotto, name):
    for row in example(sotto, name, "roc", repetitions=2000):
        m, n, d = row["machines"], row["samples"], row["dimension"]
        if row["protocol"] == "directional-stouffer":
            assert row["status"].startswith("skipped") == (m < d)
        laws = {"pooled": (d, m), "chi-square-sum": (m * d, m), "single-machine": (d, 1)}
        if row["protocol"] in laws:
            degrees, used = laws[row["protocol"]]
            threshold = stats.chi2.isf(0.05, degrees)
            power = stats.ncx2.sf(threshold, degrees, used * n * row["rho"] ** 2)
            assert abs(row["power"] - power) <= 4 * math.sqrt(power * (1 - power) / 2000) + 1e-3


@pytest.mark.parametrize(
    "name, signs, elbow",
    [("elbow-shared", "rotated-signs", 128), ("elbow-local", "coordinate-signs", 1024)],
)
def test_the_winner_changes_near_the_elbow(sotto, name, signs, elbow):
    rows = example(sotto, name, "boundary-rho-vs-machines", repetitions=1000)
    vote, rival = curve(rows, "coin-vote", "machines"), curve(rows, signs, "machines")
    for m in vote:
        if not elbow / 4 < m < 4 * elbow:
            assert (vote[m] < (rival[m] or math.inf)) == (m < elbow)


def test_privacy_regimes(sotto):
    keys = {"epsilon": [1e-7, 1e-5, 2e-4, 0.1, 1], "repetitions": 256}
    rows = example(sotto, "privacy-regimes", "boundary-rho-vs-epsilon", **keys)
    assert len({row["regime"] for row in rows}) == 6
    boundary = curve(rows, "coordinate-laplace", "epsilon", machines=1e7)
    assert boundary[1e-7] / boundary[1e-5] == pytest.approx(100, rel=0.3)
    assert boundary[0.1] / boundary[1] == pytest.approx(1, rel=0.3)


def test_figure_5_1(sotto):
    keys = {"epsilon": [0.01, 1], "sites": 5, "randomness": "shared", "repetitions": 400}
    rows = example(sotto, "figure-5-1", "boundary-rho-vs-epsilon", **keys)
    curves = [curve(rows, f"s = {s}", "epsilon") for s in ("1/5", "1", "3")]
    costs = [boundary[0.01] / boundary[1] for boundary in curves]
    assert 1 < costs[0] < costs[1] < costs[2]


def test_adaptation_has_a_price(sotto):
    keys = {"smoothness": [1.5, 2], "samples": 30, "repetitions": 400}
    rows = example(sotto, "adaptation", "boundary-rho-vs-smoothness", **keys)
    for name in ("32 bits", "1 bit", "private"):
        known, adaptive = (curve(rows, x, "smoothness") for x in (name, f"{name}, adaptive"))
        assert all(adaptive[s] > known[s] for s in known)


def test_small_counts_are_gaussian_for_signs_but_not_for_a_vote(sotto):
    keys = {"samples": [4, 2048], "repetitions": 1000}
    rows = example(sotto, "equivalence-multinomial", "power-vs-samples", **keys)
    power = {(row["protocol"], row["samples"]): row["power"] for row in rows}
    for size in keys["samples"]:
        expected = power["signs, Gaussian", size]
        assert power["signs, counts", size] == pytest.approx(expected, abs=0.12)
    assert power["vote, counts", 4] < power["vote, Gaussian", 4] - 0.3
    assert power["vote, counts", 2048] > power["vote, Gaussian", 2048] - 0.12


def test_a_vote_sees_the_variance_that_a_function_adds_to_a_small_regression(sotto):
    keys = {"samples": [2, 4], "repetitions": 500}
    rows = example(sotto, "equivalence-functions", "power-vs-samples", **keys)
    for row in rows:
        if row["status"] == "ok":
            sees_variance = (row["model"], row["protocol"]) == ("regression", "coin-vote")
            assert row["power"] > 0.9 if sees_variance else 0.3 < row["power"] < 0.9
