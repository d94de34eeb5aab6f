"""The distributions of model = "resample", against enumeration, NumPy and the normal model."""

import itertools

import numpy as np
import pytest
from pilots import (
    compute_bias_correction,
    get_simulation_error,
    save,
    save_effects,
    skewed,
    whitened,
)
from scipy import stats

ENGINES = ["totals", "transcripts", "observations"]
PILOT = dict(model="resample", data_file="pilot.csv")


def is_near(row, name, expected, own_error=0):
    return abs(row[name] - expected) < 4 * np.hypot(get_simulation_error(row, name), own_error)


def agree(one, other, name):
    return is_near(one, name, other[name], get_simulation_error(other, name))


def power_of(null, alternative, alpha=0.05):
    """Of the test that is randomised on its threshold, from equally likely values."""
    null, alternative = np.round(null, 9), np.round(alternative, 9)
    threshold = np.sort(null)[-int(np.ceil(alpha * len(null)))]
    probability = (alpha - np.mean(null > threshold)) / np.mean(null == threshold)
    return np.mean(alternative > threshold) + probability * np.mean(alternative == threshold)


def simulated_error(rate, count):
    """Of a rate from NumPy, whose threshold is simulated too."""
    return 2 * np.sqrt(rate * (1 - rate) / count)


def test_a_tiny_table_gives_what_enumeration_does(sotto):
    table = np.array([[1, 10], [2, 30], [3, 20], [4, 25], [5, 70], [7, 35], [16, 60.0]])
    effects = np.array([3, -4])
    save(sotto, table)
    rows, shift = whitened(table, effects * compute_bias_correction(*table.shape))
    # Every way for 2 machines to draw 3 rows each.
    scores = rows[list(itertools.product(range(7), repeat=6))].reshape(-1, 2, 3, 2).sum(2) / 3**0.5
    statistics = {
        "pooled": lambda z: (z.sum(1) ** 2).sum(1) / 2,
        "directional-stouffer": lambda z: z[:, 0, 0] ** 2 + z[:, 1, 1] ** 2,
    }
    found = sotto.rows(
        **PILOT,
        outcomes_file=save_effects(sotto, effects),
        protocol=list(statistics),
        **dict(engine=ENGINES, machines=2, samples=3, repetitions=200000, reweight="none"),
    )
    assert [row["status"] == "ok" for row in found] == [False] + [True] * 5
    for row in found[1:]:
        statistic = statistics[row["protocol"]]
        null = statistic(scores)
        assert row["rho"] == pytest.approx(np.linalg.norm(shift))
        assert is_near(row, "power", power_of(null, statistic(scores + 3**0.5 * shift)))
        assert not is_near(row, "power", power_of(null, statistic(scores + 1.6 * shift)))
        assert is_near(row, "size", 0.05)
        assert is_near(row, "gaussian_size", np.mean(null > stats.chi2.isf(0.05, 2)))


@pytest.mark.parametrize("samples", [3, 150])
def test_clipped_sums_of_one_column_give_what_numpy_does(sotto, samples):
    """With 150 samples, rows are counted and not drawn one by one."""
    table = skewed(6, 2, seed=3)
    effects = table.std(0) * [0.5, -0.3] / np.sqrt(samples)
    save(sotto, table)
    rows, shift = whitened(table, effects * compute_bias_correction(*table.shape))
    random, count = np.random.default_rng(1), 100000

    def statistic(mean):
        times = random.multinomial(4 * samples, [1 / 6] * 6, (count, 2))
        sums = (times * np.clip(rows + mean, -1.5, 1.5).T).sum(2)
        totals = sums + random.laplace(0, 3 / 5, (count, 2, 4)).sum(2)
        null_terms = np.clip(rows, -1.5, 1.5)
        null_variances = 4 * samples * null_terms.var(0) + 8 * (3 / 5) ** 2
        return ((totals - 4 * samples * null_terms.mean(0)) ** 2 / null_variances).sum(1)

    expected = power_of(statistic(0), statistic(shift))
    for row in sotto.rows(
        **PILOT,
        outcomes_file=save_effects(sotto, effects),
        protocol="coordinate-laplace",
        **dict(engine=ENGINES, machines=8, samples=samples, epsilon=5, clip=1.5, repetitions=4e4),
    ):
        assert is_near(row, "power", expected, simulated_error(expected, count))
        assert not is_near(row, "power", expected + 0.05)


