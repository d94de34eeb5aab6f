"""Top-ups, subsets and refusals: what a second command makes of an existing file."""

import ctypes
import ctypes.util
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from runs import (
    differences,
    get_repetitions_for_duration,
    medium,
    running,
    saved,
    simulated,
    wait_until,
)

BASE = ["protocol=fisher", "dimension=3", "rho=0.4"]
# Calibration is exact for this protocol, so a cell has a null and an alternative set.
SETS = 2
FIXTURE = Path(__file__).parents[1] / "results" / "format-1.h5"


def run(sotto, *arguments, output="out.h5", **options):
    return simulated(sotto("run", *BASE, *arguments, "-o", output, **options))


def assert_equals_one_run(sotto, *arguments):
    run(sotto, *arguments, "--overwrite", output="plain.h5")
    assert not differences(sotto.directory / "out.h5", sotto.directory / "plain.h5")
    sotto("status", "-q", "out.h5")


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def pretend_the_protocol_changed(path):
    """Gives one set another probe, as an earlier version of its protocol would have."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    with h5py.File(path, "r+") as file:
        probe = file["sample_sets/probe"][:1].tobytes()
        entry = file["state/entry"][()].tobytes().replace(probe, probe[::-1])
        # The entry ends with a probe sum and a flag for each set.
        start = len(entry) - 9 * len(file["sample_sets/probe"])
        entry = entry[:start] + np.float64(1e6).tobytes() + entry[start + 8 :]
        file["state/entry"][...] = np.frombuffer(entry, "u1")
        file["state"].attrs.modify("checksum", np.uint64(xxh3(entry, ctypes.c_size_t(len(entry)))))


@pytest.mark.parametrize("first", [400, 403])
def test_more_repetitions_compute_only_the_new_ones(sotto, first):
    assert run(sotto, "machines=10", f"repetitions={first}") == SETS * first
    assert run(sotto, "machines=10", "repetitions=1000", ranks=2) == SETS * (1000 - first)
    run(sotto, "machines=10", "repetitions=1000", output="plain.h5")
    # The state also keeps the earlier answer.
    assert differences(sotto.directory / "out.h5", sotto.directory / "plain.h5") == [
        "state/byte",
        "state/entry",
    ]


def test_more_values_on_an_axis_compute_only_the_new_cells(sotto):
    run(sotto, "machines=10,30", "repetitions=500")
    assert run(sotto, "machines=30,20,10", "repetitions=500") == SETS * 500
    assert_equals_one_run(sotto, "machines=30,20,10", "repetitions=500")


def test_a_new_signal_shares_the_null(sotto):
    study = ["protocol=fisher", "dimension=3", "machines=10", "repetitions=500", "-o", "out.h5"]
    sotto("run", *study, "rho=0.1")
    assert simulated(sotto("run", *study, "rho=0.1,0.2")) == 500


@pytest.mark.parametrize(
    "part",
    [
        ["machines=10,30", "repetitions=500"],
        ["machines=30", "repetitions=500"],
        ["machines=30", "repetitions=200"],
    ],
)
def test_a_finished_study_or_a_part_of_it_is_answered_from_the_file(sotto, part):
    run(sotto, "machines=10,30", "repetitions=500")
    before = contents(sotto.directory)
    again = sotto("run", *BASE, *part, "-o", "out.h5")
    assert simulated(again) == 0 and contents(sotto.directory) == before
    assert again.stdout == sotto("run", *BASE, *part, "-o", "plain.h5").stdout


@pytest.mark.parametrize(
    "other",
    [
        ["machines=10,20", "repetitions=500"],
        ["machines=10,20,30", "repetitions=400"],
        ["machines=10,30", "repetitions=500", "seed=2"],
    ],
)
def test_a_study_that_would_discard_results_needs_overwrite(sotto, other):
    run(sotto, "machines=10,30", "repetitions=500")
    before = contents(sotto.directory)
    assert "would discard" in sotto.refusal("run", *BASE, *other, "-o", "out.h5")
    assert contents(sotto.directory) == before
    run(sotto, *other, "--overwrite")
    assert_equals_one_run(sotto, *other)


def test_an_unfinished_top_up_is_not_complete(sotto):
    run(sotto, "machines=10", "repetitions=400")
    with running(sotto, *BASE, "machines=10,1e7", "repetitions=400"):
        wait_until((sotto.directory / "out.h5.journal").exists)
        wait_until(lambda: sotto("status", "-q", "out.h5", code=None).returncode == 75)
    assert run(sotto, "machines=10", "repetitions=400") == 0
    sotto("status", "-q", "out.h5", code=75)


def test_summaries_alone_are_topped_up_by_computing_again(sotto):
    run(sotto, "machines=10", "repetitions=400", "keep=summary")
    assert saved(sotto, "out.h5") == 0
    assert run(sotto, "machines=10,20", "repetitions=400", "keep=summary") == SETS * 400
    assert_equals_one_run(sotto, "machines=10,20", "repetitions=400", "keep=summary")
    assert run(sotto, "machines=10,20", "repetitions=500", "keep=summary") == 2 * SETS * 500
    assert saved(sotto, "out.h5") == 0


def test_samples_can_be_asked_for_later_and_then_stay(sotto):
    run(sotto, "machines=10", "repetitions=400", "keep=summary")
    assert run(sotto, "machines=10", "repetitions=400") == SETS * 400
    assert_equals_one_run(sotto, "machines=10", "repetitions=400")
    assert run(sotto, "machines=10", "repetitions=400", "keep=summary") == 0
    assert saved(sotto, "out.h5") == SETS * 400


@pytest.mark.parametrize("is_part", [False, True])
def test_summaries_alone_lose_nothing_at_a_stop(sotto, is_part):
    """Also when the study is a part of a finished one, which has no repetitions left."""
    repetitions = get_repetitions_for_duration(sotto, 1.2)
    earlier = repetitions + 1000 if is_part else None
    if earlier:
        sotto("run", *medium(earlier), "keep=summary", "-o", "out.h5")
    study = [*medium(repetitions), "keep=summary"]
    with running(sotto, *study) as first:
        first.wait_until_busy(0.2)
        first.process.terminate()
        assert first.end()[0] == 75
    before = saved(sotto, "out.h5")
    rest, plain = sotto("run", *study, "-o", "out.h5"), sotto("run", *study, "-o", "plain.h5")
    assert before > 0 and before + simulated(rest) == simulated(plain)
    assert rest.stdout == plain.stdout
    assert {row["repetitions"] for row in sotto.export("out.h5")} == {earlier or repetitions}
    assert saved(sotto, "out.h5") == 0


def test_a_finer_precision_continues_from_a_coarser_one(sotto):
    study = ["machines=10,30", "repetitions=1e5"]
    total = run(sotto, *study, "precision=0.03") + run(sotto, *study, "precision=0.01")
    assert total == run(sotto, *study, "precision=0.01", output="plain.h5")
    assert sotto.export("out.h5") == sotto.export("plain.h5")


def truncate(path):
    path.write_bytes(path.read_bytes()[:20_000])


def replace_by_other_hdf5(path):
    with h5py.File(path, "w") as file:
        file["power"] = [0.5]


def mark_as_later(path):
    with h5py.File(path, "r+") as file:
        file.attrs.modify("format_version", 99)


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (truncate, "out.h5 is truncated"),
        (lambda path: path.write_bytes(b""), "out.h5 is empty"),
        (lambda path: path.write_text("my notes\n"), "out.h5 is not a Sotto result file"),
        (replace_by_other_hdf5, "out.h5 is not a Sotto result file"),
        (mark_as_later, "format version 99"),
        (pretend_the_protocol_changed, "'fisher' or its model has changed"),
    ],
)
def test_a_file_that_cannot_be_continued_is_named_and_left_untouched(sotto, spoil, cause):
    run(sotto, "machines=10", "repetitions=400")
    spoil(sotto.directory / "out.h5")
    before = contents(sotto.directory)
    for repetitions, ranks in ((400, 1), (1000, 2)):
        assert cause in sotto.refusal(
            "run", *BASE, "machines=10", f"repetitions={repetitions}", "-o", "out.h5", ranks=ranks
        )
    assert contents(sotto.directory) == before


def test_results_of_a_changed_protocol_still_export_but_do_not_merge(sotto):
    for shard in (0, 1):
        run(sotto, "machines=10", f"--shard={shard}/2", output=f"{shard}.h5")
    run(sotto, "machines=10")
    rows = sotto.export("out.h5")
    for name in ("out.h5", "1.h5"):
        pretend_the_protocol_changed(sotto.directory / name)
    assert sotto.export("out.h5") == rows
    message = sotto.refusal("merge", "-o", "merged.h5", "0.h5", "1.h5")
    assert "1.h5" in message and "has changed" in message
    assert not list(sotto.directory.glob("merged*"))


def test_a_journal_without_one_whole_entry_is_no_result(sotto):
    (sotto.directory / "out.h5.journal").write_bytes(b"SottoJ1\n" + bytes(50))
    assert "holds nothing yet" in sotto.refusal("status", "out.h5")
    run(sotto, "machines=10")
    assert_equals_one_run(sotto, "machines=10")


def test_a_file_of_format_version_1_opens(sotto):
    shutil.copy(FIXTURE, sotto.directory / "old.h5")
    sotto("status", "-q", "old.h5")
    rows = sotto.export("old.h5")
    assert [row["status"][:7] for row in rows] == ["ok", "ok", "skipped", "ok"]
    with h5py.File(FIXTURE) as file:
        assert file.attrs["format_version"] == 1
        powers = file["power"][()].ravel()
    assert [row["power"] for row in rows] == [None if np.isnan(x) else x for x in powers]
    assert len(sotto.export("old.h5", "--roc")) == 3 * 99


@pytest.mark.parametrize(
    "more", [["repetitions=100"], ["repetitions=1e5"], ["repetitions=1e5", "keep=summary"]]
)
def test_check_foresees_the_size_of_the_file(sotto, more):
    study = ["machines=2,3,4,5", *more]
    size, unit = re.search(r"file: (\S+) (.)B", sotto("check", *BASE, *study).stdout).groups()
    run(sotto, *study)
    foreseen = float(size) * {"k": 1e3, "M": 1e6}[unit]
    assert 0.5 < (sotto.directory / "out.h5").stat().st_size / foreseen < 2
