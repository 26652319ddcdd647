"""Correct counts with flip rates that the user has measured."""

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification.deconvolution import deconvolve
from verifier_client.rectification.estimate import Estimate, merge
from verifier_client.rectification.peaks import rough_peaks
from verifier_client.rectification.result import Finding, FittedNoise


def correct(samples: Counts, flips: Floats, rng: np.random.Generator) -> Finding:
    # With more than one flip a shot, most shots are spoiled, and a peak may never be seen.
    seeds = _unseen_peaks(samples, flips, rng) if flips.mean(axis=0).sum() > 1 else None
    estimate = deconvolve(samples.rows, samples.counts.astype(float), flips, seeds)
    ones = np.einsum("r,rq->q", estimate.shots, bits.unpack(estimate.rows, samples.num_bits))
    mean_rate = float(np.mean(flips[0] + (flips[1] - flips[0]) * ones / samples.total))
    return Finding("calibrated", estimate, FittedNoise.of(flips, mean_rate), estimate.rows[:0])


def _unseen_peaks(samples: Counts, flips: Floats, rng: np.random.Generator) -> Estimate | None:
    """Propose strings that the shots may have begun as, though none was read as one."""
    peaks, n = rough_peaks(samples, flips, rng), samples.num_bits
    if not len(peaks.weights):
        return None
    rows, shots = bits.pack(peaks.centres), peaks.weights * samples.total
    known = peaks.weights @ np.where(peaks.centres, flips[1], flips[0]) / peaks.weights.sum()
    if peaks.mean_rates.sum() > known.sum() + 1 / 2:
        # The fit has more flips than the device, so the true peaks lie around it, as in a W state.
        neighbours = rows[:1] ^ bits.pack(np.eye(n, dtype=bool))
        rows, shots = merge(np.vstack([rows, neighbours]), np.append(shots, [shots[0] / n] * n))
    return Estimate.of(rows, shots)
