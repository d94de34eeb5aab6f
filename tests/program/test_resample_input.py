"""The tables that model = "resample" reads, and what it says of those that it cannot."""

import h5py
import numpy as np
import pytest
import xarray
from pilots import compute_bias_correction, save, skewed, whitened

STUDY = ["model=resample", "protocol=coordinate-signs", "m=7", "n=2", "b=2", "repetitions=2000"]
NAMES = ["weight", "Age", "blood pressure"]
TABLE = np.round(skewed(40, 3), 2)
EFFECTS = "name,effect\nBlood-Pressure,-3\nweight,6\nage,2\n"


def results(sotto, file, *keys):
    row = sotto.row(*STUDY, f"data_file={file}", *keys)
    return {name: value for name, value in row.items() if not name.endswith("_file")}


def refusal(sotto, file, *keys):
    return sotto.refusal("check", *STUDY, f"data_file={file}", "rho=1", *keys)


def write(sotto, name, text):
    (sotto.directory / name).write_text(text)
    return name


def lines(table):
    return [",".join(map(str, row)) for row in table.tolist()]


@pytest.fixture
def forms(sotto):
    """Makes TABLE in forms.h5, as several programs would."""
    with h5py.File(sotto.directory / "forms.h5", "w") as file:
        file["bare"] = TABLE
        file["wide"] = TABLE.T
        file.create_dataset("named", data=TABLE, dtype=">f8", compression="gzip")
        file["named"].attrs["columns"] = NAMES
        file["from_r"] = TABLE.T
        file["from_r"].attrs["colnames"] = np.array(NAMES, "S")
        file["a/records"] = np.rec.fromarrays(TABLE.T, names=NAMES)
        for name, column in zip(NAMES, TABLE.T):
            file[f"a/group/{name}"] = column
    return "forms.h5"


def test_the_same_numbers_give_the_same_result_in_every_form(sotto, forms):
    expected = results(sotto, save(sotto, TABLE, names=NAMES), "rho=0.8")
    indexed = [f"{i},{line}\n" for i, line in enumerate(lines(TABLE))]
    files = [
        save(sotto, TABLE[:, [2, 0, 1]], "turned.csv"),
        write(sotto, "bare.csv", "\n".join(lines(TABLE))),
        write(sotto, "indexed.csv", ",a,b,c\n" + "".join(indexed)),
        *(f"{forms}:{path}" for path in ("/bare", "wide.T", "/from_r", "/a/records", "/a/group/")),
    ]
    for file in files:
        assert results(sotto, file, "rho=0.8") == expected, file


def test_outcomes_choose_columns_by_name(sotto, forms):
    outcomes = "outcomes_file=" + write(sotto, "effects.csv", EFFECTS)
    expected = results(sotto, save(sotto, TABLE, names=NAMES), outcomes)
    length = np.linalg.norm(whitened(TABLE, [6, 2, -3])[1])
    assert expected["rho"] == pytest.approx(length * compute_bias_correction(*TABLE.shape))
    labelled = [f"{i},north,{line},\n" for i, line in enumerate(lines(TABLE[:, ::-1]))]
    write(sotto, "labelled.csv", "id,site,BLOOD_PRESSURE,age,Weight,note\n" + "".join(labelled))
    for file in ["labelled.csv", *(f"{forms}:/{path}" for path in ("named", "from_r", "a/group"))]:
        assert results(sotto, file, outcomes) == expected, file
    # Columns without names follow the rows of the outcomes.
    write(sotto, "ordered.csv", "name,effect\nweight,6\nage,2\nblood pressure,-3\n")
    assert results(sotto, f"{forms}:/bare", "outcomes_file=ordered.csv") == expected

    write(sotto, "names.csv", "name\nage\nweight\n")
    assert results(sotto, "labelled.csv", "outcomes_file=names.csv", "rho=1")["dimension"] == 2
    write(sotto, "scaled.csv", "name,sd,effect,null\nage,4,2,50\n")
    assert results(sotto, "labelled.csv", "outcomes_file=scaled.csv")["rho"] == pytest.approx(0.5)


