"""Tables as R, pandas, spreadsheets and statistical programs write them."""

import csv
import gzip
import io
import json
import math
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
from scipy import stats

PILOT = ["model=resample", "protocol=pooled", "m=5", "n=4", "rho=0.5", "repetitions=300"]
SITES = ["protocol=pooled", "d=4", "rho=0.1", "repetitions=300"]
PAIR = ["model=two-distributions", "protocol=scheffe", "m=30", "repetitions=300"]
DISCRETE = ["model=discrete", "protocol=pooled", "m=30", "repetitions=300"]


@pytest.fixture(autouse=True)
def copy_inputs(sotto):
    shutil.copytree(sotto.root / "tests" / "inputs", sotto.directory, dirs_exist_ok=True)


def write_file(sotto, name, contents):
    (sotto.directory / name).write_text(contents)
    return name


def read_file(sotto, name):
    return (sotto.directory / name).read_text()


def get_results(sotto, *arguments, **options):
    row = sotto.row(*arguments, **options)
    return {name: value for name, value in row.items() if not name.endswith("_file")}


def combine_fisher(sotto, *arguments, **options):
    done = sotto("combine", *arguments, "--method", "fisher", **options)
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    return row, done.stderr


@pytest.mark.parametrize("name, labels", [("grades", "1 3 2"), ("types", "a b d c")])
def test_channel_matches_symbols_by_label(sotto, name, labels):
    arguments = ["channel", "--p", f"{name}-p.csv", "--q", f"{name}-q.csv", "--bits", 1]
    done = sotto(*arguments, "--json")
    answer = json.loads(done.stdout)
    assert answer["unconstrained"]["total_variation"] == pytest.approx(0.2)
    assert answer["labels"] == labels.split()
    assert "matched by label" in done.stderr
    assert all(f"'{label}'" in sotto(*arguments).stdout for label in labels.split())


@pytest.mark.parametrize(
    "name, alternative, null",
    [("grades", "30 50 20", "50 30 20"), ("types", "50 30 0 20", "50 30 20 0")],
)
@pytest.mark.parametrize(
    "study, keys", [(PAIR, ("p_file", "q_file")), (DISCRETE, ("signal_file", "null_file"))]
)
def test_a_study_matches_symbols_by_label(sotto, name, alternative, null, study, keys):
    plain = [
        f"{key}={write_file(sotto, key + '.csv', values.replace(' ', chr(10)))}"
        for key, values in zip(keys, (alternative, null))
    ]
    labelled = [f"{keys[0]}={name}-p.csv", f"{keys[1]}={name}-q.csv"]
    expected = get_results(sotto, *study, *plain)
    assert expected["power"] > 0.3
    assert get_results(sotto, *study, *labelled, ranks=2 if name == "types" else 1) == expected


def test_each_pair_of_files_is_matched_by_itself(sotto):
    write_file(sotto, "same.csv", "type,count\na,30\nb,30\nd,40\n")
    study = [*DISCRETE, "null_file=types-q.csv"]
    alone = get_results(sotto, *study, "signal_file=same.csv")
    for shard in range(2):
        sotto("run", *study, "signal_file=same.csv,types-p.csv", "--shard", f"{shard}/2",
              "-o", f"{shard}.h5")
    sotto("merge", "0.h5", "1.h5", "-o", "both.h5")
    first, second = sotto.export("both.h5")
    assert (first["dimension"], second["dimension"]) == (3, 4)
    assert (first["power"], first["threshold"]) == (alone["power"], alone["threshold"])


@pytest.mark.parametrize(
    "study, keys", [(PAIR, ("p_file", "q_file")), (DISCRETE, ("signal_file", "null_file"))]
)
def test_reordered_rows_resume_but_exchanged_labels_do_not(sotto, study, keys):
    run = ["run", *study, f"{keys[0]}=p.csv", f"{keys[1]}=types-q.csv", "-o", "a.h5"]
    write_file(sotto, "p.csv", "type,count\na,20\nb,30\nd,50\n")
    sotto(*run)
    write_file(sotto, "p.csv", "type,count\nd,50\nb,30\na,20\n")
    assert "simulated 0 " in sotto(*run).stderr
    write_file(sotto, "p.csv", "type,count\nb,20\na,30\nd,50\n")
    assert "would discard" in sotto.refusal(*run)


