"""No output holds the rows of `data_file`, and only a run needs that file."""

import shutil
import struct

import h5py
import numpy as np
import pytest
from runs import differences, running, saved, simulated, wait_until

NAMES = [f"Patient-{chr(ord('A') + i)}ardvark" for i in range(24)]
VALUES = [
    (round(70 + (37 * i % 23) * 1.0123457, 7), round(120 + (i * i % 17) * 2.0765431, 7))
    for i in range(1, 25)
]
STUDY = [
    "model=resample",
    "outcomes_file=outcomes.csv",
    "protocol=pooled,coordinate-signs",
    "m=9",
    "n=3",
    "b=2",
    "rho=0.2,0.4",
]
CSV = "data_file=pilot.csv"


def write_csv(path, values=VALUES, separator=",", order=(0, 1, 2)):
    rows = [("name", "weight", "pressure"), *((name, *row) for name, row in zip(NAMES, values))]
    path.write_text("".join(separator.join(str(row[i]) for i in order) + "\n" for row in rows))


@pytest.fixture(autouse=True)
def write_inputs(tmp_path):
    write_csv(tmp_path / "pilot.csv")
    (tmp_path / "outcomes.csv").write_text("name\nweight\npressure\n")
    with h5py.File(tmp_path / "pilot.h5", "w") as file:
        file["table"] = np.rec.fromrecords(VALUES, names=["weight", "pressure"])


def count_leaked_cells(contents):
    numbers = [number for row in VALUES for number in row if number != round(number)]
    patterns = [text.encode() for text in [*NAMES, *map(str, numbers)]]
    patterns += [struct.pack("<d", number) for number in numbers]
    return sum(pattern in contents for pattern in patterns)


def assert_no_leak(sotto, pattern):
    paths = [path for path in sotto.directory.glob(pattern) if path.is_file()]
    assert paths
    assert {path.name for path in paths if count_leaked_cells(path.read_bytes())} == set()


@pytest.mark.parametrize("table", ["pilot.csv", "pilot.h5"])
@pytest.mark.parametrize("keep", ["samples", "summary"])
def test_no_output_holds_a_cell_and_readers_need_no_table(sotto, table, keep):
    assert count_leaked_cells((sotto.directory / table).read_bytes()) > 20
    study = [*STUDY, f"data_file={table}", f"keep={keep}", "repetitions=200"]
    commands = [
        ["check", *study],
        ["run", *study, "-o", "out.h5"],
        *(["run", *study, f"--shard={i}/3", "-o", f"out{i}.h5"] for i in range(3)),
    ]
    results = [sotto(*command) for command in commands]
    (sotto.directory / table).unlink()
    commands = [
        ["merge", "out2.h5", "out0.h5", "out1.h5", "-o", "out-merged.h5"],
        ["status", "out-merged.h5"],
        ["export", "out.h5"],
        ["report", "out.h5"],
    ]
    results += [sotto(*command) for command in commands]
    assert not differences(sotto.directory / "out.h5", sotto.directory / "out-merged.h5")
    assert {row["data_file"] for row in sotto.export("out-merged.h5")} == {table}
    assert_no_leak(sotto, "out*")
    assert not count_leaked_cells("".join(r.stdout + r.stderr for r in results).encode())
    with h5py.File(sotto.directory / "out.h5") as file:
        assert list(file["study/private_table"].asstr()) == [table]
        assert list(file["study/input"].asstr()) == ["outcomes.csv"]


def test_no_journal_holds_a_cell(sotto):
    sotto("run", *STUDY, CSV, "repetitions=100", "-o", "out.h5")
    journal = sotto.directory / "out.h5.journal"
    with running(sotto, *STUDY, CSV, "repetitions=1e8"):
        wait_until(lambda: journal.exists() and b"pilot.csv" in journal.read_bytes())
    assert_no_leak(sotto, "out*")


