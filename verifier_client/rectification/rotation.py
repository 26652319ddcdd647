"""Is a qubit that reads like a coin in a superposition, or a 0 that a coherent error has turned?

On a real device the ones of a shot decay together, and a true 1 decays with them. A rotated 0
reads 1 just as often in good shots as in bad.
"""

import numpy as np

from shared import bits
from verifier_client.data import Counts
from verifier_client.rectification.estimate import Mask
from verifier_client.rectification.mixture import Mixture

MIN_PEERS = 3  # The fewest qubits from which to learn what is usual.
# The rates given to a rotated qubit. They make 0 the likelier reading, but leave 1 some weight.
ROTATED_FLIPS = [[0.3], [0.0]]
LIKE_A_COIN = 0.125  # A qubit reads like a coin if its share of ones is this close to one half.
_MIN_EVIDENCE = 2.0  # Nats.
_LINKED = 0.15  # The correlation above which two qubits vary together.


def rotated_qubits(mixture: Mixture, varying: Mask, samples: Counts) -> Mask:
    ideal = mixture.weights @ mixture.centres / mixture.weights.sum()
    settled = ~varying & (abs(ideal - 0.5) > 2 * LIKE_A_COIN)
    ones, zeros = settled & (ideal > 0.5), settled & (ideal < 0.5)
    if min(ones.sum(), zeros.sum()) < MIN_PEERS:
        return np.zeros_like(varying)
    shares, floor = samples.counts / samples.total, 1 / samples.total
    read = bits.unpack(samples.rows, samples.num_bits).astype(float)
    means = shares @ read
    read -= means
    variances = means * (1 - means) + floor
    # Regress each bit on how many of the shot's other ones survive.
    others = (read @ ones)[:, None] - read * ones
    slopes = shares @ (read * others) / np.sqrt(shares @ others**2 + floor)
    as_zero = (1 - means) * np.median((slopes / (1 - means + floor))[zeros])
    as_both = as_zero + means * np.median((slopes / (means + floor))[ones])
    evidence = ((slopes - as_both) ** 2 - (slopes - as_zero) ** 2) / (2 * variances * floor)
    rotated = varying & (abs(means - 0.5) < LIKE_A_COIN) & (evidence > _MIN_EVIDENCE)
    # A qubit that is correlated with another varying qubit tells peaks apart, so it is not rotated.
    # The one link allowed is its link to itself.
    links = (read[:, rotated].T * shares) @ read / np.sqrt(np.outer(variances[rotated], variances))
    rotated[rotated] = (abs(links[:, ~settled]) > _LINKED).sum(axis=1) <= 1
    return np.asarray(rotated)
