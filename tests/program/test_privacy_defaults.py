"""The default delta, and the privacy unit in every form of output."""

import pytest


@pytest.mark.parametrize("protocol", ["tuned-private", "rotated-gaussian", "coordinate-gaussian"])
def test_the_default_delta_is_at_most_one_in_a_million(sotto, protocol):
    keys = dict(protocol=protocol, n=1000, d=1, epsilon=0.1, rho=2, repetitions=16)
    rows = sotto.rows(**keys, m=2, privacy_unit=["machine", "observation"])
    assert [row["delta"] for row in rows] == pytest.approx([1e-6, 2000.0**-2])
    assert all(row["delta_spent"] <= row["delta"] for row in rows)


def test_the_levels_of_an_adaptive_test_share_that_delta(sotto):
    keys = dict(model="white-noise", protocol="coordinate-gaussian", m=4, d=8, levels=3)
    row = sotto.row(**keys, epsilon=1, smoothness=1, rho=0.1, repetitions=16)
    assert row["delta"] == 1e-6 and row["delta_spent"] == pytest.approx(1e-6)


@pytest.mark.parametrize(
    "arguments, units",
    [
        ("protocol=pooled,rotated-laplace epsilon=1", [None, "observation"]),
        ("protocol=coordinate-laplace epsilon=1 question=risk", ["observation"]),
        ("protocol=rotated-laplace question=solve solve_for=epsilon", ["observation"]),
        ("protocol=rotated-laplace machines_file=sites.csv", ["observation"]),
        ("protocol=rappor,rotated-laplace epsilon=1 model=discrete", ["observation", "machine"]),
    ],
)
def test_the_privacy_unit_is_printed_exported_and_reported(sotto, arguments, units):
    (sotto.directory / "sites.csv").write_text("epsilon\n1\n2\n")
    study = [*arguments.split(), "m=400", "d=2", "rho=0.4", "repetitions=200", "-o", "r.h5"]
    printed = sotto("run", *study).stdout.split("Also in")[0]
    assert [row["privacy_unit"] for row in sotto.export("r.h5")] == units
    sotto("report", "r.h5", "-o", "r.html")
    for text in (printed, (sotto.directory / "r.html").read_text()):
        assert all(word in text for word in ["privacy_unit", *filter(None, units)])