def test_a_signal_file_follows_the_columns_of_the_table(sotto):
    # One machine reads one coordinate, and so only one of the three signals shows.
    powers = []
    for order in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
        save(sotto, TABLE[:, order])
        for column in range(3):
            write(sotto, "signal.csv", "\n".join("9" if i == column else "0" for i in order))
            keys = dict(protocol="coordinate-laplace", m=1, coordinates=1, epsilon=50, clip=20)
            row = sotto.row(STUDY[0], data_file="pilot.csv", signal_file="signal.csv", **keys)
            powers.append(row["power"] > 0.5)
    assert sum(powers[:3]) == 1 and powers[:3] == powers[3:6] == powers[6:]


def test_what_xarray_writes(sotto):
    expected = results(sotto, save(sotto, TABLE, names=NAMES), "rho=0.8")
    columns = {name: ("patient", column) for name, column in zip(NAMES, TABLE.T)}
    patients = {"patient": np.arange(40)}
    xarray.Dataset(columns, patients).to_netcdf(sotto.directory / "columns.nc")
    assert results(sotto, "columns.nc", "rho=0.8") == expected

    outcomes = "outcomes_file=" + write(sotto, "effects.csv", EFFECTS)
    matrix = xarray.DataArray(TABLE, {**patients, "outcome": NAMES}, name="x")
    matrix.T.to_netcdf(sotto.directory / "matrix.nc")
    assert results(sotto, "matrix.nc", outcomes) == results(sotto, "pilot.csv", outcomes)

    packing = {"x": dict(dtype="int32", scale_factor=0.01, add_offset=100, _FillValue=-999)}
    matrix.to_netcdf(sotto.directory / "packed.nc", encoding=packing)
    rho = results(sotto, "pilot.csv", outcomes)["rho"]
    assert results(sotto, "packed.nc", outcomes)["rho"] == pytest.approx(rho)
    matrix.where(matrix.patient != 4).to_netcdf(sotto.directory / "gap.nc", encoding=packing)
    save(sotto, np.delete(TABLE, 4, 0), names=NAMES)
    rho = results(sotto, "pilot.csv", outcomes)["rho"]
    assert results(sotto, "gap.nc", outcomes)["rho"] == pytest.approx(rho)


@pytest.mark.parametrize("scale,offset", [(1e250, 0), (1e-250, 0), (1, 2.0**40)])
def test_units_do_not_matter(sotto, scale, offset):
    table = np.round(TABLE)
    effects = "name,effect\nx00,{}\nx01,0\nx02,0\n"
    write(sotto, "effects.csv", effects.format(5 * scale))
    row = results(sotto, save(sotto, table * scale + offset), "outcomes_file=effects.csv")
    length = np.linalg.norm(whitened(table, [5, 0, 0])[1])
    assert row["rho"] == pytest.approx(length * compute_bias_correction(*table.shape), rel=1e-9)


@pytest.mark.parametrize(
    "text,parts",
    [
        ("a,b\n1,2\n3,\nNA,7\n5,1\n", ["2 rows without a missing value", "at least 3"]),
        ("a,b\n1,2\n3,1\n<1,7\n5,1\n", ["bad.csv:4: column 'a'", "not a number"]),
        ("a,site\n1,north\n3,south\n2,east\n", ["column 'site' holds text", "outcomes_file"]),
        ("Patient ID,a\n17,2\n4,1\n9,7\n", ["column 'Patient ID'", "identify the rows"]),
        ("n,a\n" + "".join(f"{i},{i * i}\n" for i in range(9)), ["column 'n'", "identify"]),
        ("a,b\n1,0.3\n3,0.30000000000000004\n2,0.3\n", ["column 'b' is constant"]),
        ("a,b,c\n1,2,3\n3,1,3\n2,7,1\n", ["3 rows", "3 columns", "at least 4"]),
        ("0,1,2\n3,1,3\n2,7,1\n5,5,8\n1,9,9\n", ["may be a header"]),
        (",".join(f"x{i}" for i in range(2001)) + "\n" + "1," * 2000 + "1\n", ["limit is 2000"]),
    ],
    ids=range(9),
)
def test_a_bad_table_is_refused_by_row_or_column(sotto, text, parts):
    message = refusal(sotto, write(sotto, "bad.csv", text))
    assert all(part in message for part in parts), message


