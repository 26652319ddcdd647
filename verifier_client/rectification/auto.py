"""The default method: fit peaks and flips, then test the fit before believing it."""

from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Rows
from verifier_client.data import Counts
from verifier_client.rectification.estimate import FEW_SHOTS, Estimate
from verifier_client.rectification.mixture import Mixture, thin
from verifier_client.rectification.peaks import START_ROWS, densest_string, find_peaks
from verifier_client.rectification.qubits import Qubits
from verifier_client.rectification.result import Finding, FittedNoise
from verifier_client.rectification.selection import is_pure_noise, objection
from verifier_client.rectification.unfolding import unfold

# Bounds on time: the shots and the bits that the search sees, and the work of the last weighing.
_SEARCH_SHOTS = 1 << 15
_SEARCH_BITS = 1 << 19
_WEIGHING_CELLS = 1 << 24


def explain(samples: Counts, rng: np.random.Generator) -> Finding:
    """Find the peaks in a bounded part of the samples, and weigh them on a larger part."""
    n = samples.num_bits
    searched = thin(samples, max(START_ROWS, _SEARCH_BITS // n), rng, max_shots=_SEARCH_SHOTS)
    fit = find_peaks(searched, rng)
    centres = bits.pack(fit.mixture.centres)
    flat = is_pure_noise(fit, searched)
    if flat and samples.total < FEW_SHOTS:
        return _counted(samples, centres, "The shots are too few to tell a peak from noise.")
    if flat:
        # Where strings recur, the commonest are the better guesses.
        guesses = centres if searched.counts.max() > 2 else densest_string(searched, rng)
        return Finding("no peak", Estimate.of(centres[:0], np.zeros(0)), None, guesses)
    reason: str | None = "no few peaks stand out"
    if len(centres):
        weighed = thin(samples, _WEIGHING_CELLS // (n + fit.tally.shots.size), rng)
        mixture = fit.mixture.refit(fit.mixture.tally(weighed), max_rate=0.5)
        qubits = Qubits.judge(mixture, weighed)
        estimate = unfold(mixture, qubits, weighed).scaled(samples.total / weighed.total)
        reason = objection(fit, qubits, estimate, searched)
        if not reason:
            estimate = replace(estimate, doubts=qubits.doubts)
            return Finding("peaks", estimate, _noise(mixture, qubits), centres)
    caveat = (
        f"The counts are too broad to separate from noise: {reason}. To correct them, give a "
        "`calibration` of the readout."
    )
    return _counted(samples, centres, caveat if len(samples.rows) > 1 else None)


def _counted(samples: Counts, guesses: Rows, caveat: str | None) -> Finding:
    counted = Estimate.of(samples.rows, samples.counts.astype(float))
    noise = FittedNoise.of(np.zeros((2, samples.num_bits)), 0.0)
    return Finding("frequencies", counted, noise, guesses, caveat)


def _noise(mixture: Mixture, qubits: Qubits) -> FittedNoise:
    sides = mixture.weights @ np.stack([1 - mixture.centres, mixture.centres])
    rates = np.where(qubits.varying, qubits.flips, mixture.rates)
    by_level = (rates * sides).sum(axis=1).mean(axis=1) / mixture.weights.sum()
    order = np.argsort(by_level)
    return replace(
        FittedNoise.of(qubits.flips, float(qubits.mean_rates.mean())),
        background=mixture.background,
        level_shares=mixture.level_shares[order].tolist(),
        level_flip_rates=by_level[order].tolist(),
        varying_qubits=np.flatnonzero(qubits.varying).tolist(),
    )
