"""Correct counts with flip rates that the user has measured."""

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification.deconvolution import deconvolve
from verifier_client.rectification.estimate import Estimate
from verifier_client.rectification.peaks import rough_peaks
from verifier_client.rectification.result import Finding, FittedNoise

_MANY_FLIPS = 3.0  # In a shot. Under 5% of the shots are then clean, so a peak may never be seen.


def correct(samples: Counts, flips: Floats, rng: np.random.Generator) -> Finding:
    seeds = None
    if flips.mean(axis=0).sum() > _MANY_FLIPS:
        peaks = rough_peaks(samples, flips, rng)
        if len(peaks.weights):
            seeds = Estimate.of(bits.pack(peaks.centres), peaks.weights * samples.total)
    estimate = deconvolve(samples.rows, samples.counts.astype(float), flips, seeds)
    ones = np.einsum("r,rq->q", estimate.shots, bits.unpack(estimate.rows, samples.num_bits))
    mean_rate = float(np.mean(flips[0] + (flips[1] - flips[0]) * ones / samples.total))
    return Finding("calibrated", estimate, FittedNoise.of(flips, mean_rate), estimate.rows[:0])
