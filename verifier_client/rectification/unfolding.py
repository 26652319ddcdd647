"""From a fitted mixture to the shots that began as each string."""

import numpy as np

from shared import bits
from verifier_client.data import Counts
from verifier_client.rectification.deconvolution import deconvolve
from verifier_client.rectification.estimate import NEGLIGIBLE, Estimate, merge
from verifier_client.rectification.mixture import Mixture
from verifier_client.rectification.qubits import Qubits


def unfold(mixture: Mixture, qubits: Qubits, samples: Counts) -> Estimate:
    """Give each shot its peak's steady bits, keep its varying ones, and undo the flips of those."""
    if not qubits.varying.any():
        return _weigh(mixture, samples)
    rows, shots = [], []
    for read, owed, *_ in mixture.apportion(samples):
        by_centre = owed.sum(axis=0)
        owners, places = np.nonzero(by_centre > NEGLIGIBLE)
        rows.append(bits.pack(np.where(qubits.varying, read[places] > 0, mixture.centres[owners])))
        shots.append(by_centre[owners, places])
    mended, counts = merge(np.vstack(rows), np.concatenate(shots))
    counts *= mixture.weights.sum() * samples.total / counts.sum()
    return deconvolve(mended, counts, qubits.flips * qubits.varying)


def _weigh(mixture: Mixture, samples: Counts) -> Estimate:
    by_block = (owed.sum(axis=0) for _, owed, *_ in mixture.apportion(samples))
    owed = np.hstack(list(by_block))
    shots = owed.sum(axis=1)
    # The inverse of Fisher's information, less the variance of a plain count.
    confusion = shots**2 / (owed**2 @ (1 / samples.counts)) - shots
    return Estimate.of(bits.pack(mixture.centres), shots, confusion)
