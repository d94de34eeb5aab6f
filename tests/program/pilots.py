"""Pilot tables for the tests of model = "resample"."""

import numpy as np
from scipy import linalg, optimize, special, stats


def save(sotto, table, name="pilot.csv", names=None):
    names = names or [f"x{i:02}" for i in range(table.shape[1])]
    np.savetxt(sotto.directory / name, table, "%.17g", ",", header=",".join(names), comments="")
    return name


def save_effects(sotto, effects, name="effects.csv"):
    rows = "".join(f"x{i:02},{effect!r}\n" for i, effect in enumerate(map(float, effects)))
    (sotto.directory / name).write_text("name,effect\n" + rows)
    return name


def skewed(rows, columns, seed=0, spread=1.0):
    """Correlated log-normal columns, each with a mean and a scale of its own."""
    random = np.random.default_rng(seed)
    normals = 0.8 * random.normal(size=(rows, columns)) + 0.6 * random.normal(size=(rows, 1))
    return np.exp(spread * normals) * random.uniform(0.5, 20, columns) + 100


def whitened(table, effects=None):
    """The rows and the effect, each times R^(-1/2) / sd."""
    root = linalg.inv(linalg.sqrtm(np.atleast_2d(np.corrcoef(table.T)))).real
    rows = (table - table.mean(0)) / table.std(0) @ root
    return rows if effects is None else (rows, effects / table.std(0) @ root)


def compute_bias_correction(row_count, column_count):
    """The factor on the length of a pilot's effect, which the program keeps in single precision."""
    return float(np.float32(np.sqrt(stats.chi2.median(row_count - column_count) / row_count)))


def tilt_rows(table, effects):
    """The exponentially tilted row probabilities under which the means move by `effects`."""
    deviations = (table - table.mean(0) - effects) / table.std(0)
    fit = optimize.root(lambda x: special.softmax(deviations @ x) @ deviations, 0 * effects)
    return special.softmax(deviations @ fit.x)


def get_simulation_error(row, name="power"):
    """The standard error of a rate from the simulation alone."""
    if name == "power" and row.get("simulation_error"):
        return row["simulation_error"] / 1.96
    return (row[f"{name}_high"] - row[f"{name}_low"]) / 3.92
