"""What users type, and what they get back."""

import numpy as np
import pytest
import xarray

STUDY = """
protocol = ["coin-count", { name = "rotated-laplace", clip = 0.5, label = "tight" }]
machines = [100, 1000]
samples = "total / m"
dimension = { from = 4, to = 64, points = 3, scale = "log" }
bits = 5
epsilon = 1
rho = "sqrt(sqrt(d) / (4 * n))"
repetitions = 200

[let]
total = 1e4
"""
CELL = ["protocol=rotated-gaussian", "machines=10", "dimension=4", "rho=1"]

BAD_INPUT = [
    ([*CELL, "epsilon=1", "samlpes=3"], "did you mean 'samples'"),
    ([*CELL[1:], "protocol=fischer"], "did you mean 'fisher'"),
    ([*CELL, "epsilon=0"], "epsilon"),
    ([*CELL, "epsilon=-1"], "epsilon"),
    ([*CELL, "epsilon=nan"], "epsilon"),
    ([*CELL, "epsilon=1", "delta=1"], "delta"),
    ([*CELL, "epsilon=sqrt(m"], "epsilon"),
    ([*CELL, "epsilon=1/(m-10)"], "epsilon"),
    ([*CELL], "'epsilon' is missing"),
    ([*CELL, "epsilon=1", "bits=3"], "nothing in this study reads 'bits'"),
    ([*CELL, "epsilon=1", "nonzeros=2"], "nothing in this study reads 'nonzeros'"),
    ([*CELL[1:], "protocol={name=pooled,clip=1}"], "does not read 'clip'"),
    ([*CELL, "epsilon=1", "coordinates=5"], "no cell of this study can exist"),
    ([*CELL[:2], "rho=1", "epsilon=1", "dimension=1e7"], "dimension"),
    ([*CELL, "epsilon={from=1,to=2,points=1e9}"], "cells"),
    ([*CELL, "epsilon=1", "signal_file=absent.csv"], "absent.csv"),
    (["absent.toml"], "absent.toml"),
    ([*CELL, "epsilon=1", "--team-size", "9"], "--team-size"),
    ([*CELL, "epsilon=1", "--sharp"], "--sharp"),
]


@pytest.fixture
def study(sotto):
    (sotto.directory / "study.toml").write_text(STUDY)
    return "study.toml"


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_a_study_runs_and_xarray_opens_it_with_labelled_axes(sotto, study, engine):
    assert "skipped: needs at least 7 bits" in sotto("run", study, "seed=3", ranks=2).stdout
    rows = sotto.export("study.h5")
    with xarray.open_dataset(sotto.directory / "study.h5", engine=engine) as result:
        assert result.power.dims == ("protocol", "machines", "dimension")
        assert list(result.dimension) == [4, 16, 64]
        cell = result.sel(protocol="tight", machines=1000, dimension=64)
        assert (cell.power, cell.samples, cell["clip"]) == (rows[-1]["power"], 10, 0.5)
        assert np.isnan(result.power.sel(protocol="coin-count", dimension=64)).all()
    assert rows[-1]["rho"] == pytest.approx(0.2**0.5, rel=1e-11)
    assert (rows[-1]["alpha"], rows[-1]["seed"], rows[-1]["coordinates"]) == (0.05, 3, 1)
    assert list(rows[0])[list(rows[0]).index("status") :][:10] == [
        *("status", "engine", "repetitions", "power", "power_low", "power_high"),
        *("size", "size_low", "size_high", "threshold"),
    ]


def test_check_describes_a_study_and_writes_nothing(sotto, study):
    report = sotto("check", study).stdout
    for part in ("12 cells, 2 skipped", "needs at least 7 bits", "core-hours", "memory", "ranks"):
        assert part in report
    assert [file.name for file in sotto.directory.iterdir()] == [study]


def test_list_tells_of_everything(sotto):
    assert "coin-vote" in sotto("list").stdout
    assert "clip" in sotto("list", "rotated-laplace").stdout
    assert "default 0.05" in sotto("list", "alpha").stdout
    assert "did you mean 'coin-vote'" in sotto.refusal("list", "coin-vot")
    assert "did you mean 'export'" in sotto.refusal("exprot")


@pytest.mark.parametrize("arguments, cause", BAD_INPUT)
def test_bad_input_is_refused_with_its_cause_and_harms_nothing(sotto, arguments, cause):
    precious = sotto.directory / "precious.h5"
    precious.write_text("a week of work")
    assert cause in sotto.refusal("run", *arguments, "-o", precious, "--overwrite")
    assert precious.read_text() == "a week of work"
    assert list(sotto.directory.iterdir()) == [precious]


@pytest.mark.parametrize("ranks", [2, 7])
def test_an_error_is_printed_once_on_any_number_of_ranks(sotto, study, ranks):
    (sotto.directory / "typo.toml").write_text(STUDY.replace("bits", "bitz"))
    assert "typo.toml:6" in sotto.refusal("run", "typo.toml", ranks=ranks)
    assert "epsilon" in sotto.refusal("run", study, "epsilon=0", ranks=ranks)
    assert "absent/a.h5" in sotto.refusal("run", study, "-o", "absent/a.h5", ranks=ranks)


def test_a_label_stays_text_in_the_export(sotto):
    study = 'protocol = [{ name = "pooled", label = "=1+1" }, "fisher"]\nm = 2\nd = 1\nrho = 1\n'
    (sotto.directory / "labels.toml").write_text(study)
    assert sotto.rows("labels.toml")[0]["protocol"] == "'=1+1"