@pytest.mark.parametrize(
    "file, expected",
    [("r-table.csv", [0.3, 0.5, 0.2]), ("gap-counts.csv", [0.3, 0.5, 0.2]),
     ("percent.csv", [0.455, 0.302, 0.243])],
)
def test_frequency_tables(sotto, file, expected):
    write_file(sotto, "first.csv", "1\n0\n0\n")
    row = sotto.row(*DISCRETE, null_file=file, signal_file="first.csv")
    assert (row["dimension"], row["rho"]) == (3, pytest.approx(1 - expected[0]))
    listed = ",".join(map(str, expected))
    answer = json.loads(sotto("channel", "--p", file, "--q", listed, "--json").stdout)
    assert answer["unconstrained"]["total_variation"] < 1e-15


def test_combine_drops_and_counts_incomplete_rows(sotto):
    row, messages = combine_fisher(sotto, "p-na.csv")
    assert (row["trials"], float(row["p_value"])) == ("2", pytest.approx(0.0366959748585245, 1e-13))
    assert "p-na.csv: used column 'p'; ignored 'study'; 2 rows used, 1 dropped" in messages
    done = sotto("combine", "--weights", "w", "--method", "stouffer",
                 input="p,w,x\n0.01,1,NA\n0.5,,1\n0.2,4,\n.,3,1\n0.3,9,2\n")
    assert "0.146442214226131" in done.stdout and "3 rows used, 2 dropped" in done.stderr


def test_combine_reads_gzip(sotto):
    assert float(combine_fisher(sotto, "p.csv.gz")[0]["p_value"]) == pytest.approx(
        0.0366959748585245, 1e-13)
    compressed = gzip.compress("".join(f"{1 / i}\n" for i in range(1, 999)).encode())
    for damaged in (compressed[:2000], compressed[:-8] + bytes(8)):
        (sotto.directory / "cut.gz").write_bytes(damaged)
        assert "truncated or corrupt" in sotto.refusal("combine", "cut.gz")


def test_combine_reads_any_exponent(sotto):
    row, _ = combine_fisher(sotto, "tiny-p.csv")
    assert float(row["log10_p_value"]) == pytest.approx(-396.19149703419, 1e-13)
    for field, expected in [("3,3E-5000", math.log10(3.3) - 5000), ("7e-324", math.log10(7) - 324)]:
        row, _ = combine_fisher(sotto, input=f"site;p\nA;{field}\n")
        assert float(row["log10_p_value"]) == pytest.approx(expected, 1e-13)
    done = sotto("combine", "--e-values", "--method", "e-product", input="1e400\n1e-100\n")
    assert float(done.stdout.splitlines()[1].split(",")[4]) == pytest.approx(-300)
    assert "negative" in sotto.refusal("combine", write_file(sotto, "p.csv", "0.5\n-1e-400\n"))


@pytest.mark.parametrize("name", ["LOG10P", "mlogp", "-log10(p)", "neg_log_10_p_value", "LP"])
def test_combine_asks_for_the_scale_of_logarithms(sotto, name):
    write_file(sotto, "p.csv", read_file(sotto, "log10p.csv").replace("LOG10P", name))
    assert "--scale" in sotto.refusal("combine", "p.csv")
    row, _ = combine_fisher(sotto, "p.csv", "--scale", "minus-log10")
    assert float(row["p_value"]) == pytest.approx(0.999381266854954, 1e-13)
    assert float(combine_fisher(sotto, "p.csv", "--scale", "plain")[0]["p_value"]) < 0.001


@pytest.mark.parametrize(
    "header, arguments, column",
    [("P,LOG10P", [], "P"), ("P,LOG10P", ["--scale", "minus-log10"], "LOG10P"),
     ("p_adj,pval", [], "pval"), ("logrank_p,n", ["--column", "1"], "logrank_p")],
)
def test_combine_chooses_the_column_that_fits(sotto, header, arguments, column):
    _, messages = combine_fisher(sotto, *arguments, input=f"{header}\n0.5,0.3\n0.2,0.7\n")
    assert f"used column '{column}'" in messages


