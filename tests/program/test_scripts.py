"""The scripts check the compiler and CMake before they install anything."""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT


def run_demo(directory, cmake_version, compiler_name, compiler_version):
    """Runs a copy of scripts/demo with mock tools. Its first call of apt-get ends it with 42."""
    shutil.copytree(ROOT / "scripts", directory / "scripts")
    mocks = {
        "cmake": f"echo cmake version {cmake_version}" if cmake_version else "exit 127",
        "c++": f'[ "$1" = --version ] && echo {compiler_name} || echo {compiler_version}',
        "dpkg-query": "exit 1",
        "apt-get": "exit 42",
        "sudo": 'exec "$@"',
    }
    for name, body in mocks.items():
        (directory / name).write_text(f"#!/bin/sh\n{body}\n")
        (directory / name).chmod(0o755)
    environment = {"PATH": f"{directory}:{os.environ['PATH']}"}
    return subprocess.run([directory / "scripts/demo"], env=environment, capture_output=True,
                          text=True)


@pytest.mark.parametrize("tools, message", [
    (("3.25.1", "g++", "16.2.0"), "CMake 4.4 or later, but cmake is version 3.25.1"),
    (("", "g++", "16.2.0"), "CMake 4.4 or later, but cmake cannot be run"),
    (("4.4.0", "g++", "12"), "GCC 16 or later, but c++ is version 12"),
    (("4.4.0", "clang", "17.0.6"), "clang 22 or later, but c++ is version 17.0.6"),
])
def test_an_old_tool_is_refused_before_anything_is_installed(tmp_path, tools, message):
    done = run_demo(tmp_path, *tools)
    assert done.returncode == 1
    assert message in done.stderr and "Installing" not in done.stderr


@pytest.mark.parametrize("tools", [("4.4.0", "g++", "16"), ("4.10.1", "clang", "22.1.0")])
def test_current_tools_are_accepted(tmp_path, tools):
    assert run_demo(tmp_path, *tools).returncode == 42
