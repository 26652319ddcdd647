"""The likelihood of samples under a spectrum, against brute force."""

from math import comb

import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from tests.verifier.samples import parity, support
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.verification.sample_model import Ideal, Likelihood


def test_the_likelihood_is_the_best_that_a_grid_search_finds(rng):
    n, strings, weights = 6, [0b000111, 0b110100], np.array([0.5, 0.2])
    tail_ones = np.array([0.9, 0.1, 0.5, 0.9, 0.9, 0.0])
    every = bits.unpack(bits.from_ints(range(64), n), n)
    clean = 0.3 * np.where(every, tail_ones, 1 - tail_ones).prod(axis=1)
    clean[strings] += weights
    distances = (every[:, None] != every).sum(axis=2)

    def chances(rate, zeros, background):
        sent = (1 - zeros) * clean + zeros * (np.arange(64) == 0)
        read = (rate**distances * (1 - rate) ** (n - distances)) @ sent
        return (1 - background) * read + background / 64

    drawn = rng.choice(64, 400, p=chances(0.06, 0.25, 0.3))
    grid = np.stack(np.mgrid[0.02:0.12:11j, 0.15:0.35:11j, 0:0.5:21j], -1).reshape(-1, 3)
    best = max(np.log(64 * chances(*point)[drawn]).sum() for point in grid)
    ideal = Ideal(n, bits.from_ints(strings, n), weights, tail_ones)
    assert Likelihood(bits.from_ints(drawn.tolist(), n), ideal).best() == pytest.approx(
        best, abs=0.4
    )
    assert ideal.ones == pytest.approx(clean @ every)


def test_the_evidence_of_clean_samples_is_their_information():
    """Each copy of one 16-bit string is 2¹⁶ times likelier than by chance."""
    found = support(Counts.from_rows(bits.from_ints([0x0F33] * 10, 16), 16), parity(0x0F33, 16))
    assert (found.over_uniform, found.over_idle) == pytest.approx((160, 160), abs=0.5)
    assert (
        "10 of them give 160 bits of evidence against an idle device, and 160 " in found.explanation
    )


@pytest.mark.parametrize(("name", "error"), [("ip24", 0.008), ("sparse-maj31", 0.03)])
def test_the_tail_has_the_variables_influences(name, error, rng):
    """Each variable of a dense bent function has an influence of 1/2, which shrinkage finds."""
    target = dense_target(name, 64, rng)
    ideal = Ideal.of(Polynomial(64, *target.heavy(1 / 16)), lambda rows: 1.0 - 2 * target(rows))
    used = bits.unpack(bits.from_ints(target.forms, 64), 64).any(axis=0)
    exact = 0.5 if name == "ip24" else comb(30, 15) / 2**30
    assert ideal.ones == pytest.approx(exact * used, abs=error)