def test_combine_refuses_ambiguous_tables_and_the_remedies_work(sotto):
    message = sotto.refusal("combine", "p-wide.csv")
    assert "'P', 'P_2' and 1 more" in message and "--column" in message
    assert combine_fisher(sotto, "p-wide.csv", "--column", "P_2")[0]["trials"] == "3"
    row, _ = combine_fisher(sotto, input="v3,0.6,NA,0.3\n")
    assert float(row["p_value"]) == pytest.approx(stats.combine_pvalues([0.6, 0.3])[1])
    for label in ["Overall", "Pooled", "Random effects model", "Total (95% CI)"]:
        write_file(sotto, "p.csv", read_file(sotto, "p-overall.csv").replace("Overall", label))
        assert f"p.csv:5: '{label}'" in sotto.refusal("combine", "p.csv")
    write_file(sotto, "p.csv", read_file(sotto, "p-overall.csv").replace("all", "all survival"))
    assert combine_fisher(sotto, "p.csv")[0]["trials"] == "4"


@pytest.mark.parametrize(
    "file, location",
    [("pilot-total-mean.csv", ":62: this row"), ("pilot-mean-sd.csv", ":62: this row"),
     ("pilot-sums.csv", ":62: this row"), ("pilot-999.csv", ":5: column 'sbp'"),
     ("rownames.csv", ": column 'rownames'"), ("pilot-subject.csv", ": column 'subject'")],
)
def test_what_is_no_observation_is_refused_in_csv_and_hdf5(sotto, file, location):
    assert file + location in sotto.refusal("check", *PILOT, f"data_file={file}")
    rows = [line.split(",") for line in read_file(sotto, file).splitlines()[1:]]
    with h5py.File(sotto.directory / "pilot.h5", "w") as output:
        output["x"] = np.array([row[1:] if rows[0][0] == "P0" else row for row in rows], float)
    message = sotto.refusal("check", *PILOT, "data_file=pilot.h5")
    assert ("row 61 " if "62" in location else "row 4 " if "999" in file else "column 1") in message


def test_the_remedies_for_a_pilot_work(sotto):
    write_file(sotto, "names.csv", "name\ncrp\nsbp\nalt\n")
    expected = get_results(sotto, *PILOT, data_file="pilot.csv", outcomes_file="names.csv")
    keys = dict(data_file="pilot-subject.csv", outcomes_file="names.csv")
    assert get_results(sotto, *PILOT, **keys) == expected
    write_file(sotto, "names.csv", "name\nsubject\nsbp\n")
    assert get_results(sotto, *PILOT, **keys)["dimension"] == 2
    for replacement, counts in [("NA", "58 rows used, 2 dropped"), ("-999.01", "60 rows used")]:
        write_file(sotto, "a.csv", read_file(sotto, "pilot-999.csv").replace("-999.0", replacement))
        assert counts in sotto("check", *PILOT, "data_file=a.csv").stderr


def test_incomplete_rows_of_a_pilot_are_dropped_and_counted(sotto):
    write_file(sotto, "complete.csv", read_file(sotto, "pilot-na.csv").replace("51,NA\n", ""))
    expected = get_results(sotto, *PILOT, data_file="complete.csv")
    (sotto.directory / "a.gz").write_bytes(gzip.compress(read_file(sotto, "pilot-na.csv").encode()))
    assert get_results(sotto, *PILOT, data_file="a.gz") == expected
    line = "input: pilot-na.csv: used columns 'age', 'weight'; 5 rows used, 1 dropped as incomplete"
    for command in ("run", "check"):
        assert line in sotto(command, *PILOT, "data_file=pilot-na.csv").stderr.splitlines()
    write_file(sotto, "a.csv", read_file(sotto, "complete.csv").replace("\n", ",Remarks\n"))
    assert get_results(sotto, *PILOT, data_file="a.csv") == expected
    assert sotto("run", *PILOT, "data_file=pilot-na.csv", "-q").stderr == ""
    write_file(sotto, "names.csv", "name\nage\n")
    done = sotto("check", *PILOT, "data_file=pilot-na.csv", "outcomes_file=names.csv")
    assert "used column 'age'; ignored 'weight'; 6 rows used, 0 dropped" in done.stderr


