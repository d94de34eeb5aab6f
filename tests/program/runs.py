"""Runs that go on while a test disturbs them, and the comparison of their files."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import numpy as np

# How many times as long the program under test takes as an optimised one.
TIMEOUT_SCALE = float(os.environ.get("SOTTO_SLOWNESS", 1))

# One repetition of this takes hours.
ENDLESS = ["protocol=rotated-laplace", "machines=1e9", "samples=1e4", "dimension=4", "epsilon=1",
           "rho=0.01", "engine=observations", "repetitions=16"]


def medium(repetitions):
    """Two cells whose machines a team can split, and two it cannot."""
    return ["protocol=fisher,pooled", "machines=20,4000", "dimension=3", "rho=0.2",
            f"repetitions={repetitions}"]


def get_repetitions_for_duration(sotto, seconds):
    """The repetitions of medium() that take this processor so long, for a test to interrupt."""
    before = os.times().children_user
    sotto("run", *medium(4000), "-o", "pace.h5")
    each = (os.times().children_user - before) / 4000
    (sotto.directory / "pace.h5").unlink()
    return round(TIMEOUT_SCALE * seconds / each)


def wait_until(condition, seconds=120, interval=0.005):
    """The first true value of `condition`. The limit only ends a test that would hang."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"the condition was still false after {seconds} s"
        time.sleep(interval)
    return value


def datasets(path):
    """Every dataset's bytes. Only attributes depend on how a study was run."""
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset):
            values = np.asarray(item[()])
            found[name] = values.tolist() if values.dtype == object else values.tobytes()

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def differences(one, other, ignoring=()):
    """The names of the datasets that are not the same, bit for bit, in two files."""
    first, second = datasets(one), datasets(other)
    assert "sample_sets/values" in first and "status" in first
    names = {name for name in first | second if not name.startswith(tuple(ignoring))}
    return sorted(name for name in names if first.get(name) != second.get(name))


def simulated(done):
    return int(re.search(r"simulated (\d+) repetitions", done.stderr)[1])


def saved(sotto, file):
    """The repetitions that a file and its journal hold."""
    return int(re.search(r"with (\d+) repetitions saved", sotto("status", file).stdout)[1])


class Run:
    def __init__(self, process, ranks):
        self.process = process
        self.ranks = ranks

    def children(self):
        found = []
        for path in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError):
                found += map(int, path.read_text().split())
        return found

    def pid_of(self, rank):
        if self.ranks == 1:
            return self.process.pid
        mark = f"PMIX_RANK={rank}".encode()
        (pid,) = [pid for pid in self.children()
                  if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")]
        return pid

    def cpu_seconds(self):
        ticks = 0
        for pid in self.children() or [self.process.pid]:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")

    def wait_until_busy(self, seconds=0.05):
        """Waits until the ranks have used this much more processor time."""
        start = self.cpu_seconds()
        wait_until(lambda: self.cpu_seconds() >= start + TIMEOUT_SCALE * seconds)

    def kill(self):
        """SIGKILL for every rank, as when a node loses power."""
        if self.process.poll() is not None:
            return
        ranks = self.children()
        for pid in ranks or [self.process.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.end()

    def end(self):
        """Waits for the exit code and the messages."""
        errors = self.process.communicate(timeout=120)[1]
        return self.process.returncode, errors


@contextmanager
def running(sotto, *arguments, output="out.h5", ranks=1, **options):
    """A run that has claimed its file and written it at least once."""
    process = subprocess.Popen(
        sotto.command("run", *arguments, "-o", output, ranks=ranks), cwd=sotto.directory,
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    run = Run(process, ranks)
    claim = sotto.directory / f"{output}.lock"

    def has_started():
        assert process.poll() is None, run.end()
        with suppress(FileNotFoundError, IndexError):
            owner = int(claim.read_text().split()[1])
            return owner in [process.pid, *run.children()] and (sotto.directory / output).exists()

    try:
        wait_until(has_started)
        yield run
    finally:
        run.kill()
