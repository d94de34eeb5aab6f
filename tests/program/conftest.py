"""Runs the built program, as a user would. CTest sets SOTTO to its path."""

import csv
import io
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SOTTO", ROOT / "build" / "sotto"))

# Any number of ranks, as any user, talking only within this machine.
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMPI_MCA_hwloc_base_binding_policy="none",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_oob_tcp_if_include="lo",
)


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


class Sotto:
    """The program, run in a directory of its own."""

    root = ROOT

    def __init__(self, directory, program=PROGRAM):
        self.directory = directory
        self.program = program

    def command(self, *arguments, ranks=1):
        # Without the timeout, mpirun lingers for two seconds after any rank exits with an error.
        launcher = ["mpirun", "--mca", "odls_base_sigkill_timeout", "0", "-n", str(ranks)]
        return [*(launcher if ranks > 1 else []), str(self.program), *map(str, arguments)]

    def __call__(self, *arguments, ranks=1, code=0, **options):
        """Runs to the end, and checks the exit code unless `code` is None."""
        done = subprocess.run(
            self.command(*arguments, ranks=ranks),
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=600,
            **options,
        )
        assert code in (None, done.returncode), done.stderr
        return done

    def export(self, file, *arguments):
        """The rows of `sotto export`, with numbers as floats and None for an empty cell."""
        text = self("export", file, *arguments).stdout
        rows = csv.DictReader(io.StringIO(text))
        return [{name: number_or_text(cell) for name, cell in row.items()} for row in rows]

    def rows(self, *arguments, ranks=1, **keys):
        """Runs a study afresh and returns its rows. A list as a key's value makes an axis."""
        overrides = [
            f"{key}={','.join(map(str, value)) if isinstance(value, (list, range)) else value}"
            for key, value in keys.items()
        ]
        self("run", *arguments, *overrides, "-o", "rows.h5", "--overwrite", "-q", ranks=ranks)
        return self.export("rows.h5")

    def row(self, *arguments, **keys):
        (only,) = self.rows(*arguments, **keys)
        return only

    def refusal(self, *arguments, ranks=1):
        """The one message with which bad input is refused."""
        done = self(*arguments, ranks=ranks, code=2)
        (message,) = [line for line in done.stderr.splitlines() if line.startswith("sotto:")]
        return message


@pytest.fixture
def sotto(tmp_path):
    return Sotto(tmp_path)


@pytest.fixture
def extended(tmp_path):
    """The program of tests/support/extended_sotto.cpp."""
    default = PROGRAM.parent / "tests" / "extended_sotto"
    return Sotto(tmp_path, Path(os.environ.get("EXTENDED_SOTTO", default)))
