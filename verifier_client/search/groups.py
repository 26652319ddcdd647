"""Short forms: single variables, and groups of bits that flip together.

Strings that differ in only a few bits look like noisy copies of one string, so neither clustering
nor decoding tells them apart. They show in which bits vary, and in which vary together.
"""

import math

import numpy as np

from shared import bits
from shared.bits import Rows
from verifier_client.search.signs import to_signs

# A group grows from one bit, and holds the bits whose correlation with it is at least some share of
# its strongest. A low share suits disjoint forms and a high one overlapping forms, so each call
# draws its own from this range.
_LINK_SHARES = 0.4, 0.8
_LEAST_LINK = 3  # In standard errors. A weaker correlation may be chance.


def short_forms(rows: Rows, centres: Rows, n: int, rng: np.random.Generator) -> list[int]:
    """Return candidate forms, the likeliest first.

    First come the groups of bits that differ together from a sample's nearest centre. Then come all
    single bits, from the one that differs most often.
    """
    agreements = to_signs(rows ^ centres[bits.distances(rows, centres).argmin(axis=1)], n)
    # A burst of noise would make all the bits of a shot look related, so noisy shots count less.
    quality = agreements.mean(axis=1, keepdims=True)
    mean_agreement = (quality * agreements).sum(axis=0) / ((quality**2).sum() + 1e-9)
    deviations = quality * (agreements - quality * mean_agreement)
    covariance = deviations.T @ deviations
    spreads = np.sqrt(covariance.diagonal() + 1e-9)
    np.fill_diagonal(covariance, 0)
    links = abs(covariance) * math.sqrt(len(rows)) / np.outer(spreads, spreads)
    strongest, share = links.max(axis=1), rng.uniform(*_LINK_SHARES)
    taken = strongest < math.sqrt(4 * math.log(n + 1))  # The largest of n² by chance.
    forms = []
    for first in np.argsort(-strongest, kind="stable").tolist():
        if not taken[first]:
            group = links[first] > max(_LEAST_LINK, share * strongest[first])
            group[first] = True
            taken |= group
            forms += bits.to_ints(bits.pack(group[None]))
    return forms + [1 << bit for bit in np.argsort(abs(mean_agreement), kind="stable").tolist()]
