"""Reads a power study with xarray: read_result.py FILE.h5 [AXIS=VALUE ...]

Prints the summaries as CSV or, given a value for every axis, that cell's statistic in each
repetition under the alternative.
"""

import sys

import xarray as xr


def print_summaries(path: str) -> None:
    results = xr.open_dataset(path)[["status", "power", "power_low", "power_high", "size"]]
    # A study without axes has scalars, and a table needs an index.
    table = (results if results.dims else results.expand_dims("cell")).to_dataframe()
    table.to_csv(sys.stdout)


def print_repetitions(path: str, cell: dict[str, str]) -> None:
    cells = xr.open_dataset(path, group="cell_sets")
    labels = {axis: cells[axis].dtype.type(value) for axis, value in cell.items()}
    number = cells["alternative_set"].sel(labels).item()
    if number < 0:
        sys.exit("this cell has no repetitions")
    # Cells can share a set, and each used the first repetitions of it.
    used = int(xr.open_dataset(path)["repetitions"].sel(labels))
    sets = xr.open_dataset(path, group="sample_sets")
    if sets["repetitions"][number] < used:
        sys.exit("this file keeps only summaries")
    offset, width = int(sets["offset"][number]), int(sets["width"][number])
    for repetition in sets["values"][offset : offset + used * width].values.reshape(used, width):
        print(*repetition, sep=",")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if len(sys.argv) == 2:
        print_summaries(sys.argv[1])
    else:
        print_repetitions(sys.argv[1], dict(pair.split("=", 1) for pair in sys.argv[2:]))
