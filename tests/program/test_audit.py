"""`sotto audit` on the catalogue. tests/study/audit_test.cpp has the encoders that leak."""

import csv
import io
import math

import pytest
from scipy import stats

PUBLISHED = "rotated-laplace,coordinate-laplace,rotated-gaussian,coordinate-gaussian"


def audit(sotto, *arguments):
    return list(csv.DictReader(io.StringIO(sotto("audit", "--csv", *arguments).stdout)))


def test_no_published_encoder_is_above_its_claim(sotto):
    grid = ["m=3", "n=1,30", "d=1,8", "epsilon=0.3,3"]
    rows = audit(sotto, f"protocol={PUBLISHED}", *grid, "--draws", 2e4)
    assert len(rows) == 32
    for row in rows:
        assert row["verdict"] == "not refuted"
        assert float(row["epsilon_low"]) <= float(row["epsilon_claimed"])
        assert float(row["epsilon_claimed"]) <= float(row["epsilon"]) * (1 + 1e-11)


@pytest.mark.parametrize("epsilon", [0.1, 1, 5])
def test_one_laplace_coordinate_is_found_within_a_fifth(sotto, epsilon):
    (row,) = audit(sotto, "protocol=rotated-laplace", "m=50", "n=30", "d=16", f"epsilon={epsilon}")
    assert 0.8 * epsilon < float(row["epsilon_low"]) < epsilon
    draws, hits, false_hits = (int(row[name]) for name in ("draws", "hits", "false_hits"))
    low = stats.binomtest(hits, draws).proportion_ci(0.99).low
    high = stats.binomtest(false_hits, draws).proportion_ci(0.99).high
    assert float(row["epsilon_low"]) == pytest.approx(math.log(low / high), rel=1e-6)


def test_a_study_file_is_audited_once_for_each_encoder(sotto):
    (sotto.directory / "sites.csv").write_text("samples,epsilon,count\n5,0.5,3\n20,2,1\n")
    (sotto.directory / "study.toml").write_text(
        'protocol = ["pooled", { name = "coordinate-laplace", label = "ours" }]\n'
        'machines_file = "sites.csv"\ndimension = 2\nrho = [0.1, 0.2]\n'
    )
    rows = audit(sotto, "study.toml", "--draws", 1e5)
    assert [(row["protocol"], row["verdict"], row["epsilon"]) for row in rows] == [
        ("pooled", "skipped", ""),
        ("ours", "not refuted", "0.5"),
        ("ours", "not refuted", "2"),
    ]
    assert [float(row["epsilon_low"]) for row in rows[1:]] == pytest.approx([0.5, 2], rel=0.1)
    table = sotto("audit", "study.toml", "--draws", 1e3).stdout
    assert "pooled: it claims no privacy" in table
    assert table == sotto("audit", "study.toml", "--draws", 1e3).stdout


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["protocol=pooled"], "no private encoder"),
        (["protocol=rotated-laplace"], "'epsilon' is missing"),
        (["protocol=rotated-laplace", "epsilon=1", "n=1e9"], "too large"),
        (["protocol=rotated-laplace", "epsilon=1", "--draws", "0"], "--draws"),
        (["epsilon=1"], "protocol"),
    ],
)
def test_refusals(sotto, arguments, cause):
    assert cause in sotto.refusal("audit", "m=5", "d=4", *arguments)


def test_tuned_encoders_hold_and_their_finite_ones_are_exact(sotto):
    grid = ["m=20,5000", "n=1,7,100", "d=12", "epsilon=0.2,1,6", "randomness=shared,local"]
    rows = audit(sotto, "protocol=tuned-private", *grid, "--draws", 2e4)
    assert [row["verdict"] for row in rows] == ["not refuted"] * 36
    finite = [row for row in rows if row["epsilon_exact"]]
    assert len(finite) >= 12
    for row in finite:
        exact = float(row["epsilon_exact"])
        assert exact == pytest.approx(float(row["epsilon_claimed"]), rel=1e-6), row
        assert float(row["epsilon_low"]) < exact


@pytest.mark.parametrize(
    "study",
    [
        ["protocol=randomised-response,rappor,optimised-unary,hadamard-response,raptor"],
        ["protocol=subset-selection,recursive-hadamard", "bits=3", "question=risk"],
    ],
)
def test_reports_on_symbols_spend_exactly_their_budget(sotto, study):
    grid = ["model=discrete", "m=500", "d=2,13", "epsilon=0.5,3", "--draws", 5e4]
    for row in audit(sotto, *study, *grid):
        epsilon = float(row["epsilon"])
        assert row["verdict"] == "not refuted"
        assert float(row["epsilon_exact"]) == pytest.approx(epsilon, rel=1e-12)
        assert 0.7 * epsilon < float(row["epsilon_low"]) < epsilon
