"""No command replaces a file of another kind, or one of its own inputs."""

import os
import shutil

import h5py
import pytest
from runs import ENDLESS, running

STUDY = "protocol = 'pooled'\nm = 3\nrho = [0.5, 1, 2]\nd = 2\nrepetitions = 50\n"
FOREIGN_FILES = ["study.toml", "pilot.csv", "pilot.h5", "notes.html", "drawing.svg"]


@pytest.fixture
def directory(sotto):
    path = sotto.directory
    (path / "study.toml").write_text(STUDY)
    (path / "pilot.csv").write_text("a,b\n1,2\n3,1\n2,7\n5,1\n")
    (path / "notes.html").write_text("<!DOCTYPE html>\n<p>notes</p>\n")
    (path / "drawing.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"></svg>\n')
    with h5py.File(path / "pilot.h5", "w") as file:
        file["table"] = [[1, 2], [3, 1], [2, 7], [5, 1]]
    sotto("run", "study.toml", "-o", "a.h5")
    return path


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_refused(sotto, name, *command):
    before = read_files(sotto.directory)
    assert name in sotto.refusal(*command)
    assert read_files(sotto.directory) == before


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_output_never_replaces_another_kind_of_file(sotto, directory, link):
    for name in FOREIGN_FILES:
        output = name
        if link:
            output = f"link-to-{name}"
            link(directory / name, directory / output)
        for command in (["run", "study.toml"], ["run", "study.toml", "--overwrite"],
                        ["merge", "a.h5", "--overwrite"], ["report", "a.h5"]):
            assert_refused(sotto, name, *command, "-o", output)


def test_a_report_and_a_result_replace_only_their_own_kind(sotto, directory):
    shutil.copy(directory / "a.h5", directory / "b.h5")
    for name in ("a.h5", "b.h5"):
        assert_refused(sotto, name, "report", "a.h5", "-o", name, "--figures", "figures")
    for _ in range(2):
        sotto("report", "a.h5", "--figures", "figures")
    assert_refused(sotto, "a.html", "run", "study.toml", "-o", "a.html", "--overwrite")
    for suffix in ("svg", "pdf"):
        figure = next((directory / "figures").glob(f"*.{suffix}"))
        shutil.copy(directory / "drawing.svg", figure)
        assert_refused(sotto, figure.name, "report", "a.h5", "--figures", "figures")
        figure.unlink()


@pytest.mark.parametrize("suffix", ["journal", "lock", "tmp"])
def test_a_side_file_never_replaces_another_kind_of_file(sotto, directory, suffix):
    for name in ("pilot.csv", "pilot.h5", "a.h5"):
        shutil.copy(directory / name, directory / f"out.h5.{suffix}")
        for command in (["run", "study.toml"], ["merge", "a.h5", "--overwrite"]):
            assert_refused(sotto, f"out.h5.{suffix}", *command, "-o", "out.h5")


def test_an_input_of_the_same_kind_is_not_replaced(sotto, directory):
    os.link(directory / "a.h5", directory / "alias.h5")
    assert_refused(sotto, "is an input", "merge", "a.h5", "-o", "alias.h5", "--overwrite")
    with h5py.File(directory / "a.h5", "r+") as file:
        file["table"] = [[1, 2], [3, 1], [2, 7], [5, 1]]
    assert_refused(sotto, "is an input", "run", "study.toml", "model=resample",
                   "data_file=a.h5:/table", "-o", "a.h5", "--overwrite")


@pytest.mark.parametrize("size", [0, 40, 3000])
def test_overwrite_replaces_an_empty_or_truncated_result(sotto, directory, size):
    (directory / "b.h5").write_bytes((directory / "a.h5").read_bytes()[:size])
    sotto("run", "study.toml", "-o", "b.h5", "--overwrite")
    assert sotto.export("b.h5") == sotto.export("a.h5")


def test_a_file_that_takes_the_name_during_a_run_is_not_replaced(sotto, directory):
    with running(sotto, *ENDLESS, "-q") as run:
        (directory / "study.toml").replace(directory / "out.h5")
        run.process.terminate()
        assert "out.h5 is not a Sotto result file" in run.end()[1]
    assert (directory / "out.h5").read_text() == STUDY


def test_an_unused_journal_does_not_replace_an_earlier_one(sotto, directory):
    journals = [b"SottoJ1\n" + bytes([generation]) * 100 for generation in (1, 2)]
    for journal in journals:
        (directory / "a.h5.journal").write_bytes(journal)
        sotto("run", "study.toml", "-o", "a.h5")
    assert [path.read_bytes() for path in sorted(directory.glob("*.orphan*"))] == journals
