"""`sotto report` names the true cause when gnuplot leaves no figure."""

import os
import subprocess

import pytest


@pytest.fixture
def result_file(sotto):
    sotto("run", "protocol=pooled", "m=5,10", "d=2", "rho=0.5", "repetitions=100", "-o", "out.h5")
    return "out.h5"


def test_a_missing_figure_is_reported_with_gnuplots_output(sotto, result_file):
    program = sotto.directory / "gnuplot"
    program.write_text("#!/bin/sh\necho 'warning: no such terminal'\n")
    program.chmod(0o755)
    environment = os.environ | {"PATH": str(sotto.directory)}
    errors = sotto("report", result_file, code=1, env=environment).stderr
    assert "power-vs-machines.svg" in errors and "no such terminal" in errors
    assert "disk" not in errors


def test_a_full_disk_is_reported_as_such(sotto, result_file):
    (sotto.directory / "disk").mkdir()
    unshare = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*unshare, "mount -t tmpfs none disk"], cwd=sotto.directory).returncode != 0:
        pytest.skip("cannot mount a tmpfs in a namespace")
    # Enough for gnuplot's script, but not for its figure too.
    script = 'mount -t tmpfs -o size=12k none disk && "$0" report "$1" -o disk/out.html'
    done = subprocess.run([*unshare, script, sotto.program, result_file], cwd=sotto.directory,
                          capture_output=True, text=True)
    assert done.returncode == 2 and "No space left on device" in done.stderr
