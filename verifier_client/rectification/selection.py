"""Which reading do the counts support: pure noise, a few peaks with flips, or neither?

Enough noisy peaks can fit any counts, so likelihood cannot say whether the flips are real. But a
broad state that is read as peaks leaves signs. The peaks are believed only if the bits that the
steady qubits carry through the fitted noise outweigh those signs.
"""

import math
from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Floats, Ints
from verifier_client.data import Counts
from verifier_client.rectification.estimate import (
    FAINT_SHOTS,
    FEW_SHOTS,
    MAX_PEAKS,
    Z_95,
    Estimate,
    Mask,
)
from verifier_client.rectification.fitting import Fit
from verifier_client.rectification.mixture import Mixture
from verifier_client.rectification.qubits import Qubits

_MAX_BIAS = 0.1  # How far readout errors can move a fair coin from one half.
_TOLERANCE = 0.03  # The share of the shots that a wrong reading may misplace.
# The bits that the steady qubits must carry, and the further bits for each sign, in the order of
# `objection`. They were set on the design families of `benchmarks.rectify`. Lower values correct
# more peaked counts, and spoil more broad ones.
_LEAST_BITS = 1.5
_BITS_PER_SIGN = np.array([0.7, 3, 12, 40, 128])


def is_pure_noise(fit: Fit, samples: Counts) -> bool:
    """Do nearly fair coins explain the samples as well as the fit, and explain their repeats?"""
    n, total = samples.num_bits, samples.total
    ones = samples.counts @ bits.unpack(samples.rows, n) / total
    coins = ones.clip(0.5 - _MAX_BIAS, 0.5 + _MAX_BIAS)
    biased = total * (ones @ np.log(coins) + (1 - ones) @ np.log1p(-coins)) - n / 2
    pairs = samples.counts @ (samples.counts - 1) / 2
    due = total * (total - 1) / 2 * np.prod(coins**2 + (1 - coins) ** 2)
    as_likely = fit.score < max(biased, -total * n * math.log(2)) + 1
    return bool(as_likely and pairs <= due + 2 * Z_95 * math.sqrt(due))


def objection(fit: Fit, qubits: Qubits, estimate: Estimate, samples: Counts) -> str | None:
    """Say why the estimate might be worse than counting, if it might."""
    # Counting can be right only about strings that recur (Good and Turing).
    if samples.counts[samples.counts > 1].sum() < _TOLERANCE * samples.total:
        return None
    if fit.hollow:
        return "the fitted peaks are seen too seldom"
    if _has_heavy_tail(fit, samples.counts):
        return "light strings outweigh the flips"
    rates = qubits.mean_rates[~qubits.varying]
    spare_bits = _capacity(rates) - _LEAST_BITS
    if spare_bits < 0:
        return "too few qubits are steady enough to show the noise"
    shares = estimate.shots / estimate.shots.sum()
    # Several heavy peaks confirm each other's flips. A lone one's could be the state's own.
    lead = shares[0] - shares[1:2].sum()
    signs = {
        "they need too many peaks": _doubtful_entropy(shares, rates, samples.total),
        "light peaks crowd the heavy ones": _shoulders(estimate),
        "peaks and flips fit them poorly": _misfit(fit.mixture, ~qubits.varying, samples),
        "they could be a product state": lead * qubits.mean_rates.mean(),
        "neighbouring qubits flip in pairs": lead * _pairing(estimate, samples),
    }
    costs = _BITS_PER_SIGN * list(signs.values())
    return list(signs)[costs.argmax()] if costs.sum() > spare_bits else None


def _has_heavy_tail(fit: Fit, seen: Ints) -> bool:
    """Faint peaks, and light strings that recur unexplained, imply others that the fit drops."""
    mixture, total = fit.mixture, fit.tally.total
    peak_shots, due = total * mixture.weights, total * np.exp(fit.tally.log_chances)
    unexplained = (seen < FEW_SHOTS) & (seen + 1 > due + Z_95 * np.sqrt(due) + FAINT_SHOTS)
    tail = seen[unexplained].sum() + peak_shots[peak_shots < FAINT_SHOTS].sum()
    # A noisy level can stand in for the tail itself, so only the quietest counts as noise.
    rates = np.where(mixture.centres, mixture.rates[:, 1:], mixture.rates[:, :1])
    flipped = ((1 - (1 - rates).prod(axis=2)) @ peak_shots).min()
    return bool(tail > flipped + _TOLERANCE * total / 2)


def _capacity(rates: Floats) -> float:
    """The bits that one shot carries through these flips (Shannon)."""
    return len(rates) - _entropy(np.append(rates, 1 - rates))


def _doubtful_entropy(shares: Floats, rates: Floats, total: int) -> float:
    """The bits that tell the peaks apart, less those that a symmetry of the state accounts for.

    A symmetry gives equal peaks, with only the device's flips around them, which are alike on all
    qubits. It takes many shots to show either.
    """
    unevenness = 1 - 1 / float(shares @ shares) / len(shares)
    spread = float(np.log(rates + 1 / total).std())
    return _entropy(shares) * (unevenness + spread + FEW_SHOTS / math.sqrt(total))


def _entropy(chances: Floats) -> float:
    return float(-chances @ np.log2(np.where(chances > 0, chances, 1)))


def _shoulders(estimate: Estimate) -> float:
    """The weight within two bits of a heavier peak, counted by how much lighter it is.

    A broad state falls off gradually, so what looks like flips may be more of its slope.
    """
    rows, shots = estimate.rows[:MAX_PEAKS], estimate.shots[:MAX_PEAKS]
    heaviest_near = np.where(bits.distances(rows, rows) <= 2, shots, 0).max(axis=1)
    return float(shots @ (1 - shots / heaviest_near) / estimate.shots.sum())


def _misfit(mixture: Mixture, steady: Mask, samples: Counts) -> float:
    """Cohen's w on the steady qubits: the fit's error beyond chance. More shots do not raise it."""
    read = bits.unpack(samples.rows, samples.num_bits)[:, steady]
    marginal = Counts.from_rows(bits.pack(read), read.shape[1], samples.counts)
    mixture = replace(mixture, centres=mixture.centres[:, steady], flips=mixture.flips[:, steady])
    seen, due = marginal.counts, samples.total * np.exp(mixture.tally(marginal).log_chances)
    terms = (((seen - due) ** 2 - due) / (due + 1))[seen + due > FAINT_SHOTS]
    return math.sqrt(max(0, terms.sum() - Z_95 * math.sqrt(2 * len(terms))) / seen.sum())


def _pairing(estimate: Estimate, samples: Counts) -> float:
    """How much more a qubit flips with its neighbour than with others, near the heaviest peak.

    Gates that move neighbours in pairs also move them singly, and those moves look like flips.
    """
    n, top = samples.num_bits, estimate.rows[:1]
    near = bits.distances(top, samples.rows)[0] <= 2
    seen = samples.counts[near]
    if seen.sum() < FEW_SHOTS or n < 3:
        return 0
    shared = np.cov(bits.unpack(samples.rows[near] ^ top, n).T, fweights=seen, ddof=0)
    spreads = np.sqrt(shared.diagonal() + 1 / seen.sum())
    links = shared / np.outer(spreads, spreads)
    np.fill_diagonal(links, np.nan)
    links -= np.nanmedian(links, axis=1, keepdims=True)  # What a bad shot does to all qubits.
    return max(0, float(np.median(links.diagonal(1))) - 1 / math.sqrt(n * seen.sum()))
