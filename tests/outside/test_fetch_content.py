"""Sotto as a subproject, fetched from a git repository. It is also the one build with clang."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, Sotto
from installing import assert_runs_the_main_job, cache, call, cmake, configure

CLANG = shutil.which("clang++-22") or shutil.which("clang++")
PARENT = """\
cmake_minimum_required(VERSION 4.4)
project(parent LANGUAGES CXX)
enable_testing()
add_library(libcsv::libcsv INTERFACE IMPORTED GLOBAL)

include(FetchContent)
FetchContent_Declare(sotto GIT_REPOSITORY "{url}" GIT_TAG main)
FetchContent_MakeAvailable(sotto)

add_executable(private_vote private_vote.cpp)
target_link_libraries(private_vote PRIVATE sotto::sotto)

get_property(targets DIRECTORY ${{sotto_SOURCE_DIR}} PROPERTY BUILDSYSTEM_TARGETS)
file(WRITE ${{CMAKE_BINARY_DIR}}/targets.txt "${{targets}}")
"""

pytestmark = pytest.mark.skipif(not (CLANG and shutil.which("git")), reason="needs clang and git")


def not_source(directory, names):
    is_top = Path(directory) == ROOT
    return [name for name in names
            if name == ".git" or Path(directory, name, "CMakeCache.txt").exists()
            or is_top and ".h5" in name]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """A configured project that fetched the source as it is now, committed or not."""
    directory = tmp_path_factory.mktemp("parent")
    repository = directory / "repository"
    shutil.copytree(ROOT, repository, ignore=not_source)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    call(*git, "init", "--initial-branch=main")
    call(*git, "add", "--all")
    call(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Copy the source")
    (directory / "CMakeLists.txt").write_text(PARENT.format(url=repository.as_uri()))
    shutil.copy(ROOT / "examples/extension/private_vote.cpp", directory)
    reconfigure(directory, "-DSOTTO_WERROR=ON", "-DCMAKE_UNITY_BUILD=ON",
                "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    return directory


def reconfigure(parent, *options):
    configure(parent, parent / "build", f"-DCMAKE_CXX_COMPILER={CLANG}", *options)


def test_the_parent_keeps_its_own_settings(parent):
    build = parent / "build"
    assert cache(build)["CMAKE_BUILD_TYPE"] == ""
    assert not (build / "compile_commands.json").exists()
    assert not list(build.rglob("CPack*.cmake"))
    assert "Total Tests: 0" in call(cache()["CMAKE_CTEST_COMMAND"], "--test-dir", build, "-N")
    targets = (build / "targets.txt").read_text().split(";")
    assert "sotto" in targets and all(target.startswith("sotto") for target in targets)
    cmake("--install", build, "--prefix", parent / "prefix")
    assert not (parent / "prefix").exists()

    # Without a build type Sotto optimises itself, and nothing else.
    reconfigure(parent, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    for entry in json.loads((build / "compile_commands.json").read_text()):
        is_sottos = "private_vote" not in entry["file"]
        assert ("-O3" in entry["command"]) == ("-Werror" in entry["command"]) == is_sottos


def test_clang_builds_it_without_a_warning_and_it_runs(parent, tmp_path):
    reconfigure(parent, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0")
    cmake("--build", parent / "build", "--parallel", 1)
    fetched = Sotto(tmp_path, parent / "build/_deps/sotto-build/sotto")
    commit = call("git", "-C", parent / "repository", "rev-parse", "--short", "HEAD").strip()
    assert f"({commit})" in fetched("--version").stdout
    assert_runs_the_main_job(fetched)

    extended = Sotto(tmp_path, parent / "build/private_vote")
    row = extended.row(protocol="private-vote", m=40, d=1, rho=9, epsilon=9, repetitions=200)
    assert (row["power"], row["epsilon_spent"]) == (1, 9)