@pytest.mark.parametrize("columns,rows,samples", [(1, 9, 7), (3, 5, 130), (9, 40, 1), (21, 60, 35)])
def test_every_engine_has_the_same_distribution(sotto, columns, rows, samples):
    save(sotto, skewed(rows, columns, seed=columns))
    machines = 2 * columns + 3
    found = sotto.rows(
        **PILOT,
        protocol=["pooled", "fisher", "coordinate-signs", "rotated-signs", "directional-stouffer"],
        **dict(engine=ENGINES, machines=machines, samples=samples, bits=6, repetitions=3000),
        rho=1.5 * columns**0.75 / np.sqrt(machines * samples),
    )
    for *quick, definition in zip(found[::3], found[1::3], found[2::3]):
        assert quick[1]["status"] == "ok" and is_near(definition, "size", 0.05)
        for row in filter(lambda row: row["status"] == "ok", quick):
            assert agree(row, definition, "power") and agree(row, definition, "gaussian_size")


@pytest.mark.parametrize("samples,each", [(1, 3), (4, 7), (300, 2)])
def test_a_machine_that_reads_several_clipped_columns_reads_them_as_defined(sotto, samples, each):
    save(sotto, skewed(12, 7, seed=samples, spread=1.5))
    quick, definition = sotto.rows(
        **PILOT,
        **dict(protocol="coordinate-laplace", epsilon=500, clip=1.5, coordinates=each),
        reweight="none",
        **dict(engine=ENGINES[1:], machines=5, samples=samples, rho=1.5 / np.sqrt(samples)),
    )
    assert agree(quick, definition, "power") and agree(quick, definition, "gaussian_size")


def test_a_large_gaussian_table_behaves_like_the_normal_model(sotto):
    random = np.random.default_rng(5)
    save(sotto, random.normal(size=(20000, 4)) @ random.normal(size=(4, 4)) + 7)
    found = sotto.rows(
        protocol=["fisher", "edgington", "signs-and-count", "rotated-laplace", "tuned-private"],
        model=["resample", "normal-means"],
        **dict(data_file="pilot.csv", d=4, m=20, n=2, bits=8, epsilon=4, rho=0.7),
    )
    for resampled, normal in zip(found[::2], found[1::2]):
        assert 0.1 < normal["power"] < 0.97 and agree(resampled, normal, "power")
        assert is_near(resampled, "gaussian_size", 0.05, 0.002)
        assert normal["gaussian_size"] is None
    alone = sotto.row(protocol="fisher", machines=2, dimension=2, rho=1, repetitions=100)
    assert not any("gaussian" in name for name in alone)


def test_heavy_tails_spoil_the_gaussian_threshold_and_not_the_calibrated_one(sotto):
    table = skewed(500, 3, spread=1.3)
    save(sotto, table)
    random, count = np.random.default_rng(2), 100000
    probabilities = random.choice(stats.chi2.sf((whitened(table) ** 2).sum(1), 3), (count, 12))
    uniform_sums = random.random((count, 12)).sum(1)
    expected = {
        "tippett": np.mean(probabilities.min(1) < 1 - 0.95 ** (1 / 12)),
        "bonferroni": np.mean(probabilities.min(1) < 0.05 / 12),
        # These have no closed form.
        "edgington": np.mean(probabilities.sum(1) < np.quantile(uniform_sums, 0.05)),
        "generalised-mean": np.mean(
            (1 / probabilities).sum(1) > np.quantile((1 / random.random((count, 12))).sum(1), 0.95)
        ),
    }
    for row in sotto.rows(**PILOT, protocol=list(expected), machines=12, rho=1, repetitions=4e4):
        size = expected[row["protocol"]]
        assert is_near(row, "gaussian_size", size, simulated_error(size, count))
        assert not is_near(row, "gaussian_size", 0.05)
        if row["protocol"] == "bonferroni":
            assert row["size"] == row["gaussian_size"]
        else:
            assert is_near(row, "size", 0.05)


def test_the_interval_of_a_simulated_gaussian_threshold_covers(sotto):
    save(sotto, skewed(50, 2, seed=4, spread=0.6))
    study = dict(**PILOT, protocol="signs-and-count", machines=10, bits=6, rho=0)
    truth = sotto.row(**study, repetitions=400000)["gaussian_size"]
    rows = sotto.rows(**study, repetitions=1000, seed=range(2, 202))
    covered = [row["gaussian_size_low"] <= truth <= row["gaussian_size_high"] for row in rows]
    assert np.mean(covered) > 0.95 - 4 * np.sqrt(0.05 * 0.95 / 200)
    # The noise of the resampled null alone would give a narrower interval.
    errors = [get_simulation_error(row, "gaussian_size") for row in rows]
    assert np.mean(errors) > 1.1 * np.sqrt(truth / 1000)


