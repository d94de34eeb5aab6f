"""Outcomes in their own units: `outcomes_file` and `correlation_file`."""

import numpy as np
import pytest
from scipy import linalg, optimize
from test_power import LIMIT, score
from test_sites import chi_square_power, table

NAMES = ["Blood pressure", "glucose", "weight"]
SDS = np.array([12, 1.1, 4])
EFFECTS = np.array([-1.2, 0.22, 0.2])
CORRELATIONS = np.array([[1, 0.6, -0.3], [0.6, 1, 0.2], [-0.3, 0.2, 1]])
WHITENED = linalg.solve(linalg.sqrtm(CORRELATIONS), EFFECTS / SDS)
SIZE = np.linalg.norm(WHITENED)


def files(sotto, outcomes=(0, 1, 2), down=(0, 1, 2), across=(0, 1, 2), labels=NAMES):
    rows = [(NAMES[i], SDS[i], EFFECTS[i], 100) for i in outcomes]
    matrix = [(labels[i], *CORRELATIONS[i, list(across)]) for i in down]
    header = "," + ",".join(labels[i] for i in across)
    return dict(
        outcomes_file=table(sotto, rows, "name,sd,effect,null", "outcomes.csv"),
        correlation_file=table(sotto, matrix, header, "matrix.csv"),
    )


def test_pooled_power_follows_the_mahalanobis_length(sotto):
    keys = dict(protocol="pooled", m=4, n=10, **files(sotto))
    covariance = CORRELATIONS * np.outer(SDS, SDS)
    square = EFFECTS @ linalg.solve(covariance, EFFECTS)
    for row in sotto.rows(alternative=["effect", "spike"], engine=["auto", "observations"], **keys):
        assert (row["dimension"], row["rho"]) == (3, pytest.approx(np.sqrt(square)))
        assert score(row, "power", chi_square_power(3, 40 * square)) < LIMIT
    assert score(sotto.row(rho=0.2, **keys), "power", chi_square_power(3, 40 * 0.04)) < LIMIT

    del keys["correlation_file"]
    row = sotto.row(**keys)
    assert score(row, "power", chi_square_power(3, 40 * sum((EFFECTS / SDS) ** 2))) < LIMIT
    assert score(row, "power", chi_square_power(3, 40 * square)) > LIMIT


def test_the_square_root_is_the_symmetric_one(sotto):
    # One machine sends its first coordinate, all but free of clip and noise.
    keys = dict(m=1, n=40, coordinates=1, epsilon=1e6, clip=20, **files(sotto))
    row = sotto.row(protocol="coordinate-laplace", **keys)
    assert score(row, "power", chi_square_power(1, 40 * WHITENED[0] ** 2)) < LIMIT
    by_cholesky = EFFECTS[0] / SDS[0]
    assert score(row, "power", chi_square_power(1, 40 * by_cholesky**2)) > LIMIT


def test_order_and_labels_change_no_bit(sotto):
    def run(ranks=1, **given):
        keys = dict(protocol="coordinate-signs", m=50, n=3, b=1, repetitions=500)
        return sotto.row(ranks=ranks, **keys, **given)

    expected = run(**files(sotto))
    assert run(**files(sotto, (2, 0, 1), (1, 2, 0), (0, 2, 1)), ranks=2) == expected
    assert run(**files(sotto, labels=["blood.pressure", "GLUCOSE", "Weight"])) == expected
    order = (2, 0, 1)
    assert run(**files(sotto, order, order, order, labels=["1", "2", "0"])) == expected
    keys = files(sotto, order)
    np.savetxt(sotto.directory / "matrix.csv", CORRELATIONS[np.ix_(order, order)])
    assert run(**keys) == expected
    np.savetxt(sotto.directory / "matrix.csv", CORRELATIONS)
    assert run(**keys)["rho"] != expected["rho"]
    table(sotto, CORRELATIONS, ",".join(NAMES), "matrix.csv")
    assert run(**keys) == expected
    named_last = [(*row, name) for row, name in zip(CORRELATIONS, NAMES)]
    table(sotto, named_last, ",".join([*NAMES, "name"]), "matrix.csv")
    assert run(**keys) == expected


@pytest.mark.parametrize("text", [
    "1\n.6,1\n-.3,.2,1",
    "1\n.6 1\n-.3 .2 1",
    "1,.6,-.3\n,1,.2\n,,1",
    "Correlations\n1,000\n0,600;1,000\n-0,300;0,200;1,000",
    "name,Blood pressure,glucose,weight\nBlood pressure,1\nglucose,.6,1\nweight,-.3,.2,1",
    ",weight,glucose,Blood pressure\nweight,1,.2,-.3\nglucose,,1,.6\nBlood pressure,,,1",
    "weight\tglucose\tBlood pressure\n1\t\t\n.2\t1\t\n-.3\t.6\t1",
    "Blood pressure,1\nglucose,.6,1\nweight,-.3,.2,1",
])
def test_a_triangle_is_the_whole_matrix(sotto, text):
    keys = dict(protocol="coordinate-signs", m=50, n=3, b=1, repetitions=200, **files(sotto))
    expected = sotto.row(**keys)
    (sotto.directory / "matrix.csv").write_text(text + "\n")
    assert sotto.row(**keys) == expected


