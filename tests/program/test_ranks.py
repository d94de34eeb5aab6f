"""The same numbers, bit for bit, however the work is divided."""

import subprocess

import h5py
import pytest

# Sums of integers and of reals, a maximum, a log-sum-exp and two parts; from fewer machines than
# ranks to enough for every rank to play some.
STUDY = [
    "protocol=coordinate-signs,rotated-laplace,tippett,e-mean,signs-and-count,pooled",
    "engine=observations,transcripts,totals",
    *("machines=2,9001", "samples=2", "dimension=3", "bits=6", "epsilon=1", "rho=0.1"),
    "repetitions=101",
]


def contents(sotto, file):
    with h5py.File(sotto.directory / file) as result:
        samples = {name: data[()].tolist() for name, data in result["sample_sets"].items()}
    return sotto("export", file).stdout, sotto("export", file, "--roc").stdout, samples


@pytest.mark.parametrize("ranks, team_sizes", [(2, [1, 2]), (3, [2, 3]), (7, [None, 1, 3, 7])])
def test_any_ranks_and_teams_give_the_bits_of_one(sotto, ranks, team_sizes):
    sotto("run", *STUDY, "-o", "one.h5")
    for team_size in team_sizes:
        teams = ["--team-size", team_size] if team_size else []
        sotto("run", *STUDY, *teams, "-o", "many.h5", "--overwrite", ranks=ranks)
        assert contents(sotto, "many.h5") == contents(sotto, "one.h5")


def test_another_seed_gives_other_bits(sotto):
    study = dict(protocol="pooled", machines=5, dimension=2, rho=0.5)
    assert sotto.row(**study, seed=1)["power"] != sotto.row(**study, seed=2)["power"]


def test_ranks_split_the_machines_when_there_are_many(sotto):
    study = ["protocol=fisher", "machines=1e5", "dimension=2", "rho=0.1", "repetitions=64"]
    traffic = sotto("run", *study, "--traffic", ranks=2).stderr
    assert "team_size=2" in traffic and "reductions=0" not in traffic


def test_a_cell_does_not_depend_on_the_others(sotto):
    common = dict(samples=3, dimension=5, bits=2, repetitions=500)
    alone = sotto.row(**common, protocol="rotated-signs", machines=30, rho=0.4)
    crowd = sotto.rows(
        **common, rho=[0.2, 0.4], machines=[7, 30], protocol=["coin-vote", "rotated-signs"]
    )
    assert crowd[-1] == alone


def test_work_that_cells_share_is_done_once(sotto):
    def simulated(*keys):
        done = sotto("run", *keys, "m=900", "d=2", "repetitions=100", "-o", "a.h5", "--overwrite")
        return int(done.stderr.split("simulated ")[1].split()[0])

    # One calibration set and one null set serve every rho and alpha.
    assert simulated("protocol=rotated-signs", "b=1", "rho=0.1,0.2,0.3", "alpha=0.05,0.1") == 500
    assert simulated("protocol=pooled,rotated-signs", "b=1,2", "rho=0.1") == 200 + 2 * 300


def test_memory_does_not_grow_with_the_machines(sotto):
    study = ["protocol=coordinate-signs", "engine=transcripts", "machines=1e8", "dimension=64"]
    command = sotto.command("run", *study, "bits=1", "rho=0.01", "repetitions=16", "alpha=0.3")
    done = subprocess.run(
        ["time", "--format=%M", *command, "-q"],
        cwd=sotto.directory,
        capture_output=True,
        check=True,
    )
    assert int(done.stderr) * 1024 < 200e6
