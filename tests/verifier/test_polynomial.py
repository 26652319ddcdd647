"""Sums over many wide strings, against their definition."""

import numpy as np
import pytest

from shared import bits, gf2
from verifier_client.polynomial import Polynomial, correlations


@pytest.mark.parametrize("rank", [30, 64, 65])
def test_wide_strings_of_any_rank_give_the_direct_sums(rank, rng):
    basis = bits.unpack(bits.random_rows(rank, 150, rng), 150)
    matrix = rng.integers(2, size=(300, rank)) @ basis % 2
    strings, inputs = bits.pack(matrix), bits.random_rows(400, 150, rng)
    assert len(gf2.Basis(bits.to_ints(strings))) == rank
    characters = (-1.0) ** (matrix @ bits.unpack(inputs, 150).T)
    weights, values = rng.normal(size=300), rng.normal(size=400)
    assert np.allclose(Polynomial(150, strings, weights)(inputs), weights @ characters)
    assert np.allclose(correlations(strings, inputs, values), characters @ values / 400)
