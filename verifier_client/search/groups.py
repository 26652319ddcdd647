"""Short forms: single variables, and groups of bits that flip together.

Strings that differ in only a few bits look like noisy copies of one string, so neither clustering
nor decoding tells them apart. What gives them away is which bits vary, and which vary together.
"""

import math

import numpy as np

from shared import bits
from shared.bits import Rows
from verifier_client.search.signs import to_signs

# A group holds the bits whose link to its leader is at least some share of the strongest. No one
# share suits both overlapping and disjoint forms, so each call draws its own from this range.
_LINK_SHARES = 0.4, 0.8
_LEAST_LINK = 3  # Standard errors.


def short_forms(rows: Rows, centres: Rows, n: int, rng: np.random.Generator) -> list[int]:
    """Return groups of bits that leave the nearest centre together, then bits, most often first."""
    agreements = to_signs(rows ^ centres[bits.distances(rows, centres).argmin(axis=1)], n)
    # A burst of noise would make all the bits of a shot look related, so shots are weighted.
    quality = agreements.mean(axis=1, keepdims=True)
    steadiness = (quality * agreements).sum(axis=0) / ((quality**2).sum() + 1e-9)
    deviations = quality * (agreements - quality * steadiness)
    covariance = deviations.T @ deviations
    spreads = np.sqrt(covariance.diagonal() + 1e-9)
    np.fill_diagonal(covariance, 0)
    links = abs(covariance) * math.sqrt(len(rows)) / np.outer(spreads, spreads)
    strongest, share = links.max(axis=1), rng.uniform(*_LINK_SHARES)
    taken = strongest < math.sqrt(4 * math.log(n + 1))  # The largest of n² by chance.
    forms = []
    for leader in np.argsort(-strongest, kind="stable").tolist():
        if not taken[leader]:
            group = links[leader] > max(_LEAST_LINK, share * strongest[leader])
            group[leader] = True
            taken |= group
            forms += bits.to_ints(bits.pack(group[None]))
    return forms + [1 << bit for bit in np.argsort(abs(steadiness), kind="stable").tolist()]
