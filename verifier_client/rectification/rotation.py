"""Is a qubit that reads like a coin in a superposition, or a 0 that a gate error has rotated?

A shot in which many ones decay tends to lose its other ones too. So a true 1 is read more often in
good shots than in bad, while a rotated 0 reads 1 equally often in both.
"""

import numpy as np

from shared import bits
from verifier_client.data import Counts
from verifier_client.rectification.estimate import Z_95, Mask
from verifier_client.rectification.mixture import Mixture

LIKE_A_COIN = 0.125  # A qubit reads like a coin if its share of ones is this close to one half.
_LINKED = 0.15  # Two qubits with this correlation vary together; shared noise gives less.


def rotated_qubits(mixture: Mixture, varying: Mask, samples: Counts) -> Mask:
    ideal = mixture.weights @ mixture.centres / mixture.weights.sum()
    settled = ~varying & (abs(ideal - 0.5) > 2 * LIKE_A_COIN)
    ones, zeros = settled & (ideal > 0.5), settled & (ideal < 0.5)
    if ones.sum() < 2 or not zeros.any():  # Nothing shows how ones decay together.
        return np.zeros_like(varying)
    shares, floor = samples.counts / samples.total, 1 / samples.total
    read = bits.unpack(samples.rows, samples.num_bits).astype(float)
    means = shares @ read
    read -= means
    variances = means * (1 - means) + floor
    # Regress each bit on how many of the shot's other ones survive.
    others = (read @ ones)[:, None] - read * ones
    slopes = shares @ (read * others) / np.sqrt(shares @ others**2 + floor)
    # The slope that each qubit would have as a 0, and as a mix of 0 and 1.
    as_zero = (1 - means) * np.median((slopes / (1 - means + floor))[zeros])
    as_both = as_zero + means * np.median((slopes / (means + floor))[ones])
    evidence = ((slopes - as_both) ** 2 - (slopes - as_zero) ** 2) / (2 * variances * floor)
    rotated = varying & (abs(means - 0.5) < LIKE_A_COIN) & (evidence > Z_95**2 / 2)
    # A qubit that is correlated with another varying qubit tells peaks apart, so it is not rotated.
    # The one link allowed is its link to itself.
    links = (read[:, rotated].T * shares) @ read / np.sqrt(np.outer(variances[rotated], variances))
    rotated[rotated] = (abs(links[:, ~settled]) > _LINKED).sum(axis=1) <= 1
    return np.asarray(rotated)