def test_a_solved_rho_is_a_multiple_of_the_effect(sotto):
    sites = table(sotto, [(3, 10), (1, 70)], "count,samples")
    keys = dict(protocol="pooled", machines_file=sites, **files(sotto))
    row = sotto.row(question="solve", solve_for="rho", **keys)
    needed = optimize.brentq(lambda rho: chi_square_power(3, 100 * rho**2) - 0.8, 0.01, 1)
    assert score(row, "solution_multiple", needed / SIZE) < LIMIT
    assert row["solution"] == pytest.approx(row["solution_multiple"] * SIZE)


def test_the_example_runs(sotto):
    rows = sotto.rows(sotto.root / "examples" / "hospitals.toml", repetitions=200)
    assert {(row["status"], row["machines"], row["dimension"]) for row in rows} == {("ok", 40, 25)}
    assert all((row["epsilon_spent"] or 0) <= 1 + 1e-9 for row in rows)


GOOD = "name,sd,effect\na,1,1\nb,2,1\nc,3,0"


@pytest.mark.parametrize(
    "outcomes, matrix, argument, words",
    [
        ("name,sd,effect\na,1,1\nb,0,1", "", "", ["outcomes.csv:3", "'sd'", "above 0"]),
        ("name,sd,effect\na,1,1\nA,2,1", "", "", ["outcomes.csv:3", "line 2 already"]),
        ("name,sd,efect\na,1,1", "", "", ["'efect'", "mean 'effect'"]),
        ("name,effect\na,1", "", "", ["no column 'sd'"]),
        ("name,sd,effect,null\na,1,1,low", "", "", ["outcomes.csv:2", "'null'"]),
        ("name,sd,effect\na,1,0", "", "", ["every effect", "is 0"]),
        ("name,sd,effect\na,1e-300,1e300", "", "", ["outcomes.csv:2", "times the sd"]),
        (GOOD, "", "d=4", ["dimension is 4", "3 outcomes"]),
        (GOOD, "", "rho=1/d", ["uses dimension, which is not set"]),
        (GOOD, "", "signal_file=outcomes.csv", ["both give the signal"]),
        (GOOD, "1 0\n0 1", "", ["matrix.csv", "2 rows and 2 columns", "3 outcomes"]),
        (GOOD, "1 0 0\n0 4 0\n0 0 1", "", ["matrix.csv:2", "row 'b', column 'b'", "diagonal"]),
        (GOOD, "1 0 .5\n0 1 0\n.4 0 1", "", ["matrix.csv:1", "column 'c'", "line 3", "symmetric"]),
        (GOOD, "1 0 2\n0 1 0\n2 0 1", "", ["matrix.csv:1", "between -1 and 1"]),
        (GOOD, "1\n0 1\n2 0 1", "", ["matrix.csv:3", "between -1 and 1"]),
        (GOOD, "1\n.5,1\n,.5,1", "", ["row 'a', column 'c' is empty", "at least one side"]),
        (GOOD, "1 .5 .2\n1 .3\n1", "", ["matrix.csv:1", "symmetric"]),
        (GOOD, "1 0 0\n0 1 1\n0 1 1", "", ["positive definite", "'b'", "'c'"]),
        (GOOD, "1 .9 .9\n.9 1 -.9\n.9 -.9 1", "", ["positive definite", "-0.8"]),
        (GOOD, "a,b,cc\n1,0,0\n0,1,0\n0,0,1", "", ["column 'cc' is not an outcome"]),
        ("name,sd,effect\nmood,1,1", "modo\n1", "", ["column 'modo' is not", "mean 'mood'"]),
        (GOOD + "\nTotal,6,2", "", "", ["outcomes.csv:5", "'Total' looks like a summary"]),
        (GOOD, ",a,b,c\na,1,0,0\nb,0,1,0\nb,0,0,1", "", ["matrix.csv:4", "'b' comes twice"]),
    ],
)
def test_bad_files_are_refused(sotto, outcomes, matrix, argument, words):
    (sotto.directory / "outcomes.csv").write_text(outcomes + "\n")
    (sotto.directory / "matrix.csv").write_text(matrix + "\n")
    study = ["protocol=pooled", "m=2", "outcomes_file=outcomes.csv", *argument.split()]
    message = sotto.refusal("check", *study, *(["correlation_file=matrix.csv"] if matrix else []))
    assert all(word in message for word in words), message
