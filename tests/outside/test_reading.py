"""The examples that read a result file in Python and R, against `sotto export`."""

import csv
import io
import shutil
import sys

import h5py
import numpy as np
import pytest
from conftest import ROOT, Sotto, number_or_text
from installing import call

READERS = {
    "python": [sys.executable, ROOT / "examples/reading/read_result.py"],
    "r": ["Rscript", ROOT / "examples/reading/read_result.R"],
}
SUMMARIES = ["status", "power", "power_low", "power_high", "size"]
# Axes of three lengths, one of them 1; a skipped cell; and text that needs quotes and UTF-8.
STUDY = """\
protocol = [{ name = "pooled", label = "all, ε = ∞" }, "directional-stouffer"]
machines = [2, 20, 1e5]
dimension = [4]
rho = "2 / sqrt(m)"
repetitions = 500
"""
CELL = ["machines=100000", "protocol=all, ε = ∞", "dimension=4"]


@pytest.fixture(params=READERS)
def read(request):
    command = READERS[request.param]
    if not shutil.which(command[0]):
        pytest.skip("needs R (Debian: r-base-core, r-cran-ncdf4)")
    return lambda *arguments, code=0: call(*command, *arguments, code=code)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sotto = Sotto(tmp_path_factory.mktemp("results"))
    (sotto.directory / "grid.toml").write_text(STUDY)
    sotto("run", "grid.toml")
    sotto("run", "grid.toml", "keep=summary", "-o", "summary.h5")
    sotto("run", "protocol=pooled", "m=9", "d=2", "rho=0.5", "repetitions=100", "-o", "one.h5")
    shutil.copy(ROOT / "tests/results/format-1.h5", sotto.directory)
    return sotto


@pytest.mark.parametrize("file, axes", [("grid.h5", ["protocol", "machines", "dimension"]),
                                        ("one.h5", []), ("format-1.h5", ["protocol", "machines"])])
def test_the_summaries_and_their_labels_are_those_of_the_export(read, results, file, axes):
    printed = [{name: number_or_text(cell) for name, cell in row.items()}
               for row in csv.DictReader(io.StringIO(read(results.directory / file)))]
    exported = results.export(file)
    assert len(printed) == len(exported)
    by_index = {tuple(row[axis] for axis in axes): row for row in printed}
    for row in exported:
        same = by_index[tuple(row[axis] for axis in axes)]
        assert [same[name] for name in SUMMARIES] == pytest.approx(
            [row[name] for name in SUMMARIES], rel=1e-12)


def test_a_cells_repetitions_give_its_power(read, results):
    statistics = np.loadtxt(io.StringIO(read(results.directory / "grid.h5", *CELL)))
    row = results.export("grid.h5")[2]
    assert (row["machines"], row["repetitions"]) == (1e5, len(statistics))
    assert 0.2 < row["power"] == np.mean(statistics > row["threshold"]) < 0.5
    with h5py.File(results.directory / "grid.h5") as file:
        offset = file["sample_sets/offset"][file["cell_sets/alternative_set"][0, 2, 0]]
        assert statistics == pytest.approx(file["sample_sets/values"][offset:][:500], rel=1e-14)


def test_a_cell_without_repetitions_says_so(read, results):
    skipped = ["protocol=directional-stouffer", "machines=2", "dimension=4"]
    assert "no repetitions" in read(results.directory / "grid.h5", *skipped, code=1)
    assert "only summaries" in read(results.directory / "summary.h5", *CELL, code=1)