def test_unequal_machines_and_whole_samples(sotto):
    table = skewed(30, 2, seed=6)
    effects = table.std(0) * [0.25, 0.1]
    save(sotto, table)
    (sotto.directory / "sites.csv").write_text("count,samples\n6,2\n3,9\n1,40\n")
    study = dict(**PILOT, outcomes_file=save_effects(sotto, effects), machines_file="sites.csv")
    rows, shift = whitened(table, effects * compute_bias_correction(*table.shape))
    random, count = np.random.default_rng(3), 100000
    sums = [random.multinomial(79, [1 / 30] * 30, count) @ rows for _ in range(2)]
    expected = power_of((sums[0] ** 2).sum(1), ((sums[1] + 79 * shift) ** 2).sum(1))
    pooled = sotto.row(**study, protocol="pooled", repetitions=40000)
    assert is_near(pooled, "power", expected, simulated_error(expected, count))

    private = dict(engine=ENGINES, epsilon=8, clip=1.5, repetitions=20000)
    found = sotto.rows(**study, protocol=["coordinate-laplace", "directional-stouffer"], **private)
    del study["machines_file"]
    units = dict(privacy_unit=["observation", "machine"], machines=10, samples=8)
    found += sotto.rows(**study, **units, **private, protocol="coordinate-laplace")
    for *quick, definition in zip(found[::3], found[1::3], found[2::3]):
        assert quick[1]["status"] == "ok"
        assert all(agree(row, definition, "power") for row in quick if row["status"] == "ok")
    assert not agree(found[8], found[11], "power")


def test_a_solution_has_the_target_power_and_is_a_multiple_of_the_effect(sotto):
    table = skewed(200, 3)
    effects = table.std(0) * [0.1, 0, -0.2]
    save(sotto, table)
    study = dict(**PILOT, outcomes_file=save_effects(sotto, effects), machines=10, samples=2)
    for protocol in ("fisher", "generalised-mean"):
        solved = sotto.row(**study, protocol=protocol, question="solve", precision=0.02)
        length = np.linalg.norm(whitened(table, effects)[1]) * compute_bias_correction(200, 3)
        assert solved["solution_multiple"] == pytest.approx(solved["solution"] / length)
        low, high = sotto.rows(
            **study, protocol=protocol, rho=[f * solved["solution"] for f in (0.94, 1.06)]
        )
        assert low["power"] < 0.8 < high["power"]
        assert agree(solved, low, "gaussian_size") and not is_near(solved, "gaussian_size", 0.05)


def test_the_risk_of_the_pooled_mean_is_that_of_any_white_data(sotto):
    save(sotto, skewed(20, 5))
    study = dict(**PILOT, question="risk", machines=10, rho=0.3, repetitions=20000)
    for row in sotto.rows(**study, protocol="pooled", samples=[1, 40, 10**9]):
        assert is_near(row, "risk", 5 / (10 * row["samples"]))
        assert row["lower_bound"] is None
    # A clip that no entry reaches leaves the mean of 2 machines' samples, and their noise.
    private = sotto.row(**study, protocol="coordinate-laplace", samples=50, epsilon=10, clip=10)
    assert is_near(private, "risk", 5 * (1 / 100 + 2 * 2**2 / (2 * 50**2)))


def test_ranks_shards_and_top_ups_change_no_digit(sotto):
    save(sotto, skewed(100, 5))
    study = ["model=resample", "data_file=pilot.csv", "m=700", "n=2", "bits=8", "rho=0.1", "-q"]
    study.append("protocol=signs-and-count,directional-stouffer,fisher")
    sotto("run", *study, "repetitions=400", "-o", "whole.h5")
    sotto("run", *study, "repetitions=150", "-o", "team.h5")
    sotto("run", *study, "repetitions=400", "-o", "team.h5", "--team-size", 2, ranks=2)
    for shard in range(2):
        sotto("run", *study, "repetitions=400", "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    (sotto.directory / "pilot.csv").unlink()
    sotto("merge", "-o", "merged.h5", "0.h5", "1.h5")
    assert sotto.export("whole.h5") == sotto.export("team.h5") == sotto.export("merged.h5")


def test_the_example_is_checked_and_audited(sotto):
    example = sotto.root / "examples" / "pilot.toml"
    assert "0 skipped" in sotto("check", example).stdout
    assert "not refuted" in sotto("audit", example, "--draws", 20000).stdout
