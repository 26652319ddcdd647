"""Judge each qubit by the others: is it wrong in most shots?

No likelihood can tell a bit that is misread 45% of the time from its opposite misread 55% of the
time. The other qubits show which of these is ordinary.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Floats, Ints
from verifier_client.data import Counts
from verifier_client.rectification.mixture import Mixture

_LEAST_DOUBTED = 0.2  # Nor is a bit doubted unless it is noisier than its peers.
_HEAVY = 0.2
_MIN_SHOTS = 20
MIN_PEERS = 3
_MIN_EVIDENCE = 1.0  # Nats.


@dataclass(frozen=True, kw_only=True)
class Caution:
    """The two constants that `benchmarks.devices` chooses with each source left out."""

    tail: float
    """Degrees of freedom of Student's t for a device's flip rates; 1 is Cauchy's heavy tail."""
    coherent_odds: float
    """How much likelier a 1 is to be the wrong way round when it behaves like a 0."""


USUAL_CAUTION = Caution(tail=1, coherent_odds=3)


def doubts(mixture: Mixture, samples: Counts, caution: Caution) -> Floats:
    """Return the chance that each bit of each centre is the wrong way round; shape (centres, n)."""
    rates = np.where(mixture.centres, mixture.flips[1], mixture.flips[0])
    heavy = _heavy(mixture)
    quartiles = [_quartiles(rates[heavy], mixture.centres[heavy] == side) for side in (0, 1)]
    low, middle, high = np.array(quartiles).T[:, mixture.centres]
    spread = caution.tail * (0.75 * (high - low) + 0.005) ** 2
    ratios = (spread + (rates - middle) ** 2) / (spread + (1 - rates - middle) ** 2)
    odds: Floats = ratios ** ((caution.tail + 1) / 2)
    odds[coherent_bits(mixture, samples)] *= caution.coherent_odds
    odds[rates <= middle.clip(_LEAST_DOUBTED)] = 0
    # A qubit that tells heavy centres apart has shown both of its values.
    varies = np.ptp(mixture.centres[heavy], axis=0) > 0
    odds[:, varies & (mixture.flips.sum(axis=0) < 0.75)] = 0
    return odds / (1 + odds)


def _quartiles(rates: Floats, peers: NDArray[np.bool_]) -> Floats:
    enough = peers.any(axis=0).sum() >= MIN_PEERS
    return np.quantile(rates[peers] if enough else rates, [0.25, 0.5, 0.75])


def coherent_bits(mixture: Mixture, samples: Counts) -> NDArray[np.bool_]:
    """Mark the heavy centres' ones that behave like zeros; shape (centres, n).

    Decay and scrambling strike a true 1 more in the shots where other bits fail too. A 0 that a
    coherent error has rotated reads 1 just as often in good shots as in bad.
    """
    marked = np.zeros(mixture.centres.shape, bool)
    heavy = _heavy(mixture)
    owners = heavy[bits.distances(samples.rows, bits.pack(mixture.centres[heavy])).argmin(axis=1)]
    for owner in heavy:
        centre, counts = mixture.centres[owner], samples.counts[owners == owner]
        if counts.sum() >= _MIN_SHOTS and MIN_PEERS <= centre.sum() <= len(centre) - MIN_PEERS:
            read = bits.unpack(samples.rows[owners == owner], len(centre))
            evidence = _evidence_for_zero(centre, read, counts)
            marked[owner] = (centre == 1) & (evidence > _MIN_EVIDENCE)
    return marked


def _heavy(mixture: Mixture) -> Ints:
    return np.flatnonzero(mixture.weights >= _HEAVY * mixture.weights.max())


def _evidence_for_zero(centre: Bits, read: Bits, counts: Ints) -> Floats:
    """Regress each bit on the shot's other errors, and compare its slope with each kind's."""
    total = counts.sum()
    shares = counts / total
    wrong = (read ^ centre).astype(float)
    others = wrong.sum(axis=1, keepdims=True) - wrong
    others -= shares @ others
    ones = shares @ read
    slopes = shares @ (read * others) / np.sqrt(shares @ others**2 + 1e-9)
    as_one = ones * np.median((slopes / (ones + 1e-3))[centre == 1])
    as_zero = (1 - ones) * np.median((slopes / (1.001 - ones))[centre == 0])
    variances = (ones * (1 - ones) + 1 / total) / total
    evidence: Floats = ((slopes - as_one) ** 2 - (slopes - as_zero) ** 2) / (2 * variances)
    return evidence
