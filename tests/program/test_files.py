"""Files as people, Windows and spreadsheets save them, and users' text in what Sotto writes."""

import csv
import html
import io
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import h5py
import pytest

FILES = {
    "machines_file": "name,count,samples\nclinic,12,5\nhospital,2,40\n",
    "outcomes_file": "name,sd,effect\nblood pressure,12,-1.5\nglucose,1.25,0.25\n",
    "correlation_file": "name,blood pressure,glucose\nblood pressure,1,-0.25\nglucose,-0.25,1\n",
    "signal_file": "name,x\na,0.5\nb,0.25\nc,0.25\n",
    "null_file": "name,x\na,0.25\nb,0.25\nc,0.5\n",
    "p_file": "name,x\na,0.5\nb,0.25\nc,0.25\n",
    "q_file": "name,x\na,0.25\nb,0.25\nc,0.5\n",
}
STUDIES = {
    "sites": "protocol=fisher machines_file outcomes_file correlation_file",
    "signal": "protocol=pooled m=9 signal_file",
    "discrete": "model=discrete protocol=pooled m=9 n=5 null_file signal_file",
    "pair": "model=two-distributions protocol=scheffe m=9 p_file q_file",
    "solve": "question=solve solve_for=machines protocol=fisher machines_file signal_file",
}
SIGNAL = ["protocol=pooled", "m=2", "repetitions=50"]


def from_a_german_excel(text):
    rows = text.replace(",", ";").replace(".", ",").replace("-", "\u2212").splitlines()
    return "\ufeffPilot;;\r\n\r\n" + "".join(f"{row}\u00a0;\r\n" for row in rows)


def write(sotto, name, text):
    path = sotto.directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def saved(sotto, study, form=str, directory="."):
    """The arguments of a study whose files are saved in that form."""
    return [
        f"{word}={write(sotto, f'{directory}/{word}.csv', form(FILES[word]))}"
        if word in FILES
        else word
        for word in STUDIES[study].split()
    ]


def results(sotto, file):
    return [{k: v for k, v in row.items() if k not in FILES} for row in sotto.export(file)]


@pytest.mark.parametrize("study", STUDIES)
def test_files_saved_again_give_the_same_numbers_and_resume(sotto, study):
    sotto("run", *saved(sotto, study), "repetitions=400", "-o", "whole.h5")
    sotto("run", *saved(sotto, study), "repetitions=200", "-o", "resumed.h5")
    for directory in [".", "renamed"]:
        again = saved(sotto, study, from_a_german_excel, directory)
        assert "simulated 0 " in sotto("run", *again, "repetitions=200", "-o", "resumed.h5").stderr
    for file in ["resumed.h5", "fresh.h5"]:
        sotto("run", *again, "repetitions=400", "-o", file)
        assert results(sotto, file) == results(sotto, "whole.h5")


@pytest.mark.parametrize(
    "study, key, old, new",
    [
        ("sites", "machines_file", "40", "41"),
        ("sites", "outcomes_file", "1.25", "1.5"),
        ("sites", "correlation_file", "0.25", "0.5"),
        ("signal", "signal_file", "0.5", "0.6"),
        ("discrete", "null_file", "0.5", "0.51"),
        ("pair", "p_file", "0.5", "0.51"),
        ("solve", "machines_file", "40", "41"),
    ],
)
def test_a_file_with_another_number_is_another_study(sotto, study, key, old, new):
    run = ["run", *saved(sotto, study), "repetitions=200", "-o", "a.h5"]
    sotto(*run)
    write(sotto, f"{key}.csv", FILES[key].replace(old, new))
    assert "would discard" in sotto.refusal(*run)


