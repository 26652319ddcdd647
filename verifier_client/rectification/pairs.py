"""Are the shots around one string a device's errors, or an entangled state near that string?

A qubit shows the noise only if the state leaves it alone. Noise strikes qubits singly or all
together. Gates that move qubits in pairs move them singly too, and those moves look like flips.
"""

import math

import numpy as np

from shared import bits
from verifier_client.data import Counts
from verifier_client.rectification.estimate import Estimate
from verifier_client.rectification.unfolding import QUARTILE

NEARLY_ALL = 0.9
_NEAR = 3  # Bits: a pair that strays, and a flip.
# Correlations that crosstalk seldom reaches: with a best partner, and all along the register.
_PARTNERED, _CHAINED = 0.1, 0.03


def moves_in_pairs(estimate: Estimate, samples: Counts) -> bool:
    n, top, others = samples.num_bits, estimate.rows[:1], estimate.shots[1:]
    near = bits.distances(top, samples.rows)[0] <= _NEAR
    seen = samples.counts[near]
    close = others @ (bits.distances(top, estimate.rows)[0, 1:] <= _NEAR)
    if seen.sum() < samples.total / 2 or close < others.sum() / 2:
        return False  # The counts do not lie around one string.
    shared = np.cov(bits.unpack(samples.rows[near] ^ top, n).T, fweights=seen, ddof=0)
    spreads = np.sqrt(shared.diagonal() + 1 / seen.sum())
    links = shared / np.outer(spreads, spreads)
    np.fill_diagonal(links, np.nan)
    links -= np.nanmedian(links, axis=1, keepdims=True)  # What a bad shot does to all qubits.
    chance = 2 / math.sqrt(seen.sum())
    if np.median(links.diagonal(1)) > max(_CHAINED, 2 * chance / math.sqrt(n)):
        return True
    # A state that keeps its number of ones has no single moves, so those are flips after all.
    ones = bits.unpack(estimate.rows, n).sum(axis=1)
    conserved = others @ (ones[1:] == ones[0]) >= NEARLY_ALL * others.sum()
    partnered = np.quantile(np.nanmax(links, axis=1), QUARTILE) > max(_PARTNERED, chance)
    return bool(partnered and not conserved)