@pytest.mark.parametrize(
    "contents",
    ["a,b\n1,2\n3,Smith\n", "a,b\nSmith,2,3\n4,5\n6,7\n", "a;b\n1;0,4242\n2;0.4242\n",
     "a;b\n1;4.242\n2;3\n", "4242,5\n4242,7\n", "id,a\nJones,1\n#4242,2\nLee,3\n", "Smith\n",
     "Smith 42.42\n1\n2\n", "a,b\n1,4242e999\n2,3\n", ",a\nLee,4000\nKim,242\nSmith total,4242\n",
     "name,a\nSmith,pending\nLee,3\nKim,5\n"],
)
def test_messages_about_a_pilot_quote_no_data(sotto, contents):
    message = sotto.refusal("check", *PILOT, f"data_file={write_file(sotto, 'a.csv', contents)}")
    assert "a.csv:" in message and "Smith" not in message and "42" not in message


def test_a_pandas_frame_is_read_without_its_index(sotto):
    write_file(sotto, "names.csv", "name,effect\nweight,2\nvisits,0\nsbp,3\n")
    for arguments in ([], ["outcomes_file=names.csv"]):
        expected = get_results(sotto, *PILOT, *arguments, data_file="pandas-sorted.csv")
        for file in ("pandas-sorted.h5", "pandas-sorted.h5:/pilot"):
            assert get_results(sotto, *PILOT, *arguments, data_file=file) == expected


def test_netcdf_conventions(sotto):
    values = np.random.default_rng(1).integers(100, 250, (30, 2))
    np.savetxt(sotto.directory / "a.csv", values[:-2], "%d", ",", header="a,b", comments="")
    expected = get_results(sotto, *PILOT, data_file="a.csv")
    for dtype in ("i2", "u2", "i4", "i8"):
        with netCDF4.Dataset(sotto.directory / "a.nc", "w") as file:
            file.createDimension("row", 30)
            file.createVariable("a", dtype, "row")[:29] = values[:29, 0]
            second = file.createVariable("b", "i1", "row")
            second.set_auto_maskandscale(False)
            second[:] = np.where(np.arange(30) == 28, 254, values[:, 1]).astype("u1").view("i1")
            second.setncatts({"_Unsigned": "true", "valid_max": np.int8(-6)})
        assert get_results(sotto, *PILOT, data_file="a.nc") == expected, dtype


def test_links_virtual_datasets_and_unwritten_chunks(sotto):
    table = np.loadtxt(sotto.directory / "pilot.csv", delimiter=",", skiprows=1)
    expected = get_results(sotto, *PILOT, data_file="pilot.csv")
    with h5py.File(sotto.directory / "source.h5", "w") as file:
        file["rest"], file["alt"] = table[30:], table[:, 2]
    with h5py.File(sotto.directory / "a.h5", "w") as file:
        file["start"], file["raw/sbp"], file["links/crp"] = table[:30], table[:, 1], table[:, 0]
        file["links/sbp"] = h5py.SoftLink("/raw/sbp")
        file["links/alt"] = h5py.ExternalLink("source.h5", "/alt")
        layout = h5py.VirtualLayout(table.shape, "f8")
        layout[:30] = h5py.VirtualSource(".", "start", (30, 3))
        file.create_virtual_dataset("half", layout)
        layout[30:] = h5py.VirtualSource("source.h5", "rest", (30, 3))
        file.create_virtual_dataset("virtual", layout)
        file.create_virtual_dataset("marked", layout, fillvalue=np.nan)
        file.create_dataset("chunks", table.shape, "f8", chunks=(10, 3))[:50] = table[:50]
    for path in ("links", "virtual"):
        assert get_results(sotto, *PILOT, data_file=f"a.h5:/{path}") == expected
    (sotto.directory / "source.h5").unlink()
    for path, cause in [("links", "link 'alt' is absent"), ("virtual", "source.h5:rest is absent"),
                        ("half", "90 of its entries"), ("chunks", "never written")]:
        assert cause in sotto.refusal("check", *PILOT, f"data_file=a.h5:/{path}")
    assert "30 rows used, 30 dropped" in sotto("check", *PILOT, "data_file=a.h5:/marked").stderr


