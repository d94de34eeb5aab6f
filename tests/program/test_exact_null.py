"""Thresholds of sign tests that come from their exact null distribution, against enumeration."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import pytest


def null_distribution(contributor_counts, normalised):
    distribution = Counter()
    for ones in itertools.product(*(range(count + 1) for count in contributor_counts)):
        pairs = zip(ones, contributor_counts)
        squares = (Fraction(2 * x - n, 2) ** 2 / (n if normalised else 1) for x, n in pairs)
        distribution[sum(squares)] += Fraction(
            math.prod(map(math.comb, contributor_counts, ones)), 2 ** sum(contributor_counts)
        )
    return distribution


@pytest.mark.parametrize(
    "keys, contributor_counts",
    [
        (dict(protocol="coordinate-signs", m=20, d=2, b=2), [20, 20]),
        (dict(protocol="coordinate-signs", m=11, d=3, b=2), [8, 7, 7]),
        (dict(protocol="coordinate-signs", m=13, d=3, b=1), [5, 4, 4]),
        (dict(protocol="rotated-signs", m=9, d=5, b=3), [9, 9, 9]),
        (dict(protocol="rotated-signs", m=60, d=5, b=1), [60]),
    ],
)
def test_the_threshold_and_size_are_exact(sotto, keys, contributor_counts):
    distribution = null_distribution(
        contributor_counts, normalised=keys["protocol"] == "coordinate-signs"
    )
    for row in sotto.rows(**keys, rho=0, alpha=[1e-15, 0.01, 0.05, 0.7], repetitions=200000):
        alpha = row["alpha"]
        beyond = (
            x for x in distribution if sum(p for y, p in distribution.items() if y >= x) > alpha
        )
        assert row["threshold"] == float(max(beyond))
        # Leaving out the ties, or counting them in full, would move the size by more than this.
        assert abs(row["size"] - alpha) < 4 * math.sqrt(alpha * (1 - alpha) / 200000)


def test_a_large_lattice_is_simulated(sotto):
    def simulated(machines):
        study = ["protocol=coordinate-signs", "d=1", "b=1", "rho=0.1", "repetitions=1000"]
        return sotto("run", *study, f"m={machines}").stderr.split("simulated ")[1].split()[0]

    assert (simulated(20), simulated(200)) == ("2000", "3000")
