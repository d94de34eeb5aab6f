"""`cmake --install`, used from where it was moved to, and examples/extension built against it."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, Sotto
from installing import (BUILD, MAIN_JOB, assert_runs_the_main_job,
                        assert_runs_with_the_systems_libstdcxx, cache, cmake, configure)
from scipy import stats
from test_slurm import cluster, slurm  # noqa: F401

VOTE = dict(protocol="private-vote", machines=40, samples=4, dimension=2, epsilon=1.5, cutoff=1.2)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    cmake("--install", BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved here")


@pytest.fixture
def installed(prefix, tmp_path):
    return Sotto(tmp_path, prefix / "bin/sotto")


@pytest.fixture(scope="module")
def extension(prefix):
    build = prefix.parent / "extension"
    # Wider vectors than the library's must not change how Eigen lays out what the two exchange.
    flags = "-Wall -Wextra -Wpedantic -Werror -march=native"
    configure(prefix / "share/sotto/examples/extension", build, "-DCMAKE_BUILD_TYPE=Release",
              f"-DCMAKE_CXX_FLAGS={flags}", prefix=prefix)
    cmake("--build", build, "--parallel", 1)
    return build


@pytest.fixture
def vote(extension, tmp_path):
    return Sotto(tmp_path, extension / "private_vote")


@pytest.fixture
def student(extension, tmp_path):
    return Sotto(tmp_path, extension / "student_t")


def overrides(study):
    return [f"{key}={value}" for key, value in study.items()]


def is_near(row, name, expected):
    return abs(row[name] - expected) < row[f"{name}_high"] - row[f"{name}_low"]


def test_the_program_runs_a_study(installed):
    assert_runs_the_main_job(installed)


def test_the_program_runs_without_the_compilers_libraries(installed):
    assert_runs_with_the_systems_libstdcxx(installed.program, installed.directory)


def test_no_file_for_cmake_or_slurm_names_where_it_came_from(prefix):
    files = [*prefix.rglob("*.cmake"), *prefix.glob("share/sotto/slurm/*")]
    assert len(files) > 8
    for file in files:
        for place in (ROOT, BUILD, prefix.parent):
            assert f"{place}/" not in file.read_text(), file


def test_the_examples_and_the_links_to_them_are_whole(prefix, installed):
    shared = prefix / "share/sotto"
    for example in ("hospitals", "scheffe"):
        installed("check", shared / f"examples/{example}.toml")
    for example in (ROOT / "examples").rglob("*.csv"):
        assert (shared / example.relative_to(ROOT)).read_bytes() == example.read_bytes()
    for page in [shared / "README.md", *shared.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([^):# ]+)[#)]", page.read_text()):
            target = Path(os.path.normpath(page.parent / link))
            if target.relative_to(shared).parts[0] in ("docs", "examples", "slurm"):
                assert target.exists(), (page, link)


def test_the_slurm_scripts_find_the_program(prefix, installed, slurm):  # noqa: F811
    (installed.directory / "study.toml").write_text(MAIN_JOB)
    options = ["--partition=debug", "--nodes=1", "--ntasks-per-node=2", "--", "study.toml"]
    scripts = prefix / "share/sotto/slurm"
    job = slurm(scripts / "job.sh", *options, cwd=installed.directory).stdout.strip()
    # A user's own copy of them, with the program on the PATH.
    copy = shutil.copytree(scripts, installed.directory / "slurm")
    _, merge = slurm("env", f"PATH={prefix}/bin:{os.environ['PATH']}", copy / "array.sh", 2,
                     *options, "-o", "merged.h5", cwd=installed.directory).stdout.split()
    assert [slurm.outcome(each)["JobState"] for each in (job, merge)] == ["COMPLETED"] * 2
    assert installed.export("study.h5") == installed.export("merged.h5")


def test_find_package_says_what_it_lacks(prefix, tmp_path):
    version = cache()["CMAKE_PROJECT_VERSION"]
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(user CXX)\n"
        "find_package(sotto 99 QUIET)\nmessage(STATUS future=${sotto_FOUND})\n"
        f"find_package(sotto {version} EXACT REQUIRED)\n")
    text = configure(tmp_path, tmp_path / "build", "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON",
                     prefix=prefix, code=1)
    assert "future=0" in text and "Sotto needs hwy" in text


def test_the_manual_shows_the_example_as_it_is():
    manual = (ROOT / "docs/extending.md").read_text()
    for name in ("private_vote.cpp", "student_t.cpp"):
        assert (ROOT / "examples/extension" / name).read_text() in manual


def vote_power(rho, machines, samples, dimension, epsilon, cutoff, protocol):
    """Of the randomised test on a binomial number of votes."""
    def votes(noncentrality):
        is_long = stats.ncx2.sf(cutoff * dimension, dimension, max(noncentrality, 1e-12))
        lie = 1 / (1 + np.exp(epsilon))
        return stats.binom(machines, is_long * (1 - lie) + (1 - is_long) * lie)

    null, alternative = votes(0), votes(samples * rho**2)
    edge = null.isf(0.05)
    return alternative.sf(edge) + alternative.pmf(edge) * (0.05 - null.sf(edge)) / null.pmf(edge)


def test_a_protocol_and_its_key_are_listed_and_checked(vote):
    assert re.search(r"private-vote +a vote", vote("list").stdout)
    assert "default 1\n  read by private-vote" in vote("list", "cutoff").stdout
    assert "2 cells" in vote("check", *overrides(VOTE), "rho=0.5,1").stdout
    assert "at least 0" in vote.refusal("check", *overrides(VOTE | {"cutoff": -1}), "rho=1")
    assert "did you mean 'cutoff'" in vote.refusal("check", "protocol=private-vote", "cutof=1")


def test_a_protocol_has_its_size_and_power_on_any_ranks_and_after_a_top_up(vote):
    study = [*overrides(VOTE), "rho=0.5,0.7"]
    vote("run", *study, "repetitions=4000", "-o", "vote.h5")
    done = vote("run", *study, "repetitions=10000", "-o", "vote.h5")
    # Only the new 6,000, of a calibration set, a null set and two alternatives.
    assert "simulated 24000 " in done.stderr
    rows = vote.export("vote.h5")
    assert rows == vote.rows(*study, ranks=2)
    for row in rows:
        assert (row["bits_sent"], row["epsilon_spent"], row["cutoff"]) == (1, 1.5, 1.2)
        assert is_near(row, "size", 0.05)
        assert is_near(row, "power", vote_power(row["rho"], **VOTE))
        assert not is_near(row, "power", vote_power(row["rho"], **VOTE | {"epsilon": 1}))
    vote("report", "vote.h5")
    page = (vote.directory / "vote.html").read_text()
    assert "<svg" in page and "private-vote" in page


def test_a_protocol_is_solved_for(vote):
    row = vote.row(**VOTE, question="solve", solve_for="rho", repetitions=4000)
    width = row["solution_high"] - row["solution_low"]
    assert width < 0.2 * row["solution"]
    assert vote_power(row["solution"] - width, **VOTE) < 0.8
    assert vote_power(row["solution"] + width, **VOTE) > 0.8


def test_the_audit_confirms_a_protocols_epsilon(vote):
    header, values = vote("audit", *overrides(VOTE), "--draws", "2e5", "--csv").stdout.splitlines()
    row = dict(zip(header.split(","), values.split(",")))
    assert (row["verdict"], float(row["epsilon_claimed"])) == ("not refuted", 1.5)
    assert 1.45 < float(row["epsilon_low"]) <= 1.5


def test_a_model_takes_sottos_protocols_and_alternatives(student):
    assert "nonzeros" in student("list", "student-t").stdout
    study = dict(model="student-t", protocol="coordinate-signs", bits=3, machines=30, dimension=3,
                 rho=0.5, alternative=["rademacher", "spike"], repetitions=4000)
    rows = student.rows(**study)
    assert rows == student.rows(**study, ranks=2)

    def power(noise, signal):
        """Of the randomised test on the squares of three binomial counts, by enumeration."""
        ones = np.indices([31] * 3).reshape(3, -1)
        squares = ((ones - 15) ** 2).sum(0)
        null, alternative = (
            np.bincount(squares, stats.binom.pmf(ones.T, 30, noise.cdf(shift)).prod(1))
            for shift in (np.zeros(3), signal))
        above = 1 - null.cumsum()
        return alternative @ np.clip((0.05 - above) / np.maximum(null, 1e-300), 0, 1)

    for row, signal in zip(rows, ([0.5 / np.sqrt(3)] * 3, [0.5, 0, 0])):
        assert (row["engine"], row["noise_degrees"]) == ("observations", 3)
        assert is_near(row, "size", 0.05)
        assert is_near(row, "power", power(stats.t(3, scale=np.sqrt(1 / 3)), signal))
        assert not is_near(row, "power", power(stats.norm, signal))


def test_a_model_has_a_risk(student):
    row = student.row(model="student-t", question="risk", protocol="pooled", noise_degrees=8,
                      machines=5, samples=4, dimension=3, rho=1, repetitions=4000)
    assert is_near(row, "risk", 3 / 20) and not is_near(row, "risk", 3 / 20 * 8 / 6)