def test_a_table_that_every_variant_overrides_is_not_stored(sotto):
    write_csv(sotto.directory / "other.csv", [(x + 0.5, y * 2) for x, y in VALUES])
    sotto(
        "run",
        *STUDY[:2],
        "m=9",
        "rho=1",
        CSV,
        'protocol={name=pooled,data_file="other.csv"}',
        "repetitions=100",
        "-o",
        "out.h5",
    )
    assert_no_leak(sotto, "out*")


def test_a_table_in_another_format_resumes_and_an_edited_one_does_not(sotto):
    sotto("run", *STUDY, CSV, "repetitions=400", "-o", "expected.h5")
    sotto("run", *STUDY, CSV, "repetitions=200", "-o", "out.h5")
    write_csv(sotto.directory / "pilot.csv", separator="\t", order=(0, 2, 1))
    (sotto.directory / "outcomes.csv").write_text('"name"\r\nweight\r\npressure\r\n')
    for table in (CSV, "data_file=pilot.h5"):
        assert simulated(sotto("run", *STUDY, table, "repetitions=200", "-o", "out.h5")) == 0
    sotto("run", *STUDY, CSV, "repetitions=400", "-o", "out.h5", ranks=2)
    assert sotto.export("out.h5") == sotto.export("expected.h5")

    write_csv(sotto.directory / "pilot.csv", [(VALUES[0][0] + 0.01, VALUES[0][1]), *VALUES[1:]])
    assert "would discard" in sotto.refusal("run", *STUDY, CSV, "repetitions=400", "-o", "out.h5")


@pytest.mark.parametrize(
    "protocol, machine_count, sample_size, is_stored",
    [("pooled", 1, 1, False), ("tippett", 20, 1, False), ("pooled", 20, 1, True)],
)
def test_statistics_of_single_rows_are_not_stored(
    sotto, protocol, machine_count, sample_size, is_stored
):
    command = [
        "run",
        *STUDY[:2],
        CSV,
        f"protocol={protocol}",
        f"m={machine_count}",
        f"n={sample_size}",
        "rho=1",
        "repetitions=200",
        "-o",
        "out.h5",
    ]
    sotto(*command)
    with h5py.File(sotto.directory / "out.h5") as file:
        counts = [
            count
            for key, count in zip(file["sample_sets/key"].asstr(), file["sample_sets/repetitions"])
            if "data_file" in key
        ]
    assert counts and all((count > 0) == is_stored for count in counts)
    assert sotto.export("out.h5")[0]["status"] == "ok"
    assert simulated(sotto(*command)) == 0


def copy_fixture(sotto, name):
    path = shutil.copy(sotto.root / "tests" / "results" / name, sotto.directory / "old.h5")
    assert count_leaked_cells(path.read_bytes()) > 20


def test_merging_a_result_of_format_1_removes_its_rows_and_nothing_else(sotto):
    copy_fixture(sotto, "pilot-0.4.0.h5")
    (sotto.directory / "pilot.csv").unlink()
    assert "holds every row of pilot.csv" in sotto("status", "old.h5").stderr
    sotto("merge", "old.h5", "-o", "new.h5")
    assert_no_leak(sotto, "new*")
    assert sotto("status", "new.h5").stderr == ""
    assert [row["status"] for row in sotto.export("old.h5")] == ["ok"] * 4
    assert not differences(
        sotto.directory / "old.h5", sotto.directory / "new.h5", ("study", "state")
    )


@pytest.mark.parametrize("repetition_count", [50, 100, 200])
def test_resuming_a_result_of_format_1_removes_its_rows(sotto, repetition_count):
    # The fixture's resample cell is skipped, so it resumes whatever becomes of that model.
    copy_fixture(sotto, "pilot-skipped-0.4.0.h5")
    table = sotto.directory / "pilot.csv"
    table.write_text(table.read_text().removeprefix("name"))
    sotto(
        "run",
        "model=normal-means,resample",
        CSV,
        "protocol=pooled",
        "m=9",
        "d=2",
        "rho=0.4",
        "engine=totals",
        f"repetitions={repetition_count}",
        "-o",
        "old.h5",
    )
    assert_no_leak(sotto, "old*")
    assert saved(sotto, "old.h5") == 2 * max(100, repetition_count)