def test_a_singular_covariance_names_the_dependent_columns(sotto):
    table = skewed(30, 5) * [1, 1, 1, 0.01, 1]
    table[:, 4] = table[:, 0] + table[:, 3]
    message = refusal(sotto, save(sotto, table))
    assert "singular" in message
    assert [f"'x{i:02}'" in message for i in range(5)] == [True, False, False, True, True]


def test_keys_that_conflict_with_the_table(sotto):
    pilot = save(sotto, TABLE, names=NAMES)
    outcomes = "outcomes_file=" + write(sotto, "effects.csv", EFFECTS)
    assert "pilot.csv has 3 columns" in refusal(sotto, pilot, "d=4")
    assert "remove correlation_file" in refusal(sotto, pilot, outcomes, f"correlation_file={pilot}")
    write(sotto, "effects.csv", "name,effect\nwieght,1\n")
    assert "did you mean 'weight'" in refusal(sotto, pilot, outcomes)
    assert "'data_file' is missing" in sotto.refusal("check", *STUDY, "rho=1")


def test_hdf5_that_is_ambiguous_or_bad(sotto, forms):
    message = refusal(sotto, forms)
    assert all(f"{forms}:/{path}" in message for path in ("bare", "a/group", "a/records"))
    assert f"nothing at '/b/c'; choose among {forms}:/a/group" in refusal(sotto, f"{forms}:/b/c")
    assert f"give {forms}:/wide.T" in refusal(sotto, f"{forms}:/wide")
    with h5py.File(sotto.directory / "bad.h5", "w") as file:
        file.create_dataset("huge", (10**9, 10**9), "f4", chunks=(10, 10))
        file["cube"] = np.ones((3, 3, 3))
        file["ragged/a"], file["ragged/b"] = [1, 5, 2], [1, 2]
        file["text/a"], file["text/site"] = [1, 5, 2], ["n", "s", "e"]
        file["na/a"] = np.array([1, -(2**31), -(2**31)], "i4")
        file["infinite/a"] = [1, 5, np.inf]
    for path, part in [
        ("huge", "the limits are"),
        ("cube", "no table at '/cube'"),
        ("ragged", "'b' has 2 rows"),
        ("text", "column 'site' holds text"),
        ("na", "1 rows without a missing value"),
        ("infinite", "row 3 (counting from 1): column 'a': the value is infinite"),
    ]:
        assert part in refusal(sotto, f"bad.h5:/{path}")
    (sotto.directory / "cut.h5").write_bytes((sotto.directory / forms).read_bytes()[:3000])
    assert "truncated" in refusal(sotto, "cut.h5")


def test_the_result_holds_the_table_and_never_replaces_it(sotto, forms):
    study = [*STUDY, f"data_file={forms}:/named", "rho=0.8", "-q"]
    before = (sotto.directory / forms).read_bytes()
    assert "input" in sotto.refusal("run", *study, "-o", forms, "--overwrite")
    assert (sotto.directory / forms).read_bytes() == before
    expected = sotto.row(*study[:-1])
    for shard in range(2):
        sotto("run", *study, "--shard", f"{shard}/2", "-o", f"{shard}.h5", ranks=shard + 1)
    (sotto.directory / forms).unlink()
    sotto("merge", "-o", "merged.h5", "0.h5", "1.h5")
    assert sotto.export("merged.h5") == [expected]