def test_site_lists_with_other_columns(sotto):
    write_file(sotto, "plain.csv", "samples\n120\n45\n300\n")
    study = [*SITES[:-1], "repetitions=20000"]
    expected = get_results(sotto, *study, machines_file="plain.csv")
    assert expected["machines"] == 3
    assert abs(expected["power"] - 0.36969) < 4 * math.sqrt(0.37 * 0.63 / 20000)
    write_file(sotto, "wide.csv", "Site,Beds,Sample size\nA,9,120\nB,,45\nC,20,300\n")
    for file in ("sites-n.csv", "sites-numbered.csv", "sites-extra.csv", "wide.csv"):
        assert get_results(sotto, *study, machines_file=file) == expected, file
    messages = sotto("check", *SITES, "machines_file=wide.csv").stderr
    assert "used column 'Sample size'; ignored 'Site', 'Beds'; 3 rows used" in messages


@pytest.mark.parametrize(
    "file, cause",
    [("sites-total-first.csv", ":2: 'Total'"), ("sites-subtotals.csv", ":4: 'Subtotal North'"),
     ("site,beds,count\nA,5,1\n", "'beds'"), ("n,samples\n5,1\n", "may both give samples"),
     ("samples,epsilom\n5,1\n", "did you mean 'epsilon'")],
)
def test_ambiguous_site_lists_are_refused(sotto, file, cause):
    name = file if file.endswith(".csv") else write_file(sotto, "a.csv", file)
    assert cause in sotto.refusal("check", *SITES, f"machines_file={name}")


def test_a_site_as_large_as_all_others_can_be_kept(sotto):
    sizes = [123, 97, 81, 140, 441]
    write_file(sotto, "a.csv", "samples\n" + "".join(f"{size}\n" for size in sizes))
    assert "add a column 'count'" in sotto.refusal("check", *SITES, "machines_file=a.csv")
    write_file(sotto, "a.csv", "samples,count\n" + "".join(f"{size},1\n" for size in sizes))
    assert sotto.row(*SITES, machines_file="a.csv")["machines"] == 5


@pytest.mark.parametrize(
    "file",
    ["cor-r-print.txt", "cor-na.csv", "cor-stars.txt",
     "      mood sleep\nmood  1.00  0.51\nsleep 0.51  1.00\npain  -0.2 -0.10\n"
     "      pain\nmood  -0.2\nsleep -0.1\npain   1.0\n",
     ",mood,sleep,pain\nmood,-\nsleep,.51**,-\npain,-.20*,-.10,-\n**. p < 0.01, two-sided\n"],
)
def test_printed_correlation_matrices(sotto, file):
    name = write_file(sotto, "matrix.txt", file) if "\n" in file else file
    row = sotto.row("protocol=pooled", "m=2", "repetitions=20", outcomes_file="outcomes.csv",
                    correlation_file=name)
    assert row["rho"] == pytest.approx(0.167964, abs=1e-6)


def test_aliases_give_the_results_of_the_names(sotto):
    study = ["model=discrete", "d=4", "rho=0.3", "repetitions=200"]
    protocols = "protocol=randomised-response,optimised-unary"
    expected = sotto.rows(*study, protocols, "m=50", "epsilon=1")
    assert sotto.rows(*study, "protocol=grr,OUE", "sites=50", "eps=1") == expected
    assert sotto.rows(*study, protocols.replace("is", "iz"), "centers=50", "eps=1") == expected
    sotto("check", *study, "protocol=oue", "eps=1", "question=solve", "solve_for=sites",
          "power=0.9")
    assert sotto("list", "oue").stdout == sotto("list", "optimised-unary").stdout
    assert "generalised-mean" in sotto("combine", "p.csv.gz", "--method", "generalized-mean").stdout