def test_shards_and_ranks_agree_on_a_vector_and_the_result_keeps_it_as_saved(sotto):
    study = [*saved(sotto, "signal", from_a_german_excel), "repetitions=200"]
    sotto("run", *study, "-o", "whole.h5", ranks=2)
    for shard in range(2):
        sotto("run", *study, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    sotto("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert sotto.export("merged.h5") == sotto.export("whole.h5")
    with h5py.File(sotto.directory / "merged.h5") as file:
        kept = file["study/input_bytes"][...].tobytes()
    assert kept == (sotto.directory / "signal_file.csv").read_bytes()


@pytest.mark.parametrize("text", ["name,signal\r\na,0.5\r\nb,-1.25\r\nc,1\r\n", "0,5;-1,25;1"])
def test_a_result_of_the_first_release_is_topped_up_from_its_own_random_numbers(sotto, text):
    shutil.copy(sotto.root / "tests/reference/signal-0.1.0.h5", sotto.directory / "old.h5")
    study = ["protocol=pooled", "m=2", f"signal_file={write(sotto, 'signal.csv', text)}"]
    assert "simulated 0 " in sotto("run", *study, "repetitions=40", "-o", "old.h5").stderr
    sotto("run", *study, "repetitions=400", "-o", "old.h5")
    assert sotto.export("old.h5")[0]["power"] == 0.5  # What 0.1.0 gives.


@pytest.mark.parametrize("study, key", [("pair", "p_file"), ("discrete", "signal_file")])
def test_distributions_may_name_their_symbols_in_two_orders(sotto, study, key):
    arguments = [*saved(sotto, study), "repetitions=200"]
    bounds = ["bounds", "--p", "p_file.csv", "--q", "q_file.csv"]
    commands = [bounds, ["bounds", *arguments[:-1]]] if study == "pair" else []
    expected = sotto.row(*arguments), [sotto(*command).stdout for command in commands]
    write(sotto, f"{key}.csv", "name,x\nc,0.25\na,0.5\nb,0.25\n")
    assert (sotto.row(*arguments), [sotto(*command).stdout for command in commands]) == expected


def test_a_list_of_probabilities_has_commas_only_between_numbers(sotto):
    def best(p):
        return json.loads(sotto("channel", "--p", p, "--q", "1,1", "--json").stdout)

    assert best("[0.25, 0.75]") == best("0.25 0.75") == best("1,3")
    for p in ["0,5 0,5", "0,5, 0,5", "0,05,0,95"]:
        assert "commas can only separate" in sotto.refusal("channel", "--p", p, "--q", "1,1,1,1")


@pytest.mark.parametrize("path", ['"data/v.csv"', r"'data\v.csv'", r'"data\\v.csv"', '"~/v.csv"'])
def test_a_study_from_windows_finds_its_files(sotto, path):
    study = f'\ufeffProtocol = "Pooled"\r\nm = 2\r\nSignal-File = {path}\r\n'
    write(sotto, "work/study.toml", study)
    write(sotto, "work/data/v.csv", "3\n4\n")
    home = {**os.environ, "HOME": str(sotto.directory / "work/data")}
    sotto("run", "work/study.toml", "repetitions=50", env=home)
    assert sotto.export("study.h5")[0]["rho"] == 5


def test_a_piped_study_finds_its_files_in_the_working_directory(sotto):
    write(sotto, "v.csv", "3\n4\n")
    sotto("run", "/dev/stdin", *SIGNAL, "-o", "a.h5", input='signal_file = "v.csv"')
    assert sotto.export("a.h5")[0]["rho"] == 5


@pytest.mark.parametrize(
    "text, cause",
    [
        ("signal_file = “v.csv”", "straight quotes"),
        ("rho\u00a0= 1", "no-break space"),
        ("rho = 1\rd = 2\r", "LF or CRLF"),
        ("# Zürich\nrho = 1".encode("cp1252"), "save the file as UTF-8"),
        ("rho = 1".encode("utf-16"), "UTF-8"),
        (r"{\rtf1\ansi rho = 1}", "plain text"),
        (r'signal_file = "data\sites.csv"', "write a path with /"),
        (r'signal_file = "data\trial.csv"', "write a path with /"),
        (r"signal_file = 'C:\data\v.csv'", "drive of Windows"),
        ('signal_file = "V.CSV"', "did you mean 'v.csv'?"),
        ('signal_file = "v"', "did you mean 'v.csv'?"),
    ],
)
def test_a_faulty_study_file_is_refused_with_the_cause(sotto, text, cause):
    write(sotto, "v.csv", "3\n4\n")
    message = sotto.refusal("check", write(sotto, "study.toml", text), *SIGNAL)
    assert message.startswith("sotto: study.toml:1: ") and cause in message


def test_files_given_by_mistake_are_named_for_what_they_are_and_left_alone(sotto):
    study = [*SIGNAL, "d=2", "rho=1"]
    sotto("run", *study, "-o", "result.h5")
    whole = (sotto.directory / "result.h5").read_bytes()
    write(sotto, "cut.h5", whole[: len(whole) // 2])
    write(sotto, "empty", "")
    write(sotto, "study.toml", "rho = 1\n")
    write(sotto, "folder/v.csv", "1\n")
    shutil.move(shutil.make_archive(sotto.directory / "book", "zip", sotto.directory / "folder"),
                sotto.directory / "book.xlsx")
    with h5py.File(sotto.directory / "foreign.h5", "w") as file:
        file["x"] = [1, 2]
    before = {path: path.read_bytes() for path in sotto.directory.glob("*.*")}

    for name, as_study, as_table, as_result in [
        ("book.xlsx", "binary", "workbook", "not HDF5"),
        ("folder", "directory", "directory", "directory"),
        ("empty", "sets no keys", "no values", "is empty"),
        ("study.toml", None, "header", "not HDF5"),
        ("result.h5", "result file", "result file", None),
        ("cut.h5", "result file", "truncated", "truncated"),
        ("foreign.h5", "result file", "binary", "another program"),
    ]:
        for cause, command in [
            (as_study, ["run", name]),
            (as_table, ["run", *SIGNAL, "d=2", "rho=1", f"machines_file={name}"]),
            (as_result, ["export", name]),
            (as_result, ["run", *study, "-o", name]),
        ]:
            if cause:
                message = sotto.refusal(*command)
                assert name in message and cause in message
    assert before == {path: path.read_bytes() for path in sotto.directory.glob("*.*")}


def test_users_text_stays_text(sotto):
    labels = ['=SUM(1;2),"x"', "</text><script>a</script>", "`touch hit` @m \\n x_1^{2}"]
    names = ["-$(touch hit)&lt;.csv", "'; system 'touch hit'; '<b>.csv"]
    variants = ", ".join(f'{{ name = "pooled", label = {json.dumps(text)} }}' for text in labels)
    for scale, name in enumerate(names, 1):
        write(sotto, name, f"{scale}\n1\n")
    study = f"protocol = [{variants}]\nsignal_file = {json.dumps(names)}\nm = [1, 2]\n"
    write(sotto, "<i>.toml", study + 'rho = "-1 < m ? 1 : 2"  # </pre><script>\nrepetitions = 50')
    sotto("run", "<i>.toml")
    sotto("report", "<i>.h5", "--figures", "figures")
    assert not list(sotto.directory.rglob("hit"))

    rows = list(csv.DictReader(io.StringIO(sotto("export", "<i>.h5").stdout)))
    assert {row["protocol"] for row in rows} == {"'" + labels[0], *labels[1:]}
    assert {row["signal_file"] for row in rows} == {"'" + names[0], names[1]}
    page = (sotto.directory / "<i>.html").read_text()
    assert not any(tag in page for tag in ["<script", "<b>.csv", "<i>"])
    assert all(text in html.unescape(page) for text in labels + names)
    drawn = "".join(
        "".join(ElementTree.parse(figure).getroot().itertext())
        for figure in (sotto.directory / "figures").glob("*.svg")
    )
    assert all(text in drawn for text in labels)


def test_the_slurm_scripts_take_settings_from_windows_and_pass_names_on_as_they_are(sotto):
    slurm = shutil.copytree(sotto.root / "slurm", sotto.directory / "slurm")
    site = (slurm / "site.sh").read_text() + f'account="a b"\nsotto="{sotto.program}"\n'
    write(sotto, "slurm/site.sh", "\ufeff" + site.replace("\n", "\r\n"))
    write(sotto, "bin/sbatch", "#!/bin/sh\nprintf '%s\\n' \"$@\" >arguments\necho 7\n")
    (sotto.directory / "bin/sbatch").chmod(0o755)
    name = "$(touch hit) a: *"
    study = write(sotto, f"{name}.toml", "d = 2\nrho = 1\n")
    path = {**os.environ, "PATH": f"{sotto.directory}/bin:{os.environ['PATH']}"}
    subprocess.run([slurm / "job.sh", study, *SIGNAL], cwd=sotto.directory, env=path, check=True)
    arguments = (sotto.directory / "arguments").read_bytes().decode().split("\n")
    assert {"--account=a b", "--time=4:00:00", study, f"{name}.h5"} <= set(arguments)
    assert not (sotto.directory / "hit").exists()
