"""What a user who extends Sotto is told of each mistake in mistaken_sotto.cpp."""

import os

import pytest
from conftest import PROGRAM, Sotto

STUDY = ["model=mine", "protocol=mine", "m=20", "d=2", "rho=0.5", "epsilon=2"]
PROTOCOL = "the protocol 'mine': "
MODEL = "the model 'mine': "
CATALOGUE = "this program's catalogue is faulty: "
MESSAGES = {
    "same-protocol": CATALOGUE + "there is a protocol named 'Coin_Vote' already",
    "same-model": CATALOGUE + "there is a model named 'discrete' already",
    "same-key": CATALOGUE + "there is a key named 'alpha' already",
    "same-symbol": CATALOGUE + "'d' means something in a study already",
    "key-with-space": CATALOGUE + "the key 'my key' needs a name of letters",
    "bad-default": CATALOGUE + "the key 'threshold' has the default 11, which must be at least 0",
    "undeclared-key": CATALOGUE + "the protocol 'other' lists 'cutoff', which is not a key",
    "unlisted-key": PROTOCOL + "it reads 'clip', which is not in its list of keys",
    "misspelt-key": PROTOCOL + "it reads 'epsilom', which is not in its list of keys; did you mean",
    "wrong-kind": PROTOCOL + "it reads a key as another kind",
    "plan-throws": PROTOCOL + "no luck",
    "no-machines": PROTOCOL + "its design has no machines",
    "no-totals": PROTOCOL + "an encoder needs its function `encode`, and at least one total",
    "encoder-throws": PROTOCOL + "no luck",
    "encoder-throws-text": PROTOCOL + "no luck",
    "encoder-own-noise": PROTOCOL + "the same random numbers gave two results",
    "reads-first-machine": PROTOCOL + "its encoder's messages depend on the order",
    "reads-first-round": PROTOCOL + "its encoder's messages depend on the order",
    "extra-bit": PROTOCOL + "an encoder sent more bits than it declared",
    "symbol-too-large": PROTOCOL + "an encoder sent 2 in 1 bits",
    "symbol-fraction": PROTOCOL + "an encoder sent the symbol 0.5, which is not a whole number",
    "total-too-large": PROTOCOL + "an encoder sent to total 2, but declared 2, numbered from 0",
    "message-nan": PROTOCOL + "an encoder sent nan, which is not a finite number",
    "statistic-throws": PROTOCOL + "no luck",
    "statistic-nan": "a statistic is NaN in ",
    "estimate-length": PROTOCOL + "its estimate has 1 numbers, but the dimension is 2",
    "estimate-nan": PROTOCOL + "its estimate is not finite",
    "model-unlisted-key": MODEL + "it reads 'clip', which is not in its list of keys",
    "model-throws": MODEL + "no luck",
    "model-own-noise": MODEL + "the same random numbers gave two results",
    "observation-length": MODEL + "it drew 1 numbers, but the dimension is 2",
    "observation-nan": MODEL + "it drew nan; an observation must be a finite number",
}


@pytest.fixture
def mistaken(tmp_path):
    return Sotto(tmp_path, PROGRAM.parent / "tests/outside/mistaken_sotto")


def failure(mistaken, mistake, *more, code=1, ranks=1):
    question = "risk" if mistake.startswith("estimate") else "power"
    done = mistaken("run", *STUDY, f"question={question}", "-q", *more, code=code, ranks=ranks,
                    env=os.environ | {"MISTAKE": mistake})
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("sotto:")]
    return message.removeprefix("sotto: ")


def test_without_a_mistake_it_tests_and_estimates(mistaken):
    row = mistaken.row(*STUDY, question="risk")
    # Each coordinate's message is 1 or -1, with the mean tanh(1/2) * 0.5 / sqrt(2).
    exact = 2 * (0.46211715726**-2 - 0.125) / 20
    assert abs(row["risk"] - exact) < row["risk_high"] - row["risk_low"] < 0.1 * exact
    row = mistaken.row(*STUDY, bits=2)
    assert row["power_low"] > 0.08 > row["size_high"]
    # Its key has the name of a result.
    assert row["threshold_parameter"] == 7 != row["threshold"]


@pytest.mark.parametrize("mistake", MESSAGES)
def test_a_mistake_is_named(mistaken, mistake):
    assert failure(mistaken, mistake).startswith(MESSAGES[mistake])


@pytest.mark.parametrize("mistake", ["same-key", "encoder-throws-text"])
def test_it_is_named_once_by_several_ranks(mistaken, mistake):
    assert failure(mistaken, mistake, ranks=2).startswith(MESSAGES[mistake])


def test_the_studys_budget_holds_though_the_protocol_passes_none(mistaken):
    assert "needs 2 bits, and the budget is 1" in failure(mistaken, "", "bits=1", code=2)
    assert "epsilon = 4 at delta = 0," in failure(mistaken, "overspent-epsilon", code=2)
    assert "delta = 0.1, and the budget is 2 at 0" in failure(mistaken, "overspent-delta", code=2)


def test_a_plain_model_takes_no_key_that_needs_gaussian_data(mistaken):
    (mistaken.directory / "outcomes.csv").write_text("name,sd,effect\na,1,1\nb,1,1\n")
    assert "'outcomes_file'" in failure(mistaken, "", "outcomes_file=outcomes.csv", code=2)
