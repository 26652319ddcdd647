"""The default method: fit peaks and flips, then test the fit before believing it."""

import math
from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.data import Counts
from verifier_client.rectification.estimate import FAINT_SHOTS, FEW_SHOTS, Estimate
from verifier_client.rectification.fitting import Fit
from verifier_client.rectification.mixture import Mixture, thin
from verifier_client.rectification.pairs import NEARLY_ALL, moves_in_pairs
from verifier_client.rectification.peaks import START_ROWS, densest_string, find_peaks
from verifier_client.rectification.result import Finding, FittedNoise
from verifier_client.rectification.rotation import MIN_PEERS
from verifier_client.rectification.unfolding import Qubits, unfold

_SEARCH_SHOTS = 1 << 15
_SEARCH_BITS = 1 << 19
_WEIGHING_CELLS = 1 << 24
_MAX_BIAS = 0.1  # How far readout errors can move a fair coin from one half.
_TOLERANCE = 0.03  # The share of the shots that a wrong reading may misplace.
_READOUT_RATE = 0.09  # Readout errors alone are seldom more frequent than this.
_GATE_RATE = 0.11


def explain(samples: Counts, rng: np.random.Generator) -> Finding:
    """Find the peaks in a bounded part of the samples, and weigh them on a larger part."""
    n = samples.num_bits
    searched = thin(samples, max(START_ROWS, _SEARCH_BITS // n), rng, max_shots=_SEARCH_SHOTS)
    fit = find_peaks(searched, rng)
    centres = bits.pack(fit.mixture.centres)
    flat = _is_pure_noise(fit, searched)
    if flat and samples.total < FEW_SHOTS:
        return _counted(samples, centres, "The shots are too few to tell a peak from noise.")
    if flat:
        # Where strings recur, the commonest are the better guesses.
        guesses = centres if searched.counts.max() > 2 else densest_string(searched, rng)
        return Finding("no peak", Estimate.of(centres[:0], np.zeros(0)), None, guesses)
    objection: str | None = "no few peaks stand out"
    if len(centres):
        weighed = thin(samples, _WEIGHING_CELLS // (n + fit.tally.shots.size), rng)
        mixture = fit.mixture.refit(fit.mixture.tally(weighed), max_rate=0.5)
        qubits = Qubits.judge(mixture, weighed)
        estimate = unfold(mixture, qubits, weighed).scaled(samples.total / weighed.total)
        objection = _objection(fit, qubits, estimate, searched)
        if not objection:
            estimate = replace(estimate, doubts=qubits.doubts)
            return Finding("peaks", estimate, _noise(mixture, qubits), centres)
    caveat = (
        f"The counts are too broad to separate from noise: {objection}. To correct them, give a "
        "`calibration` of the readout."
    )
    return _counted(samples, centres, caveat if len(samples.rows) > 1 else None)


def _counted(samples: Counts, guesses: Rows, caveat: str | None) -> Finding:
    counted = Estimate.of(samples.rows, samples.counts.astype(float))
    noise = FittedNoise.of(np.zeros((2, samples.num_bits)), 0.0)
    return Finding("frequencies", counted, noise, guesses, caveat)


def _is_pure_noise(fit: Fit, samples: Counts) -> bool:
    """Do nearly fair coins explain the samples as well as the fit, and explain their repeats?"""
    n, total = samples.num_bits, samples.total
    ones = samples.counts @ bits.unpack(samples.rows, n) / total
    coins = ones.clip(0.5 - _MAX_BIAS, 0.5 + _MAX_BIAS)
    biased = total * (ones @ np.log(coins) + (1 - ones) @ np.log1p(-coins)) - n / 2
    pairs = samples.counts @ (samples.counts - 1) / 2
    due = total * (total - 1) / 2 * np.prod(coins**2 + (1 - coins) ** 2)
    as_likely = fit.score < max(biased, -total * n * math.log(2)) + 1
    return bool(as_likely and pairs <= due + 4 * math.sqrt(due))


def _objection(fit: Fit, qubits: Qubits, estimate: Estimate, samples: Counts) -> str | None:
    """Say why the fit might be worse than counting, if it might."""
    mixture, seen, total = fit.mixture, samples.counts, samples.total
    n, due = samples.num_bits, total * np.exp(fit.tally.log_chances)
    # Counting can be right only about strings that recur (Good and Turing).
    recurring = seen[seen > 1].sum() / total
    if recurring < _TOLERANCE:
        return None
    if fit.hollow:
        return "the fitted peaks are seen too seldom"
    # Strings that recur more than the fit explains, and very faint peaks, suggest a tail of light
    # strings that were never seen.
    peak_shots = mixture.weights * total
    tail = seen[seen - 1.5 > due + 2 * np.sqrt(due)].sum()
    tail += peak_shots[peak_shots < FAINT_SHOTS].sum()
    clean = np.where(mixture.centres, 1 - mixture.flips[1], 1 - mixture.flips[0]).prod(axis=1)
    if tail > peak_shots @ (1 - clean) + _TOLERANCE * total / 2:
        return "light strings outweigh the flips"
    steady = n - qubits.varying.sum()
    if steady < max(MIN_PEERS, n / 2):
        return "too few qubits are steady enough to show the noise"
    shares, rate = estimate.shots / estimate.shots.sum(), qubits.mean_rates.mean()
    entropy = _entropy(shares) + _entropy(qubits.mean_rates) + _entropy(1 - qubits.mean_rates)
    # Equal peaks come from a symmetry, as in Simon's algorithm, and not from a broad distribution.
    even = 1 / (shares @ shares) > NEARLY_ALL * len(shares)
    # Within √n bits of Shannon's limit, the peaks' noisy copies fill the space.
    if entropy > n - math.sqrt(n) and not (even and rate < _READOUT_RATE):
        return "the peaks and their noise would crowd each other"
    if moves_in_pairs(estimate, samples):
        return "qubits stray with a partner, as entangled ones do"
    # Errors this common come from gates, which hit some shots much harder than others. If the flips
    # are independent instead, they are more likely the state's own.
    independent = len(mixture.level_shares) == 1 and mixture.background < _TOLERANCE
    lone = mixture.weights.max() > 2 / 3
    # All zeros is where a circuit starts, and has no 1 to decay, so it is excused less.
    limit = _GATE_RATE if mixture.centres[0].any() else _READOUT_RATE
    if lone and independent and rate > limit and recurring > 1 / 2:
        return "they look more like a product state than like a device's errors"
    return None


def _entropy(chances: Floats) -> float:
    """In bits."""
    return float(-chances @ np.log2(np.where(chances > 0, chances, 1)))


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
