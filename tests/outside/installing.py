"""What the tests of an installed, packaged or fetched Sotto share."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, Sotto
from scipy import stats

BUILD = PROGRAM.parent
MAIN_JOB = """\
protocol = "pooled"
machines = [20, 60]
samples = 5
dimension = 4
rho = 0.2
repetitions = 2000
"""


def cache(build=BUILD):
    """The entries of a build's CMakeCache.txt."""
    return dict(re.findall(r"^([\w.-]+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


def call(*command, code=0, **options):
    """What the command prints, on both outputs."""
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT, timeout=3000, **options)
    assert done.returncode == code, done.stdout
    return done.stdout


def cmake(*arguments, **options):
    return call(cache()["CMAKE_COMMAND"], *arguments, **options)


def configure(source, build, *options, prefix="", **others):
    """Configures a user's project, which finds other libraries where the main build did."""
    main = cache()
    paths = ";".join(filter(None, [str(prefix), main.get("CMAKE_PREFIX_PATH")]))
    flagless = {name: value for name, value in os.environ.items()
                if name not in ("CXXFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_EXPORT_COMPILE_COMMANDS")}
    return cmake("-S", source, "-B", build, "-G", main["CMAKE_GENERATOR"],
                 f"-DCMAKE_PREFIX_PATH={paths}",
                 f"-DCMAKE_CXX_COMPILER={main['CMAKE_CXX_COMPILER']}", *options,
                 env=flagless, **others)


def assert_runs_with_the_systems_libstdcxx(program, directory):
    """As on a machine without the compiler: the dynamic linker is told to prefer the system's
    libraries, and the program must still take libstdc++ from its prefix if that is newer."""
    system_directories = sorted({str(path.parent) for pattern in ("lib/*-linux-gnu", "lib64")
                                 for path in Path("/usr").glob(f"{pattern}/libstdc++.so.6")})
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(system_directories)}
    libraries = call("ldd", program, env=environment)
    loaded = re.findall(r"lib(?:stdc\+\+|gcc_s)\S* => (.+) \(", libraries)
    assert len(loaded) == 2
    for path in loaded:
        assert path.startswith((str(program.parent.parent), *system_directories))
    sotto = Sotto(directory, program)
    study = ["protocol=pooled", "m=5", "d=2", "-o", "runtime.h5"]
    sotto("run", *study, "rho=0.5", ranks=2, env=environment)
    # toml++ and muparser throw from their shared libraries, and MPI must still shut down cleanly.
    (directory / "broken.toml").write_text("rho = [")
    for argument in ("broken.toml", "rho=1/(m"):
        errors = sotto("run", argument, *study, ranks=2, code=2, env=environment).stderr
        assert errors.count("sotto: ") == 1 and "MPI_ABORT" not in errors


def assert_runs_the_main_job(sotto):
    """A study under mpirun, to a file, and from that the powers of the chi-square test."""
    (sotto.directory / "study.toml").write_text(MAIN_JOB)
    sotto("run", "study.toml", ranks=2)
    rows = sotto.export("study.h5")
    assert [row["machines"] for row in rows] == [20, 60]
    for row in rows:
        exact = stats.ncx2.sf(stats.chi2.isf(0.05, 4), 4, row["machines"] * 5 * 0.2**2)
        assert row["power"] == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 2000))
