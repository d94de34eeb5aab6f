"""Shards, teams and ranks divide a study without changing a bit of it."""

import re

import h5py
import pytest
from runs import differences, saved

# Exact and simulated thresholds, a protocol of two parts, a shared null and a skipped cell.
MIXED = ["protocol=fisher,edgington,signs-and-count,directional-stouffer", "machines=3,300",
         "dimension=4", "bits=8", "rho=0.1,0.3"]
SOLVE = ["question=solve", "solve_for=rho", "protocol=fisher,rotated-signs", "machines=10,40",
         "dimension=3", "bits=2", "repetitions=1000"]
SMALL = [*MIXED, "repetitions=200"]


def run_shards(sotto, study, count, name="part"):
    files = [f"{name}{index}.h5" for index in range(count)]
    for index, file in enumerate(files):
        sotto("run", *study, f"--shard={index}/{count}", "-o", file, ranks=2 if index == 1 else 1)
    return files


def assert_equals_one_run(sotto, study, file="out.h5", ignoring=()):
    if not (sotto.directory / "plain.h5").exists():
        sotto("run", *study, "-o", "plain.h5")
    assert not differences(sotto.directory / file, sotto.directory / "plain.h5", ignoring)
    sotto("status", "-q", file)


@pytest.mark.parametrize("study, count", [
    ([*MIXED, "repetitions=1001"], 3),
    ([*MIXED, "repetitions=1001", "keep=summary"], 3),
    ([*MIXED, "repetitions=5000", "precision=0.02"], 3),
    ([*MIXED, "repetitions=200,3000", "precision=0.02"], 4),
    (SOLVE, 3),
    (["protocol=pooled", "machines=5", "dimension=2", "rho=1", "repetitions=20"], 7),
], ids=["fixed", "summary", "precision", "fixed and adaptive", "solve", "idle shards"])
def test_shards_in_any_order_or_twice_merge_to_one_run(sotto, study, count):
    files = run_shards(sotto, study, count)
    sotto("merge", "-o", "out.h5", *reversed(files), files[1])
    assert_equals_one_run(sotto, study)
    sotto("merge", "-o", "out.h5", *files)
    assert_equals_one_run(sotto, study)


def test_shards_and_merged_files_can_be_topped_up(sotto):
    sotto("merge", "-o", "out.h5", *run_shards(sotto, SMALL, 2))
    sotto("merge", "-o", "again.h5", *run_shards(sotto, [*MIXED, "repetitions=500"], 2))
    sotto("run", *MIXED, "repetitions=500", "-o", "out.h5")
    for file in ("out.h5", "again.h5"):
        assert_equals_one_run(sotto, [*MIXED, "repetitions=500"], file, ignoring=["state"])


def test_a_shard_that_is_missing_foreign_or_unfinished_is_named(sotto):
    first, second, third = run_shards(sotto, SMALL, 3)

    def refusal(*files):
        message = sotto.refusal("merge", "-o", "out.h5", *files)
        assert not list(sotto.directory.glob("out.h5*"))
        return message

    assert "shard 1/3 is missing" in refusal(first, third, third)
    assert "absent.h5 does not exist" in refusal(first, "absent.h5", third)
    sotto("run", *SMALL, "seed=2", "--shard=1/3", "-o", "foreign.h5")
    assert "foreign.h5 is not a shard of the same study" in refusal(first, "foreign.h5", third)
    sotto("run", *SMALL, "--shard=1/2", "-o", "half.h5")
    assert "half.h5 is not a shard of the same study" in refusal(first, "half.h5", third)
    sotto("run", *SMALL, "--shard=1/3", "--time-limit=0", "-o", "early.h5", code=75)
    assert "early.h5, shard 1/3, is not finished" in refusal(first, "early.h5", third)
    (sotto.directory / "cut.h5").write_bytes((sotto.directory / second).read_bytes()[:9000])
    assert "cut.h5 is truncated" in refusal(first, "cut.h5", third)
    assert "is an input" in sotto.refusal("merge", "-o", first, first, second, third)
    assert "holds shard 0/3, not" in sotto.refusal("run", *SMALL, "--shard=1/3", "-o", first)


def test_a_merge_does_not_discard_other_results(sotto):
    files = run_shards(sotto, SMALL, 2)
    sotto("run", *SMALL, "seed=2", "-o", "out.h5")
    assert "would discard" in sotto.refusal("merge", "-o", "out.h5", *files)
    sotto("merge", "-o", "out.h5", "--overwrite", *files)
    assert_equals_one_run(sotto, SMALL)


def machines_simulated(path):
    """The work that a file holds, when that is in proportion to the machines."""
    with h5py.File(path) as file:
        sets = file["sample_sets"]
        repetitions = sets["repetitions"][()]
        if "extent_set" in sets:
            for number, count in zip(sets["extent_set"], sets["extent_repetitions"]):
                repetitions[number] += count
        machines = [float(re.search(r"machines=([\d.e+]+)", key)[1]) for key in sets["key"].asstr()]
    return repetitions @ machines


def test_shards_are_balanced_when_cells_differ_a_thousandfold(sotto):
    study = ["protocol=fisher", "machines=30,300,3000,30000", "dimension=3", "rho=0.1",
             "repetitions=1000"]
    files = run_shards(sotto, study, 5)
    work = [machines_simulated(sotto.directory / file) for file in files]
    assert max(work) < 1.05 * sum(work) / len(work)
    assert sum(saved(sotto, file) for file in files) == 4 * 2 * 1000


def test_adaptive_cells_are_dealt_by_their_cost(sotto):
    # Dealt in turn, every dear cell would go to one shard.
    study = ["protocol=fisher", "seed=1,2,3,4", "machines=10,10000", "dimension=3", "rho=0.01",
             "precision=0.03"]
    work = [machines_simulated(sotto.directory / file) for file in run_shards(sotto, study, 2)]
    assert max(work) < 1.2 * sum(work) / len(work)


@pytest.mark.parametrize("ranks, team_size", [(32, None), (32, 5), (3, 3), (64, 2)])
def test_any_ranks_and_teams_give_the_bits_of_one(sotto, ranks, team_size):
    """From 64 ranks on, rank 0 only coordinates."""
    study = ["protocol=fisher,signs-and-count", "machines=20,30000", "dimension=3", "bits=8",
             "rho=0.1", "repetitions=800"]
    teams = [f"--team-size={team_size}"] if team_size else []
    done = sotto("run", *study, *teams, "--traffic", "-o", "out.h5", ranks=ranks)
    traffic = dict(re.findall(r"(\w+)=(\S+)", done.stderr))
    assert int(traffic["tasks"]) >= int(traffic["teams"])
    assert team_size is None or int(traffic["reductions"]) > 0
    assert_equals_one_run(sotto, study)
