"""Protocols and a model that a program adds from outside the library."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import Sotto
from runs import TIMEOUT_SCALE, simulated
from scipy import stats

ENGINES = ["totals", "transcripts", "observations"]


def sign_test_power(machines, probability):
    distance = np.abs(np.arange(machines + 1) - machines / 2)
    null, alternative = (
        stats.binom.pmf(range(machines + 1), machines, p) for p in (0.5, probability)
    )
    power = 0
    for value in np.unique(distance):
        rejection = (0.05 - null[distance > value].sum()) / null[distance == value].sum()
        power += np.clip(rejection, 0, 1) * alternative[distance == value].sum()
    return power


def is_near(row, name, expected):
    return abs(row[name] - expected) < row[f"{name}_high"] - row[f"{name}_low"]


def test_a_composed_protocol_gets_every_engine_and_a_plain_one_the_definition(extended):
    rows = extended.rows(
        protocol=["first-sign", "plain-first-sign"],
        engine=ENGINES,
        **dict(machines=25, samples=4, dimension=4, rho=0.5),
        ranks=2,
    )
    assert [row["status"] == "ok" for row in rows] == [True, True, True, False, False, True]
    for row in rows[:3] + rows[5:]:
        assert is_near(row, "power", sign_test_power(25, stats.norm.cdf(0.5)))
        assert not is_near(row, "power", sign_test_power(25, stats.norm.cdf(0.4)))
        assert row["bits_sent"] == 1


def test_a_model_that_is_not_gaussian_gets_no_gaussian_shortcut_or_threshold(extended):
    study = dict(model="exponential", protocol="pooled", machines=1, rho=1, alpha=0.01)
    rows = extended.rows(**study, engine=["auto", *ENGINES], repetitions=100000)
    assert [row["status"] == "ok" for row in rows] == [True, False, False, True]
    # The model names a Gaussian counterpart, whose threshold of 6.63 would have size 0.028.
    assert is_near(rows[0], "gaussian_size", np.exp(-1 - stats.norm.isf(0.005)))
    assert not is_near(rows[0], "gaussian_size", 0.01)
    assert is_near(rows[0], "size", 0.01)
    assert abs(rows[0]["threshold"] - (np.log(100) - 1) ** 2) < 1
    assert is_near(rows[0], "power", np.exp(1) / 100)


def test_a_failure_on_one_rank_ends_all_with_one_message(extended):
    for teams in ("1", "3"):
        study = ["protocol=faulty", "machines=5000", "dimension=1", "rho=0", "--team-size", teams]
        done = extended("run", *study, "--overwrite", ranks=3, code=1)
        assert done.stderr.count("sotto: an encoder sent 2 in 1 bits") == 1


def test_the_audit_refutes_a_false_claim_with_exit_code_1(extended):
    done = extended("audit", "protocol=leaky", "m=5", "d=1", "--draws", 2000, code=1)
    assert "refuted" in done.stdout


def copy_as_another_build(extended):
    """Behaves as the original does, as after an edit that no probe detects."""
    program = Path(shutil.copy(extended.program, extended.directory / "rebuilt"))
    with program.open("ab") as file:
        file.write(b"edited")
    return Sotto(extended.directory, program)


@pytest.mark.parametrize(
    "keys, name",
    [
        (["protocol=plain-first-sign", "d=1"], "the protocol 'plain-first-sign'"),
        (["model=exponential", "protocol=pooled"], "the model 'exponential'"),
    ],
)
def test_results_of_an_extension_resume_and_merge_only_with_their_build(extended, keys, name):
    rebuilt = copy_as_another_build(extended)
    run = ["run", *keys, "m=5", "rho=1", "repetitions=200"]
    extended(*run, "-o", "out.h5")
    for index in range(2):
        extended(*run, f"--shard={index}/2", "-o", f"{index}.h5")
    assert simulated(extended(*run, "-o", "out.h5")) == 0
    before = (extended.directory / "out.h5").read_bytes()
    merge = ["merge", "0.h5", "1.h5", "-o", "merged.h5"]
    for command in ([*run, "-o", "out.h5"], merge):
        assert f"{name} from another build" in rebuilt.refusal(*command)
    assert (extended.directory / "out.h5").read_bytes() == before
    rebuilt(*merge, "--allow-other-build")
    assert simulated(rebuilt(*run, "-o", "out.h5", "--allow-other-build")) == 0
    assert simulated(rebuilt(*run, "-o", "out.h5")) == 0
    assert rebuilt.export("merged.h5") == rebuilt.export("out.h5")


@pytest.mark.skipif(TIMEOUT_SCALE > 1, reason="a sanitizer's library must be loaded first")
@pytest.mark.parametrize("namespace, expected_code", [("sotto", 2), ("unrelated", 0)])
def test_the_build_includes_libraries_that_use_sotto(extended, namespace, expected_code):
    library = extended.directory / "library.so"
    run = ["run", "protocol=plain-first-sign", "m=5", "d=1", "rho=1", "repetitions=200"]
    for cutoff, code in ((1, 0), (1, 0), (1.01, expected_code)):
        subprocess.run(
            ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library],
            check=True,
            input=f"namespace {namespace} {{ double cutoff = {cutoff}; }}".encode(),
        )
        extended(*run, code=code, env=os.environ | {"LD_PRELOAD": str(library)})


def test_standard_protocols_resume_with_any_build(extended):
    run = ["run", "protocol=pooled", "m=5", "d=2", "rho=1", "repetitions=200", "-o", "out.h5"]
    extended(*run)
    assert simulated(copy_as_another_build(extended)(*run)) == 0


def test_allow_other_build_still_refuses_an_edit_that_the_probe_detects(extended):
    run = ["run", "protocol=plain-first-sign", "m=50", "d=1", "rho=1", "repetitions=200"]
    extended(*run)
    environment = os.environ | {"EDITED_PROTOCOL": "1"}
    result = extended(*run, "--allow-other-build", env=environment, code=2)
    assert "has changed" in result.stderr
